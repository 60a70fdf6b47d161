"""An item's result does not depend on its neighbours, where ordinary ones' results do not."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator

from everycall.analyzer.checks.probe.observe.observation import Observation
from everycall.analyzer.checks.probe.observe.oracle import NotCompared, Oracle
from everycall.analyzer.checks.probe.properties import lines, sense
from everycall.analyzer.checks.probe.properties.base import Fault, Pair, Property
from everycall.analyzer.checks.probe.properties.subject import Run, Subject, has_size
from everycall.lib_scraping.calls.syntax import atom
from everycall.lib_scraping.calls.values import Fill, Tensor

_BESIDE = "beside other items"
_NO_ITEMS = "the result has no item for each input"
_MOST_REVERSED = 1000
_ODD_SIZES, _PLAIN_SIZES = (1, 3), (5, 7, 2)
"""An axis of one is squeezed away with others, and one of three is taken for a vector."""
_ORDINARY: tuple[tuple[Fill, str], ...] = (("random", ""), ("signed", ""), ("signed", " * -100"))
"""Clipping by a norm, or guessing the range of the data, joins items only at some scales
and signs."""


class Batch(Property):
    flaw = "depends on the other items of a batch"
    may_refuse = False

    def __init__(self, subject: Subject, usual: Subject) -> None:
        super().__init__(subject, usual)
        sizes = {x: subject.describe(x)[0][:1] for x in subject.tensors}
        first = next(iter(sizes.values()), ())
        self._names = [x for x in sizes if sizes[x] == first]
        self._size = first[0] if first and _has_items(subject.first, first[0]) else 0

    def pairs(self) -> Iterator[Pair]:
        subject = self.subject
        if not self._size:
            raise NotCompared(_NO_ITEMS)
        results = [leaf for leaf in subject.first.result if leaf.is_numeric]
        if self._size > 1:
            yield self._alone(self._size - 1, self._size)
        if self._size > 1 and results[0].path:
            yield self._alone(0, self._size)
        elif 1 < self._size <= _MOST_REVERSED:  # which gives every item other neighbours at once
            rows = f"list(range({self._size}))[::-1]"
            result = self.framework.rows.format(atom(subject.call), rows)
            yield Pair(_BESIDE, Run(self._rows(rows), result))
        if self._has_sizes_to_try():
            yield from map(self._sized, _ODD_SIZES)

    def _has_sizes_to_try(self) -> bool:
        """NumPy's users expect a single result to be squeezed. Among equals, one is broadcast."""
        subject, framework = self.subject, self.framework
        ranks = {x: len(subject.describe(x)[0]) for x in subject.tensors}
        rank = ranks[self._names[0]]
        is_batch = rank > 1 and all(x in self._names for x in ranks if ranks[x] == rank)
        is_cheap = not framework.compiles_each_try or subject.source == self.usual.source
        return is_batch and is_cheap and subject.is_ordinary and bool(framework.module_types)

    def _rows(self, rows: str) -> list[str]:
        return [f"{x} = {self.framework.rows.format(x, rows)}" for x in self._names]

    def _sized(self, size: int) -> Pair:
        actual, expected = (Run(self._rows(f"[0] * {n}")) for n in (size, _PLAIN_SIZES[0]))
        return Pair(f"in a batch of {size}", actual, expected, (0, 0), f"fails a batch of {size}")

    def _alone(self, item: int, size: int, *before: str) -> Pair:
        """Among copies of itself, which leave every shape as it is."""
        copies = self._rows(f"[{item}] * {size}")
        return Pair(_BESIDE, Run(before), Run([*before, *copies]), (item, item))

    def doubt(self, fault: Fault) -> Fault:
        subject, pair = self.subject, fault.pair
        if pair.how != _BESIDE:
            if any(self.fault_in(self._sized(size)) for size in _PLAIN_SIZES[1:]):
                raise NotCompared("it joins its items")
            odd, plain = (lines.run_by(subject, run) for run in (pair.actual, pair.expected))
            is_refused = fault.actual.error.startswith(("ValueError", "AssertionError"))
            if is_refused or odd - plain or "squeeze" in subject.docs:
                raise NotCompared("it tells the sizes of batches apart")
        self._require_apart(pair)
        if (usual := Batch(self.usual, self.usual))._size and usual.subject.floats:
            usual._require_apart()
        return super().doubt(fault)

    def is_minor(self, fault: Fault) -> bool:
        """Compiled code has its reasons to tell sizes apart. NaN spreads through any product."""
        subject = self.subject
        is_compiled = fault.pair.how != _BESIDE and not lines.of_definition(subject)
        is_spread = not (subject.is_ordinary or subject.is_of_the_framework) and any(
            has_size(leaf, lambda x: x != x) for leaf in fault.actual.result if leaf.is_inexact
        )
        is_odd = not sense.is_in_range(subject) or sense.has_another_form(subject, self.usual)
        return is_compiled or is_spread or is_odd

    def _require_apart(self, own: Pair | None = None) -> None:
        """Of ordinary items, in a batch of another size than the call's, and in the call's own."""
        subject, size, outcomes = self.subject, _PLAIN_SIZES[0], []
        if not _has_items(self.seen(self._sized(size).actual), size):
            raise NotCompared(_NO_ITEMS)
        uneven = Run(self._rows(f"[0] * {self._size + 1}")[:1])
        if self._size > 1 and self._names[1:] and not self.seen(uneven).error:
            raise NotCompared("its inputs have one length by chance")
        floats = [x for x in subject.floats if x in self._names]
        own_size = max(self._size, 2)
        tries = itertools.product((own_size, _PLAIN_SIZES[1]), _ORDINARY if floats else ())
        for size, (fill, scale) in tries:
            steps = self._rows(f"[0] * {size}") * (size != self._size)
            for x in floats:
                shape, dtype = subject.describe(x)
                made = Tensor((size, *shape[1:]), dtype, fill, is_exact=True)
                steps.append(f"{x} = {self.framework.spell(made)}{scale}")
            pairs = [self._alone(item, size, *steps) for item in range(size)[:: size // 8 + 1]]
            # A position may count, as in a window.
            if own and own.how == _BESIDE and size == own_size:
                runs = (x._replace(steps=[*steps, *x.steps]) for x in (own.actual, own.expected))
                pairs.append(Pair(_BESIDE, next(runs), next(runs), own.items))
            for pair in pairs:
                with contextlib.suppress(NotCompared):
                    outcomes.append(self._is_joined(pair))
                if any(outcomes):
                    raise NotCompared("it joins its items")
        if not outcomes:
            raise NotCompared("it may join its items")

    def shown(self, fault: Fault) -> str:
        return self.subject.source.code if fault.pair.how == _BESIDE else super().shown(fault)

    def _is_joined(self, pair: Pair) -> bool:
        """However slightly, as by a mean over a large batch."""
        alone, beside = (self.seen(run, pair.items[0]) for run in (pair.expected, pair.actual))
        if alone.error or beside.error:
            raise NotCompared("refused")
        return bool(
            Oracle().verdict(Observation(alone.result), Observation(beside.result)).differences
        )


def _has_items(seen: Observation, size: int) -> bool:
    return {(*(x.shape or ())[:1],) for x in seen.result if x.is_numeric} == {(size,)}
