"""One tensor of several, changed apart from the others."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from functools import partial

from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.program import Slot
from everycall.lib_scraping.calls.values import Fill, Numbers, Tensor
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.vary.changes.dtypes import converted
from everycall.lib_scraping.probe.vary.changes.shapes import is_strided
from everycall.lib_scraping.probe.vary.changes.values import ORDINARY
from everycall.lib_scraping.probe.vary.variant import Change, Variant, editing, is_inexact

_MOST = 3
_NARROWER = {
    "one row": edits.size(0, 1),
    "one column": edits.size(-1, 1),
    "lower rank": edits.rank(-1).where(lambda tensor: tensor.shape[1:]),
    "0d": edits.shape(()),
}
_WIDER = edits.of_tensors(
    "wider", lambda t: t.but(shape=(*t.shape[:-2], *(size + 2 for size in t.shape[-2:])))
)
"""For a tensor whose last sizes are its own, as a kernel's are."""


def changes(variant: Variant, framework: Framework) -> Iterator[Change]:
    tensors = dict(variant.tensors[::-1])
    for at, slot in enumerate([*reversed(tensors)][:_MOST] if len(tensors) > 1 else ()):
        tensor, subject = tensors[slot], f"argument:{slot}"
        for dtype in _other_dtypes(tensor, variant, framework, is_first=not at):
            yield Change(subject, dtype, editing(converted(dtype, False), slot), "dtype")
        if sum(tensor.shape == other.shape for other in tensors.values()) > 1 and at < 2:
            for name in [*_NARROWER][: len(_NARROWER) if at else 1]:
                yield Change(subject, name, editing(_NARROWER[name], slot), "broadcast")
        if at and tensor.shape and not set(tensor.shape[-2:]) <= set(variant.shape[-2:]):
            yield Change(subject, "wider", editing(_WIDER.where(edits.is_drawn), slot))
            yield Change(subject, "one for each item", partial(_for_each_item, slot))
        if at and tensor.shape[:1] == (1,) and tensor.shape[1:]:
            yield Change(subject, "for no item", partial(_for_no_item, slot), is_alone=True)
        if at and tensor.size == 1 and variant.shape[2:]:  # a scale or a mean, of all the data
            for name, first in (("one for each channel", 1), ("one for each plane", 0)):
                yield Change(subject, name, partial(_with_leading_sizes, first, slot), "parts")
        for layout in framework.layouts[:2] if at else ():
            laid_out = partial(_only_laid_out, edits.layout(layout), slot)
            yield Change(subject, layout, laid_out, "layout")
        for name, fill in _fills(tensor, variant, is_first=not at).items():
            refilled = edits.fill(fill).where(partial(_is_alike, tensor))
            yield Change(subject, name, editing(refilled, slot), "values")


def mismatches(variant: Variant, only: Collection[str] | None = None) -> Iterator[Change]:
    """A tensor that disagrees with the others, or an index that is far out."""
    for slot, tensor in variant.tensors[:4] if variant.tensors[1:] else ():
        if only is None or slot[1] in only:
            shape = tensor.shape
            axes = [-1, 0, 1][: len(shape)]
            wrong = [
                *(edits.size(axis, shape[axis] + 1) for axis in axes),
                *map(edits.rank, (-1, 1)),
            ]
            if _is_index(tensor, variant):
                wrong.insert(0, edits.fill(Numbers((0, 100))))
            for edit in wrong:
                yield Change(f"argument:{slot}", edit.name, editing(edit, slot), is_invalid=True)


def elsewhere(variant: Variant, device: str) -> Iterator[Change]:
    moved = edits.of_tensors(device, lambda tensor: tensor.but(device=device))
    for slot, _ in variant.tensors[1:2] if device else ():
        yield Change(f"argument:{slot}", device, editing(moved, slot), is_invalid=True)


def _other_dtypes(
    tensor: Tensor, variant: Variant, framework: Framework, is_first: bool
) -> list[str]:
    """Those that take type promotion, and indices and masks of another dtype."""
    if not framework.dtypes:
        return []
    integer = framework.default_integer
    if is_first:
        return [integer if is_inexact(tensor.dtype) else "uint8"]
    if is_inexact(tensor.dtype):
        return [framework.dtypes[1], integer, "bool"]
    return ["int32" if tensor.dtype == "int64" else integer, variant.dtype]


def _fills(tensor: Tensor, variant: Variant, is_first: bool) -> dict[str, Fill]:
    """A negative integer may count from the end, or be an exponent."""
    if _is_index(tensor, variant):
        return {"negative": Numbers((1, -1, 0, -2), "negative-integers"), "zeros": "zeros"}
    if is_first or not is_inexact(tensor.dtype):
        return {"zeros": "zeros"}
    return {"nan": Numbers((math.nan, *ORDINARY), "nan-in-other"), "zeros": "zeros"}


def _for_each_item(slot: Slot, variant: Variant) -> Iterator[Variant]:
    """In place of one that the whole batch shares."""
    for size in variant.shape[:1] if variant.shape[1:] and slot in variant.call else ():
        yield variant.edited(edits.batch(size), [slot])
        yield variant.edited(edits.rank(1).where(edits.is_drawn), [slot])


def _for_no_item(slot: Slot, variant: Variant) -> list[Variant]:
    return [variant.edited(edits.size(0, 0), [*variant.first_slot, slot])]


def _with_leading_sizes(first: int, slot: Slot, variant: Variant) -> Iterable[Variant]:
    drawn = edits.of_tensors("parts", lambda t: t.but(shape=variant.shape[first:2], fill="random"))
    return editing(drawn, slot)(variant)


def _only_laid_out(edit: edits.Edit, slot: Slot, variant: Variant) -> Iterator[Variant]:
    for way in editing(edit, slot)(variant.edited(edits.layout("contiguous"))):
        yield from [way] * any(is_strided(tensor) for _, tensor in way.tensors)


def _is_index(tensor: Tensor, variant: Variant) -> bool:
    return "int" in tensor.dtype and tensor.dtype != variant.dtype


def _is_alike(tensor: Tensor, other: Tensor) -> bool:
    return is_inexact(tensor.dtype) == is_inexact(other.dtype)
