"""The kinds of input that a variant has, as the labels that samples carry."""

from __future__ import annotations

import math
from collections.abc import Iterator

from everycall.lib_scraping.calls.program import Slot
from everycall.lib_scraping.calls.values import Code, Fill, Numbers, Tensor, Value, tensors_of
from everycall.lib_scraping.probe.vary.variant import Variant, is_inexact

LONG = 37
"""Past two vectors of 16 floats, with a few left over, which kernels treat on their own."""
_TINY, _HUGE = 1e-3, 50_000


def kinds_of(variant: Variant, base: Variant) -> set[str]:
    """An option's kind goes on after its label, as in `option:mode='reflect'`."""
    found = set(_options(variant, base))
    found.update(["mode:eval"] * variant.evaluating)
    found.update([f"history:{variant.history.name}"] if variant.history else [])
    found.update("mode:gradient" for _, tensor in variant.tensors if "grad" in tensor.wrap)
    if first := variant.first:
        found.update(_dtypes(variant), _shapes(variant, first, base), _values(variant))
        found.update(
            f"layout:{t.layout}".replace(" ", "-") for _, t in variant.tensors if t.is_laid_out
        )
    return found


def labels_of(variant: Variant, base: Variant, plain: Variant) -> list[str]:
    """How it differs from the catalog's call. What it does not share with `base` comes first."""
    shared, new = kinds_of(base, plain), kinds_of(variant, plain) - kinds_of(plain, plain)
    ranked = sorted(new, key=lambda kind: (kind in shared, kind))
    return list(dict.fromkeys(kind.partition("=")[0] for kind in ranked)) or ["shape:other"]


def hides_results(variant: Variant, base: Variant) -> bool:
    """Whether a fault could pass unseen: among zeros or NaN, or in a dtype that is refused."""
    if variant.dtype != base.dtype or bool(variant.first and variant.first.size < 2 <= _size(base)):
        return True
    before = dict(base.tensors[::-1])
    return any(
        tensor.dtype != was.dtype or (tensor.fill != was.fill and _is_degenerate(tensor.fill))
        for slot, tensor in dict(variant.tensors[::-1]).items()
        if (was := before.get(slot))
    )


def _size(variant: Variant) -> int:
    return variant.first.size if variant.first else 0


def _is_degenerate(fill: Fill) -> bool:
    sizes = [abs(item) for item in fill.items] if isinstance(fill, Numbers) else [1]
    return fill == "zeros" or not all(size < _HUGE for size in sizes) or max(sizes) < _TINY


def _dtypes(variant: Variant) -> Iterator[str]:
    first, *others = dict.fromkeys(tensor.dtype for _, tensor in variant.tensors)
    yield f"dtype:{variant.dtype}"
    # A mask or an index beside each dtype of data is no new pair.
    for other in others:
        is_pair = is_inexact(first) and is_inexact(other)
        yield "dtype:" + "+".join(
            d if is_pair or not is_inexact(d) else "float" for d in (first, other)
        )


def _shapes(variant: Variant, first: Tensor, base: Variant) -> Iterator[str]:
    shape = first.shape
    yield f"shape:{len(shape)}d"
    if not first.size:
        yield "shape:empty" if not shape[0] else "shape:empty-inside"
    elif shape:
        tests = {
            "size-one": shape[-1] == 1,
            "one-row": len(shape) > 1 and shape[-2] == 1,
            "odd": shape[-1] % 2 and shape[-1] > 1,
            "even": not shape[-1] % 2,
            "long": shape[-1] >= LONG,
            "large": max(shape) > 256 or first.size > 30_000,
            "batch": len(shape) > 1 and shape[0] > 1,
            "wide": len(shape) > 1 and shape[-2] < shape[-1],
            "square": len(shape) > 1 and shape[-2] == shape[-1],
            "tall": len(shape) > 1 and shape[-2] > shape[-1],
        }
        yield from (f"shape:{name}" for name, holds in tests.items() if holds)
    for (slot, now), (was_in, was) in zip(variant.tensors[1:], base.tensors[1:], strict=False):
        if slot == was_in and base.first and was.shape == base.first.shape and now.shape != shape:
            yield "shape:broadcast" if now.shape else "shape:broadcast-0d"


def _values(variant: Variant) -> Iterator[str]:
    for _, tensor in variant.tensors:
        if tensor.fill == "zeros" and tensor.size > 1:
            yield "values:all-zero"
        elif _size(variant) and is_inexact(tensor.dtype):
            if isinstance(tensor.fill, Numbers):
                yield from (f"values:{name}" for name in _features(tensor, tensor.fill))
            elif tensor.fill == "signed" and tensor.size > 3:
                yield "values:negative"
            elif tensor.fill in ("small", "big", "offset", "tied") and tensor.shape:
                yield f"values:{tensor.fill}".replace("tied", "ties")
        elif (
            tensor.size > 1 and isinstance(tensor.fill, Numbers) and "integer" in tensor.fill.about
        ):
            yield f"values:{tensor.fill.about}"


def _features(tensor: Tensor, numbers: Numbers) -> Iterator[str]:
    seen = [item.real for item in numbers.items[: tensor.size]]
    if numbers.about not in ("", "nan") and tensor.size >= min(len(numbers.items), 4):
        yield numbers.about
    if tensor.size > 1 and (
        places := [place for place, item in enumerate(seen) if math.isnan(item)]
    ):
        is_last = places[0] == tensor.size - 1
        yield "nan-first" if not places[0] else "nan-last" if is_last else "nan-inside"
    if any(map(math.isinf, seen)):
        yield "inf"
    if any(item < 0 for item in seen):
        yield "negative"


def _options(variant: Variant, base: Variant) -> Iterator[str]:
    call, known = variant.call, base.call.parameters()
    for slot in call.slots():
        was_given = slot in known and slot in base.call
        if not was_given or _gist(call[slot]) != _gist(base.call[slot]):
            yield f"option:{_name(slot)}={_gist(call[slot])}"
    for slot in base.call.slots():
        if slot[0] < len(call.steps) and slot not in call:
            yield f"option:{_name(slot)}=default"


def _name(slot: Slot) -> str:
    return slot[1].replace("#", "")


def _gist(value: Value) -> str:
    """What tells one value of an option from another. Sizes and weights count by their sign."""
    if isinstance(value, Tensor):
        return "tensor"
    if isinstance(value, (list, tuple)):
        is_uneven = not tensors_of(value) and len(set(map(repr, value))) > 1
        return f"{len(value)} items" + ", uneven" * is_uneven
    if type(value) in (int, float):
        return (
            "negative" if value < 0 else repr(value) if value in (0, 1, math.inf) else f"{value:g}"
        )
    return value.text if isinstance(value, Code) else repr(value)
