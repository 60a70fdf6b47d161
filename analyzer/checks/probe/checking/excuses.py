"""Differences of values that are no bugs: rounding, bad conditioning, and results not unique."""

from __future__ import annotations

import cmath
import contextlib
import math
import random
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from everycall.analyzer.checks.probe import values
from everycall.analyzer.checks.probe.checking.messages import NotComparable
from everycall.analyzer.checks.probe.checking.trial import Ran, Trial
from everycall.analyzer.checks.probe.outcomes import Side
from everycall.analyzer.checks.probe.values import Difference, Leaf, is_close
from everycall.lib_scraping.calls.trees import mapped

# For each precision: the gap between 1 and the next number, the least normal one, the largest.
_LIMITS = {
    "bfloat16": (2**-7, 1.18e-38, 3.39e38),
    "float16": (2**-10, 6.1e-5, 65504.0),
    **dict.fromkeys(("float32", "complex64"), (2**-23, 1.18e-38, 3.4e38)),
    **dict.fromkeys(("float64", "complex128"), (2**-52, 2.23e-308, 1.79e308)),
}
_NUDGES, _ROUNDINGS, _MARGIN = 6, 3, 4
_DECOMPOSES = re.compile(r"eig|svd|(?<![a-z])qr|pca|schur|null_space|orth|hessenberg|tridiag", re.I)
_SOLVES = re.compile(r"linalg|solve|inv|cholesky|det\b|lstsq|(?<![a-z])lu|matrix_|fft", re.I)
_RANKS = re.compile(r"arg|sort|top_?k|max|min|median|mode\b|kth|partition|unique", re.I)


