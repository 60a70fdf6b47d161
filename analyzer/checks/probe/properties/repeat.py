"""The same call gives the same result, whatever has run or lain in memory before."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterator
from typing import Any

from everycall.analyzer.checks.probe import chance
from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.analyzer.checks.probe.properties import lines, sense
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run

_DIRTY = Run(["import ctypes", "ctypes.CDLL(None).mallopt(-6, 190)  # glibc fills new memory"])
_SAYS_SO = re.compile(r"uninitiali[sz]ed|without initiali|arbitrary|undefined|unspecified")
_OUTSIDE = re.compile(r"urandom|getrandom|seed|time|monotonic|perf_counter|now|today|getpid|^id$")


class Repeat(Property):
    flaw = "gives another result each time"
    may_refuse = False

    def pairs(self) -> Iterator[Pair]:
        yield Pair("the second time", _DIRTY)

    def seen(self, run: Run, item: int | None = None) -> Observation:
        """Only tensors count. Objects are often numbered or named as they are made."""
        with chance.fresh_memory_holding(190 * bool(run.steps)):
            seen = self.subject.observe(Run()) if run.steps else self.subject.first
        floats = [x for x in seen.result if (x.shape is not None or not x.path) and x.is_numeric]
        if not floats and not seen.error:
            raise NotCompared("no numbers in the result")
        return Observation([leaf for leaf in floats if not leaf.is_private], seen.error)

    def doubt(self, fault: Fault) -> Fault:
        if _SAYS_SO.search(self.subject.docs):
            raise NotCompared("its docs leave the result open")
        if self._looks_outside():
            raise NotCompared("it reads a clock or draws a seed")
        if not self.subject.inputs and Repeat(self.usual, self.usual).fault_in(fault.pair):
            raise NotCompared("it has no inputs, and never repeats itself")
        return fault

    def is_minor(self, fault: Fault) -> bool:
        """Compiled code without docs promises nothing, and may well return scratch space."""
        is_internal = not self.subject.docs and not lines.of_definition(self.subject)
        is_astray = sense.may_point_astray(self.subject, self.usual)
        return is_internal or is_astray or fault.difference.aspect != "values"

    def shown(self, fault: Fault) -> str:
        return self.subject.source.code

    def _looks_outside(self) -> bool:
        called = set()

        def note(_: object, event: str, function: Any) -> None:
            called.add(getattr(function, "__name__", "") if event == "c_call" else "")

        sys.setprofile(note)
        try:
            with contextlib.suppress(Exception, SystemExit):
                self.subject.scope.evaluate("\n".join([*self.subject.making, self.subject.call]))
        finally:
            sys.setprofile(None)
        return any(map(_OUTSIDE.match, called))
