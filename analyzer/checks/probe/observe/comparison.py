"""Finds where two lists of leaves differ, and says so in words."""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from everycall.analyzer.checks.probe.observe.leaves import Leaf, as_list, numpy_if_any

Tolerance = tuple[float, float]
"""Relative and absolute."""

# Wide enough for sums that are fused or reordered. For float64, fine enough to notice a detour
# through float32.
TOLERANCES: dict[str, Tolerance] = {
    "bfloat16": (3e-2, 1e-2),
    "float16": (5e-3, 1e-3),
    "float32": (1e-4, 1e-5),
    "complex64": (1e-4, 1e-5),
    "float64": (1e-9, 1e-11),
    "complex128": (1e-9, 1e-11),
}
EXACT: Tolerance = (0, 0)
_SHOWN, _DIGITS, _WIDE_DIGITS = 8, 6, 10

Aspect = Literal[
    "raises",
    "no longer raises",
    "structure",
    "shape",
    "values",
    "dtype",
    "sharing",
    "warnings",
    "sign of zero",
]
Place = Literal["result", "inputs", "state", "gradients"]


class Difference(NamedTuple):
    aspect: Aspect
    detail: str
    place: Place = "result"
    paths: tuple[str, str] = ("", "")
    """Of the expected leaf, and of the actual one."""
    position: int | None = None
    """That of the element that is furthest off."""
    size: float = 0
    """How far that is, as a share of the larger value. Infinite if only one is a number."""


def tolerance_for(
    involved: Iterable[Leaf], rtol: float | None = None, atol: float | None = None
) -> Tolerance:
    """That of the least precise dtype among a call's inputs and outputs, unless overridden."""
    known = (TOLERANCES[leaf.type] for leaf in involved if leaf.type in TOLERANCES)
    relative, absolute = max(known, default=TOLERANCES["float64"])
    return relative if rtol is None else rtol, absolute if atol is None else atol


def compare(
    expected: Sequence[Leaf],
    actual: Sequence[Leaf],
    tolerance: Tolerance,
    *,
    exact_form: bool = True,
    place: Place = "result",
) -> list[Difference]:
    """One difference for each aspect that has any, the worst first. NaN equals NaN.

    A private attribute counts only while both sides have it in the same form. Without
    `exact_form` only numbers count, and a backend may nest them anew and make tensors of them.
    """
    found: list[Difference] = []
    pairs = paired(expected, actual, exact_form=exact_form)
    for side, leaves, word in ((0, expected, "missing"), (1, actual, "new")):
        matched = {pair[side].path for pair in pairs}
        for leaf in leaves:
            counts = not leaf.is_private and (exact_form or leaf.is_numeric)
            if counts and leaf.path not in matched:
                detail = f"{place}{leaf.path} is {word}"
                found.append(Difference("structure", detail, place, (leaf.path, leaf.path)))
                break
    for want, got in pairs:
        if not (want.is_private and str(want) != str(got)):
            found += _differences(want, got, tolerance, exact_form, place)
    order = ("structure", "shape", "values", "dtype", "sign of zero")
    found.sort(key=lambda each: (order.index(each.aspect), -each.size))
    return [each for at, each in enumerate(found) if not at or each.aspect != found[at - 1].aspect]


def paired(
    expected: Sequence[Leaf], actual: Sequence[Leaf], *, exact_form: bool = True
) -> list[tuple[Leaf, Leaf]]:
    """By their paths. Without `exact_form`, as many numbers under other paths pair in order."""
    if not exact_form:
        expected, actual = ([x for x in side if x.is_numeric] for side in (expected, actual))
    by_path = {leaf.path: leaf for leaf in actual}
    pairs = [(leaf, by_path[leaf.path]) for leaf in expected if leaf.path in by_path]
    if not exact_form and len(pairs) < len(expected) == len(actual):
        return list(zip(expected, actual, strict=True))
    return pairs


def _differences(
    want: Leaf, got: Leaf, tolerance: Tolerance, exact_form: bool, place: Place
) -> Iterator[Difference]:
    paths, where = (want.path, got.path), f"{place}{want.path}"
    if list(want.shape or ()) != list(got.shape or ()):
        yield Difference("shape", f"{where}: {want} became {got}", place, paths)
        return
    if str(want) != str(got) and (exact_form or None not in (want.shape, got.shape)):
        yield Difference("dtype", f"{where}: {want} became {got}", place, paths)
        if not (want.is_numeric and got.is_numeric):
            return
    if want.unread or got.unread or _are_identical(want, got):
        return
    if len(want.elements) != len(got.elements):  # ragged
        detail = f"{where}: {len(want.elements):,} elements became {len(got.elements):,}"
        yield Difference("values", detail, place, paths, None, 1)
    elif far := far_apart(want, got, tolerance):
        yield difference_at(want, got, far, place)
    elif want.is_inexact and got.is_inexact and (flipped := _flipped_zeros(want, got)):
        was, now = (element(leaf, flipped[0]) for leaf in (want, got))
        yield Difference("sign of zero", f"{where}: {was} became {now}", place, paths, flipped[0])


def is_close(expected: Any, actual: Any, rtol: float, atol: float) -> bool:
    are_numbers = all(isinstance(x, (int, float, complex)) for x in (expected, actual))
    if not are_numbers or isinstance(expected, int):
        return bool(expected == actual)
    both_nan = cmath.isnan(expected) and cmath.isnan(actual)
    return both_nan or cmath.isclose(expected, actual, rel_tol=rtol, abs_tol=atol)