class Arbiter:
    """For a trial's result (`place` 0), or for its inputs after the call (1)."""

    def __init__(self, trial: Trial, place: int) -> None:
        self._trial, self._place = trial, place
        self._expected: list[Leaf] = trial.expected.part(place)
        self._name = trial.case.source.name
        floats = [leaf for leaf in trial.given if leaf.type in _LIMITS]
        numbers = [(x, _LIMITS[leaf.type][2]) for leaf in floats for x in leaf.elements]
        self._has_special = not all(cmath.isfinite(x) for x, _ in numbers)
        self._has_huge = any(most**0.5 < _size(x) < math.inf for x, most in numbers)

    def judge(self, actual: Sequence[Leaf]) -> tuple[Difference | None, Side]:
        """The worst difference that nothing excuses. Raises `NotComparable` if unsure."""
        pairs = values.paired(self._expected, actual)
        if _DECOMPOSES.search(self._name) and self._is_same_up_to_signs(pairs):
            raise NotComparable("not unique")
        if _SOLVES.search(self._name) and (self._has_special or self._has_huge):
            raise NotComparable("ill-conditioned")
        excuse = None
        for number, (want, got) in enumerate(pairs):
            if len(want.elements) != len(got.elements):
                return values.difference_at(want, got, [], self._trial.tolerance), "backend"
            far = values.far_apart(want, got, self._trial.tolerance)
            far = [at for at in far if not self._is_rounding(number, at, want, got)]
            for name, excuses in (
                ("undefined", self._is_undefined),
                ("not unique", self._is_a_tie),
                ("ill-conditioned", self._is_sensitive),
            ):
                left = [at for at in far if not excuses(number, at, want, got)]
                excuse, far = name if len(left) < len(far) else excuse, left
            if far:
                found = values.difference_at(want, got, far, self._trial.tolerance)
                return found, self._wrong_side(number, found.position or 0, want, got)
        if excuse:
            raise NotComparable(excuse)
        return None, "unclear"

    def _wrong_side(self, number: int, at: int, want: Leaf, got: Leaf) -> Side:
        if not self._precise or all(leaf.type not in _LIMITS for leaf in self._trial.given):
            return "unclear"
        true = self._precise[number].elements[at]
        if is_close(true, got.elements[at], *self._trial.tolerance):
            return "eager"
        return (
            "backend" if _gap(true, want.elements[at]) < _gap(true, got.elements[at]) else "unclear"
        )

    def _is_rounding(self, number: int, at: int, want: Leaf, got: Leaf) -> bool:
        """Whether the backend is as near to the float64 run as eager is, or flushes subnormals."""
        was, now = want.elements[at], got.elements[at]
        if self._flushed and is_close(
            self._flushed[number].elements[at], now, *self._trial.tolerance
        ):
            return True
        if not self._precise:
            return False
        true = self._precise[number].elements[at]
        if want.type in _LIMITS and _size(true) > _LIMITS[want.type][2] and not cmath.isfinite(now):
            return not cmath.isfinite(was)
        if _gap(true, now) > _gap(true, was) or _gap(true, now) == math.inf:
            return is_close(true, now, *self._trial.tolerance)
        # Then it is eager that is off, which counts only if rounding is far from explaining it.
        is_coarse = self._trial.tolerance[0] > 1e-3 or self._has_huge
        return is_coarse or is_close(true, was, 0.1, 1e-3)

    def _is_undefined(self, _: int, at: int, want: Leaf, got: Leaf) -> bool:
        was, now = want.elements[at], got.elements[at]
        if isinstance(was, complex):  # which of the two parts is NaN or infinite means nothing
            return not cmath.isfinite(was) and not cmath.isfinite(now)
        if type(was) is int:  # a float that no integer can hold
            is_extreme = max(abs(was), abs(now)) >= 2**31 - 1 or "8" in want.type
            return is_extreme and (self._has_special or self._has_huge)
        # The order of a sum decides whether it overflows on the way.
        is_sum = "cum" in self._name or all(want.shape != x.shape for x in self._trial.given)
        return self._has_huge and is_sum and want.is_inexact

    def _is_a_tie(self, _: int, at: int, want: Leaf, got: Leaf) -> bool:
        """Whether two indices name equal elements of the input."""
        code, pair = self._trial.case.source.code, (want.elements[at], got.elements[at])
        if not _RANKS.search(self._name) or "stable=True" in code or not self._trial.given:
            return False
        return want.type in ("int32", "int64") and any(
            0 <= min(pair) <= max(pair) < len(line) and is_close(line[pair[0]], line[pair[1]], 0, 0)
            for line in _lines(self._trial.given[0])
        )

    def _is_sensitive(self, number: int, at: int, want: Leaf, got: Leaf) -> bool:
        """Whether a few roundings of the inputs move the eager result about as far."""
        was, now = want.elements[at], got.elements[at]
        # One operator has no rounding between steps, so it must jump exactly where eager does.
        is_jump = any(cmath.isfinite(x) and x == round(x.real) for x in (was, now))
        if is_jump and len(self._trial.operators) == 1 and self._is_elementwise(want):
            return False
        near = [run[number].elements[at] for run in self._nudged]
        spread = max((_gap(was, x) for x in near), default=0)
        return spread > 0 and _gap(was, now) <= _MARGIN * spread

    def _is_elementwise(self, result: Leaf) -> bool:
        return any(leaf.shape == result.shape for leaf in self._trial.given)

    def _is_same_up_to_signs(self, pairs: Sequence[tuple[Leaf, Leaf]]) -> bool:
        """Of a decomposition's parts, the smallest holds the values and the others a basis."""
        smallest = min(reversed(pairs), key=lambda pair: len(pair[0].elements))
        want, got = (sorted(map(_size, leaf.elements)) for leaf in smallest)
        rtol, atol = self._trial.tolerance
        margin = max(atol, rtol * max(want, default=0))
        return all(is_close(a, b, rtol, margin) for a, b in zip(want, got, strict=False))

    @cached_property
    def _precise(self) -> list[Leaf] | None:
        trial = self._trial
        # Other dtypes draw other random numbers.
        with (
            contextlib.suppress(Exception),
            trial.backends.in_float64(*trial.module.build()) as wide,
        ):
            return None if trial.drew else self._run(*wide)
        return None

    @cached_property
    def _flushed(self) -> list[Leaf] | None:
        def flush(x: complex, dtype: str) -> complex:
            return x * 0 if _size(x) < _LIMITS[dtype][1] else x

        floats = (leaf for leaf in self._trial.given if leaf.type in _LIMITS)
        has_any = any(flush(x, leaf.type) != x for leaf in floats for x in leaf.elements if x == x)
        return self._run_with(flush) if has_any else None

    @cached_property
    def _nudged(self) -> list[list[Leaf]]:
        chance = random.Random(0)

        def nudge(x: complex, dtype: str) -> complex:
            moved = x * (1 + chance.choice((-1, 1)) * _ROUNDINGS * _LIMITS[dtype][0])
            return moved if _size(moved) < _LIMITS[dtype][2] else x

        return list(filter(None, (self._run_with(nudge) for _ in range(_NUDGES))))

    def _run_with(self, change: Callable[[complex, str], complex]) -> list[Leaf] | None:
        framework, backends = self._trial.framework, self._trial.backends

        def changed(x: Any) -> Any:
            if (
                not framework.is_plain_tensor(x)
                or (dtype := framework.describe(x)[1]) not in _LIMITS
            ):
                return x
            return backends.like(x, [change(element, dtype) for element in backends.elements(x)])

        with contextlib.suppress(Exception):  # the inputs have left the call's domain
            call, inputs = self._trial.module.build()
            return self._run(call, mapped(changed, inputs))
        return None

    def _run(self, call: Any, inputs: Any) -> list[Leaf] | None:
        leaves = Ran.of(*self._trial.eager(call, inputs)).part(self._place)
        sizes = ([len(leaf.elements) for leaf in each] for each in (leaves, self._expected))
        return leaves if next(sizes) == next(sizes) else None


def _size(x: complex) -> float:
    return max(abs(x.real), abs(x.imag))


def _gap(one: Any, other: Any) -> float:
    if is_close(one, other, 0, 0):
        return 0
    is_finite = all(
        isinstance(x, (int, float, complex)) and cmath.isfinite(x) for x in (one, other)
    )
    return _size(one - other) if is_finite else math.inf


def _lines(leaf: Leaf) -> Iterator[Sequence[Any]]:
    """The elements along each axis, and over the last axes together, as indices count them."""
    step, count = 1, len(leaf.elements)
    for size in reversed([size or 1 for size in leaf.shape or ()]):
        for start in range(0, count, step * size):
            block = leaf.elements[start : start + step * size]
            yield block
            yield from (block[offset::step] for offset in range(step))
        step *= size
