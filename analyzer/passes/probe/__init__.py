"""Runs in a library's interpreter, and snapshots a compiler's graph after each pass.

A compiler is one module here, named in `everycall.analyzer.passes.compilers`. It has
`compile_subject(subject, timeline, **options)`, and is the one place that touches that compiler's
private parts.
"""
