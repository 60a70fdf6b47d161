"""A user's own property, and a reference to hold an API against."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from typing import NamedTuple

from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run, Subject
from everycall.lib_scraping.calls.names import found_at, last_part


class Written(NamedTuple):
    """A function of the call and its inputs, which returns what the call should give."""

    function: str
    source: str


class Own(Property):
    ignored = (*Property.ignored, "dtype")

    def __init__(self, written: Written, subject: Subject, usual: Subject) -> None:
        super().__init__(subject, usual)
        self._written, self.flaw = written, f"breaks {written.function}"

    def pairs(self) -> Iterator[Pair]:
        names, (function, source) = list(self.subject.inputs), self._written
        result = f"{function}({', '.join([self.subject.as_function(names), *names])})"
        yield Pair(f"than {function} gives", expected=Run([source], result))

    def seen(self, run: Run, item: int | None = None) -> Observation:
        seen = super().seen(run, item)
        if [leaf.type for leaf in seen.result] == ["NotImplementedType"]:
            raise NotCompared("it does not apply")
        return seen

    def is_minor(self, fault: Fault) -> bool:
        return not self.subject.is_ordinary


class Reference(Property):
    """A function of NumPy arrays, or a module that has one under the API's name."""

    ignored = (*Property.ignored, "dtype")
    exact_form = False

    def __init__(self, name: str, subject: Subject, usual: Subject) -> None:
        super().__init__(subject, usual)
        self._name, self.flaw = name, f"disagrees with {name}"

    def pairs(self) -> Iterator[Pair]:
        subject, name = self.subject, self._name
        if not callable(found_at(name)):
            importlib.import_module(name)
            name += f".{last_part(subject.source.name)}"
        if subject.source.kind != "function" or not callable(found_at(name)):
            raise NotCompared("the reference has no such function")
        steps = [f"from {name.rpartition('.')[0]} import {last_part(name)} as reference"]
        steps += ["import numpy"] + [
            f"{x} = numpy.asarray({x}{', float' * (x in subject.floats)})" for x in subject.tensors
        ]
        yield Pair(f"than {name}", expected=Run(steps, subject.calling("reference")))

    def is_minor(self, fault: Fault) -> bool:
        """Integers are promoted, and half precision is rounded, in each library's own way."""
        dtypes = {leaf.type for leaf in self.subject.given[:1]}
        return not self.subject.is_ordinary or not dtypes <= {"float32", "float64"}
