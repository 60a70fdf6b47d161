"""An item's result does not depend on its neighbours, where ordinary ones' results do not."""

from __future__ import annotations

import cmath
from collections.abc import Iterator

from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.observe.oracle import NotCompared, Oracle
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run
from everycall.lib_scraping.calls.values import Fill, Tensor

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
        data = subject.given[0].tolist()
        odd = (at for at, x in enumerate(data) if isinstance(x, float) and cmath.isnan(x))
        chosen = [at * self._size // len(data) for at in odd][:1]
        yield from map(self._alone, dict.fromkeys([*chosen, self._size - 1]))

    def _alone(self, item: int, *before: str) -> Pair:
        """Among copies of itself, which leave every shape as it is."""
        rows = f"[{item}] * {self._size}"
        copies = [f"{x} = {self.framework.rows.format(x, rows)}" for x in self._names]
        return Pair("beside other items", Run(before), Run([*before, *copies]), (item, item))

    def doubt(self, fault: Fault) -> Fault:
        subject, learnt = self.subject, 0
        for fill, scale in _ORDINARY:
            made = {x: Tensor(*subject.describe(x), fill, is_exact=True) for x in subject.floats}
            steps = [
                f"{x} = {self.framework.spell(made[x])}{scale}" for x in made if x in self._names
            ]
            for item in {0, self._size // 2, self._size - 1}:
                try:
                    is_joined = self._is_joined(self._alone(item, *steps))
                except NotCompared:
                    continue
                if is_joined or not steps:
                    raise NotCompared("it joins its items")
                learnt += 1
        if not learnt:
            raise NotCompared("it refuses other values")
        return super().doubt(fault)

    def _is_joined(self, pair: Pair) -> bool:
        """However slightly, as by a mean over a large batch."""
        alone, beside = (self.seen(run, pair.items[0]) for run in (pair.expected, pair.actual))
        if alone.error or beside.error:
            raise NotCompared("refused")
        return bool(
            Oracle().verdict(Observation(alone.result), Observation(beside.result)).differences
        )
