"""Takes a result apart into leaves of plain data, and finds where two results differ."""

from __future__ import annotations

import cmath
import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from everycall.lib_scraping import frameworks

Agreement = Literal["matches", "differs", "unsupported", "crashed", "not comparable"]
Tolerance = tuple[float, float]
"""Relative and absolute."""

# Wide enough for a compiler that fuses or reorders sums, at a few hundred roundings.
TOLERANCES: dict[str, Tolerance] = {
    "bfloat16": (3e-2, 1e-2),
    "float16": (5e-3, 1e-3),
    "float32": (1e-4, 1e-5),
    "complex64": (1e-4, 1e-5),
    "float64": (1e-7, 1e-9),
    "complex128": (1e-7, 1e-9),
}
_MAX_DEPTH, _MAX_ELEMENTS, _SHOWN = 12, 10_000_000, 8
_DIGITS, _WIDE_DIGITS = 6, 10
_WIDE = ("float64", "complex128", "float", "complex")


class Leaf(NamedTuple):
    """A tensor, or any other value that holds no further ones."""

    path: str
    """What reaches it from the result, as Python: `[0].boxes`."""
    type: str
    """A tensor's dtype, or the name of another value's class."""
    shape: Sequence[int | None] | None
    """None unless it is a tensor."""
    elements: Sequence[Any]

    @property
    def is_numeric(self) -> bool:
        return self.shape is not None or self.type in ("bool", "int", "float", "complex")

    @property
    def is_inexact(self) -> bool:
        return "float" in self.type or "complex" in self.type

    def __str__(self) -> str:
        if self.shape is None:
            return self.type
        return f"{self.type}[{', '.join('?' if n is None else str(n) for n in self.shape)}]"


class Difference(NamedTuple):
    aspect: Literal["structure", "shape", "dtype", "values"]
    detail: str
    paths: tuple[str, str]
    """The place in the expected result, and in the actual one."""
    tolerance: Tolerance = (0, 0)
    position: int | None = None
    """That of the element that is furthest off."""


