"""Other elements: of other scales, and those at which kernels and formulas tend to go wrong."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.values import Fill, Numbers, Pattern, Tensor, Written
from everycall.lib_scraping.probe.vary.changes.shapes import resized
from everycall.lib_scraping.probe.vary.kinds import LONG
from everycall.lib_scraping.probe.vary.source import Source
from everycall.lib_scraping.probe.vary.variant import Change, Variant, is_inexact

ORDINARY = (0.3, -1.2, 2.0, 0.7, -0.4, 1.5, -2.6)
_WRITTEN_OUT = 40
_EXTREMES = {
    # The smallest normal number, a subnormal one, the largest, and where `exp` overflows.
    "float16": (6.2e-5, 1e-7, 6e4, 11.1),
    "float32": (1.2e-38, 1e-42, 3e38, 88.7),
    "float64": (2.3e-308, 1e-315, 1.6e308, 709.7),
}
_GROUPS = {
    "round": ("ties", "halves", "boundary"),
    "scale": ("small", "big", "offset", "tiny", "large"),
    "extreme": ("near-overflow", "inf", "lone-inf", "nan-first", "nan-inside", "nan-last"),
}
_PATTERNS: dict[str, Pattern] = {"small": "small", "big": "big", "offset": "offset"}


def improvement(variant: Variant) -> list[Variant]:
    """Ways to elements of both signs that all differ, or else to some that are not all alike."""
    signed = edits.fill("signed")
    if not is_inexact(variant.dtype):
        return [variant.with_data(signed, variant.first_slot)]

    def unlike(tensor: Tensor) -> Tensor:
        if tensor.fill == "identity" or _is_written_matrix(tensor):
            return tensor.but(fill=_definite(tensor.shape[-1]))
        return tensor.but(fill="random") if tensor.fill in ("zeros", "ones", "twos") else tensor

    return [
        variant.with_data(signed),
        variant.with_data(edits.of_tensors("unlike", unlike)),
        variant.with_data(signed, variant.first_slot),
    ]


def with_holes(source: Source, variant: Variant) -> list[Variant]:
    """Zeros in a mask or a kernel that the source compares with zero, which no random one has."""
    others = (slot for slot, tensor in variant.tensors[1:] if "float" in tensor.dtype)
    slots = [slot for slot in others if 0 in source.numbers(slot[1])]
    return [variant.edited(edits.fill(Numbers((0.0, 1.0, 0.7, 1.0, 0.4, 1.0, 0.0))), slots)]


def changes(variant: Variant, source: Source) -> Iterator[Change]:
    if not variant.tensors:
        return
    compared = _compared(variant, source)
    yield Change("values", "negative", partial(filled, ["signed"]), "round")
    yield Change("values", "zeros", partial(filled, ["zeros"]))
    for group, names in _GROUPS.items():
        for name in names:
            yield Change("values", name, partial(_special, name, compared), group)


def for_kernels(variant: Variant) -> Iterator[Change]:
    """Vector loops have code of their own, and narrow integers overflow on the way."""
    if variant.dtype not in _EXTREMES:
        return
    least, _, most, log = _EXTREMES[variant.dtype]
    finite = (0.0, -0.5, 2.5, round(log + 0.4, 1), -round(log + 0.6, 1), 1e-8, -1.0, 20.0, -0.0)
    special = (math.inf, 1.0, math.nan, -math.inf, 0.0, most, -least)

    def long(numbers: Numbers, variant: Variant) -> Iterator[Variant]:
        return (next(filled([numbers], way)) for way in resized(-1, LONG, variant, most=2))

    def narrow(variant: Variant) -> Iterator[Variant]:
        limits = Numbers((127, -128, 0, -1, 100, 3, -7), "integer-limits")
        return (way.with_data(edits.dtype("int8")) for way in filled([limits], variant))

    for name, items in (("long-edges", finite), ("long-special", special)):
        yield Change("values", name, partial(long, Numbers(items, name)), is_alone=True)
    yield Change("values", "integer-limits", narrow, is_alone=True)


def filled(fills: Sequence[Fill], variant: Variant) -> Iterator[Variant]:
    """In all the data, each tensor from another start so that pairs differ. Else in the first."""
    slots = [slot for slot, tensor in variant.tensors if tensor.dtype == variant.dtype]
    for fill in fills if variant.first and variant.first.size else ():
        yield variant.with_data(edits.of_tensors("elements", _in_turns(fill)))
        yield variant.with_data(edits.fill(fill), slots[:1])


def _special(name: str, compared: tuple[float, ...], variant: Variant) -> Iterator[Variant]:
    if not is_inexact(variant.dtype):
        return
    if name in _PATTERNS:
        yield from filled([_PATTERNS[name]], variant)
    elif name.startswith("nan"):
        slot, tensor = next(pair for pair in variant.tensors if pair[1].dtype == variant.dtype)
        count = tensor.size if tensor.size <= _WRITTEN_OUT else 2 * len(ORDINARY) - 1
        place = {"nan-first": 0, "nan-inside": count // 2, "nan-last": count - 1}[name]
        items = [math.nan if at == place else ORDINARY[at % len(ORDINARY)] for at in range(count)]
        yield from [variant.with_data(edits.fill(Numbers(tuple(items), "nan")), [slot])] * bool(
            items
        )
    elif numbers := compared if name == "boundary" else _edges(variant.dtype)[name]:
        # Where the domain is [0, 1], its ends and its middle are still worth a sample.
        inside = tuple(number for number in numbers if 0 <= number <= 1)
        fills = [Numbers(numbers, name), *[Numbers(inside, name)] * (len(inside) > 2)]
        yield from filled(fills, variant)


def _edges(dtype: str) -> dict[str, tuple[float, ...]]:
    least, subnormal, most, log = _EXTREMES.get(dtype, _EXTREMES["float32"])
    return {
        "ties": (0.0, 1.0, -1.0, 1.0, -0.0, 2.0),
        "halves": (0.5, -1.5, 2.5, -0.5, 1.5, -2.5),
        "tiny": (1e-8, -least, subnormal, 1e-20, -1e-4),
        "large": (round(log + 0.4, 1), -round(log + 0.6, 1), 20.0, -1e4, round(log - 0.5, 1)),
        "near-overflow": (most, -most, 1.0, float(f"{1.5 * math.sqrt(most):.1g}"), most),
        "inf": (math.inf, 1.0, -math.inf, -2.0, 0.0),
        # Where every window or row holds an infinity, the other elements count for nothing.
        "lone-inf": (-math.inf, *ORDINARY, *ORDINARY, math.inf, *ORDINARY, *ORDINARY[:6]),
    }


def _in_turns(fill: Fill) -> Callable[[Tensor], Tensor]:
    turns = itertools.count()

    def refill(tensor: Tensor) -> Tensor:
        if not isinstance(fill, Numbers):
            return tensor.but(fill=fill)
        turn = 2 * next(turns) % len(fill.items)
        return tensor.but(fill=Numbers((*fill.items[turn:], *fill.items[:turn]), fill.about))

    return refill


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
