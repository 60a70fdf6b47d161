"""Names the faults that are one and the same in whichever operator they show."""

from __future__ import annotations

import cmath
import re

from everycall.analyzer.checks.probe.observe.comparison import (
    TOLERANCES,
    Difference,
    element,
    far_apart,
)
from everycall.analyzer.checks.probe.observe.leaves import Leaf
from everycall.analyzer.checks.probe.observe.observation import Observation

_UNWRITTEN = {"inputs": "the inputs are not written to", "state": "the object is not updated"}


def symptom_of(difference: Difference, expected: Observation, actual: Observation) -> str:
    """Empty if only the operator can tell this fault from others."""
    place, aspect = difference.place, difference.aspect
    if aspect == "sign of zero":
        return "a zero has the other sign"
    if aspect == "sharing":
        return "a result newly shares memory"
    if place in _UNWRITTEN and not actual.written(place):
        return _UNWRITTEN[place]
    if aspect == "structure":
        return ""
    want, got = (
        next(leaf for leaf in run.at(place) if leaf.path == path)
        for run, path in zip((expected, actual), difference.paths, strict=True)
    )
    if aspect == "shape":
        return "an empty result has another shape" * (0 in (want.shape or ()))
    if aspect == "dtype":
        dtypes = {leaf.type for leaf in expected.given if leaf.shape is not None}
        if got.type in dtypes and want.type not in dtypes:
            return "a result keeps its input's dtype, and is not promoted"
        return f"{want.type} becomes {got.type}"
    if difference.position is None:
        return ""
    was, now = element(want, difference.position), element(got, difference.position)
    given = [x for leaf in expected.given if leaf.is_numeric for x in leaf.tolist()]
    given = [x for x in given if isinstance(x, (int, float, complex))]
    if not all(isinstance(x, (int, float, complex)) for x in (was, now)):
        return ""
    return _of_floats(was, now, given, want, got) or _of_integers(was, now, given, want)


def _of_floats(was: complex, now: complex, given: list[complex], want: Leaf, got: Leaf) -> str:
    if cmath.isnan(was) and any(map(cmath.isnan, given)):
        return "NaN is dropped"
    if cmath.isinf(was) and cmath.isfinite(now) and any(map(cmath.isinf, given)):
        return "infinity becomes a finite number"
    if want.type in ("float64", "complex128") and not far_apart(want, got, TOLERANCES["float32"]):
        return "float64 has only the precision of float32"
    return ""


def _of_integers(was: complex, now: complex, given: list[complex], want: Leaf) -> str:
    if not (named := re.fullmatch(r"(u?)int(\d+)", want.type)):
        return ""
    bits = int(named[2])
    if bits == 64 and any(type(x) is int and not -(2**31) <= x < 2**31 for x in (was, *given)):
        return "int64 has only the range of int32"
    limits = (0, 2**bits - 1) if named[1] else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    # A zero is no sign of it, unless a number has wrapped to the top from below that.
    saturates = now in limits and (now != 0 or was.real > limits[1] / 2)
    return "an integer saturates, and does not wrap around" * saturates
