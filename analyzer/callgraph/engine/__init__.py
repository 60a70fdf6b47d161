"""An abstract interpreter that finds which functions each call site can reach.

`analysis` is the way in. `syntax` turns a file into a small language, which `evaluator` runs over
sets of `values`, leaving `rules` to say what each operation means and `natives` what the built-ins
do. `program` runs a body again whenever one of the `cells` that it read has grown, and `collect`
reads the graph off the result.
"""
