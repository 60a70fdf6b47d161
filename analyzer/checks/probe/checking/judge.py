"""Holds what a backend gave against the eager run, and says whether a difference is a fault."""

from __future__ import annotations

from typing import Any

from everycall.analyzer.checks.probe import chance, values
from everycall.analyzer.checks.probe.checking.excuses import Arbiter
from everycall.analyzer.checks.probe.checking.messages import NotComparable
from everycall.analyzer.checks.probe.checking.trial import Ran, Trial, eagerly
from everycall.analyzer.checks.probe.outcomes import Comparison, Side
from everycall.analyzer.checks.probe.values import Difference
from everycall.lib_scraping.probe.host.channel import mark

# A coin that is tossed once a call shows the same side in all of these once in 256 times.
_RERUNS_TO_DOUBT = 8


def judge(trial: Trial, result: Any, inputs: Any) -> Comparison:
    mark("comparing")
    actual, expected = Ran.of(result, inputs), trial.expected
    side: Side = "backend"
    place, difference = 0, _compare(trial, expected, actual, 0)
    if not difference and trial.way.abilities.changes_inputs:
        place, difference = 1, _compare(trial, expected, actual, 1)
    if not difference:
        _require_steady(trial, actual, int(trial.framework.random_state() is None))
        return Comparison("matches")
    _require_steady(trial, actual, _RERUNS_TO_DOUBT)
    if difference.aspect == "values":
        difference, side = Arbiter(trial, place).judge(actual.part(place))
        if not difference:
            return Comparison("matches")
    cause = "gradient" if trial.way.gradients else "inputs" if place else difference.aspect
    detail = difference.detail.replace("result", "inputs", place)
    evidence = trial.evidence(
        values.shown(expected.part(place)),
        values.shown(actual.part(place)),
        _assertions(trial, difference, place),
        wrong_side=side,
        position=difference.position,
    )
    return Comparison("differs", cause, detail, evidence, trial.case.first)


def _compare(trial: Trial, one: Ran, other: Ran, place: int) -> Difference | None:
    return values.compare(one.part(place), other.part(place), trial.tolerance, exact_form=False)


def _require_steady(trial: Trial, actual: Ran, reruns: int) -> None:
    """A random call can be compared only if the backend has drawn the very same numbers."""
    if trial.drew and (actual.generators != trial.expected.generators or trial.way.device):
        raise NotComparable("random")
    for number in range(2, 2 + reruns):
        with eagerly(), chance.fresh_memory_holding(17 * number):
            again = Ran.of(*trial.eager(*trial.module.build(1 if trial.drew else number)))
        if any(_compare(trial, trial.expected, again, place) for place in (0, 1)):
            raise NotComparable("random")


def _assertions(trial: Trial, difference: Difference, place: int) -> list[str]:
    want, got = (f"[{place}]{path}" for path in difference.paths)
    lines = [f"want, got = expected{want}, actual{got}"]
    if difference.aspect == "values":
        trial.program.copy_in(trial.backends.elements, values.is_close)
        rtol, atol = difference.tolerance
        at = difference.position
        if at is None:
            return [*lines, "assert len(elements(want)) == len(elements(got))"]
        return [
            *lines,
            f"pair = elements(want)[{at}], elements(got)[{at}]",
            f"assert is_close(*pair, rtol={rtol}, atol={atol}), pair",
        ]
    fact = {
        "structure": "type({})",
        "shape": "tuple(getattr({}, 'shape', ()))",
        "dtype": "{}.dtype",
    }[difference.aspect]
    want, got = fact.format("want"), fact.format("got")
    return [*lines, f"assert {want} == {got}, ({want}, {got})"]
