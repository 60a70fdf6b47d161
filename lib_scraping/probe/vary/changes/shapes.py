"""Other ranks, sizes and layouts, with the sizes that seem to agree kept in agreement."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from functools import partial

from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.program import Slot
from everycall.lib_scraping.calls.values import Layout, Tensor, Value
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.search.guess.shapes import usual_shape
from everycall.lib_scraping.probe.vary.kinds import LONG
from everycall.lib_scraping.probe.vary.variant import Change, Variant, Ways

AXIS = re.compile(r"(\w+_)?(dims?|axis|axes)\d?")
_BULKY, _SIDE = 1500, 9


def improvements() -> list[Ways]:
    """Ways to a small input on which mixed-up axes and batch items show in the result."""

    def smaller(variant: Variant) -> list[Variant]:
        shrunk = edits.of_tensors("small", lambda t: t.but(shape=_at_most(_SIDE, t.shape)))
        return [variant.edited(shrunk)] if any(t.size > _BULKY for _, t in variant.tensors) else []

    def longer(variant: Variant) -> list[Variant]:
        return list(resized(-1, 6, variant)) if variant.first and variant.first.size < 6 else []

    def batched(variant: Variant) -> list[Variant]:
        return list(resized(0, 2, variant)) if variant.shape[1:] and variant.shape[0] == 1 else []

    def uneven(variant: Variant) -> list[Variant]:
        shape = variant.shape
        is_square = len(shape) > 1 and shape[-1] == shape[-2]
        return list(resized(-1, shape[-1] + 2, variant))[:2] if is_square else []

    return [smaller, longer, batched, uneven]


def ranks(variant: Variant, framework: Framework) -> Iterator[Change]:
    rank = len(variant.shape)
    others = {*range(5), rank + 1} - {rank} if variant.tensors else ()
    for wanted in sorted(others, key=lambda each: abs(each - rank)):
        group = "higher" if wanted > rank else "lower" if wanted else ""
        ways = partial(_with_rank, wanted, framework.channels_last)
        yield Change("rank", f"{wanted}d", ways, group, repairs=3 * (abs(wanted - rank) == 1))
        # Matrices on both sides, stacks of them, and the heads that attention has in a model.
        if variant.tensors[1:] and 1 < wanted <= 4 and wanted - rank <= 2:
            yield Change("rank", f"all {wanted}d", partial(_all_with_rank, wanted), group)


def _with_rank(wanted: int, channels_last: bool, variant: Variant) -> Iterator[Variant]:
    more, was = wanted - len(variant.shape), variant.shape
    if more:
        yield variant.edited(edits.rank(more).like(shape=was))
        yield variant.edited(edits.rank(more))
        yield variant.edited(edits.rank(more), variant.first_slot)
        # The new axis may be a spatial one, or the one for channels.
        yield variant.edited(edits.rank(more, at_end=True))
        yield variant.edited(edits.shape(usual_shape(wanted, channels_last)).like(shape=was))
        if axes := [slot for slot in variant.call.slots() if AXIS.fullmatch(slot[1])]:
            yield variant.edited(edits.rank(more).like(shape=was)).set(axes[0], -1)


def _all_with_rank(wanted: int, variant: Variant) -> Iterator[Variant]:
    def ranked(at_end: bool) -> edits.Edit:
        def change(tensor: Tensor) -> Value:
            return edits.rank(wanted - len(tensor.shape), at_end).change(tensor)

        return edits.of_tensors(f"rank {wanted}", change)

    like_first = variant.edited(ranked(False))
    yield like_first.with_data(edits.shape(like_first.shape))
    yield like_first
    yield variant.edited(ranked(True))


def sizes(variant: Variant) -> Iterator[Change]:
    if not (shape := variant.shape):
        return
    wanted = [("long", -1, LONG), ("", 0, 1), ("empty", 0, 0), ("empty", -1, 0)]
    wanted += [("other", -1, size) for size in (shape[-1] + 1, 1)]
    if len(shape) > 1:
        wanted += [("other", -1, shape[-2]), ("other", -2, shape[-1] + 1), ("other", -2, 1)]
    if len(shape) > 2:  # the number of channels, wherever they stand
        wanted += [*(("other", 1, size) for size in (1, 2, 3, 4)), ("other", -1, 2)]
        wanted.append(("empty", 1, 0))
    for group, axis, size in wanted:
        ways = partial(resized, axis, size, most=4 if size else 2)
        yield Change("size", f"axis {axis}: {size}", ways, group, repairs=2 * (size > 1))


def resized(axis: int, size: int, variant: Variant, most: int = 5) -> Iterator[Variant]:
    """Ways to give one axis of the first tensor a new size, and the others too if they share it."""
    shape = variant.shape
    if not -len(shape) <= axis < len(shape) or (old := shape[axis]) == size:
        return
    opposite = axis - len(shape) if axis >= 0 else axis + len(shape)
    along, everywhere = edits.size(axis, size, old), edits.number(old, size)
    ways: list[tuple[edits.Edit, list[Slot] | None]] = [
        (along, None),
        (along, variant.first_slot),
        (edits.size(opposite, size, old), None),
        (everywhere.where(lambda _: True), None),
        (everywhere, None),
    ]
    yield from itertools.starmap(variant.edited, ways[: most if old > 1 else min(most, 3)])


def fitted(slot: Slot, old: int, new: int, variant: Variant) -> Iterator[Variant]:
    """Ways to an integer option's new value, with the sizes that may depend on it.

    It may be the size of an axis, as a number of outputs is, or divide some, as groups do.
    """
    shape, others = variant.shape, [each for each, _ in variant.tensors[1:]]
    axes = list(dict.fromkeys(axis % len(shape) for axis in (1, -1))) if shape else []

    def ways() -> Iterator[Variant]:
        if old > 1:
            yield variant.edited(edits.number(old, new))
            return
        yield variant.edited(edits.of_tensors("axis", lambda t: t.but(shape=(*t.shape, new))))
        for axis in axes:
            yield variant.edited(edits.size(axis, new, shape[axis]))
            yield (wider := variant.edited(_times(axis, new), variant.first_slot))
            yield wider.edited(_times(0 if axis == 1 else -1, new), others)
        given = (variant.call[each] for each in variant.call.slots() if each != slot)
        multiples = variant
        for size in dict.fromkeys(n for n in given if type(n) is int and n > new and n % new):
            yield variant.edited(edits.number(size, size * new))
            multiples = multiples.edited(edits.number(size, size * new))
        yield multiples

    return (way.set(slot, new) for way in ways())


def layouts(framework: Framework) -> Iterator[Change]:
    for layout in framework.layouts:
        # Kernels for channels last are a family of their own.
        group = "" if layout == "channels last" else "strided"
        yield Change("layout", layout, partial(_laid_out, layout), group)


def _laid_out(layout: Layout, variant: Variant) -> Iterator[Variant]:
    ways = (variant.edited(edits.layout(layout), slots) for slots in (None, variant.first_slot))
    return (way for way in ways if way.first and is_strided(way.first))


def is_strided(tensor: Tensor) -> bool:
    """A layout changes nothing along an axis of size one."""
    axes = {"transposed": (-1, -2), "sliced": (-1,), "expanded": (0,), "channels last": (1, -1)}
    return tensor.is_laid_out and all(tensor.shape[axis] > 1 for axis in axes[tensor.layout])


def _times(axis: int, factor: int) -> edits.Edit:
    def change(tensor: Tensor) -> Value:
        return edits.size(axis, tensor.shape[axis] * factor).change(tensor)

    return edits.of_tensors(f"axis {axis} times {factor}", change).where(lambda t: t.shape)


def _at_most(most: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(min(size, most) for size in shape)
