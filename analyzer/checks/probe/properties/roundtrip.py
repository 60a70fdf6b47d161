"""A copy of an object, its pickle, and another with its saved state all behave as it does."""

from __future__ import annotations

import re
from collections.abc import Iterator

from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.outcomes import SourceLine
from everycall.analyzer.checks.probe.properties import lines
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run
from everycall.lib_scraping.calls.names import root_of


class Roundtrip(Property):
    flaw = "behaves differently after a round trip"
    may_refuse = False

    def pairs(self) -> Iterator[Pair]:
        subject = self.subject
        name = subject.callee.partition(".")[0]
        home = type(self._object).__module__
        if name not in subject.held or root_of(home) != root_of(subject.source.name):
            raise NotCompared("it is not called on an object")
        # Each is made inside the run, so that what cannot be copied fails it.
        given = f"({subject.as_function([name])})"
        yield Pair("as a copy", Run(["from copy import deepcopy"], f"{given}(deepcopy({name}))"))
        pickled = f"{given}(pickle.loads(pickle.dumps({name})))"
        yield Pair("as a pickle", Run(["import pickle"], pickled))
        # A state need not hold what the constructor was given, nor what has happened since.
        if self.framework.reloading and subject.is_self_made:
            seeding = self.framework.seed_line.replace("(seed)", "(1)")
            steps = [seeding, f"saved, {name} = {name}, {subject.objects[name]}"]
            steps.append(self.framework.reloading.format(name, "saved"))
            yield Pair("with its state reloaded", Run(steps))

    def doubt(self, fault: Fault) -> Fault:
        """A marker such as `object()` that is among the arguments too is not itself afterwards."""
        if len(self.subject.held) > 1 or re.search(
            r"\b(lambda|def|class) ", self.subject.source.code
        ):
            raise NotCompared("it shares objects with its arguments")
        return super().doubt(fault)

    def is_minor(self, fault: Fault) -> bool:
        """Layers and estimators are saved and sent to other processes. Not every object is."""
        is_layer = bool(self.framework.reloading) and self.subject.is_self_made
        is_kept = is_layer or hasattr(self._object, "get_params")
        return fault.difference.aspect == "raises" and not is_kept and not super().line(fault)

    def line(self, fault: Fault) -> SourceLine | None:
        """The class's, so that its methods are one finding."""
        return super().line(fault) or lines.of_definition(self.subject, type(self._object))

    @property
    def _object(self) -> object:
        return self.subject.held.get(self.subject.callee.partition(".")[0])
