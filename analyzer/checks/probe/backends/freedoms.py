"""Results of which several are right: the factors of a matrix, and indices of equal elements."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from everycall.analyzer.checks.probe.observe.comparison import Tolerance, is_close
from everycall.analyzer.checks.probe.observe.leaves import Leaf, numpy_if_any

_LEEWAY = 10
"""How much further than eager's a backend's factors may be from their matrix."""


def recomposes(
    given: Sequence[Leaf], pairs: Sequence[tuple[Leaf, Leaf]], tolerance: Tolerance
) -> bool | None:
    """Whether the backend's factors make up the input as eager's do. None if eager's do not."""
    if not given or len(given[0].shape or ()) < 2 or not 2 <= len(pairs) <= 3:
        return None
    with contextlib.suppress(Exception):  # without NumPy, or of shapes that are no factors
        matrix, rtol = _array(given[0]), tolerance[0]
        want, got = ([_array(pair[side]) for pair in pairs] for side in (0, 1))
        if ways := set(_ways(matrix, want, rtol)):
            values = [(a, b) for a, b in zip(want, got, strict=True) if a.ndim < matrix.ndim]
            are_kept = all(_near(_ordered(a), _ordered(b), _LEEWAY * rtol) for a, b in values)
            return are_kept and not ways.isdisjoint(_ways(matrix, got, _LEEWAY * rtol))
    return None


def _ways(matrix: Any, factors: Sequence[Any], rtol: float) -> Iterator[object]:
    """Each decomposition of the matrix that these factors are."""
    numpy = numpy_if_any()
    values = [x for x in factors if x.ndim < matrix.ndim]
    first, last, *_ = [x for x in factors if x.ndim == matrix.ndim] * 2
    if len(factors) == 3 and len(values) == 1:
        count = values[0].shape[-1]
        for is_adjoint, right in enumerate((last, _adjoint(last))):
            with contextlib.suppress(ValueError):
                whole = first[..., :count] * values[0][..., None, :] @ right[..., :count, :]
                bases = first, _adjoint(right)
                if _near(matrix, whole, rtol) and all(_is_basis(x, rtol) for x in bases):
                    yield "singular values", is_adjoint
    elif len(factors) == 2 and values and matrix.shape == first.shape:
        # A solver for symmetric matrices reads one triangle, or the mean of both.
        lower, upper = numpy.tril(matrix, -1), numpy.triu(matrix, 1)
        middle = (matrix - lower - upper).real
        halves = (lower, upper, (lower + upper) / 2)
        for at, each in enumerate([matrix, *(middle + x + _adjoint(x) for x in halves)]):
            lengths = (abs(first) ** 2).sum(-2)
            is_unit = _is_basis(first, rtol) if at else _near(lengths**0, lengths, rtol)
            if is_unit and _near(each @ first, first * values[0][..., None, :], rtol):
                yield "eigenvalues", at
    elif len(factors) == 2 and not values:
        with contextlib.suppress(ValueError):
            is_triangle = _near(last, numpy.triu(last), rtol)
            if is_triangle and _is_basis(first, rtol) and _near(matrix, first @ last, rtol):
                yield "QR"
        with contextlib.suppress(ValueError):
            is_form = _is_basis(last, rtol) and _near(first, numpy.triu(first, -1), rtol)
            if is_form and _near(matrix, last @ first @ _adjoint(last), rtol):
                yield "Schur or Hessenberg"


def span_the_same(want: Leaf, got: Leaf, tolerance: Tolerance) -> bool:
    """Whether they differ only by a choice of basis, or in the order of complex eigenvalues."""
    with contextlib.suppress(Exception):
        a, b, rtol = _array(want), _array(got), _LEEWAY * tolerance[0]
        if a.dtype.kind == "c" and _near(_ordered(a), _ordered(b), rtol):
            return True
        sides = ((a, b), (_adjoint(a), _adjoint(b)))
        return any(_near(x @ _adjoint(x), y @ _adjoint(y), rtol) for x, y in sides)
    return False


def are_ties(given: Leaf, want: Leaf, got: Leaf) -> bool:
    """Whether both index equal elements of the input, along one axis or over several together."""
    shape, numbers = [size or 1 for size in given.shape or ()], given.tolist()
    was, now = want.tolist(), got.tolist()
    for start, end in itertools.combinations(range(len(shape) + 1), 2):
        size, inner = math.prod(shape[start:end]), math.prod(shape[end:])
        count, rest = divmod(len(was) * size, len(numbers) or 1)
        if rest or not count or not all(type(x) is int and 0 <= x < size for x in (*was, *now)):
            continue
        starts = [at // (count * inner) * size * inner + at % inner for at in range(len(was))]
        places = [[s + x * inner for s, x in zip(starts, own, strict=True)] for own in (was, now)]
        is_whole = len(set(places[0])) < len(numbers) or len(set(places[1])) == len(numbers)
        pairs = zip(*places, strict=True)
        if is_whole and all(is_close(numbers[a], numbers[b], 0, 0) for a, b in pairs):
            return True
    return False


def _array(leaf: Leaf) -> Any:
    return leaf.elements.reshape(leaf.shape) * 1.0


def _adjoint(x: Any) -> Any:
    return x.conj().swapaxes(-1, -2)


def _ordered(values: Any) -> Any:
    """Complex eigenvalues come in no order. The angle keeps those of a pair apart."""
    if values.dtype.kind != "c":
        return values
    order = (values.real + 0.618 * values.imag).argsort(-1)
    return numpy_if_any().take_along_axis(values, order, -1)


def _is_basis(x: Any, rtol: float) -> bool:
    products = _adjoint(x) @ x
    return _near(numpy_if_any().eye(x.shape[-1]) + 0 * products.real, products, rtol)


def _near(want: Any, got: Any, rtol: float) -> bool:
    return want.shape == got.shape and bool(abs(want - got).max() <= rtol * abs(want).max())
