"""Other elements: signed ones, and those at which kernels and formulas tend to go wrong."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

from everycall.lib_scraping.calls.values import Fill, Numbers, Tensor, Written
from everycall.lib_scraping.probe.vary.changes.shapes import resized
from everycall.lib_scraping.probe.vary.kinds import LONG
from everycall.lib_scraping.probe.vary.source import Source
from everycall.lib_scraping.probe.vary.variant import Change, Variant, is_inexact

_ORDINARY = (0.3, -1.2, 2.0, 0.7, -0.4, 1.5, -2.6)
_WRITTEN_OUT = 40
_EXTREMES = {
    # The smallest normal number, a subnormal one, the largest, and where `exp` overflows.
    "float32": (1.2e-38, 1e-42, 3e38, 88.7),
    "float64": (2.3e-308, 1e-315, 1.6e308, 709.7),
}


def improvement(variant: Variant) -> list[Variant]:
    """Ways to elements of both signs that all differ, or else to some that are not all alike."""
    if not is_inexact(variant.dtype):
        return [variant.data([variant.tensors[0][0]], fill="signed")] if variant.tensors else []

    def unlike(tensor: Tensor) -> Tensor:
        if tensor.fill == "identity" or _is_written_matrix(tensor):
            return tensor.but(fill=_definite(tensor.shape[-1]))
        return tensor.but(fill="random") if tensor.fill in ("zeros", "ones", "twos") else tensor

    return [
        variant.data(fill="signed"),
        variant.each(lambda tensor: unlike(tensor) if tensor.dtype == variant.dtype else tensor),
        variant.data([variant.tensors[0][0]], fill="signed"),
    ]


def with_holes(source: Source, variant: Variant) -> list[Variant]:
    """Zeros in a mask or a kernel that the source compares with zero, which no random one has."""
    others = (slot for slot, tensor in variant.tensors[1:] if "float" in tensor.dtype)
    slots = [slot for slot in others if 0 in source.numbers(slot[1])]
    return [variant.but(slots, fill=Numbers((0.0, 1.0, 0.7, 1.0, 0.4, 1.0, 0.0)))] * bool(slots)


def special(variant: Variant, source: Source) -> Iterator[Change]:
    if variant.dtype not in _EXTREMES:
        return
    least, subnormal, most, log = _EXTREMES[variant.dtype]
    sets = {
        "ties": (0.0, 1.0, -1.0, 1.0, -0.0, 2.0),
        "halves": (0.5, -1.5, 2.5, -0.5, 1.5, -2.5),
        "tiny": (1e-8, -least, subnormal, 1e-20, -1e-4),
        "large": (round(log + 0.4, 1), -round(log + 0.6, 1), 20.0, -1e4, round(log - 0.5, 1)),
        "near-overflow": (most, -most, 1.0, most / 1e18, most),
        "inf": (math.inf, 1.0, -math.inf, -2.0, 0.0),
    }
    if compared := _compared(variant, source):
        sets["boundary"] = compared
    yield _filled(variant, "signed")
    yield _filled(variant, "zeros")
    for about, items in sets.items():
        # Where the domain is [0, 1], its ends and its middle are still worth a sample.
        inside = tuple(item for item in items if 0 <= item <= 1)
        yield _filled(variant, Numbers(items, about), *[Numbers(inside, about)] * (len(inside) > 2))
    slot, tensor = next(pair for pair in variant.tensors if pair[1].dtype == variant.dtype)
    count = tensor.size if tensor.size <= _WRITTEN_OUT else 2 * len(_ORDINARY) - 1
    for place in dict.fromkeys((0, count // 2, count - 1)) if count else ():
        items = tuple(itertools.islice(itertools.cycle(_ORDINARY), count))
        with_nan = Numbers((*items[:place], math.nan, *items[place + 1 :]))
        yield Change([variant.data([slot], fill=with_nan)])
    for slot, tensor in variant.tensors[1:3]:
        if tensor.dtype == variant.dtype:
            yield Change(
                [variant.data([slot], fill=Numbers((math.nan, *_ORDINARY), "nan-in-other"))]
            )


def for_kernels(variant: Variant) -> Iterator[Change]:
    """Vector loops have code of their own, and narrow integers overflow on the way."""
    if variant.dtype not in _EXTREMES:
        return
    least, _, most, log = _EXTREMES[variant.dtype]
    finite = (0.0, -0.5, 2.5, round(log + 0.4, 1), -round(log + 0.6, 1), 1e-8, -1.0, 20.0, -0.0)
    special = (math.inf, 1.0, math.nan, -math.inf, 0.0, most, -least)
    for about, items in (("long-edges", finite), ("long-special", special)):
        longer = resized(variant, -1, LONG)[:2]
        yield Change([_filled(each, Numbers(items, about)).ways[0] for each in longer])
    narrow = _filled(variant, Numbers((127, -128, 0, -1, 100, 3, -7), "integer-limits")).ways[0]
    yield Change([narrow.data(dtype="int8")])


def indices(variant: Variant) -> Iterator[Change]:
    """Negative and distant ones, which may count from the end, be exponents, or be refused."""
    for slot, tensor in variant.tensors[:3]:
        if "int" in tensor.dtype and tensor.dtype != variant.dtype:
            for items in ((1, -1, 0, -2), (0, 100)):
                numbers = Numbers(items, "negative-integers" if min(items) < 0 else "")
                changed = variant.but([slot], fill=numbers)
                yield Change([changed], is_invalid=not numbers.about)


def _filled(variant: Variant, *fills: Fill) -> Change:
    """In all the data, each tensor from another start so that pairs differ. Else in the first."""

    def everywhere(fill: Fill) -> Variant:
        turns = itertools.count()

        def refill(tensor: Tensor) -> Tensor:
            if tensor.dtype != variant.dtype or not isinstance(fill, Numbers):
                return tensor.but(fill=fill) if tensor.dtype == variant.dtype else tensor
            turn = 2 * next(turns) % len(fill.items)
            return tensor.but(fill=Numbers((*fill.items[turn:], *fill.items[:turn]), fill.about))

        return variant.each(refill)

    first = next([slot] for slot, tensor in variant.tensors if tensor.dtype == variant.dtype)
    return Change([way for f in fills for way in (everywhere(f), variant.data(first, fill=f))])


def _compared(variant: Variant, source: Source) -> tuple[float, ...]:
    """At and beside the numbers that options hold, or that the source compares a tensor with."""
    numbers = [number for slot, _ in variant.tensors[:2] for number in source.numbers(slot[1])]
    for slot, parameter in variant.call.parameters().items():
        value = variant.value(slot, parameter)
        numbers += [value] * (type(value) is float and 0.01 <= abs(value) <= 1000)
    chosen = [number for number in dict.fromkeys(numbers) if number not in (0, 1)][:2]
    return (*chosen, *(float(f"{n * by:.4g}") for by in (-1, 0.99, 1.01) for n in chosen))


def _is_written_matrix(tensor: Tensor) -> bool:
    is_square = len(tensor.shape) > 1 and tensor.shape[-1] == tensor.shape[-2] <= 4
    return is_square and isinstance(tensor.fill, Written)


def _definite(side: int) -> Fill:
    """A symmetric, positive definite matrix with no zero in it."""
    cells = itertools.product(range(side), repeat=2)
    items = (
        side + i / 2 if i == j else round((-1) ** (i + j) * 0.7 / abs(i - j), 2) for i, j in cells
    )
    return Numbers(tuple(items), "definite") if side**2 <= _WRITTEN_OUT else "identity"
