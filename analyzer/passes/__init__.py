"""What each compiler pass did to a graph: recorded, stored as PassViz dumps, compared and shown.

record     starts `probe`, which snapshots a compiler's graph around each pass
recorder   has `changes` turn snapshots into sub-graphs, and `dumps` store them
compare    holds two runs against each other, exactly, with `isomorphism`
viewer     serves or saves the page in `static/`; `terminal` prints a comparison
"""
