"""Mapping a call over different items gives what a loop gives."""

from __future__ import annotations

from collections.abc import Iterator

from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run
from everycall.lib_scraping.frameworks.base import Framework


class Vmap(Property):
    flaw = "is mapped wrongly"

    @staticmethod
    def suits(framework: Framework) -> bool:
        return bool(framework.vmap)

    def pairs(self) -> Iterator[Pair]:
        """The call's own inputs are the second item. Smaller ones stay inside most domains."""
        subject, framework = self.subject, self.framework
        if not subject.floats or not any(leaf.shape is not None for leaf in subject.first.result):
            raise NotCompared("no floats to map over")
        for names in dict.fromkeys([tuple(subject.floats), tuple(subject.floats[-1:])]):
            stacked = ", ".join(f"{framework.prefix}.stack([0.75 * {x}, {x}])" for x in names)
            mapped = framework.vmap.format(subject.as_function(names), stacked)
            yield Pair("under vmap", Run(result=mapped), items=(None, 1))

    def is_minor(self, fault: Fault) -> bool:
        """A view may be of the whole batch's memory."""
        is_of_form = fault.difference.aspect in ("structure", "dtype")
        return is_of_form or not self.subject.is_ordinary or bool(self.subject.first.shared)
