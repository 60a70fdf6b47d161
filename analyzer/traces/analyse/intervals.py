"""Questions about time: what starts in a range, and how much of a range is covered."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence

from analyzer.traces.read.operators import Op, by_start


def starting_in(ops: Sequence[Op], start: float, end: float) -> Sequence[Op]:
    """Of operators in order of start, those that start in `[start, end)`."""
    first = bisect_left(ops, start, key=by_start)
    return ops[first : bisect_left(ops, end, first, key=by_start)]


class Coverage:
    """The time during which at least one of some operators runs.

    It is counted from `origin`, as a float cannot hold both a date and its nanoseconds.
    """

    def __init__(self, ops: Iterable[Op], origin: float) -> None:
        self._starts: list[float] = []
        self._ends: list[float] = []
        self._origin = origin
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

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return zip(self._starts, self._ends, strict=True)

    def overlap(self, ops: Iterable[Op]) -> tuple[float, float]:
        """How long at least one of `ops` runs, and how much of that time is covered."""
        total = covered = 0.0
        for start, end in Coverage(ops, self._origin):
            total += end - start
            for index in range(bisect_right(self._ends, start), bisect_left(self._starts, end)):
                covered += min(end, self._ends[index]) - max(start, self._starts[index])
        return total, min(covered, total)
