"""The backend `grad`: reverse mode against finite differences, and against forward mode."""

from __future__ import annotations

import contextlib
import math
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from everycall.analyzer.checks.probe.backends.messages import UNDER_BACKEND, NotComparable
from everycall.analyzer.checks.probe.backends.trial import Trial
from everycall.analyzer.checks.probe.observe.leaves import as_list, elements
from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.lib_scraping.calls.trees import copied, flat, replaced
from everycall.lib_scraping.probe.host.channel import mark

_TENSORS, _ELEMENTS = 6, 12
"""How many inputs of a call are moved, and as many weights, and how many elements of each."""
_MOST_ELEMENTS = 200_000
_LARGEST = 1e6
"""Beyond this, a step that the result's rounding leaves visible is no small step."""
_PRECISIONS = {"float64": (1e-5, 2.3e-16, 1e-4), "float32": (2e-3, 1.2e-7, 2e-2)}
"""The step, the rounding of a result, and the relative tolerance."""


def slope_by_differences(height: Any, at: float, step: float) -> tuple[float, float]:
    """A function's slope at a point, and how far the slopes beside that point lie from it."""
    heights = [float(height(at + n * step)) for n in (-2, -1, 0, 1, 2)]
    slopes = [(heights[n + 1] - heights[n]) / step for n in range(4)]
    return (slopes[1] + slopes[2]) / 2, max(slopes) - min(slopes)


def check_slopes(trial: Trial) -> Comparison:
    if sum(len(leaf.elements) for leaf in trial.given) > _MOST_ELEMENTS:
        return Comparison("not comparable", "too large for finite differences")
    if not all(abs(x) < _LARGEST for leaf in trial.given if leaf.is_inexact for x in leaf.tolist()):
        return Comparison("not comparable", "NaN, infinite or huge input")

    def runs(call: Any, inputs: Any) -> bool:
        with contextlib.suppress(Exception):
            return any(map(trial.backends.is_smooth, flat(call(*replaced(inputs, -1, None)))))
        return False

    with trial.backends.in_float64(*trial.module.build()) as (call, inputs):
        found = _check_all(trial, call, inputs, is_wide=True) if runs(call, inputs) else None
    found = found or _check_all(trial, trial.call, trial.inputs, is_wide=False)
    if found.outcome == "differs" and trial.runs_one_that("has a gradient of its own choice"):
        return Comparison("not comparable", "not unique")
    return found


