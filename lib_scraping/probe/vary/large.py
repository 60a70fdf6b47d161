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
# Listed elements would repeat with a short period, and be slow to build.
_DRAWN = edits.fill("random").where(lambda tensor: isinstance(tensor.fill, (Numbers, Written)))

Grow = Callable[[int], Iterable[Variant]]


def samples(base: Variant, runs: Runs, dtypes_that_work: Iterable[str]) -> Iterator[Run]:
    """Thousands along each axis in turn, then in half precision, then many elements with ties."""
    long: dict[int, Run] = {}
    axes = list(range(-1, -len(base.shape) - 1, -1))[:_MOST_AXES]
    for axis in axes:
        grow = partial(_along, axis, base)
        if run := _largest(grow, 32, _LENGTHS, _WORK_ALONG_AN_AXIS, runs):
            long[axis] = run
            yield run
    # A sum of thousands is where half precision needs a wider accumulator.
    halves = [dtype for dtype in dtypes_that_work if "float16" in dtype][:1]
    for run in list(long.values())[:1]:
        for change in dtypes.changes(run.variant, halves, bool(run.outcome.weights)):
            tried = filter(None, map(runs.attempt, change.ways(run.variant)))
            yield from itertools.islice((each for each in tried if each.works), 1)
    # An image has two axes that grow, and a matrix may have to stay square.
    tied = partial(_tied, list(long)[:2] or axes[:2], base)
    yield from filter(None, [_largest(tied, 1024, _COUNTS, _WORK_OF_MANY, runs)])


def past_limit(limit: int, variant: Variant) -> list[Variant]:
    """Fast paths often begin at some number of elements, of the whole input or of one image."""
    leading, axes = math.prod(variant.shape[:-2]), [-1, -2][: len(variant.shape)]
    counts = dict.fromkeys(count for count in (limit, limit * leading) if 0 < count <= _LARGEST)
    return [way for count in counts for way in _with_elements(count + 1, variant, axes)[:1]]


def _largest(grow: Grow, trial: int, sizes: Sequence[int], most: int, runs: Runs) -> Run | None:
    """At the largest size that stays within so much work, as two small trials foretell it.

    Python may loop over the elements, and an operator may make one for each pair of them.
    """
    works = ((way, runs.work_of(variant)) for way, variant in enumerate(grow(trial)))
    way, less = next((pair for pair in works if pair[1]), (0, 0))

    def at(*sizes: int) -> Iterator[Variant]:
        return (each for size in sizes for each in itertools.islice(grow(size), way, way + 1))

    if not less or not (more := sum(map(runs.work_of, at(2 * trial)))):
        return None
    power = max(math.log2(more / less), 1)
    affordable = (size for size in sizes if more * (size / 2 / trial) ** power <= most)
    # A size may have to be even, or divisible.
    tries = (variant for size in affordable for variant in at(size, size + -size % 48))
    return next((run for run in map(runs.attempt, tries) if run and run.works), None)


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
