"""Profiler traces: phases, collectives and operator trees, as figures and as a page.

A file's way from disk to page:

    discovery                  which files, and the run and worker of each
    stream, chrome, repair     bytes to events, a piece at a time
    operators, timeline        events to a tree for each thread
    steps, phases, blocks      the trees cut into steps, and each step into phases and layers
    collectives, calls         communication, and the folded operator tree
    analysis, loading          all of the above for one file, and for many: a `model.Log`
    summary, terminal          its figures
    lanes, dag, app, plugin    its views; `monitor` and `cache` keep them loaded

`record` and `probe/` make traces. This file imports nothing, because probes import it.
"""
