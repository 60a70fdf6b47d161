"""Holds what a backend gave against the eager run, and says whether a difference is a fault."""

from __future__ import annotations

from collections.abc import Iterator

from everycall.analyzer.checks.probe import chance
from everycall.analyzer.checks.probe.backends.excuses import Arbiter
from everycall.analyzer.checks.probe.backends.messages import ANOTHER_CALL, NotComparable
from everycall.analyzer.checks.probe.backends.symptoms import symptom_of
from everycall.analyzer.checks.probe.backends.trial import Trial, eagerly
from everycall.analyzer.checks.probe.observe.comparison import (
    EXACT,
    Aspect,
    Difference,
    Place,
    Tolerance,
    compare,
    is_close,
    shown,
)
from everycall.analyzer.checks.probe.observe.leaves import as_list, elements
from everycall.analyzer.checks.probe.observe.observation import Observation, memory_of
from everycall.analyzer.checks.probe.observe.oracle import Oracle
from everycall.analyzer.checks.probe.outcomes import Comparison, Side
from everycall.lib_scraping.probe.host.channel import mark

# A coin that is tossed once a call shows the same side in all of these once in 256 times.
_RERUNS_TO_DOUBT = 8
_ORDER = ("structure", "shape", "dtype", "values", "sharing", "sign of zero")
"""A backend that changes a dtype has changed the values with it."""


class Backend(Oracle):
    """Only numbers count, since a backend may nest them anew."""

    exact_form = False

    def __init__(self, trial: Trial) -> None:
        super().__init__()
        self._trial = trial
        writes = trial.way.abilities.changes_inputs and not trial.way.gradients
        self.places = ("result", "inputs", "state") if writes else ("result",)
        self.ignored: list[Aspect] = ["warnings"]
        if trial.way.gradients:
            self.ignored += ["sharing", "sign of zero"]
        elif trial.way.programs:  # any compiler drops the second step of `x * y + 0`
            self.ignored += ["sign of zero"]

    def tolerance(
        self, first: Observation, second: Observation, place: Place = "result"
    ) -> Tolerance:
        """That of the eager run, which a backend cannot widen by giving a coarser dtype."""
        return self._trial.tolerance

    def differences(self, first: Observation, second: Observation) -> Iterator[Difference]:
        # A tracer that has run the call once has moved the object on, through no fault.
        if compare(first.initial, second.initial, EXACT, exact_form=False):
            first, second = (run._replace(initial=(), state=()) for run in (first, second))
        return super().differences(first, second)


def judge(trial: Trial, actual: Observation) -> Comparison:
    mark("comparing")
    try:
        return _judged(trial, actual)
    except NotComparable as reason:
        return reason.comparison


def _judged(trial: Trial, actual: Observation) -> Comparison:
    oracle = Backend(trial)
    verdict = oracle.verdict(trial.expected, actual)
    is_unseen = trial.framework.random_state() is None
    _require_steady(trial, actual, _RERUNS_TO_DOUBT if verdict.differences else int(is_unseen))
    doubt = verdict.reason
    for difference in sorted(verdict.differences, key=lambda each: _ORDER.index(each.aspect)):
        side: Side = "backend"
        if difference.aspect == "values":
            found, side, excuse = Arbiter(trial, difference.place).judge(actual)
            doubt = doubt or excuse
            if not found:
                continue
            difference = found
        elif doubt and difference.aspect == "sign of zero":
            continue
        return _failure(trial, actual, difference, side)
    for place in oracle.places[1:]:
        lost = {leaf.path for leaf in actual.at(place) if leaf.unread}
        if lost and lost & trial.expected.written(place):
            doubt = doubt or f"the {place} cannot be read afterwards"
    return Comparison("not comparable", doubt) if doubt else Comparison("matches")


def _require_steady(trial: Trial, actual: Observation, reruns: int) -> None:
    """A random call can be compared only if the backend has drawn the very same numbers."""
    drew = trial.expected.drew
    if drew and (actual.generators != trial.expected.generators or trial.way.device):
        raise NotComparable("random")
    for number in range(2, 2 + reruns):
        with eagerly(), chance.fresh_memory_holding(17 * number):
            again = trial.eager(*trial.module.build(1 if drew else number))
        if Backend(trial).verdict(trial.expected, again).differences:
            raise NotComparable("random")


def _failure(trial: Trial, actual: Observation, difference: Difference, side: Side) -> Comparison:
    place, aspect = difference.place, difference.aspect
    cause: str = "gradient" if trial.way.gradients else aspect if place == "result" else place
    symptom = "" if trial.way.gradients else symptom_of(difference, trial.expected, actual)
    if "repeated" in trial.twist or (trial.case.first and not trial.way.dynamic):
        cause, symptom = ANOTHER_CALL, "a call with other values changes the result"
    want, got = (
        [leaf for leaf in run.at(place) if leaf.path == path] or run.at(place)
        for run, path in zip((trial.expected, actual), difference.paths, strict=True)
    )
    evidence = trial.evidence(
        shown(want),
        difference.detail if aspect == "sharing" else shown(got),
        _assertions(trial, actual, difference),
        wrong_side=side,
        position=difference.position,
        symptom=symptom,
    )
    return Comparison("differs", cause, difference.detail, evidence, trial.case.first)


def _assertions(trial: Trial, actual: Observation, difference: Difference) -> list[str]:
    place, aspect, at = difference.place, difference.aspect, difference.position
    if aspect == "structure":
        trial.script.copy_in(numbers_in)
        lines = [f'want, got = numbers_in(expected["{place}"]), numbers_in(actual["{place}"])']
        return [*lines, "assert len(want) == len(got), (want, got)"]
    want, got = (f'["{place}"]{path}' for path in difference.paths)
    lines = [f"want, got = expected{want}, actual{got}"]
    if aspect == "sharing":
        trial.script.copy_in(memory_of)
        owner = actual.shared[difference.paths[1]]
        holder = next(name for name in ("inputs", "state", "result") if owner.startswith(name))
        other = f'actual["{holder}"]{owner.removeprefix(holder)}'
        return [*lines, f'assert memory_of(got) != memory_of({other}), "they share memory"']
    if aspect in ("shape", "dtype"):
        fact = "tuple(getattr({}, 'shape', ()))" if aspect == "shape" else "{}.dtype"
        want, got = fact.format("want"), fact.format("got")
        return [*lines, f"assert {want} == {got}, ({want}, {got})"]
    trial.script.copy_in(elements, as_list)
    if at is None:
        return [*lines, "assert len(elements(want)) == len(elements(got))"]
    lines.append(f"pair = as_list(elements(want))[{at}], as_list(elements(got))[{at}]")
    if aspect == "sign of zero":
        return [*lines, "assert str(pair[0].real) == str(pair[1].real), pair"]
    trial.script.copy_in(is_close)
    return [*lines, "assert is_close(*pair, rtol={}, atol={}), pair".format(*trial.tolerance)]


def numbers_in(value: object) -> list[object]:
    if hasattr(value, "shape") or isinstance(value, (int, float, complex)):
        return [value]
    inside = value if isinstance(value, (list, tuple, dict)) else getattr(value, "__dict__", ())
    items = inside.values() if isinstance(inside, dict) else inside
    return [number for item in items for number in numbers_in(item)]
