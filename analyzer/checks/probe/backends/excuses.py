"""Differences of values that are no bugs: rounding, bad conditioning, and results not unique.

Each excuse rests on further eager runs, or on the operators that the call has run.
"""

from __future__ import annotations

import cmath
import contextlib
import math
import random
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from everycall.analyzer.checks.probe.backends import freedoms
from everycall.analyzer.checks.probe.backends.trial import Trial
from everycall.analyzer.checks.probe.observe.comparison import (
    Difference,
    Place,
    difference_at,
    element,
    far_apart,
    is_close,
    paired,
)
from everycall.analyzer.checks.probe.observe.leaves import Leaf, as_list, elements
from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.outcomes import Side
from everycall.lib_scraping.calls.trees import mapped

# For each precision: the gap between 1 and the next number, the least normal one, the largest.
_LIMITS = {
    "bfloat16": (2**-7, 1.18e-38, 3.39e38),
    "float16": (2**-10, 6.1e-5, 65504.0),
    **dict.fromkeys(("float32", "complex64"), (2**-23, 1.18e-38, 3.4e38)),
    **dict.fromkeys(("float64", "complex128"), (2**-52, 2.23e-308, 1.79e308)),
}
_NUDGES, _ROUNDINGS, _MARGIN = 6, 3, 4
_LARGEST_STEP = 128
"""Below this, a whole number was rounded to be one. Above, it may lack the bits to be less."""

Run = dict[str, list[Any]]
"""The elements that a further eager run has left, by their paths."""


