"""A copy of an object, its pickle, and another with its saved state all behave as it does."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import root_of


class Roundtrip(Property):
    flaw = "behaves differently after a round trip"
    may_refuse = False

    def pairs(self) -> Iterator[Pair]:
        subject = self.subject
        name = subject.callee.partition(".")[0]
        home = type(subject.held.get(name)).__module__
        if name not in subject.held or root_of(home) != root_of(subject.source.name):
            raise NotCompared("it is not called on an object")
        yield Pair("as a copy", Run(["from copy import deepcopy", f"{name} = deepcopy({name})"]))
        pickled = f"{name} = pickle.loads(pickle.dumps({name}))"
        yield Pair("as a pickle", Run(["import pickle", pickled]))
        # A state need not hold what the constructor was given, nor what has happened since.
        calls = [
            x for x in ast.walk(syntax.parse(subject.objects[name])) if isinstance(x, ast.Call)
        ]
        if self.framework.reloading and name in subject.modules and len(calls) == 1:
            seeding = self.framework.seed_line.replace("(seed)", "(1)")
            steps = [seeding, f"saved, {name} = {name}, {subject.objects[name]}"]
            steps.append(self.framework.reloading.format(name, "saved"))
            yield Pair("with its state reloaded", Run(steps))

    def doubt(self, fault: Fault) -> Fault:
        """A marker such as `object()` that is among the arguments too is not itself afterwards."""
        if len(self.subject.held) > 1:
            raise NotCompared("it shares objects with its arguments")
        return super().doubt(fault)