def parts(value: Any, path: str = "", around: tuple[int, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each value inside nested sequences, mappings and dataclasses, with its path."""
    is_whole = callable(value) or frameworks.of_tensor(value)  # a layer may be a dict of weights
    if is_whole or id(value) in around or len(around) > _MAX_DEPTH:
        yield path, value
        return
    if isinstance(value, (list, tuple)):
        inside = [(f"[{position}]", item) for position, item in enumerate(value)]
    elif isinstance(value, Mapping) and all(type(key) in (str, int) for key in value):
        inside = [(f"[{key!r}]", item) for key, item in value.items()]
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        inside = [(f".{f.name}", getattr(value, f.name, None)) for f in dataclasses.fields(value)]
    else:
        yield path, value
        return
    for step, item in inside:
        yield from parts(item, path + step, (*around, id(value)))


def leaves(result: Any) -> list[Leaf]:
    found = list(parts(result))
    shapes = (kind.describe(x)[0] for _, x in found if (kind := frameworks.of_tensor(x)))
    if sum(math.prod(size or 0 for size in shape) for shape in shapes) > _MAX_ELEMENTS:
        raise ValueError(f"It has more than {_MAX_ELEMENTS:,} elements")
    return [_leaf(path, value) for path, value in found]


def _leaf(path: str, value: Any) -> Leaf:
    if framework := frameworks.of_tensor(value):
        shape, dtype = framework.describe(value)
        return Leaf(path, dtype, shape, framework.part("backends").elements(value))
    is_plain = type(value) in (bool, int, float, complex, str, bytes)
    return Leaf(path, type(value).__name__, None, [value] if is_plain else [])


def is_close(expected: Any, actual: Any, rtol: float, atol: float) -> bool:
    if not isinstance(expected, (float, complex)) or not isinstance(actual, (int, float, complex)):
        return bool(expected == actual)
    both_nan = cmath.isnan(expected) and cmath.isnan(actual)
    return both_nan or cmath.isclose(expected, actual, rel_tol=rtol, abs_tol=atol)


def tolerance_for(
    involved: Sequence[Leaf], rtol: float | None = None, atol: float | None = None
) -> Tolerance:
    """That of the least precise dtype among a call's inputs and outputs, unless overridden."""
    known = (TOLERANCES[leaf.type] for leaf in involved if leaf.type in TOLERANCES)
    relative, absolute = max(known, default=TOLERANCES["float64"])
    return relative if rtol is None else rtol, absolute if atol is None else atol


def compare(
    expected: Sequence[Leaf], actual: Sequence[Leaf], tolerance: Tolerance, *, exact_form: bool
) -> Difference | None:
    """The first difference of form, else of values. NaN equals NaN.

    Without `exact_form`, a backend may nest its outputs differently and make tensors of numbers.
    """
    by_path = {leaf.path: leaf for leaf in actual}
    unmatched = by_path.keys() ^ {leaf.path for leaf in expected}
    if unmatched and (exact_form or len(expected) != len(actual)):
        path = min(unmatched)
        detail = f"result{path} is {'new' if path in by_path else 'missing'}"
        return Difference("structure", detail, (path, path))
    pairs = paired(expected, actual)
    forms = (_form_difference(*pair, exact_form) for pair in pairs)
    values = (_value_difference(*pair, tolerance) for pair in pairs)
    return next(filter(None, forms), None) or next(filter(None, values), None)


def paired(expected: Sequence[Leaf], actual: Sequence[Leaf]) -> list[tuple[Leaf, Leaf]]:
    """By their paths if those agree, else in order."""
    by_path = {leaf.path: leaf for leaf in actual}
    if by_path.keys() == {leaf.path for leaf in expected}:
        return [(leaf, by_path[leaf.path]) for leaf in expected]
    return list(zip(expected, actual, strict=True))


def shown(leaves: Sequence[Leaf]) -> str:
    """A result in a line."""

    def one(leaf: Leaf) -> str:
        digits = _WIDE_DIGITS if leaf.type in _WIDE else _DIGITS
        items = [_number(element, digits) for element in leaf.elements[:_SHOWN]]
        return f"{leaf} [{', '.join(items + ['...'] * (len(leaf.elements) > _SHOWN))}]"

    return "; ".join([*map(one, leaves[:3]), *["..."] * (len(leaves) > 3)]) or "no numbers"


def _number(x: object, digits: int) -> str:
    return f"{x:.{digits}g}" if type(x) in (float, complex) else f"{x!r:.80}"


def _told_apart(was: object, now: object) -> tuple[str, str]:
    """Both in few digits, but enough to show that they differ."""
    if isinstance(was, (str, bytes)) and repr(was)[:80] == repr(now)[:80]:
        texts = repr(was), repr(now)
        start = next((at for at, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), 0)
        start = max(start - 20, 0)
        return f"...{texts[0][start:]:.80}", f"...{texts[1][start:]:.80}"
    spellings = [(_number(was, digits), _number(now, digits)) for digits in range(_DIGITS, 18)]
    return next((pair for pair in spellings if pair[0] != pair[1]), spellings[0])


def _form_difference(expected: Leaf, actual: Leaf, exact: bool) -> Difference | None:
    detail = f"result{expected.path}: {expected} became {actual}"
    paths = (expected.path, actual.path)
    if list(expected.shape or ()) != list(actual.shape or ()):
        return Difference("shape", detail, paths)
    are_tensors = expected.shape is not None and actual.shape is not None
    if str(expected) != str(actual) and (exact or are_tensors):
        return Difference("dtype", detail, paths)
    return None


def _value_difference(expected: Leaf, actual: Leaf, tolerance: Tolerance) -> Difference | None:
    far = far_apart(expected, actual, tolerance)
    is_same = not far and len(expected.elements) == len(actual.elements)
    return None if is_same else difference_at(expected, actual, far, tolerance)


def far_apart(expected: Leaf, actual: Leaf, tolerance: Tolerance) -> list[int]:
    if expected.elements == actual.elements:
        return []
    pairs = zip(expected.elements, actual.elements, strict=False)
    return [at for at, pair in enumerate(pairs) if not is_close(*pair, *tolerance)]


def difference_at(
    expected: Leaf, actual: Leaf, far: Sequence[int], tolerance: Tolerance
) -> Difference:
    count, paths = len(expected.elements), (expected.path, actual.path)
    if count != len(actual.elements):  # sparse or ragged
        detail = f"result{expected.path}: {count} elements became {len(actual.elements)}"
        return Difference("values", detail, paths, tolerance)
    worst = max(far, key=lambda at: _distance((expected.elements[at], actual.elements[at])))
    was, now = _told_apart(expected.elements[worst], actual.elements[worst])
    share = f"{len(far):,} of {count:,} elements differ, at worst " * (count > 1)
    detail = f"result{expected.path}: {share}{was} became {now}"
    return Difference("values", detail, paths, tolerance, worst)


def _distance(pair: tuple[Any, Any]) -> float:
    try:
        distance: float = abs(pair[0] - pair[1])
    except (TypeError, OverflowError):
        return 0
    return math.inf if math.isnan(distance) else distance
