"""Tries changes to an entry's call, and keeps the runs that show something new.

A first few changes make the call a better test, and all others start from the result. A change of
an option or a rank that reaches new code is a start of its own, which finds the pairs that matter.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess.values import Guesser, interleave
from everycall.lib_scraping.probe.search.repairs import RULES
from everycall.lib_scraping.probe.vary.changes import conditions, dtypes, shapes, values
from everycall.lib_scraping.probe.vary.changes.options import INVALID_WORD, Options
from everycall.lib_scraping.probe.vary.kinds import LONG, hides_results, kinds_of
from everycall.lib_scraping.probe.vary.reading import Overloads
from everycall.lib_scraping.probe.vary.runs import Run, Runs
from everycall.lib_scraping.probe.vary.source import Source, words_in
from everycall.lib_scraping.probe.vary.variant import Change, Variant

_COMPILED_REFUSALS = 2
"""Compiled code shows no branches, and its messages are many."""
_LARGE_TRIES = 8
_NARROW = "int8"


class Explorer:
    def __init__(self, plain: Run, runs: Runs, guesser: Guesser, fills_result: bool) -> None:
        """`plain` is the catalog's call. Without `fills_result`, what it returns is noise."""
        self.runs, self._guesser, self._framework = runs, guesser, guesser.framework
        self._fills_result = fills_result
        self._source = Source(runs.tracer.functions)
        self._options = Options(guesser, self._source)
        self._has_module = len(plain.outcome.results) > 1 and bool(
            frameworks.of_module(type(plain.outcome.results[0])) and self._framework.module_cast
        )
        self.base = plain.variant
        """What the changes start from."""
        self.working: list[Run] = []
        self.refused: list[Run] = []
        self._starts: deque[Run] = deque()
        self._shown: set[Hashable] = set(plain.reached)
        best = self._improved(plain)
        self.base = best.variant
        self._reached_by_base = best.reached
        self.known = self.traits(plain)
        """What the catalog's call shows, and so no sample needs to."""
        self._shown |= self.known
        self._keep(best)

    def traits(self, run: Run) -> set[Hashable]:
        """All that a run shows. A branch or a setting counts anew when its effect can be seen."""
        kinds = kinds_of(run.variant, self.base)
        traits: set[Hashable] = {*kinds, *run.reached}
        if self.runs.is_compiled and run.variant.dtype == _NARROW:  # each has kernels of its own
            operators = (each for each in run.reached if isinstance(each, str) and " " not in each)
            traits.update((run.variant.dtype, each) for each in operators)
        if self._is_sound(run) and not hides_results(run.variant, self.base):
            settings = (kind for kind in kinds if not kind.startswith(("shape:", "values:")))
            traits.update(("seen", trait) for trait in (*run.reached, *settings))
        return traits

    def explore(self, overloads: Overloads) -> None:
        base, framework, options = self.base, self._framework, self._options
        self._learn_words()
        self._try_all(
            interleave(
                [
                    dtypes.whole_call(base, framework.dtypes, self._has_module),
                    values.special(base, self._source),
                    shapes.layouts(base, framework),
                    itertools.chain(shapes.sizes(base), shapes.broadcasts(base)),
                    map(self._as_start, shapes.ranks(base, framework)),
                    map(self._as_start, options.switches(base)),
                    map(self._as_start, options.overloads(base, overloads)),
                    map(self._as_start, options.amounts(base)),
                    [Change([replace(base, evaluating=True)])] * self._has_module,
                    itertools.chain(dtypes.mixed(base, framework), values.indices(base)),
                ]
            )
        )
        self._try_all(self._layouts_of_other_ranks())
        self._try_all(conditions.tracked(base, self._source, framework))
        if self.runs.is_compiled:
            self._try_all(values.for_kernels(base))
        pairs = interleave(map(self._after, _draining(self._starts)))
        self._try_all(interleave([self._invalid(base), pairs]))
        while self._starts and self.runs.has_budget:
            self._try_all(interleave(map(self._after, _draining(self._starts))))
        if not self.runs.is_compiled:
            self._try_large()

    def _try_large(self) -> None:
        """Last and on a count of their own, since each costs as much as dozens of others."""
        for change in itertools.islice(conditions.large(self.base, self._source), _LARGE_TRIES):
            runs = (run for run in map(self.runs.attempt, change.ways) if run and run.works)
            if run := next(filter(self._reaches_new_python, runs), None):
                self._keep(run, may_start=True)
        changes = interleave(map(self._after_large, _draining(self._starts)))
        for change in itertools.islice(changes, _LARGE_TRIES):
            self._try(change)

    def _after_large(self, start: Run) -> Iterator[Change]:
        if start.variant.first and start.variant.first.size > LONG**2:
            options = replace(self._options, only=words_in(start.reached - self._reached_by_base))
            yield from conditions.tracked(start.variant, self._source, self._framework)
            changes = interleave([options.switches(start.variant), options.amounts(start.variant)])
            yield from (Change(each.ways[:2]) for each in changes)

    def add(self, run: Run) -> None:
        """Someone else's call, which is kept elsewhere. What it reaches needs no other sample."""
        self.known |= run.reached
        self._shown |= run.reached

    def _layouts_of_other_ranks(self) -> Iterator[Change]:
        """A vector cannot be transposed, but the matrix that works in its place can."""
        plain = [run.variant for run in self.working if run.variant.dtype == self.base.dtype]
        for layout in self._framework.layouts:
            if f"layout:{layout}".replace(" ", "-") not in self._shown:
                ways = (variant.but(layout=layout) for variant in plain)
                yield Change([way for way in ways if way.first and way.first.is_laid_out][:2])

    def _after(self, start: Run) -> Iterator[Change]:
        """What is worth trying again where new code has been reached: whatever that code reads."""
        variant, words = start.variant, words_in(start.reached - self._reached_by_base)
        options = replace(self._options, only=words or None)
        yield from (
            replace(change, repairs=0, may_start=True) for change in options.switches(variant)
        )
        if self.runs.is_compiled:
            yield from dtypes.whole_call(variant, [_NARROW], self._has_module)
        if words & {"dtype", "is_floating_point"}:
            wanted = [self._framework.default_integer, "float16", "bool"]
            yield from dtypes.whole_call(variant, wanted, self._has_module)
        if words & {"inf", "nan", "isinf", "isnan", "isfinite"}:
            yield from (
                each for each in values.special(variant, self._source) if _is_infinite(each)
            )
        if not words or words & {"ndim", "dim", "len"}:
            yield from map(
                self._as_start, itertools.islice(shapes.ranks(variant, self._framework), 2)
            )
        if words:
            yield from map(self._as_start, options.amounts(variant))
            yield from options.invalid(variant)
            yield from shapes.mismatches(variant, words)

    def _invalid(self, variant: Variant) -> Iterator[Change]:
        changes = interleave([self._options.invalid(variant), shapes.mismatches(variant)])
        if self.runs.is_compiled:
            return itertools.islice(changes, 16 if self.runs.tracer.functions else 8)
        device = self._framework.dataless_device if self._source.compares_devices() else ""
        moved = [variant.data([slot], device=device) for slot, _ in variant.tensors[1:2] if device]
        return itertools.chain(changes, [Change(moved, is_invalid=True)])

    def _as_start(self, change: Change) -> Change:
        return replace(change, may_start=True)

    def _improved(self, best: Run) -> Run:
        steps = [dtypes.improvement, *shapes.improvements(), values.improvement]
        steps.append(partial(values.with_holes, self._source))
        for improve in steps:
            runs = filter(None, map(self.runs.attempt, improve(best.variant)))
            best = next((run for run in runs if self._is_kept_sound(run)), best)
        return best

    def _is_kept_sound(self, run: Run) -> bool:
        """Each variant is run only once, so one that is no better start may still be a sample."""
        self._note_refusal(run, is_invalid=False)
        self.working += [run] * run.works
        return self._is_sound(run)

    def _is_sound(self, run: Run) -> bool:
        return run.works and (run.outcome.finite or not self._fills_result)

    def _learn_words(self) -> None:
        for slot in self._options.slots(self.base):
            if self._options.takes_words(self.base, slot):
                run = self.runs.attempt(self.base.set(slot, INVALID_WORD))
                if run and not run.works:
                    self._options.learn(slot, run.outcome.message)
                    self._note_refusal(run, is_invalid=True)

    def _try_all(self, changes: Iterable[Change]) -> None:
        for change in changes:
            if not self.runs.has_budget:
                return
            self._try(change)

    def _try(self, change: Change) -> None:
        failures = []
        for run in filter(None, map(self.runs.attempt, change.ways)):
            if not run.works:
                self._note_refusal(run, change.is_invalid)
                failures.append(run)
            elif not change.is_invalid or self._reaches_new_python(run):
                self._keep(run, change.may_start)
                return
        if failures and change.repairs:
            # A failure in code that nothing has reached yet is worth more tries.
            lead = max(failures, key=lambda run: len(run.reached - self._shown))
            repairs = filter(None, map(self.runs.attempt, self._repairs(lead)))
            for run in itertools.islice(repairs, change.repairs):
                if run.works and self._keep(run, change.may_start, is_repair=True):
                    return

    def _repairs(self, run: Run) -> Iterator[Variant]:
        failed = FailedTry(run.outcome, run.outcome.message, self._guesser)
        calls = interleave(itertools.islice(rule(failed), 6) for rule in RULES)
        return map(run.variant.from_whole, calls)

    def _reaches_new_python(self, run: Run) -> bool:
        is_here = not any(tensor.device for _, tensor in run.variant.tensors)
        return is_here and any(isinstance(each, tuple) for each in run.reached - self._shown)

    def _keep(self, run: Run, may_start: bool = False, is_repair: bool = False) -> bool:
        traits, is_further = self.traits(run), not run.reached <= self._shown
        new = traits - self._shown
        # A rule may mend a call by taking the change back, and alter some number on the way.
        if not new or (is_repair and not is_further and all("option:" in str(t) for t in new)):
            return False
        self._shown |= traits
        self.working.append(run)
        if may_start and is_further and not hides_results(run.variant, self.base):
            self._starts.append(run)
        return True

    def _note_refusal(self, run: Run, is_invalid: bool) -> None:
        if run.refusal is None or any(run.refusal == other.refusal for other in self.refused):
            return
        compiled = sum(not other.is_explicit for other in self.refused)
        # Below a library's own Python, an error is one that it has failed to foresee.
        is_meant = (
            is_invalid and self.runs.is_compiled and not isinstance(run.outcome.error, TypeError)
        )
        if run.is_explicit or (is_meant and compiled < _COMPILED_REFUSALS):
            self.refused.append(run)


def _is_infinite(change: Change) -> bool:
    return "values:inf" in kinds_of(change.ways[0], change.ways[0])


def _draining(queue: deque[Run]) -> list[Run]:
    return [queue.popleft() for _ in range(len(queue))]
