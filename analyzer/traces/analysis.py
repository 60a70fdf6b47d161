"""From a trace file to its profile."""

import gc
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analyzer.traces import blocks, calls, chrome, phases, steps, timeline
from analyzer.traces.collectives import Communication
from analyzer.traces.model import Profile, Step
from analyzer.traces.stream import Progress
from lib_scraping.errors import InputError

_log = logging.getLogger(__name__)


def analyze(path: Path, progress: Progress | None = None) -> Profile:
    """Read one file. An `InputError` says what is wrong with it, without naming it."""
    began = time.perf_counter()
    with _without_collection():
        profile = _analyze(path, progress)
    _log.info("Read %s in %.2f s.", path, time.perf_counter() - began)
    return profile


def _analyze(path: Path, progress: Progress | None) -> Profile:
    reader = chrome.Reader(path, progress)
    trace = timeline.build(reader)
    windows, marked = steps.split(trace)
    if not windows:
        raise InputError(" ".join(["It has no events with a duration.", *reader.warnings]))
    _log.debug("%s: %d threads, %d kernels.", path, len(trace.threads), len(trace.kernels))
    communication = Communication(trace)
    launches = sorted(
        (op for thread in trace.threads for op in thread.launches), key=timeline.by_start
    )
    found = []
    for window in windows:
        marker = window.marker
        gathered = blocks.gather(phases.classify(window), launches, marker.start)
        threads = sorted(window.roots, key=lambda thread: thread is not window.main)
        found.append(
            Step(
                marker.name,
                marker.duration,
                gathered,
                *communication.during(marker, gathered),
                threads=[calls.tree(thread.name, window.roots[thread]) for thread in threads],
            )
        )
        _log.debug("%s: step %s has %d blocks.", path, marker.name, len(gathered))
    return Profile(found, reader.rank, marked, reader.warnings)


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
