"""PyTorch's profiler, on the CPU."""

from collections.abc import Callable, Iterable
from pathlib import Path

import torch


def profile(call: Callable[[], object], steps: Iterable[int], folder: Path) -> bytes:
    call()
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU], record_shapes=True, with_stack=True
    ) as profiler:
        for number in steps:
            with torch.profiler.record_function(f"ProfilerStep#{number}"):
                call()
    profiler.export_chrome_trace(str(folder / "trace.json"))
    return (folder / "trace.json").read_bytes()
