"""An abstract interpreter that finds which functions each call site can reach.

`lowering` turns a file into the small language of `ir`. `evaluator` runs that over sets of
`values`, leaving `names`, `attributes`, `calls`, `containers`, `natives` and `hints` to say what
each operation means. `program` runs a body again whenever something that it read has grown, and
`collect` reads the graph off the final state.
"""
