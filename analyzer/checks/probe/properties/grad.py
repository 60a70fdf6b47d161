"""A gradient can be taken, is finite, and agrees with finite differences."""

from __future__ import annotations

import contextlib
import math
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from everycall.analyzer.checks.probe.backends import tasks
from everycall.analyzer.checks.probe.backends.messages import UNDER_BACKEND, Case, Way
from everycall.analyzer.checks.probe.observe.comparison import Difference
from everycall.analyzer.checks.probe.observe.leaves import Leaf
from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.outcomes import Comparison, Evidence, SourceLine
from everycall.analyzer.checks.probe.properties import doubts, lines, script, sense
from everycall.analyzer.checks.probe.properties.base import MINOR, Fault, Pair, Property, largest
from everycall.analyzer.checks.probe.properties.subject import Run, Subject, has_size
from everycall.lib_scraping.calls.names import found_at
from everycall.lib_scraping.calls.values import Numbers, Tensor
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.host.channel import mark

NAME, FORWARD = "grad", "making the call without its gradient"
_MOST_SECONDS, _MOST_ELEMENTS = 0.03, 20_000
"""Of one run, since finite differences take hundreds."""
_RESTRICTED = re.compile(r"(symmetric|hermitian|triangular|definite)\W+(\S+\s+){0,3}matri")
_NEVER_ZERO = re.compile(r"(rotation|orthogonal|homogeneous|transform\w*|definite) matri")
_CHOSEN = re.compile(
    r"detach|no_grad|stop_gradient|straight.through|surrogate|revers\w+ (the )?grad|gradient revers"
)
_ITERATES = re.compile(r"(\b|_)n?iter(s|ations?)?\b|maxiter")
_BACKWARD = "in its gradient"
_OVERWRITTEN = "modified by an inplace operation"
_FINITE = Leaf("", "a finite gradient")
_UNEVEN = (0.9, 0.3, 1.0, 0.5, 0.1, 0.7, 0.2)


