"""From a trace file to its profile."""

import gc
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from everycall.analyzer.traces.analyse import blocks, operator_tree, phases, steps
from everycall.analyzer.traces.analyse.collectives import Communication
from everycall.analyzer.traces.analyse.critical_path import Activity
from everycall.analyzer.traces.analyse.stretches import divide
from everycall.analyzer.traces.model import Profile, TraceStep
from everycall.analyzer.traces.read import chrome, threads
from everycall.analyzer.traces.read.operators import by_start
from everycall.analyzer.traces.read.stream import OnProgress
from everycall.lib_scraping.errors import InputError

_log = logging.getLogger(__name__)


def analyze(path: Path, progress: OnProgress | None = None) -> Profile:
    """Read one file. An `InputError` says what is wrong with it, without naming it."""
    began = time.perf_counter()
    with _without_collection():
        profile = _analyze(path, progress)
    _log.info("Read %s in %.2f s.", path, time.perf_counter() - began)
    return profile


def _analyze(path: Path, progress: OnProgress | None) -> Profile:
    reader = chrome.EventReader(path, progress)
    trace = threads.build(reader)
    windows, marked = steps.split(trace)
    if not windows:
        raise InputError(" ".join(["It has no events with a duration.", *reader.warnings]))
    _log.debug("%s: %d threads, %d kernels.", path, len(trace.threads), len(trace.kernels))
    activity = Activity(trace, windows)
    communication = Communication(trace, activity)
    launches = sorted((op for thread in trace.threads for op in thread.launches), key=by_start)
    found = []
    for window in windows:
        marker = window.marker
        gathered = blocks.gather(phases.classify(window), launches, marker.start)
        order = sorted(window.roots, key=lambda thread: thread is not window.main)
        found.append(
            TraceStep(
                marker.name,
                marker.start,
                marker.duration,
                activity.follow(marker, divide(window, gathered), gathered),
                gathered,
                *communication.during(marker, gathered),
                threads=[operator_tree.tree(thread.name, window.roots[thread]) for thread in order],
                complete=reader.complete,
            )
        )
        _log.debug("%s: step %s has %d blocks.", path, marker.name, len(gathered))
    return Profile(found, reader.rank, marked, reader.warnings, reader.world_size, reader.machine)


@contextmanager
def _without_collection() -> Iterator[None]:
    """Trees hold no cycles, and the collector would walk their many lists again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
