"""What all properties share: runs in pairs, and the doubts that come before a failure."""

from __future__ import annotations

import cmath
import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from everycall.analyzer.checks.probe.observe.comparison import (
    Aspect,
    Difference,
    Place,
    Tolerance,
    tolerance_for,
)
from everycall.analyzer.checks.probe.observe.leaves import Leaf
from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.observe.oracle import NotCompared, Oracle
from everycall.analyzer.checks.probe.outcomes import SourceLine
from everycall.analyzer.checks.probe.properties import doubts, lines
from everycall.analyzer.checks.probe.properties.sense import is_far_fetched
from everycall.analyzer.checks.probe.properties.subject import Run, Subject
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.host.channel import mark

MINOR = "a minor difference"
_WORDS = {"raises": "an error", "values": "other values"}


class Pair(NamedTuple):
    """Two runs that must agree."""

    how: str
    """What tells them apart, in words that follow "other values" or "an error"."""
    actual: Run = Run()
    expected: Run = Run()
    items: tuple[int | None, int | None] = (None, None)
    """The one item of each tensor that counts, in the expected and in the actual result."""
    flaw: str = ""
    """What a finding is called, if not as the property's others are."""


class Fault(NamedTuple):
    pair: Pair
    expected: Observation
    actual: Observation
    difference: Difference

    @property
    def leaves(self) -> tuple[Leaf, Leaf]:
        """Those that differ, if the difference is of values, shapes or dtypes."""
        place, runs = self.difference.place, (self.expected, self.actual)
        want, got = (
            next(leaf for leaf in run.at(place) if leaf.path == path)
            for run, path in zip(runs, self.difference.paths, strict=True)
        )
        return want, got


class Property(Oracle):
    """A subclass gives `pairs`. The rest has defaults."""

    flaw: str
    """What a finding is called."""
    places: Sequence[Place] = ("result",)
    ignored: Sequence[Aspect] = ("warnings", "sharing", "sign of zero")
    definitions = ""
    """Source that its tests begin with."""
    may_refuse = True
    """Whether an error in the other run only means that this way is not on offer."""
    is_traceable = False
    """Whether both runs have the same values in their variables, until the line that is wrong."""

    def __init__(self, subject: Subject, usual: Subject) -> None:
        """`usual` is the API's plain call, from which a property can learn whether it applies."""
        super().__init__()
        self.subject, self.usual, self.framework = subject, usual, subject.framework

    @staticmethod
    def suits(framework: Framework) -> bool:
        return True

    def pairs(self) -> Iterable[Pair]:
        """Raises `NotCompared` if it has none."""
        raise NotImplementedError

    def doubt(self, fault: Fault) -> Fault:
        """Raises `NotCompared` if the difference may be no fault of the library's."""
        doubts.require_steady(self.subject, self.agree)
        if fault.difference.aspect != "values":
            return fault
        tolerance = self.tolerance(fault.expected, fault.actual)
        difference = doubts.beyond_rounding(
            self.subject, self._nearby(fault), fault.leaves, tolerance
        )
        return fault._replace(difference=difference)

    def is_minor(self, fault: Fault) -> bool:
        """Whether a maintainer would hardly mend it."""
        return False

    def is_habit(self, fault: Fault) -> bool:
        """Whether all such lines of a library are one decision, and so one finding."""
        return False

    def cause(self, fault: Fault) -> str:
        aspect = fault.difference.aspect
        return f"{_WORDS.get(aspect, f'another {aspect}')} {fault.pair.how}"

    def line(self, fault: Fault) -> SourceLine | None:
        if fault.difference.aspect == "raises":
            return lines.of_error(self.subject, fault.pair.actual)
        runs = fault.pair.expected, fault.pair.actual
        return lines.where_they_part(self.subject, *runs) if self.is_traceable else None

    def shown(self, fault: Fault) -> str:
        """The call that fails, for people."""
        return self.subject.as_program(fault.pair.actual)

    def assertion(self, fault: Fault) -> list[str] | None:
        """A test's last lines, where they are not about two results being the same."""
        return None

    def faults(self, shows_all: bool) -> Iterator[Fault]:
        """Ends in `NotCompared` if no pair was compared, or if one differed and was set aside."""

        def unless_minor(fault: Fault) -> Fault:
            if not shows_all and (self.is_minor(fault) or is_far_fetched(self.subject, self.usual)):
                raise NotCompared(MINOR)
            return fault

        reasons, doubted, is_compared = list[str](), list[str](), False
        for pair in self.pairs():
            fault = None
            try:
                if fault := self.fault_in(pair):
                    # Doubts take dozens of runs, and may leave only a minor part of a difference.
                    yield unless_minor(self.doubt(unless_minor(fault)))
                is_compared = True
            except NotCompared as reason:
                (doubted if fault else reasons).append(str(reason))
        if doubted or not is_compared:
            raise NotCompared([*doubted, *reasons, "nothing to try"][0])

    def fault_in(self, pair: Pair) -> Fault | None:
        mark(f"{type(self).__name__}: {pair.how}")
        expected = self.seen(pair.expected, pair.items[0])
        if expected.error:
            raise NotCompared(f"refused with {expected.error.partition(':')[0]}")
        actual = self.seen(pair.actual, pair.items[1])
        if actual.error and self.may_refuse:
            raise NotCompared(f"refused with {actual.error.partition(':')[0]}")
        verdict = self.verdict(expected, actual)
        if verdict.outcome == "not compared":
            raise NotCompared(verdict.reason)
        return (
            Fault(pair, expected, actual, verdict.differences[0]) if verdict.differences else None
        )

    def seen(self, run: Run, item: int | None = None) -> Observation:
        return _item(self.subject.first if run == Run() else self.subject.observe(run), item)

    def agree(self, one: Observation, other: Observation) -> bool:
        return not Property.verdict(self, one, other).differences

    def tolerance(
        self, first: Observation, second: Observation, place: Place = "result"
    ) -> Tolerance:
        """Far more than rounding, and in proportion to the largest number in the result."""
        fine = tolerance_for([*self.subject.given, *first.result, *second.result])[0]
        rtol = min(max(100 * fine, 1e-5), 0.1)
        return rtol, rtol * max(0.1, largest(first.result)) / 2

    def _nearby(self, fault: Fault) -> Iterator[Sequence[Leaf]]:
        """The expected result, after a few roundings of the inputs."""
        involved = [*self.subject.given, *fault.expected.result, *fault.actual.result]
        for nudge in doubts.nudges(self.subject, involved):
            with contextlib.suppress(NotCompared):
                yield _item(
                    self.subject.observe(fault.pair.expected, nudge), fault.pair.items[0]
                ).result


def largest(found: Sequence[Leaf]) -> float:
    """Of the finite floats."""

    def of(leaf: Leaf) -> float:
        if hasattr(leaf.elements, "dtype"):
            sizes = abs(leaf.elements.real)
            return float(sizes[sizes < cmath.inf].max(initial=0))
        return max((abs(x.real) for x in leaf.elements if cmath.isfinite(x)), default=0)

    return max((of(leaf) for leaf in found if leaf.is_inexact), default=0)


def _item(seen: Observation, at: int | None) -> Observation:
    def one(leaf: Leaf) -> Leaf:
        if at is not None and leaf.shape == []:  # the batch's axis is gone, which must show
            return leaf._replace(shape=[None])
        if at is None or not leaf.shape or not leaf.shape[0]:
            return leaf
        size = len(leaf.elements) // leaf.shape[0]
        return leaf._replace(shape=leaf.shape[1:], elements=leaf.elements[at * size :][:size])

    return seen._replace(result=list(map(one, seen.result)))
