"""Profiler traces: where a training step's time goes, and which rank the others wait for.

A file goes through `read/` and `analyse/` into a `model.Profile`. `loading` does that for a whole
folder, and `view/` shows the result, alone or through TensorBoard's `plugin`.

`record` and `probe/` make traces. This file imports nothing, because probes import it.
"""
