"""Feeds a catalog to the analyzers.

`replaying` observes one call, `static` finds the graph to hold it against, `comparison` does so,
and `run` joins them into the `model.Validation` that is stored.
"""
