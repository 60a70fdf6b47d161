"""JAX's profiler."""

import gzip
from collections.abc import Callable, Iterable
from pathlib import Path

import jax


def profile(call: Callable[[], object], steps: Iterable[int], folder: Path) -> bytes:
    settings = {}
    if hasattr(jax.profiler, "ProfileOptions"):
        # Tracing Python's frames would take longer than most calls do.
        settings["profiler_options"] = options = jax.profiler.ProfileOptions()
        options.python_tracer_level = 0
    jax.block_until_ready(call())
    with jax.profiler.trace(str(folder), **settings):
        for number in steps:
            with jax.profiler.StepTraceAnnotation("step", step_num=number):
                jax.block_until_ready(call())
    return gzip.decompress(next(folder.rglob("*.trace.json.gz")).read_bytes())