class Grad(Property):
    """Its pairs take the first input's gradient, also where training begins and where it ends."""

    flaw = "has a NaN gradient"

    @staticmethod
    def suits(framework: Framework) -> bool:
        return NAME in framework.backends

    def pairs(self) -> Iterator[Pair]:
        subject, framework = self.subject, self.framework
        subject.given_names["gradients_of"] = framework.part("backends").gradients_of
        for x in subject.floats[:1]:
            shape, dtype = subject.describe(x)
            points = [[], *subject.alike]
            if is_square := bool(shape[1:]) and 1 < shape[-1] == shape[-2] <= 4:
                unit = Tensor(shape, dtype, "identity", is_exact=True)
                points.append([f"{x} = {framework.spell(unit)}"])
            is_quaternion = shape[-1:] == (4,) and "quaternion" in subject.docs
            if not (is_quaternion or (is_square and _NEVER_ZERO.search(subject.docs))):
                points.append([f"{x} = 0 * {x}"])
            gradient = f"gradients_of({subject.as_function([x])})({x})[0]"
            yield from (Pair(_BACKWARD, Run(steps, gradient), Run(steps)) for steps in points)

    def faults(self, shows_all: bool) -> Iterator[Fault]:
        """Finite differences have the last word, and reach weights and containers too."""
        owner = found_at(self.subject.source.name.rpartition(".")[0])
        if self.subject.source.kind == "method" and hasattr(owner, "setup_context"):
            raise NotCompared("it is part of a gradient that is written by hand")
        with contextlib.suppress(NotCompared):
            yield from super().faults(shows_all)

    def fault_in(self, pair: Pair) -> Fault | None:
        mark(FORWARD)
        value = self.seen(pair.expected)
        mark(f"Grad: {pair.how}")
        slopes = self.seen(pair.actual)
        if _OVERWRITTEN in slopes.error:
            pair = pair._replace(flaw="overwrites what its gradient needs")
            return Fault(pair, value, slopes, Difference("raises", slopes.error))
        if value.error or not _is_finite(value.result) or _is_finite(slopes.result):
            return None
        detail = "the result is finite, and so are the slopes all around"
        fault = Fault(pair, value._replace(result=[_FINITE]), slopes, Difference("values", detail))
        return fault if self._is_gentle(pair) else None

    def _is_gentle(self, pair: Pair) -> bool:
        """Whether the slopes stay bounded on the way there: those of a norm do, a root's do not."""
        x, sizes = self.subject.floats[0], []
        offsets = Tensor(*self.subject.describe(x), Numbers(_UNEVEN), is_exact=True)
        for step in (3e-2, 3e-3):
            moved = f"{x} = {x} + {step} * {self.framework.spell(offsets)}"
            seen = self.seen(pair.actual._replace(steps=[*pair.actual.steps, moved]))
            sizes.append(
                largest(seen.result) if seen.result and _is_finite(seen.result) else math.inf
            )
        return sizes[1] <= 1.25 * sizes[0] < math.inf

    def doubt(self, fault: Fault) -> Fault:
        doubts.require_none_that(self.subject, "decomposes")
        return fault

    def is_minor(self, fault: Fault) -> bool:
        """A compiled operator has chosen what its gradient is at a kink."""
        return not (self._is_everyday and lines.of_definition(self.subject))

    @property
    def _is_everyday(self) -> bool:
        subject, usual = self.subject, self.usual
        is_odd = sense.is_far_fetched(subject, usual) or sense.has_another_form(subject, usual)
        return subject.is_ordinary and sense.is_in_range(subject) and not is_odd

    def cause(self, fault: Fault) -> str:
        return "an error in the gradient" if fault.pair.flaw else "a NaN gradient"

    def line(self, fault: Fault) -> SourceLine | None:
        return lines.of_backward(self.subject, fault.pair.actual)

    def shown(self, fault: Fault) -> str:
        return self.subject.as_program(fault.pair.expected)

    def assertion(self, fault: Fault) -> list[str]:
        run, is_finite = fault.pair.actual, "assert np.isfinite(np.array(gradient)).all(), gradient"
        return [*run.steps, f"gradient = {run.result}", is_finite]

    def against_differences(self, shows_all: bool) -> Comparison:
        """For every input and weight. `check --under grad` does the work."""
        subject = self.subject
        if subject.first.drew:
            raise NotCompared("random")
        if not shows_all and not self._is_everyday:
            raise NotCompared("unusual inputs")
        if not shows_all and _is_slow(subject):
            raise NotCompared("too costly")
        found = tasks.check(Case(subject.source), Way(subject.framework.name, NAME))
        if found.outcome == "unsupported":  # which the API may never have promised
            raise NotCompared("it has no gradient")
        if not found.evidence:
            return found
        if "nan" not in found.evidence.got and _RESTRICTED.search(subject.docs):
            raise NotCompared("a step leaves the matrices that it is for")
        slopes = (
            float(x.rpartition(" ")[2]) for x in (found.evidence.expected, found.evidence.got)
        )
        # What stops after some iterations may well give the gradient of their limit.
        is_cut_short = _ITERATES.search(subject.signatures)
        if not shows_all and (math.isclose(*slopes, rel_tol=0.05, abs_tol=1e-4) or is_cut_short):
            raise NotCompared(MINOR)
        ran = " ".join([subject.docs, *(line.text for line in lines.run_by(subject, Run()))])
        if "nan" not in found.evidence.got and _CHOSEN.search(ran):
            raise NotCompared("it chooses its own gradient")
        numbers = [x for leaf in subject.given if leaf.is_inexact for x in leaf.tolist()]
        if len({0, *numbers}) <= len(numbers):  # with ties or zeros, a matrix may be singular
            doubts.require_none_that(subject, "decomposes", "solves")
        flaw = self.flaw if "nan" in found.evidence.got else "has a wrong gradient"
        return replace(found, cause=flaw[4:], evidence=_as_ours(subject, found.evidence, flaw))


def _is_finite(found: Sequence[Leaf]) -> bool:
    floats = (leaf for leaf in found if leaf.is_inexact)
    return not any(has_size(leaf, lambda x: (x != x) | (x == math.inf)) for leaf in floats)


def _is_slow(subject: Subject) -> bool:
    """By a second run, which has nothing left to import or compile."""
    began = time.thread_time()
    subject.observe(Run())
    elements = sum(len(leaf.elements) for leaf in (*subject.given, *subject.first.result))
    return time.thread_time() - began > _MOST_SECONDS or elements > _MOST_ELEMENTS


def evidence_of_death(subject: Subject, how: str) -> Evidence:
    way = Way(subject.framework.name, NAME)
    found = tasks.evidence_of_death(Case(subject.source), way, how, UNDER_BACKEND)
    return _as_ours(subject, found, "crashes in its gradient")


def _as_ours(subject: Subject, found: Evidence, flaw: str) -> Evidence:
    name = subject.source.name
    return replace(
        found,
        script=script.of_plain(found.script, name, flaw),
        symptom=f"{subject.short_name} {flaw}",
        line=lines.of_definition(subject),
        is_extreme=not subject.is_ordinary,
    )
