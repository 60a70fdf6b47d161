"""TensorFlow's profiler, whose XPlanes are turned into Chrome's events."""

import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.tsl.profiler.protobuf import xplane_pb2

# TensorFlow wraps each eager operator in these, which would take its name's place in every view.
_EAGER_PLUMBING = ("TFE_", "Eager", "ValidateInputTypeAndPlacement", "KernelAndDevice")


def profile(call: Callable[[], object], steps: Iterable[int], folder: Path) -> bytes:
    call()
    with tf.profiler.experimental.Profile(str(folder)):
        for number in steps:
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
