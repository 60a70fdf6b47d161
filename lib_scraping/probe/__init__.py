"""Code that runs inside a library's own interpreter (Python 3.10 or later).

It may import the standard library, that environment's packages and other probe code, and none of
the tool's dependencies. `everycall.lib_scraping.workers` starts it and calls its functions.
"""
