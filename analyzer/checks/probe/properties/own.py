"""A user's own property, and a reference to hold an API against."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

from everycall.analyzer.checks.probe.observe.comparison import Difference
from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.properties import lines
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run, Subject
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.calls.names import found_at, last_part


class Written(NamedTuple):
    """A function of the call and its inputs. It asserts, or returns what the call should give."""

    function: str
    source: str


@cache
def load(written: Written) -> Callable[..., Any]:
    found = Scope(written.source, {"__name__": "properties"}).names.get(written.function)
    if not callable(found):
        raise NameError(f"it defines no function {written.function}")
    return found  # type: ignore[no-any-return]


class Own(Property):
    ignored = (*Property.ignored, "dtype")

    def __init__(self, written: Written, subject: Subject, usual: Subject) -> None:
        super().__init__(subject, usual)
        self._written, self.flaw = written, f"breaks {written.function}"
        self.definitions = written.source

    def pairs(self) -> Iterator[Pair]:
        names, function = list(self.subject.inputs), self._written.function
        self.subject.given_names[function] = load(self._written)
        result = f"{function}({', '.join([self.subject.as_function(names), *names])})"
        yield Pair(f"than {function} gives", expected=Run(result=result))

    def fault_in(self, pair: Pair) -> Fault | None:
        seen = self.seen(pair.expected)
        if seen.error.startswith("AssertionError"):
            line = lines.of_error(self.subject, pair.expected)
            if not line or "testing" in line.file:  # and so it is not the library that refuses
                failed = Pair(f"in {self._written.function}", pair.expected)
                return Fault(failed, self.subject.first, seen, Difference("raises", seen.error))
        returned = [leaf.type for leaf in seen.result]
        if returned == ["NotImplementedType"]:
            raise NotCompared("it does not apply")
        return None if returned == ["NoneType"] else super().fault_in(pair)

    def line(self, fault: Fault) -> None:
        return None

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
