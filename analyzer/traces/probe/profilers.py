"""Each framework's profiler. One runs a call for some steps, and returns Chrome's JSON."""

import gzip
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lib_scraping.probe.host.channel import mark

Call = Callable[[], object]

# TensorFlow wraps each eager operator in these, which would take its name's place in every view.
_EAGER_PLUMBING = ("TFE_", "Eager", "ValidateInputTypeAndPlacement", "KernelAndDevice")


def _numbers(steps: int) -> Iterator[int]:
    for number in range(steps):
        mark(f"step {number}")
        yield number


def _torch(call: Call, steps: int, folder: Path) -> bytes:
    import torch

    call()
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU], record_shapes=True, with_stack=True
    ) as profiler:
        for number in _numbers(steps):
            with torch.profiler.record_function(f"ProfilerStep#{number}"):
                call()
    profiler.export_chrome_trace(str(folder / "trace.json"))
    return (folder / "trace.json").read_bytes()


def _jax(call: Call, steps: int, folder: Path) -> bytes:
    import jax

    settings = {}
    if hasattr(jax.profiler, "ProfileOptions"):
        # Tracing Python's frames would take longer than most calls do.
        settings["profiler_options"] = options = jax.profiler.ProfileOptions()
        options.python_tracer_level = 0
    jax.block_until_ready(call())
    with jax.profiler.trace(str(folder), **settings):
        for number in _numbers(steps):
            with jax.profiler.StepTraceAnnotation("step", step_num=number):
                jax.block_until_ready(call())
    return gzip.decompress(next(folder.rglob("*.trace.json.gz")).read_bytes())


def _tensorflow(call: Call, steps: int, folder: Path) -> bytes:
    import tensorflow as tf
    from tensorflow.tsl.profiler.protobuf import xplane_pb2

    call()
    with tf.profiler.experimental.Profile(str(folder)):
        for number in _numbers(steps):
            with tf.profiler.experimental.Trace("step", step_num=number):
                call()
    space = xplane_pb2.XSpace.FromString(next(folder.rglob("*.xplane.pb")).read_bytes())
    return json.dumps({"traceEvents": list(_xplane_events(space))}).encode()


def _xplane_events(space: Any) -> Iterator[dict[str, object]]:
    for pid, plane in enumerate(space.planes):
        for tid, line in enumerate(plane.lines):
            thread = {"pid": pid, "tid": tid}
            yield {"ph": "M", "name": "thread_name", **thread, "args": {"name": line.name}}
            for event in line.events:
                metadata = plane.event_metadata[event.metadata_id]
                name = (metadata.display_name or metadata.name).removeprefix("EagerLocalExecute: ")
                if name.startswith(_EAGER_PLUMBING):
                    continue
                stats = {plane.stat_metadata[stat.metadata_id].name: stat for stat in event.stats}
                step = stats.get("step_num")
                yield {
                    "ph": "X",
                    "name": name,
                    **thread,
                    "ts": line.timestamp_ns / 1e3 + event.offset_ps / 1e6,
                    "dur": event.duration_ps / 1e6,
                    "args": {"step_num": step.int64_value or step.uint64_value} if step else {},
                }


# Each makes one call before it starts, so that compiling and first allocations are left out.
PROFILERS = {"torch": _torch, "tensorflow": _tensorflow, "jax": _jax}
