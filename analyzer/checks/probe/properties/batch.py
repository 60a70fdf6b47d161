"""An item's result does not depend on its neighbours, where ordinary ones' results do not."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.observe.oracle import NotCompared, Oracle
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run
from everycall.lib_scraping.calls.syntax import atom
from everycall.lib_scraping.calls.values import Fill, Tensor

_MOST_REVERSED = 1000
_ORDINARY: tuple[tuple[Fill, str], ...] = (("random", ""), ("signed", ""), ("signed", " * 100"))
"""Clipping by a norm, or guessing the range of the data, joins items only at some scales."""


class Batch(Property):
    flaw = "depends on the other items of a batch"

    def pairs(self) -> Iterator[Pair]:
        subject = self.subject
        sizes = {x: subject.describe(x)[0][:1] for x in subject.tensors}
        first = next(iter(sizes.values()), ())
        results = [leaf for leaf in subject.first.result if leaf.is_numeric]
        if not first or first[0] < 2 or {(*(x.shape or ())[:1],) for x in results} != {first}:
            raise NotCompared("the result has no item for each input")
        self._size, self._names = first[0], [x for x in sizes if sizes[x] == first]
        yield self._alone(self._size - 1)
        if results[0].path:
            yield self._alone(0)
        elif self._size <= _MOST_REVERSED:  # which gives every item other neighbours at once
            rows = f"list(range({self._size}))[::-1]"
            steps = [f"{x} = {self.framework.rows.format(x, rows)}" for x in self._names]
            result = self.framework.rows.format(atom(subject.call), rows)
            yield Pair("beside other items", Run(steps, result))

    def _alone(self, item: int, *before: str) -> Pair:
        """Among copies of itself, which leave every shape as it is."""
        rows = f"[{item}] * {self._size}"
        copies = [f"{x} = {self.framework.rows.format(x, rows)}" for x in self._names]
        return Pair("beside other items", Run(before), Run([*before, *copies]), (item, item))

    def doubt(self, fault: Fault) -> Fault:
        subject, outcomes = self.subject, []
        floats = [x for x in subject.floats if x in self._names]
        for fill, scale in _ORDINARY if floats else ():
            made = {x: Tensor(*subject.describe(x), fill, is_exact=True) for x in floats}
            steps = [f"{x} = {self.framework.spell(made[x])}{scale}" for x in floats]
            pairs = [self._alone(item, *steps) for item in {0, self._size // 2, self._size - 1}]
            # An item's position may count, as in a window, though no neighbour does.
            own = fault.pair
            one, other = (x._replace(steps=[*steps, *x.steps]) for x in (own.actual, own.expected))
            for pair in [*pairs, own._replace(actual=one, expected=other)]:
                with contextlib.suppress(NotCompared):
                    outcomes.append(self._is_joined(pair))
                if any(outcomes):
                    raise NotCompared("it joins its items")
        if not outcomes:
            raise NotCompared("it may join its items")
        return super().doubt(fault)

    def shown(self, fault: Fault) -> str:
        return self.subject.source.code

    def _is_joined(self, pair: Pair) -> bool:
        """However slightly, as by a mean over a large batch."""
        alone, beside = (self.seen(run, pair.items[0]) for run in (pair.expected, pair.actual))
        if alone.error or beside.error:
            raise NotCompared("refused")
        return bool(
            Oracle().verdict(Observation(alone.result), Observation(beside.result)).differences
        )
