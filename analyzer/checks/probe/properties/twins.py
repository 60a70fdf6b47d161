"""`out=`, the in-place form, the method and the module agree with the function."""

from __future__ import annotations

import ast
import contextlib
import inspect
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run, Subject
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.introspection import inspect_signature
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.calls.values import Layout, Tensor

_WITH_OUT, _STRIDED = "with out=", "with a strided out="


class Twins(Property):
    """A name only suggests a twin. It is one if it agrees on the API's plain call."""

    flaw = "disagrees with its twin"
    ignored = (*Property.ignored, "structure")

    def pairs(self) -> Iterator[Pair]:
        if self.subject.source.kind != "function" or not (known := _learnt(self.usual)):
            raise NotCompared("it has no twin")
        return (pair for pair in self.candidates() if pair.how in known)

    def candidates(self) -> Iterator[Pair]:
        subject, name = self.subject, last_part(self.subject.source.name)
        if not isinstance(subject.node, ast.Call) or not subject.node.args:
            return
        yield from self._with_out()
        if (first := ast.unparse(subject.node.args[0])) in subject.tensors:
            is_own = subject.is_of_the_framework
            if is_own and hasattr(subject.inputs[first], name):
                yield Pair("as a method", Run(result=subject.calling(f"{first}.{name}", skip=1)))
            # In place, a result must fit where the input was.
            shape, dtype = subject.describe(first)
            if [(x.shape, x.type) for x in subject.first.result] == [([*shape], dtype)]:
                if is_own and hasattr(subject.inputs[first], f"{name}_"):
                    yield Pair(
                        "in place", Run([subject.calling(f"{first}.{name}_", skip=1)], first)
                    )
                elif "inplace" in subject.parameters:
                    twin = subject.calling(subject.callee, "inplace=True")
                    yield Pair("in place", Run(result=twin))
        yield from self._as_module()

    def _with_out(self) -> Iterator[Pair]:
        subject, parameters = self.subject, self.subject.parameters
        results = [leaf for leaf in subject.first.result if leaf.shape is not None]
        if not results or (parameters and "out" not in parameters):
            return
        layouts: list[Layout] = ["contiguous", *self.framework.layouts[:2]]
        for layout in layouts:
            made = [
                Tensor(
                    tuple(n or 0 for n in x.shape or ()),
                    x.type,
                    "ones",
                    layout=layout,
                    is_exact=True,
                )
                for x in results
            ]
            if layout == "contiguous" or made[0].is_laid_out:
                out = self.framework.spell(tuple(made) if results[0].path else made[0])
                steps = [f"out = {out}", subject.calling(subject.callee, "out=out")]
                yield Pair(_WITH_OUT if layout == "contiguous" else _STRIDED, Run(steps, "out"))

    def _as_module(self) -> Iterator[Pair]:
        """The constructor takes the options that it has too, with the function's own defaults."""
        node, (home, name) = self.subject.node, _module_like(self.subject.source.name)
        assert isinstance(node, ast.Call)
        options = _parameters(getattr(sys.modules[home], name)) if name else None
        parameters, given = self.subject.parameters, self.subject.bound
        if options is None or len(given) < len(node.args) + len(node.keywords):
            return
        for key in parameters.keys() & options.keys() - given.keys():
            if repr(parameters[key].default) != repr(options[key].default):
                given[key] = repr(parameters[key].default)
        made = ", ".join(f"{key}={given[key]}" for key in given if key in options)
        data = [code for key, code in given.items() if key not in options]
        if data == list(map(ast.unparse, node.args[: len(data)])):
            call = f"{name}({made})({', '.join(data)})"
            yield Pair("as a module", Run([f"from {home} import {name}"], call))

    def seen(self, run: Run, item: int | None = None) -> Observation:
        seen = super().seen(run, item)
        return seen._replace(result=[leaf for leaf in seen.result if leaf.is_numeric])

    def is_minor(self, fault: Fault) -> bool:
        """A module may keep its sums in a dtype of its own, and squeeze what it returns."""
        is_module = fault.pair.how == "as a module"
        dtypes = {x.type for x in self.subject.given} - {x.type for x in self.usual.given}
        is_usual = self.subject.is_ordinary and dtypes <= {"float32", "float64", "int64"}
        return is_module and not (fault.difference.aspect == "values" and is_usual)


@lru_cache(maxsize=1)
def _learnt(usual: Subject) -> set[str]:
    rule, found = Twins(usual, usual), set()
    for pair in rule.candidates():
        with contextlib.suppress(NotCompared):
            if not rule.fault_in(pair) or pair.how == _WITH_OUT:
                found.add(pair.how)
    return found | ({_STRIDED} if _WITH_OUT in found else set())


def _parameters(target: Any) -> dict[str, inspect.Parameter] | None:
    with contextlib.suppress(TypeError, ValueError):
        return dict(inspect_signature(target).parameters)
    return None


@cache
def _module_like(function: str) -> tuple[str, str]:
    """The nearest package with a module class of the same letters, and that class."""
    home, _, name = function.rpartition(".")
    while home:
        for each, value in vars(sys.modules.get(home, sys)).items():
            is_alike = each.lower() == name.replace("_", "") and isinstance(value, type)
            if is_alike and frameworks.of_module(value):
                return home, each
        home = home.rpartition(".")[0]
    return "", ""
