"""What each compiler pass did to a graph: recorded, stored as PassViz dumps, compared and shown.

`record` starts `probe`, which copies a compiler's graph around each pass. `snapshots` finds what
changed, and `dumps` stores it. `compare` holds two runs together, for `view` and `terminal`.
"""