class Arbiter:
    """For one place of a trial, such as its result."""

    def __init__(self, trial: Trial, place: Place) -> None:
        self._trial, self._place = trial, place
        floats = [leaf for leaf in trial.given if leaf.type in _LIMITS]
        self._numbers = [(x, leaf.type) for leaf in floats for x in leaf.tolist()]
        self._has_special = not all(cmath.isfinite(x) for x, _ in self._numbers)
        self._has_huge = any(_is_huge(*number) for number in self._numbers)

    def judge(self, actual: Observation) -> tuple[Difference | None, Side, str]:
        """The worst difference that nothing excuses, with who is wrong. Else the excuse, if the
        values could not be held to anything."""
        trial, tolerance = self._trial, self._trial.tolerance
        pairs = paired(trial.expected.at(self._place), actual.at(self._place), exact_form=False)
        pairs = [
            (a, b)
            for a, b in pairs
            if not (a.unread or b.unread or (a.is_private and str(a) != str(b)))
        ]
        if (self._has_special or self._has_huge) and trial.runs_one_that("solves"):
            return None, "unclear", "ill-conditioned"
        is_right = freedoms.recomposes(trial.given, pairs, tolerance)
        if is_right:
            return None, "unclear", "not unique"
        excuse = ""
        for want, got in pairs:
            if len(want.elements) != len(got.elements):
                detail = f"{self._place}{want.path} has another number of elements"
                return (
                    Difference("values", detail, self._place, (want.path, got.path)),
                    "backend",
                    "",
                )
            far = far_apart(want, got, tolerance)
            if far and is_right is None:
                far, own = self._unexcused(want, got, far)
                excuse = own or excuse
            if far:
                found = difference_at(want, got, far, self._place)
                side = self._wrong_side(want, got, found.position or 0)
                return found, side if is_right is None else "backend", ""
        return None, "unclear", excuse

    def _unexcused(self, want: Leaf, got: Leaf, far: list[int]) -> tuple[list[int], str]:
        """Those of the positions, and what has excused others, unless that was rounding."""
        trial, was, now, excuse = self._trial, want.tolist(), got.tolist(), ""
        if "int" in want.type and any(freedoms.are_ties(x, want, got) for x in trial.given[:1]):
            return ([], "not unique") if trial.runs_one_that("breaks ties freely") else (far, "")
        far = [at for at in far if not self._is_rounding(want, at, was[at], now[at])]
        is_free = far and want.is_inexact and trial.runs_one_that("decomposes")
        if is_free and freedoms.span_the_same(want, got, trial.tolerance):
            return [], "not unique"
        for name, excuses in (
            ("undefined", self._is_undefined),
            ("ill-conditioned", self._is_sensitive),
        ):
            left = [at for at in far if not excuses(want, at, was[at], now[at])]
            excuse, far = name if len(left) < len(far) else excuse, left
        return far, excuse

    def _wrong_side(self, want: Leaf, got: Leaf, at: int) -> Side:
        if not self._precise or not self._numbers:
            return "unclear"
        true, was, now = self._precise[want.path][at], element(want, at), element(got, at)
        if is_close(true, now, *self._trial.tolerance):
            return "eager"
        return "backend" if _gap(true, was) < _gap(true, now) else "unclear"

    def _is_rounding(self, want: Leaf, at: int, was: Any, now: Any) -> bool:
        """Whether the backend is as near to the float64 run as eager is, or flushes subnormals."""
        if self._flushed and is_close(self._flushed[want.path][at], now, *self._trial.tolerance):
            return True
        if not self._precise:
            return False
        true = self._precise[want.path][at]
        if want.type in _LIMITS and _size(true) > _LIMITS[want.type][2] and not cmath.isfinite(now):
            return not cmath.isfinite(was) and (cmath.isfinite(true) or isinstance(was, complex))
        if _gap(true, now) >= _gap(true, was):
            return is_close(true, now, *self._trial.tolerance)
        # Then it is eager that is off, which counts only if rounding is far from explaining it.
        is_coarse = self._trial.tolerance[0] > 1e-3 or self._has_huge
        return is_coarse or is_close(true, was, 0.1, 1e-3)

    def _is_undefined(self, want: Leaf, at: int, was: Any, now: Any) -> bool:
        if isinstance(was, complex) and not cmath.isfinite(was) and not cmath.isfinite(now):
            return True  # which of the two parts is NaN or infinite means nothing
        is_pole = isinstance(was, float) and math.isnan(was) and now in (math.inf, -math.inf)
        if is_pole and not self._has_special and self._trial.runs_one_that("accumulates"):
            return True  # as of `(x - mean) / 0`, whose terms may be taken in any order
        if not self._tamed or is_close(self._tamed[want.path][at], was, 0, 0):
            return False  # no extreme input has a part in this element
        if type(was) is int:  # a float that no integer can hold
            is_extreme = max(abs(was), abs(now)) >= 2**31 - 1 or want.type.endswith(("8", "16"))
            return is_extreme and self._trial.runs_one_that("casts")
        # The order of a sum decides whether it overflows on the way.
        overflows = want.is_inexact and not (cmath.isfinite(was) and cmath.isfinite(now))
        return self._has_huge and overflows and self._trial.runs_one_that("accumulates")

    def _is_sensitive(self, want: Leaf, at: int, was: Any, now: Any) -> bool:
        """Whether a few roundings of the inputs move the eager result about as far."""
        if not isinstance(was, (int, float, complex)) or not isinstance(now, (int, float, complex)):
            return False
        # One operator has no rounding between steps, so it must jump exactly where eager does.
        is_jump = any(cmath.isfinite(x) and x == round(x.real) for x in (was, now))
        is_elementwise = any(leaf.shape == want.shape for leaf in self._trial.given)
        if is_jump and is_elementwise and len(self._trial.operators) == 1:
            return False
        near = [run[want.path][at] for run in self._nudged]
        spread = max((_gap(was, x) for x in near), default=0)
        is_step = all(cmath.isfinite(x) and x == round(x.real) for x in (was, *near))
        margin = 1 if is_step and _size(was) < _LARGEST_STEP else _MARGIN
        return spread > 0 and _gap(was, now) <= margin * spread

    @cached_property
    def _precise(self) -> Run | None:
        trial = self._trial
        # Other dtypes draw other random numbers.
        with (
            contextlib.suppress(Exception),
            trial.backends.in_float64(*trial.module.build()) as wide,
        ):
            return None if trial.expected.drew else self._run(*wide)
        return None

    @cached_property
    def _flushed(self) -> Run | None:
        def flush(x: complex, dtype: str) -> complex:
            return x * 0 if _size(x) < _LIMITS[dtype][1] else x

        has_any = any(flush(x, dtype) != x for x, dtype in self._numbers if x == x)
        return self._run_with(flush) if has_any else None

    @cached_property
    def _tamed(self) -> Run | None:
        def tame(x: complex, dtype: str) -> complex:
            return x if cmath.isfinite(x) and not _is_huge(x, dtype) else 1.0

        return self._run_with(tame) if self._has_special or self._has_huge else None

    @cached_property
    def _nudged(self) -> list[Run]:
        chance = random.Random(0)

        def nudge(x: complex, dtype: str) -> complex:
            moved = x * (1 + chance.choice((-1, 1)) * _ROUNDINGS * _LIMITS[dtype][0])
            return moved if _size(moved) < _LIMITS[dtype][2] else x

        return list(filter(None, (self._run_with(nudge) for _ in range(_NUDGES))))

    def _run_with(self, change: Callable[[complex, str], complex]) -> Run | None:
        framework, backends = self._trial.framework, self._trial.backends

        def changed(x: Any) -> Any:
            dtype = framework.describe(x)[1] if framework.is_plain_tensor(x) else ""
            if dtype not in _LIMITS:
                return x
            return backends.like(x, [change(number, dtype) for number in as_list(elements(x))])

        with contextlib.suppress(Exception):  # the inputs have left the call's domain
            call, inputs = self._trial.module.build()
            return self._run(call, mapped(changed, inputs))
        return None

    def _run(self, call: Any, inputs: Any) -> Run | None:
        found = self._trial.eager(call, inputs).at(self._place)
        is_alike = _sizes(found) == _sizes(self._trial.expected.at(self._place))
        return {leaf.path: leaf.tolist() for leaf in found} if is_alike else None


def _sizes(found: Sequence[Leaf]) -> dict[str, int]:
    return {leaf.path: len(leaf.elements) for leaf in found}


def _is_huge(x: complex, dtype: str) -> bool:
    """Whether its square overflows."""
    return bool(_LIMITS[dtype][2] ** 0.5 < _size(x) < math.inf)


def _size(x: complex) -> float:
    return max(abs(x.real), abs(x.imag))


def _gap(one: Any, other: Any) -> float:
    if is_close(one, other, 0, 0):
        return 0
    is_finite = all(
        isinstance(x, (int, float, complex)) and cmath.isfinite(x) for x in (one, other)
    )
    return _size(one - other) if is_finite else math.inf