def _check_all(trial: Trial, call: Any, inputs: Any, is_wide: bool) -> Comparison:
    subjects = {"input": (call, inputs)}
    with contextlib.suppress(Exception):  # jax has no other weights than its inputs
        subjects["weight"] = trial.backends.weights_as_inputs(call, inputs)
    found = []
    for word, (function, own) in subjects.items():
        smooth = [at for at, x in enumerate(flat(own)) if trial.backends.is_smooth(x)]
        smooth = [at for at in smooth if 0 not in flat(own)[at].shape]
        for at in smooth[:: len(smooth) // (_TENSORS + 1) + 1]:
            found.append(_Input(trial, word, function, own, at, is_wide).check())
    # Running statistics and class weights have no gradient on purpose.
    order = ("differs", "not comparable", "matches", "unsupported")
    nothing = Comparison("not comparable", "no elements to move")
    return min(found, key=lambda comparison: order.index(comparison.outcome), default=nothing)


class _Input:
    """A call as a function of one of its tensors, which `word` calls an input or a weight."""

    def __init__(
        self, trial: Trial, word: str, call: Any, inputs: Any, position: int, is_wide: bool
    ) -> None:
        self._trial, self._backends, self._is_wide = trial, trial.backends, is_wide
        self._word, self._call, self._inputs, self._position = word, call, inputs, position
        self._x = flat(inputs)[position]
        self._numbers: list[float] = as_list(elements(self._x))
        involved = filter(
            self._backends.is_smooth, [self._x, *flat(self._function(copied(self._x)))]
        )
        coarsest = min(trial.framework.describe(tensor)[1] for tensor in involved)
        self._step, self._rounding, self._rtol = _PRECISIONS[coarsest]

    def check(self) -> Comparison:
        mark(UNDER_BACKEND)
        try:
            slopes = self._reverse(self._x)
        except (Exception, SystemExit) as error:
            return self._trial.refused(error)
        mark("taking differences")
        try:
            return self._against_differences(slopes) or self._against_forward(slopes)
        except NotComparable as reason:
            return reason.comparison

    def _function(self, x: Any) -> Any:
        self._trial.module.seed_with(1)
        return self._call(*replaced(self._inputs, self._position, x))

    def _reverse(self, x: Any) -> list[float]:
        return as_list(elements(self._backends.gradients_of(self._function)(x)[0]))

    def _measured(self, numbers: Sequence[float], at: int) -> tuple[float, float, float]:
        """The slope at one element, how much it varies nearby, and the rounding in both."""
        heights = []

        def height(number: float) -> float:
            moved = self._backends.like(self._x, [*numbers[:at], number, *numbers[at + 1 :]])
            result = self._function(moved)
            outputs = filter(self._backends.is_smooth, flat(result))
            ys = [y for output in outputs for y in as_list(elements(output))]
            heights.append((sum(map(math.isfinite, ys)), sum(map(_finite_size, ys))))
            return float(self._backends.weighted_sum(result))

        step = self._step * max(1, abs(numbers[at]))
        with contextlib.suppress(Exception):  # a step has left the function's domain
            slope, spread = slope_by_differences(height, numbers[at], step)
            if len({count for count, _ in heights}) == 1:
                return slope, spread, 8 * self._rounding * heights[2][1] / step
        return math.nan, math.inf, math.inf

    def _is_wrong(self, slope: float, measured: tuple[float, float, float]) -> bool:
        wanted, spread, rounding = measured
        # At a kink the slopes on its two sides spread, and any between them is right.
        # So steep a slope may be a flight of stairs that are narrower than the step.
        if not spread + rounding < 0.05 * max(1, abs(wanted)) or abs(wanted) > _LARGEST:
            return False
        if not math.isfinite(slope):  # which may come from an output that is left out as NaN
            return self._is_finite
        return abs(slope - wanted) > self._rtol * max(abs(wanted), 0.01) + 2 * spread + rounding

    @property
    def _is_finite(self) -> bool:
        outputs = (leaf for leaf in self._trial.expected.result if leaf.is_inexact)
        return all(math.isfinite(abs(y)) for leaf in outputs for y in leaf.tolist())

    @property
    def _has_equal_indices(self) -> bool:
        indices = (leaf.tolist() for leaf in self._trial.given if "int" in leaf.type)
        return any(len(set(each)) < len(each) for each in indices)

    @property
    def _cut_off(self) -> set[bool]:
        """For each float of the result, whether it says itself that it has no gradient."""
        if not (tracked := self._trial.framework.tracked):
            return {False}
        x = eval(tracked.format("x.detach()"), {"x": self._x})
        outputs = filter(self._backends.is_smooth, flat(self._function(x * 1)))
        return {not output.requires_grad for output in outputs}

    def _against_differences(self, slopes: Sequence[float]) -> Comparison | None:
        measured = {at: self._measured(self._numbers, at) for at in self._chosen(slopes)}
        wrong = [at for at in measured if self._is_wrong(slopes[at], measured[at])]
        is_flat = all(each[:2] == (0, 0) or not each[1] < 1 for each in measured.values())
        if wrong and is_flat and all(math.isfinite(slopes[at]) for at in wrong):
            raise NotComparable("not smooth at these inputs")  # as a straight-through estimator
        if wrong and self._has_equal_indices and not any(measured[at][0] for at in wrong):
            raise NotComparable("not unique")  # which of two writes to one place wins
        is_cut_off = wrong and self._word == "input" and all(self._cut_off)
        if wrong and not any(slopes) and (self._trial.expected.drew or is_cut_off):
            found = self._wrong_slope(wrong[0], 0, measured[wrong[0]][0])
            return replace(found, outcome="unsupported", cause="no gradient reaches the input")
        if wrong and self._cut_off == {True, False} and all(map(math.isfinite, slopes)):
            raise NotComparable("a part of the result has no gradient")  # such as saved statistics
        if (at := next(filter(self._is_wrong_without_ties, wrong[:3]), None)) is not None:
            return self._wrong_slope(at, slopes[at], measured[at][0])
        if wrong or all(
            not spread < 0.05 * max(1, abs(wanted)) for wanted, spread, _ in measured.values()
        ):
            raise NotComparable("not smooth at these inputs")
        return None

    def _chosen(self, slopes: Sequence[float]) -> list[int]:
        """Slopes that are not finite, a zero, both ends, and then elements of other values."""
        count = len(self._numbers)
        first_of = {number: at for at, number in reversed(list(enumerate(self._numbers)))}
        odd = [at for at, slope in enumerate(slopes) if not math.isfinite(slope)][:2]
        distinct = sorted(first_of.values())
        spaced = [*distinct[:: len(distinct) // 8 + 1], *range(0, count, count // 8 + 1)]
        return list(dict.fromkeys([*odd, first_of.get(0, 0), 0, count - 1, *spaced]))[:_ELEMENTS]

    def _is_wrong_without_ties(self, at: int) -> bool:
        """Among equal elements a median stays put when one moves, and any may get its gradient."""
        own = self._numbers[at]
        step = self._step * max(1, abs(own))
        tied = {other for other, x in enumerate(self._numbers) if abs(x - own) < 4 * step} - {at}
        if not tied:
            return True
        apart = [x + 20 * step * (n + 1) * (n in tied) for n, x in enumerate(self._numbers)]
        with contextlib.suppress(Exception):
            slope = self._reverse(self._backends.like(self._x, apart))[at]
            return self._is_wrong(slope, self._measured(apart, at))
        return False

    def _against_forward(self, slopes: Sequence[float]) -> Comparison:
        direction = [round(math.cos(2.3 * at), 2) for at in range(len(slopes))]
        terms = [slope * part for slope, part in zip(slopes, direction, strict=True)]
        try:
            moving = self._backends.like(self._x, direction)
            forward = self._backends.forward_slope(self._function, self._x, moving)
        except Exception:  # few operators have both modes
            return Comparison("matches")
        margin = 10 * self._rtol * (sum(map(abs, terms)) + 0.01)
        has_ties = len(set(self._numbers)) < len(self._numbers) or 0 in self._numbers
        # No forward rule at all, as for most custom functions, shows as a slope of zero.
        if has_ties or not forward or not abs(forward - sum(terms)) > margin:
            return Comparison("matches")
        self._trial.script.copy_in(self._backends.forward_slope)
        lines = [
            "direction = [round(math.cos(2.3 * at), 2) for at in range(len(numbers))]",
            "expected = sum(slope * part for slope, part in zip(slopes, direction))",
            "actual = forward_slope(function, x, like(x, direction))",
            f"assert abs(actual - expected) <= {margin:.3g}, (expected, actual)",
        ]
        detail = f"the slope is {forward:.6g} in forward mode, and {sum(terms):.6g} in reverse mode"
        return self._failure("forward mode", detail, sum(terms), forward, lines, None)

    def _wrong_slope(self, at: int, slope: float, wanted: float) -> Comparison:
        step = self._step * max(1, abs(self._numbers[at]))
        margin = abs(slope - wanted) / 2 if math.isfinite(slope) else 1
        self._trial.script.copy_in(slope_by_differences)
        lines = [
            f"moved = lambda number: like(x, [*numbers[:{at}], number, *numbers[{at + 1}:]])",
            "height = lambda number: weighted_sum(function(moved(number)))",
            f"expected, _ = slope_by_differences(height, numbers[{at}], {step:.3g})",
            f"actual = slopes[{at}]",
            f"assert abs(actual - expected) <= {margin:.3g}, (expected, actual)",
        ]
        detail = (
            f"at element {at} of {self._word} {self._position}, which is {self._numbers[at]:.6g}, "
            f"the slope is {slope:.6g}, and {wanted:.6g} by finite differences"
        )
        return self._failure("gradient", detail, wanted, slope, lines, at)

    def _failure(
        self, cause: str, detail: str, wanted: float, got: float, lines: list[str], at: int | None
    ) -> Comparison:
        backends, script = self._backends, self._trial.script
        script.copy_in(flat, replaced, elements, as_list, backends.like, backends.gradients_of)
        body = [
            "def function(x):",
            "    seed_with(1)",
            f"    return call(*replaced(inputs, {self._position}, x))\n",
            f"x = flat(inputs)[{self._position}]",
            "numbers = as_list(elements(x))",
            "slopes = as_list(elements(gradients_of(function)(x)[0]))",
            *lines,
        ]
        if self._word == "weight":
            script.copy_in(backends.weights_as_inputs)
            body.insert(0, "call, inputs = weights_as_inputs(call, inputs)\n")
        opening = ["import math\n"] * (at is None) + ["call, inputs = build()", *body]
        if self._is_wide:
            script.copy_in(backends.in_float64)
            opening[-len(body) - 1 :] = [
                "with in_float64(*build()) as (call, inputs):",
                textwrap.indent("\n".join(body), "    "),
            ]
        shown = (f"a slope of {number:.6g}" for number in (wanted, got))
        evidence = self._trial.evidence(
            next(shown), next(shown), opening=opening, wrong_side="gradient", position=at
        )
        return Comparison("differs", cause, detail, evidence)


def _finite_size(number: float) -> float:
    return abs(number) if math.isfinite(number) else 0
