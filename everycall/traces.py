"""Profiler traces, from Python.

    from everycall import traces

    figures = traces.summarize("log")
    for step in figures["runs"]["ring"]["workers"]["rank0"]["steps"].values():
        print(step["phases_us"]["backward"], step["exposed_us"])

Each function returns plain data, the same that the command prints as JSON, and raises `InputError`
for input that it cannot use.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from everycall.analyzer.traces import loading
from everycall.analyzer.traces import record as recording
from everycall.analyzer.traces.record import Recording
from everycall.analyzer.traces.view import lanes, summary
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.workers import worker_count

__all__ = ["InputError", "Recording", "operations", "record", "summarize"]

_Path = str | os.PathLike[str]


def summarize(path: _Path, *, processes: int = 1) -> dict[str, Any]:
    """The figures of a log folder or a trace file. Unreadable files are listed in `problems`."""
    return summary.summarize(loading.load(Path(path), worker_count(processes)))


def operations(path: _Path, *, processes: int = 1) -> dict[str, Any]:
    """Each step's layers and collectives, in milliseconds, by run, worker and step."""
    return lanes.operations(loading.load(Path(path), worker_count(processes)))


def record(
    targets: str | Sequence[str],
    logdir: _Path,
    *,
    framework: str | None = None,
    steps: int = 3,
    out: _Path = "result",
    python: _Path | None = None,
    processes: int = 1,
) -> list[Recording]:
    """Profile catalog entries, patterns or `model.py:function` into a run each under `logdir`."""
    jobs = recording.plan([targets] if isinstance(targets, str) else targets, Path(out), framework)
    recordings = recording.run(
        jobs,
        Path(logdir),
        out=Path(out),
        python=Path(python) if python else None,
        steps=steps,
        processes=worker_count(processes),
    )
    return list(recordings)
