"""Questions about time: what starts in a range, and how much of a range is covered."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from operator import sub

from everycall.analyzer.traces.model import Span
from everycall.analyzer.traces.read.operators import Op, by_start


def starting_in(ops: Sequence[Op], start: float, end: float) -> Sequence[Op]:
    """Of operators in order of start, those that start in `[start, end)`."""
    first = bisect_left(ops, start, key=by_start)
    return ops[first : bisect_left(ops, end, first, key=by_start)]


def extent(ops: Sequence[Op], origin: float) -> Span | None:
    """From the first start to the last end, counted from `origin`."""
    if not ops:
        return None
    end = max([op.start - origin + op.duration for op in ops])
    return Span(min([op.start for op in ops]) - origin, end)


def shares(owners: Sequence[Iterable[tuple[float, float]]]) -> list[float]:
    """How much time each owner's spans take, where an overlap goes to the span that began first."""
    totals, reached = [0.0] * len(owners), float("-inf")
    spans = [(start, end, index) for index, own in enumerate(owners) for start, end in own]
    for start, end, index in sorted(spans):
        if end > reached:
            totals[index] += end - (start if start > reached else reached)
            reached = end
    return totals


class Coverage:
    """The time during which at least one of some operators runs.

    It is counted from `origin`, as a float cannot hold both a date and its nanoseconds.
    """

    def __init__(self, ops: Iterable[Op], origin: float) -> None:
        self._starts: list[float] = []
        self._ends: list[float] = []
        starts, ends, reached = self._starts, self._ends, float("-inf")
        for op in sorted(ops, key=by_start):
            start = op.start - origin
            end = start + op.duration
            if start > reached:
                starts.append(start)
                ends.append(end)
                reached = end
            elif end > reached:
                ends[-1] = reached = end
        self._running_total = [0.0, *accumulate(map(sub, ends, starts))]

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return zip(self._starts, self._ends, strict=True)

    def within(self, start: float, end: float) -> float:
        """How much of a range is covered."""
        return self._before(end) - self._before(start)

    def gaps(self, start: float, end: float) -> Iterator[tuple[float, float]]:
        """The parts of a range that are not covered."""
        for index in range(bisect_right(self._ends, start), bisect_left(self._starts, end)):
            if self._starts[index] > start:
                yield start, self._starts[index]
            start = self._ends[index]
        if start < end:
            yield start, end

    def _before(self, time: float) -> float:
        begun = bisect_right(self._starts, time)
        return self._running_total[begun] - max(0.0, self._ends[begun - 1] - time) if begun else 0.0
