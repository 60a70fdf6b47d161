"""A call leaves its arguments as they were, unless its name or its docs say otherwise."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from everycall.analyzer.checks.probe.observe.comparison import EXACT, compare
from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.outcomes import SourceLine
from everycall.analyzer.checks.probe.properties import lines, sense
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run

_IN_PLACE = r"in.?place|overwrit|mutat"
_IN_DOCS = re.compile(
    rf"{_IN_PLACE}|(is|are|be|gets?) (modified|updated|changed|filled|altered|written|consumed)"
    r"|\b(modifies|updates|fills|alters)\b"
)
_IN_NAME = re.compile(rf"_$|{_IN_PLACE}|update|\.(re)?(set|clear|append|init)(_\w+)?$")
_IN_PARAMETER = re.compile(r"^(out|output|dst|dest|memo)$|_out$|^out_|running|buffer|cache|state")
_IN_CALL = re.compile(r"(in_?place|overwrite\w*)=True|copy=(False|None)")


class Inputs(Property):
    flaw = "changes an argument"

    def pairs(self) -> Iterator[Pair]:
        yield Pair("")

    def fault_in(self, pair: Pair) -> Fault | None:
        first = self.subject.first
        # An object's attributes are its own to change, as a generator's state is.
        before, after = (
            [leaf for leaf in side if not re.search(r"[\]}][. ]", leaf.path)]
            for side in (first.given, first.inputs)
        )
        if not any(leaf.shape is not None or leaf.type in ("list", "dict") for leaf in before):
            raise NotCompared("no argument that could be changed")
        for change in compare(before, after, EXACT, place="inputs")[:1]:
            parameter = self._parameter(change.paths[0])
            self._require_unannounced(parameter)
            detail = re.sub(r"^inputs\[[^]]*\]", parameter or r"\g<0>", change.detail)
            return Fault(pair, first._replace(inputs=before), first, change._replace(detail=detail))
        return None

    def doubt(self, fault: Fault) -> Fault:
        subject = self.subject
        if sense.has_a_stand_in(subject):
            raise NotCompared("a function that it was given may return its own argument")
        with subject.ready(Run()):
            args, kwargs = subject.scope.evaluate(subject.arguments)
            result = subject.scope.evaluate(subject.callee)(*args, **kwargs)
        key = ast.literal_eval(fault.difference.paths[0][1:].partition("]")[0])
        changed = (kwargs if isinstance(key, str) else args)[key]
        results = result if isinstance(result, tuple) else [result]
        if isinstance(changed, dict) and any(each is changed for each in results):
            raise NotCompared("it gives the dict back with its updates")
        return fault

    def _require_unannounced(self, parameter: str) -> None:
        subject = self.subject
        if all(leaf.type == "NoneType" for leaf in subject.first.result):
            raise NotCompared("it returns nothing, and so works in place")
        said = (
            _IN_NAME.search(subject.source.name),
            _IN_DOCS.search(subject.docs),
            _IN_PARAMETER.search(parameter),
            _IN_CALL.search(subject.source.code),
        )
        if any(said):
            raise NotCompared("it says that it works in place")

    def _parameter(self, path: str) -> str:
        key = path[1:].partition("]")[0]
        names = {str(at): name for at, name in enumerate(self.subject.parameters)}
        return names.get(key, "") if key.isdigit() else key.strip("'")

    def is_minor(self, fault: Fault) -> bool:
        """A compiled function may say so in a schema, which its docstring does not repeat."""
        return not lines.of_write(self.subject)

    def cause(self, fault: Fault) -> str:
        return "an argument is changed"

    def line(self, fault: Fault) -> SourceLine | None:
        return lines.of_write(self.subject)

    def assertion(self, fault: Fault) -> list[str]:
        path, subject = fault.difference.paths[0], self.subject
        is_values = fault.difference.aspect == "values" and fault.leaves[0].shape is not None
        place = "kwargs" if path.startswith("['") else "args"
        place += path if is_values else path[: path.index("]") + 1]
        same = self.framework.assert_close.format(place, "before", "rtol=0, atol=0")
        return [
            "from copy import deepcopy",
            f"args, kwargs = {subject.arguments}",
            f"before = deepcopy({place})",
            f"{subject.callee}(*args, **kwargs)",
            same if is_values else f"assert repr({place}) == repr(before), ({place}, before)",
        ]
