"""float64 that goes in comes out as float64, and is not rounded on the way."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from everycall.analyzer.checks.probe.observe.comparison import EXACT, Difference, compare
from everycall.analyzer.checks.probe.observe.leaves import Leaf, leaves
from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.outcomes import SourceLine
from everycall.analyzer.checks.probe.properties import lines, sense
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property, largest
from everycall.analyzer.checks.probe.properties.subject import Run
from everycall.lib_scraping.probe.host.channel import mark

_NARROW = ("float32", "float16", "bfloat16", "complex64")
_SAYS_SO = re.compile(
    r"f(loat|p)(16|32|tensor)|complex64|(single|half).precision|32.bit|default.dtype"
)
_MIXES = re.compile(r"(?is)(double|float64).*\bfloat(32)?\b|\bfloat(32)?\b.*(double|float64)")
_OF_LABELS = re.compile(r"label|class(es|if)|binary")
_CASTS = re.compile(r"float32|complex64|\.float\b|FloatTensor")
_LARGE = 20
_FINE, _COARSE = 3e-9, 1e-3
"""Steps that float32 cannot take, and that it can."""


class Dtype(Property):
    flaw = "drops float64"

    def pairs(self) -> Iterator[Pair]:
        subject = self.subject
        floats = {leaf.type for leaf in subject.given if leaf.is_inexact}
        if floats not in ({"float32"}, {"float64"}) or not subject.is_ordinary:
            raise NotCompared("no ordinary float32 or float64 inputs")
        yield Pair("in float64", Run(subject.cast("float64"), within=self.framework.float64_block))

    def fault_in(self, pair: Pair) -> Fault | None:
        mark(f"Dtype: {pair.how}")
        wide = self.seen(pair.actual)
        if wide.error:
            if not _MIXES.search(wide.error):
                raise NotCompared("refuses float64")
            return Fault(pair, self.subject.first, wide, Difference("raises", wide.error))
        if not (floats := [x for x in wide.result if x.is_inexact and not x.is_private]):
            raise NotCompared("no floats in the result")
        moved = self._moved(pair.actual, _FINE)
        finely = self.seen(moved)
        for leaf in floats:
            paths, detail = (leaf.path, leaf.path), f"result{leaf.path} is {leaf.type}"
            if leaf.type in _NARROW:
                return Fault(pair, wide, wide, Difference("dtype", detail, "result", paths))
            # What cancels among large numbers hides a fine step in float64 too.
            is_visible = largest(self.subject.given) < _LARGE
            if is_visible and _stays(leaf, finely.result) and self._is_smooth(pair.actual, leaf):
                detail += f", and does not change at all when the inputs do by {_FINE:g}"
                own = pair._replace(expected=moved)
                return Fault(own, finely, wide, Difference("values", detail, "result", paths))
        return None

    def doubt(self, fault: Fault) -> Fault:
        subject, wide = self.subject, fault.pair.actual
        said = f"{subject.docs} {subject.signatures.replace('floattensor', '')}"
        if _SAYS_SO.search(said) or re.search(r"dtype|\.(b?float|complex)\d", subject.call):
            raise NotCompared("it names a dtype of its own")
        with subject.ready(wide):
            held = leaves([subject.scope.names[name] for name in subject.held])
        # A module that is cast must take along the tensors that it has made.
        if any(leaf.type in _NARROW for leaf in held) and not subject.is_self_made:
            raise NotCompared("an object holds less than float64")
        if fault.difference.aspect == "raises":
            line = lines.of_error(subject, wide)
            if not line or line.text.startswith(("raise", "assert")):
                raise NotCompared("refuses float64")
        elif subject.first.drew or not self._depends_on_floats(fault):
            raise NotCompared("the result is not computed from the floats")
        return fault

    def is_minor(self, fault: Fault) -> bool:
        """A tensor with no axes yields to any dtype."""
        has_axes = any(leaf.shape for leaf in self.subject.given)
        return not has_axes or sense.has_another_form(self.subject, self.usual)

    def is_habit(self, fault: Fault) -> bool:
        """Whoever writes the cast has settled on float32, rightly or not."""
        line = fault.difference.aspect != "raises" and self.line(fault)
        return bool(line and _CASTS.search(line.text))

    def cause(self, fault: Fault) -> str:
        causes = {"raises": "an error in float64", "values": "float64 passes through less"}
        return causes.get(fault.difference.aspect, "float64 comes out as less")

    def line(self, fault: Fault) -> SourceLine | None:
        """Where a narrow tensor first follows the inputs. One that does not may be harmless."""
        if fault.difference.aspect == "raises":
            return super().line(fault)
        runs = self.subject, self._moved(fault.pair.actual, 0.1), fault.pair.actual
        return lines.where_they_part(
            *runs, lambda one, other: other.type in _NARROW and compare([one], [other], EXACT)
        ) or lines.where_they_part(*runs, lambda _, other: other.type in _NARROW)

    def assertion(self, fault: Fault) -> list[str] | None:
        if fault.difference.aspect == "raises":
            return None
        subject, run, path = self.subject, fault.pair.actual, fault.difference.paths[0]
        own = [*run.steps, f"result = {subject.call}"]
        if fault.difference.aspect == "dtype":
            own.append(f'assert "float64" in str(result{path}.dtype), result{path}.dtype')
            if "complex" in fault.leaves[1].type:
                own[-1] = own[-1].replace("float64", "complex128")
        else:
            own += [*fault.pair.expected.steps[len(run.steps) :], f"moved = {subject.call}"]
            change = f"abs(moved{path} - result{path})"
            change += ".max()" * (fault.leaves[1].shape is not None)
            own.append(f'assert {change} > 0, "a change that float32 cannot hold is lost"')
        return [f"with {run.within}:", *(f"    {line}" for line in own)] if run.within else own

    def _moved(self, run: Run, step: float) -> Run:
        """Unevenly, since many results depend on neither a scale nor an offset."""
        moves = [f"{x} = {x} - {step:g} * {x} ** 3 / (1 + {x} ** 2)" for x in self.subject.floats]
        return run._replace(steps=[*run.steps, *moves])

    def _is_smooth(self, run: Run, leaf: Leaf) -> bool:
        """Whether it moves in proportion to the inputs, far enough for the fine step to show."""
        moved = [self.seen(self._moved(run, _COARSE * times)).result for times in (1, 2)]
        near, far = (next((x.tolist() for x in own if x.path == leaf.path), []) for own in moved)
        rows = zip(leaf.tolist(), near, far, strict=False)
        steps = [(b - a, c - a) for a, b, c in rows if abs(b - a) > 1e-5 * max(1, abs(a))]
        return bool(steps) and all(abs(two - 2 * one) < 0.2 * abs(one) for one, two in steps)

    def _depends_on_floats(self, fault: Fault) -> bool:
        """A score of labels may be float32 whatever the probabilities are. Ranks are no labels."""
        leaf, run = fault.leaves[1], fault.pair.actual
        if any(not x.is_inexact for x in self.subject.given) or _OF_LABELS.search(
            self.subject.docs
        ):
            return self._is_smooth(run, leaf)
        first = self.subject.floats[:1]
        turned = run._replace(steps=[*run.steps, *(f"{x} = 1 / (1 + {x} ** 2)" for x in first)])
        return not _stays(leaf, self.seen(turned).result) or self._is_smooth(run, leaf)


def _stays(leaf: Leaf, others: Sequence[Leaf]) -> bool:
    return any(x.path == leaf.path and not compare([leaf], [x], EXACT) for x in others)
