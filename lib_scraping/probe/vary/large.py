"""Inputs past the sizes at which kernels tile, reduce in parallel and overflow."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.values import Numbers, Written
from everycall.lib_scraping.probe.vary.changes import dtypes, values
from everycall.lib_scraping.probe.vary.changes.shapes import resized
from everycall.lib_scraping.probe.vary.runs import Run, Runs
from everycall.lib_scraping.probe.vary.variant import Variant

_LENGTHS = (4099, 2053, 1031, 257)
"""Primes just past powers of two, so that the last tile is never whole."""
_COUNTS = (131_101, 32_771)
"""At the first, the sum of the positions of a third of the elements is past the largest int32."""
_WORK_ALONG_AN_AXIS, _WORK_OF_MANY = 2_000_000, 15_000_000
_MOST_AXES, _LARGEST = 4, 600_000
_STEEPEST = 2.3
"""Where the work grows faster than with the square, a trial with thousands takes gigabytes."""
# Listed elements would repeat with a short period, and be slow to build.
_DRAWN = edits.fill("random").where(lambda tensor: isinstance(tensor.fill, (Numbers, Written)))

Grow = Callable[[int], Iterable[Variant]]


def samples(base: Variant, runs: Runs, dtypes_that_work: Iterable[str]) -> Iterator[Run]:
    """Thousands along each axis in turn, then in half precision, then many elements with ties."""
    long, power = dict[int, Run](), 0.0
    axes = list(range(-1, -len(base.shape) - 1, -1))[:_MOST_AXES]
    for axis in axes:
        growth = _Growth(partial(_along, axis, base), 32, runs)
        power = max(power, growth.power)
        if run := growth.largest(_LENGTHS, _WORK_ALONG_AN_AXIS):
            long[axis] = run
            yield run
    # A sum of thousands is where half precision needs a wider accumulator.
    halves = [dtype for dtype in dtypes_that_work if "float16" in dtype][:1]
    for run in list(long.values())[:1]:
        for change in dtypes.changes(run.variant, halves, bool(run.outcome.weights)):
            tried = filter(None, map(runs.attempt, change.ways(run.variant)))
            yield from itertools.islice((each for each in tried if each.works), 1)
    # An image has two axes that grow, and a matrix may have to stay square.
    if power < _STEEPEST:
        tied = _Growth(partial(_tied, list(long)[:2] or axes[:2], base), 1024, runs)
        yield from filter(None, [tied.largest(_COUNTS, _WORK_OF_MANY)])


def past_limit(limit: int, variant: Variant) -> list[Variant]:
    """Fast paths often begin at some number of elements, of the whole input or of one image."""
    leading, axes = math.prod(variant.shape[:-2]), [-1, -2][: len(variant.shape)]
    counts = dict.fromkeys(count for count in (limit, limit * leading) if 0 < count <= _LARGEST)
    return [way for count in counts for way in _with_elements(count + 1, variant, axes)[:1]]


class _Growth:
    """How a call's work grows with a size, as two small trials foretell it.

    Python may loop over the elements, and an operator may make one for each pair of them.
    """

    def __init__(self, grow: Grow, trial: int, runs: Runs) -> None:
        self._grow, self._trial, self._runs = grow, 2 * trial, runs
        works = ((way, runs.work_of(variant)) for way, variant in enumerate(grow(trial)))
        self._way, less = next((pair for pair in works if pair[1]), (0, 0))
        self._work = less and sum(map(runs.work_of, self._at(self._trial)))
        self.power = max(math.log2(self._work / less), 1) if self._work else 0

    def largest(self, sizes: Sequence[int], most: int) -> Run | None:
        """At the first of the sizes that stays within so much work."""
        affordable = (x for x in sizes if 0 < self._work * (x / self._trial) ** self.power <= most)
        # A size may have to be even, or divisible.
        tries = (variant for size in affordable for variant in self._at(size, size + -size % 48))
        return next((run for run in map(self._runs.attempt, tries) if run and run.works), None)

    def _at(self, *sizes: int) -> Iterator[Variant]:
        for size in sizes:
            yield from itertools.islice(self._grow(size), self._way, self._way + 1)


def _along(axis: int, base: Variant, size: int) -> Iterator[Variant]:
    return (way for start in _drawn(base) for way in resized(axis, size, start, most=4))


def _tied(axes: list[int], base: Variant, count: int) -> list[Variant]:
    grown = [way for start in _drawn(base) for way in _with_elements(count, start, axes)]
    tied = [each for way in grown for each in itertools.islice(values.filled(["tied"], way), 1)]
    return [*tied, *grown]


def _drawn(variant: Variant) -> list[Variant]:
    return [drawn, variant] if (drawn := variant.edited(_DRAWN)) != variant else [variant]


def _with_elements(count: int, variant: Variant, axes: list[int]) -> list[Variant]:
    """Ways to at least so many, along these axes."""
    shape, ways = variant.shape, [variant] * bool(axes)
    others = math.prod(shape) // max(math.prod(shape[axis] for axis in axes), 1)
    for axis in axes:
        side = max(math.ceil((count / max(others, 1)) ** (1 / len(axes))), shape[axis] + 1)
        ways = [each for way in ways for each in list(resized(axis, side, way, most=2)) or [way]]
    return ways