def far_apart(expected: Leaf, actual: Leaf, tolerance: Tolerance) -> list[int]:
    """The positions at which two leaves of one length are not `is_close`."""
    if not _are_arrays(expected, actual):
        want, got = expected.tolist(), actual.tolist()
        pairs = enumerate(zip(want, got, strict=True)) if want != got else ()
        return [at for at, pair in pairs if not is_close(*pair, *tolerance)]
    numpy, a, b = numpy_if_any(), expected.elements, actual.elements
    with numpy.errstate(all="ignore"):
        far = numpy.flatnonzero(a != b)
        if len(far) and a.dtype.kind in "fc":
            a, b, (rtol, atol) = a[far], b[far] * 1.0 if b.dtype.kind == "b" else b[far], tolerance
            allowed = numpy.maximum(rtol * numpy.maximum(abs(a), abs(b)), atol)
            is_near = (abs(a - b) <= allowed) & numpy.isfinite(a) & numpy.isfinite(b)
            far = far[~(is_near | (numpy.isnan(a) & numpy.isnan(b)))]
    return as_list(far)


def difference_at(
    expected: Leaf, actual: Leaf, far: Sequence[int], place: Place = "result"
) -> Difference:
    """Of the elements at `far`, it names the one that is furthest off."""
    if _are_arrays(expected, actual):
        numpy, chosen = numpy_if_any(), list(far)
        with numpy.errstate(all="ignore"):
            gaps = abs(expected.elements[chosen] * 1.0 - actual.elements[chosen] * 1.0)
        worst = far[int(numpy.argmax(gaps))]  # which takes a NaN for the largest
    else:
        worst = max(far, key=lambda at: _gap(element(expected, at), element(actual, at)))
    pair, count = (element(expected, worst), element(actual, worst)), len(expected.elements)
    gap = _gap(*pair)
    size = gap / max(map(_gap, pair, (0, 0))) if 0 < gap < math.inf else gap or 1
    share = f"{len(far):,} of {count:,} elements differ, at worst " * (count > 1)
    detail = f"{place}{expected.path}: {share}{' became '.join(_told_apart(*pair))}"
    return Difference("values", detail, place, (expected.path, actual.path), worst, size)


def element(leaf: Leaf, at: int) -> Any:
    """As a Python value."""
    return as_list(leaf.elements[at : at + 1])[0]


def _are_arrays(*leaves: Leaf) -> bool:
    return all(hasattr(leaf.elements, "dtype") for leaf in leaves)


def _are_identical(one: Leaf, other: Leaf) -> bool:
    """Bit for bit, which one pass over two arrays can tell."""
    a, b = one.elements, other.elements
    is_alike = _are_arrays(one, other) and (a.dtype, a.shape) == (b.dtype, b.shape)
    return is_alike and numpy_if_any().array_equal(*(x.ravel().view("uint8") for x in (a, b)))


def _gap(one: Any, other: Any) -> float:
    try:
        gap = float(abs(one - other))
    except (TypeError, OverflowError):
        return 0
    return math.inf if math.isnan(gap) else gap


def _flipped_zeros(expected: Leaf, actual: Leaf) -> list[int]:
    if _are_arrays(expected, actual):
        numpy, a, b = numpy_if_any(), expected.elements, actual.elements
        is_flipped = (a == 0) & (b == 0) & (numpy.signbit(a.real) != numpy.signbit(b.real))
        return as_list(numpy.flatnonzero(is_flipped))
    return [
        at
        for at, (a, b) in enumerate(zip(expected.tolist(), actual.tolist(), strict=True))
        if a == 0 == b and math.copysign(1, a.real) != math.copysign(1, b.real)
    ]


def shown(leaves: Sequence[Leaf]) -> str:
    """A result in a line."""

    def one(leaf: Leaf) -> str:
        digits = _DIGITS if tolerance_for([leaf]) > TOLERANCES["float64"] else _WIDE_DIGITS
        items = [_number(x, digits) for x in as_list(leaf.elements[:_SHOWN])]
        return f"{leaf} [{', '.join(items + ['...'] * (len(leaf.elements) > _SHOWN))}]"

    full = [leaf for leaf in leaves if leaf.is_numeric or len(leaf.elements)]
    texts = [*map(one, full[:3]), *["..."] * (len(full) > 3)]
    return "; ".join(texts or [f"{leaf}" for leaf in leaves[:1]]) or "nothing"


def _number(x: object, digits: int) -> str:
    return f"{x:.{digits}g}" if type(x) in (float, complex) else f"{x!r:.80}"


def _told_apart(was: object, now: object) -> tuple[str, str]:
    """Both in few digits, but enough to show that they differ."""
    if isinstance(was, str) and repr(was)[:80] == repr(now)[:80]:
        texts = repr(was), repr(now)
        start = next((at for at, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), 0)
        start = max(start - 20, 0)
        return f"...{texts[0][start:]:.80}", f"...{texts[1][start:]:.80}"
    spellings = [(_number(was, digits), _number(now, digits)) for digits in range(_DIGITS, 18)]
    return next((pair for pair in spellings if pair[0] != pair[1]), spellings[0])
