"""The verdict on two observations: same, different, or not compared and why."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from typing import Literal, NamedTuple

from everycall.analyzer.checks.probe.observe.comparison import (
    Aspect,
    Difference,
    Place,
    Tolerance,
    compare,
    paired,
    tolerance_for,
)
from everycall.analyzer.checks.probe.observe.leaves import Leaf
from everycall.analyzer.checks.probe.observe.observation import Build, Observation, observe

Spot = tuple[Place, str]
"""A place, and the path of a leaf in it."""


class Verdict(NamedTuple):
    outcome: Literal["same", "different", "not compared"]
    differences: Sequence[Difference] = ()
    """One for each place and aspect. Those of the result come first."""
    reason: str = ""
    """Why it was not compared, in a few words that many calls share."""


class NotCompared(Exception):
    """Raised anywhere inside `Oracle.judge`, with the reason."""


class Oracle:
    """How to get a second observation of a call, and the relation that the two must be in.

    By default the call is made again, and all must be the same. A subclass overrides `second`,
    and narrows the relation with the attributes or with `differences`.
    """

    places: Sequence[Place] = ("result", "inputs", "state", "gradients")
    ignored: Sequence[Aspect] = ()
    exact_form = True
    """False lets the second run nest its numbers differently, and make tensors of them."""

    def __init__(self, rtol: float | None = None, atol: float | None = None) -> None:
        self.rtol, self.atol = rtol, atol

    def judge(self, build: Build, first: Observation | None = None) -> Verdict:
        """`first` saves a run where several oracles judge one call."""
        try:
            first = first or observe(*build())
            return self.verdict(first, self.second(build, first))
        except NotCompared as reason:
            return Verdict("not compared", reason=str(reason))

    def second(self, build: Build, first: Observation) -> Observation:
        return observe(*build())

    def verdict(self, first: Observation, second: Observation) -> Verdict:
        """Never "same" unless both calls returned, and all of both results was read."""
        found = [
            each for each in self.differences(first, second) if each.aspect not in self.ignored
        ]
        if found:
            return Verdict("different", found)
        if first.error or second.error:
            return Verdict("not compared", reason="fails in both" if first.error else "fails")
        if unread := first.unread or second.unread:
            what = "a part of the result" if unread[0].path else "the result"
            return Verdict("not compared", reason=f"{what} cannot be read: {unread[0].unread}")
        forms = {(leaf.path, str(leaf)) for leaf in second.result}
        private = (leaf for leaf in first.result if leaf.is_private and len(leaf.elements))
        if self.exact_form and any((leaf.path, str(leaf)) not in forms for leaf in private):
            return Verdict("not compared", reason="the result has other private attributes")
        return Verdict("same")

    def tolerance(
        self, first: Observation, second: Observation, place: Place = "result"
    ) -> Tolerance:
        involved = [*first.given, *first.initial, *first.result, *second.result, *first.at(place)]
        rtol, atol = tolerance_for(involved, self.rtol, self.atol)
        # A gradient goes through about twice the operations, and sums over the result.
        return (10 * rtol, 10 * atol) if place == "gradients" else (rtol, atol)

    def differences(self, first: Observation, second: Observation) -> Iterator[Difference]:
        if bool(first.error) != bool(second.error):
            aspect: Aspect = "raises" if second.error else "no longer raises"
            yield Difference(aspect, first.error or second.error)
        if first.error or second.error:
            return
        for place in self.places:
            if place == "gradients" and first.gradients is None:
                continue
            if place == "gradients" and second.gradients is None:
                yield Difference("raises", "it can no longer be differentiated", place)
                continue
            tolerance = self.tolerance(first, second, place)
            expected, actual = _relevant(first, second, place)
            if place == "gradients":  # a parameter that is new had none to compare with
                actual = [got for _, got in paired(expected, actual)]
            found = compare(expected, actual, tolerance, exact_form=self.exact_form, place=place)
            yield from (x for x in found if place != "gradients" or x.aspect != "sign of zero")
        paths = {leaf.path for leaf in first.result}
        for path in sorted(paths & second.shared.keys() - first.shared.keys())[:1]:
            detail = f"result{path} now shares memory with {second.shared[path]}"
            yield Difference("sharing", detail, "result", (path, path))
        known = {text.partition(":")[0] for text in first.warnings}
        for text in [text for text in second.warnings if text.partition(":")[0] not in known][:1]:
            yield Difference("warnings", f"it now warns: {text}")


def unsteady(first: Observation, again: Observation, oracle: Oracle) -> set[Spot] | None:
    """Where two runs of the same code have other values. None if even their form is another."""
    if first.error or again.error:
        return set() if first.error and again.error else None
    found = set()
    for place in oracle.places:
        pairs = paired(first.at(place), again.at(place))
        public = [{x.path for x in run.at(place) if not x.is_private} for run in (first, again)]
        if place == "result" and public[0] != public[1]:
            return None
        found |= {(place, path) for path in public[0] ^ public[1]}
        tolerance = oracle.tolerance(first, again, place)
        for one, other in pairs:
            if place == "result" and not one.is_private and str(one) != str(other):
                return None
            if compare([one], [other], tolerance):
                found.add((place, one.path))
    return found


def without(observation: Observation, spots: Container[Spot]) -> Observation:
    """With only the form of the leaves at these spots, as for those that are left to chance."""

    def kept(place: Place, leaves: Sequence[Leaf]) -> list[Leaf]:
        return [
            leaf._replace(elements=(), unread="random") if (place, leaf.path) in spots else leaf
            for leaf in leaves
        ]

    return observation._replace(
        result=kept("result", observation.result),
        inputs=kept("inputs", observation.inputs),
        state=kept("state", observation.state),
        gradients=observation.gradients and kept("gradients", observation.gradients),
    )


def _relevant(
    first: Observation, second: Observation, place: Place
) -> tuple[Sequence[Leaf], Sequence[Leaf]]:
    """Of arguments and the receiver: what either call wrote, and a receiver's public attributes.

    What an object merely holds in private, or has gained, is its own business.
    """
    if place not in ("inputs", "state"):
        return first.at(place), second.at(place)
    paths = first.written(place) | second.written(place)
    if place == "state":
        paths |= {leaf.path for leaf in first.state if not leaf.is_private}
    expected, actual = ([x for x in run.at(place) if x.path in paths] for run in (first, second))
    return expected, actual
