"""Shapes and dtypes that are worked out without data are the real ones."""

from __future__ import annotations

import re
from collections.abc import Iterator

from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.properties import lines
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run
from everycall.lib_scraping.frameworks.base import Framework

_TWO_DEVICES = re.compile(r"(?=.*cpu)(?=.*meta).*(expected|same) device")
_CHOOSES = re.compile(r"cuda|\.cpu\(|[\"']cpu[\"']|\.numpy\(")


class Meta(Property):
    """The device without data also stands in for a GPU, which tensors on the CPU cannot meet."""

    flaw = "has another shape or dtype without data"
    ignored = (*Property.ignored, "structure")
    may_refuse = False

    @staticmethod
    def suits(framework: Framework) -> bool:
        return bool(framework.dataless_device or framework.shapes_of)

    def pairs(self) -> Iterator[Pair]:
        subject, framework = self.subject, self.framework
        if not subject.tensors or not self.seen(Run()).result:
            raise NotCompared("no tensors")
        if device := framework.dataless_device:
            moved = [*subject.tensors, *subject.modules]
            run = Run([f"{x} = {framework.on_device(x, device)}" for x in moved])
        else:
            function = subject.as_function(subject.tensors)
            run = Run(result=framework.shapes_of.format(function, ", ".join(subject.tensors)))
        yield Pair("without data", run)

    def seen(self, run: Run, item: int | None = None) -> Observation:
        seen = super().seen(run, item)
        if seen.error and not _TWO_DEVICES.search(seen.error):
            raise NotCompared(f"refused with {seen.error.partition(':')[0]}")
        tensors = (leaf for leaf in seen.result if leaf.shape is not None and not leaf.is_private)
        return Observation([x._replace(elements=(), unread="") for x in tensors], seen.error)

    def doubt(self, fault: Fault) -> Fault:
        subject = self.subject
        if fault.difference.aspect != "raises":
            return super().doubt(fault)
        if not subject.is_self_made or subject.tensors != list(subject.inputs):
            raise NotCompared("some of its tensors cannot be moved")
        is_chosen = any(_CHOOSES.search(line.text) for line in lines.run_by(subject, Run()))
        if is_chosen or "device" in subject.signatures or not self.line(fault):
            raise NotCompared("it chooses its own device")
        flaw = "leaves a tensor on the CPU"
        return fault._replace(pair=fault.pair._replace(how="on another device", flaw=flaw))

    def is_minor(self, fault: Fault) -> bool:
        """With mixed or unusual dtypes, it is often the real call that should have refused."""
        dtypes = {leaf.type for leaf in self.subject.given if leaf.is_inexact}
        is_empty = not all(len(leaf.elements) for leaf in self.subject.given)
        return is_empty or len(dtypes) > 1
