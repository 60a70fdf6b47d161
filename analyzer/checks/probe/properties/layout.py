"""The same values give the same result, however they lie in memory."""

from __future__ import annotations

import re
from collections.abc import Iterator

from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.properties import doubts, lines
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run
from everycall.lib_scraping.calls.values import Tensor, Written
from everycall.lib_scraping.frameworks.base import Framework

_SAYS_SO = re.compile(r"contigu|storage|memory.(layout|format|order)|\bstrides\b|strided|fortran")
_DEMANDS = re.compile(r"(?i)(must|expect|requir|support|need).*contiguous")


class Layout(Property):
    flaw = "depends on the memory layout"
    may_refuse = False
    is_traceable = True

    @staticmethod
    def suits(framework: Framework) -> bool:
        return bool(framework.packed)

    def pairs(self) -> Iterator[Pair]:
        subject, framework = self.subject, self.framework
        unpacked = [x for x in subject.tensors if not framework.is_packed(subject.inputs[x])]
        packed = Run([f"{x} = {framework.packed.format(x)}" for x in unpacked])
        if unpacked and not subject.first.written("inputs"):
            yield Pair("with strided input", expected=packed)
        for layout in framework.layouts:
            steps = []
            for name in subject.tensors if layout != "expanded" else ():
                shape, dtype = subject.describe(name)
                stored = Tensor(shape, dtype, Written(name, shape, dtype), layout=layout)
                steps += [f"{name} = {framework.spell(stored)}"] * stored.is_laid_out
            if steps:
                yield Pair("with strided input", Run(steps), packed)
        sized = [x for x in subject.tensors if subject.describe(x)[0] and framework.displaced]
        if steps := [f"{x} = {framework.displaced.format(x)}" for x in sized]:
            yield Pair("with strided input", Run(steps), packed)

    def doubt(self, fault: Fault) -> Fault:
        if _SAYS_SO.search(self.subject.docs):
            raise NotCompared("its docs speak of memory")
        if self.subject.first.shared and not self.subject.docs:
            raise NotCompared("it gives a view of memory")
        if not self.subject.is_ordinary and fault.difference.aspect == "values":
            # One kernel multiplies NaN by its padding, and another skips that.
            doubts.require_none_that(self.subject, "accumulates", reason=doubts.UNDEFINED)
        return super().doubt(fault)

    def is_minor(self, fault: Fault) -> bool:
        """Someone has chosen to refuse it, unless the library's Python merely passes it on."""
        if fault.difference.aspect != "raises":
            return fault.difference.aspect != "values"
        if _DEMANDS.search(fault.difference.detail):
            return True
        line = lines.of_error(self.subject, fault.pair.actual)
        return not line or line.text.startswith(("raise", "assert"))
