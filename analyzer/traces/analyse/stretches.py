"""Divides a step's whole time among its phases, the pauses between operators included."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from everycall.analyzer.traces.analyse.phases import marked_ranges
from everycall.analyzer.traces.analyse.steps import Window
from everycall.analyzer.traces.model import ComputeBlock, Phase, Span

Division = list[tuple[Phase, Span]]


def divide(window: Window, blocks: Sequence[ComputeBlock]) -> Division:
    """Spans that make up the step, end to end. What lies outside every phase is "other"."""
    length = window.marker.duration
    runs = _runs(blocks, length)
    _widen(runs, window)
    division: Division = []
    reached = 0.0
    for phase, span in runs:
        if phase == "other":
            continue
        if span.start > reached:
            division.append(("other", Span(reached, span.start)))
        division.append((phase, span))
        reached = span.end
    if reached < length:
        division.append(("other", Span(reached, length)))
    return division


def _runs(blocks: Sequence[ComputeBlock], length: float) -> Division:
    """A span for each unbroken run of one phase. No two overlap."""
    runs: Division = []
    reached = 0.0
    for block in blocks:
        continues = runs and runs[-1][0] == block.phase
        start = runs.pop()[1].start if continues else max(reached, min(block.host.start, length))
        reached = max(reached, min(block.host.end, length))
        runs.append((block.phase, Span(start, reached)))
    return runs


def _widen(runs: Division, window: Window) -> None:
    """A range such as `Model.forward` also owns the Python before its first and last operators."""
    origin, length = window.marker.start, window.marker.duration
    for op, marked in marked_ranges(window.roots[window.main] if window.main else []):
        start, end = op.start - origin, op.start - origin + op.duration
        first = bisect_right(runs, start, key=lambda run: run[1].end)
        for index in range(first, bisect_left(runs, end, key=lambda run: run[1].start)):
            phase, span = runs[index]
            if phase == marked:
                earliest = max(start, runs[index - 1][1].end if index else 0.0)
                latest = min(end, runs[index + 1][1].start if index + 1 < len(runs) else length)
                runs[index] = phase, Span(min(span.start, earliest), max(span.end, latest))
