"""Tries one change at a time, to learn which traits an entry accepts and what each one reaches.

A change that reaches new code is a start of its own, from which a refused one may work after all.
"""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess.values import Guesser, interleave
from everycall.lib_scraping.probe.search.repairs import RULES
from everycall.lib_scraping.probe.vary import large
from everycall.lib_scraping.probe.vary.changes import arguments, dtypes, objects, shapes, values
from everycall.lib_scraping.probe.vary.changes.options import INVALID_WORD, Options, overloads
from everycall.lib_scraping.probe.vary.evidence import NARROW, Evidence
from everycall.lib_scraping.probe.vary.improve import improved
from everycall.lib_scraping.probe.vary.pairs import Pairs, Trait
from everycall.lib_scraping.probe.vary.reading import Overloads
from everycall.lib_scraping.probe.vary.runs import Run, Runs
from everycall.lib_scraping.probe.vary.source import Source, words_in
from everycall.lib_scraping.probe.vary.variant import Change, Variant, Ways

_LARGE_TRIES, _AROUND_LARGE = 8, 20
_MAY_START = ("rank", "option", "state")

Start = tuple[Run, "Trait | None"]


class Explorer:
    def __init__(self, plain: Run, runs: Runs, guesser: Guesser, fills_result: bool) -> None:
        """`plain` is the catalog's call. Without `fills_result`, what it returns is noise."""
        self._runs, self._guesser, self._framework = runs, guesser, guesser.framework
        self._source = Source(runs.tracer.functions)
        self._options = Options(guesser, self._source)
        chain = plain.variant.call.chain
        made = plain.outcome.results[chain[0]]
        self._has_module = bool(
            chain[1:] and frameworks.of_module(type(made)) and self._framework.module_cast
        )
        self._traits: dict[tuple[str, str], Trait] = {}
        self._starts: list[Start] = []
        self._other_ranks: list[Start] = []
        self._unaccepted: list[Change] = []
        self._adopted: list[Run] = []
        self.base, tried = improved(plain, runs, self._options, fills_result)
        self._trait_codes = {plain.outcome.code, self.base.outcome.code}
        self._evidence = Evidence(plain, self.base, runs.is_compiled, fills_result)
        for run in tried:
            self._evidence.note(run)

    def adopt(self, run: Run) -> bool:
        """Whether someone else's call, which is kept elsewhere, adds anything."""
        is_new = self._evidence.adopt(run)
        self._adopted += [run] * (is_new and run.works)
        return is_new

    def samples(self, others: Overloads, is_method: bool) -> list[Run]:
        """Pairs of traits, large inputs, whatever else shows something new, and refusals."""
        runs = self._runs
        self._explore(others, is_method)
        runs.budget = max(runs.budget, 0) + self._framework.sample_tries
        pairs = Pairs(self.base, list(self._traits.values()), runs)
        chosen = [self.base, *pairs.samples()]
        for run in filter(self._evidence.new_code_in, pairs.further()):
            self._evidence.note(run)
        accepted = [name for name in self._framework.dtypes if ("dtype", name) in self._traits]
        chosen += large.samples(self.base.variant, runs, accepted)
        if not runs.is_compiled:
            self._try_past_limits()
        return [*chosen, *self._evidence.needed_beside(chosen), *self._evidence.refused]

    def _explore(self, others: Overloads, is_method: bool) -> None:
        start, base, framework = (self.base, None), self.base.variant, self._framework
        self._learn_words()
        subjects = [
            dtypes.changes(base, framework.dtypes, self._has_module),
            values.changes(base, self._source),
            itertools.chain(shapes.layouts(framework), shapes.sizes(base)),
            shapes.ranks(base, framework),
            self._options.switches(base),
            overloads(base, others, self._guesser),
            self._options.amounts(base),
            itertools.chain(
                objects.modes(self._has_module, self._source, framework),
                objects.histories(self.base, is_method, framework, self._runs.attempt),
                objects.with_state(is_method, self._source, framework) if self._has_module else (),
            ),
            arguments.changes(base, framework),
        ]
        self._try_all((change, start) for change in interleave(subjects))
        # A vector cannot be transposed, but the matrix that works in its place can.
        for change in (each for each in list(self._unaccepted) if each.stage == "layout"):
            any(self._try(change, other) for other in self._other_ranks)
        kernels = values.for_kernels(base) if self._runs.is_compiled else ()
        self._try_all((change, start) for change in kernels)
        for number, run in enumerate(self._adopted):
            # It has found a way in that no change has, so the changes are worth making to it too.
            if _callees(run.variant) == _callees(base) and self._evidence.new_code_in(run):
                borrowed = Change("overload", f"example {number}", partial(_just, run.variant))
                self._accept(run, borrowed, 0, None, is_whole_call=True)
        streams = [((change, start) for change in self._invalid(base))]
        while (streams or self._starts) and self._runs.has_budget:
            starts, self._starts = self._starts, []
            streams += [zip(self._after(*each), itertools.repeat(each)) for each in starts]  # type: ignore[misc]
            self._try_all(interleave(streams))
            streams = []

    def _after(self, run: Run, trait: Trait | None) -> Iterator[Change]:
        """What is worth trying again where new code has been reached: whatever that code reads."""
        variant, words = run.variant, words_in(run.reached - self.base.reached)
        options = replace(self._options, only=words or None)
        yield from (replace(change, repairs=0) for change in options.switches(variant))
        wanted = [NARROW] * self._runs.is_compiled
        if words & {"dtype", "is_floating_point"}:
            wanted += [self._framework.default_integer, "float16", "bool"]
        yield from dtypes.changes(variant, wanted, self._has_module)
        if words & {"inf", "nan", "isinf", "isnan", "isfinite"}:
            yield from (c for c in values.changes(variant, self._source) if "inf" in c.name)
        if not words or words & {"ndim", "dim", "len"}:
            yield from itertools.islice(shapes.ranks(variant, self._framework), 3)
        if trait and not trait.after:
            refused = (c for c in self._unaccepted if c.stage in ("rank", "dtype"))
            yield from (replace(change, ways=_first_of(change), repairs=0) for change in refused)
        if not words:  # its amounts, if it is an option that was None or belongs to an overload
            was = self.base.variant.call
            new = (slot for slot in variant.call.parameters() if slot not in was.parameters())
            given = (slot for slot in variant.call.slots() if slot not in was.slots())
            options = replace(options, only={name for _, name in (*new, *given)})
        yield from options.amounts(variant)
        if words:
            yield from options.invalid(variant)
            yield from arguments.mismatches(variant, words)
        if words.intersection(map(last_part, self._framework.selectors)):
            yield from values.changes(variant, self._source)

    def _invalid(self, variant: Variant) -> Iterator[Change]:
        changes = interleave([self._options.invalid(variant), arguments.mismatches(variant)])
        if self._runs.is_compiled:
            return itertools.islice(changes, 16 if self._runs.tracer.functions else 8)
        device = self._framework.dataless_device if self._source.compares_devices() else ""
        return itertools.chain(changes, arguments.elsewhere(variant, device))

    def _try_past_limits(self) -> None:
        """On a count of their own, since each try costs as much as dozens of others."""
        limits = self._source.size_limits()
        ways = (way for limit in limits for way in large.past_limit(limit, self.base.variant))
        tried = filter(None, map(self._runs.attempt, itertools.islice(ways, _LARGE_TRIES)))
        further = [
            run for run in tried if self._reaches_new_python(run) and self._evidence.note(run)
        ]
        tries = interleave(map(self._around_large, further))
        for run in filter(None, map(self._runs.attempt, itertools.islice(tries, _AROUND_LARGE))):
            self._evidence.note(run)

    def _around_large(self, run: Run) -> Iterator[Variant]:
        """With what small inputs have accepted, first for the options that its own code reads."""
        words = words_in(run.reached - self.base.reached)
        by_subject = defaultdict[str, list[Variant]](list)
        for trait in sorted(self._traits.values(), key=lambda x: x.group.endswith(" amount")):
            if trait.change and trait.change.stage in ("state", "option") and not trait.after:
                ways = trait.change.ways(run.variant)
                by_subject[trait.subject] += itertools.islice(ways, trait.way, trait.way + 1)
        subjects = sorted(by_subject, key=lambda x: words.isdisjoint(re.findall(r"\w+", x)[1:]))
        return interleave(by_subject[subject] for subject in subjects)

    def _learn_words(self) -> None:
        base = self.base.variant
        for slot in self._options.slots(base):
            if self._options.takes_words(base, slot):
                run = self._runs.attempt(base.set(slot, INVALID_WORD))
                if run and not run.works:
                    self._options.learn(slot, run.outcome.message)
                    self._evidence.note(run, is_invalid=True)

    def _try_all(self, tries: Iterable[tuple[Change, Start]]) -> None:
        for change, start in tries:
            if not self._runs.has_budget:
                return
            if not self._try(change, start) and not start[1] and not change.is_invalid:
                self._unaccepted.append(change)

    def _try(self, change: Change, start: Start) -> bool:
        failures = []
        for way, variant in enumerate(change.ways(start[0].variant)):
            if not (run := self._runs.attempt(variant)) or run is start[0]:
                continue
            if not run.works:
                self._evidence.note(run, change.is_invalid)
                failures.append(run)
            elif not change.is_invalid or self._reaches_new_python(run):
                self._accept(run, change, way, start[1], is_whole_call=change.stage == "overload")
                return True
        if failures and change.repairs:
            # A failure in code that nothing has reached yet is worth more tries.
            lead = max(failures, key=lambda run: len(self._evidence.new_code_in(run)))
            repairs = filter(None, map(self._runs.attempt, self._repairs(lead)))
            for run in itertools.islice(repairs, change.repairs):
                if run.works and self._is_more_than_undone(run):
                    mended = replace(change, ways=partial(_just, run.variant))
                    self._accept(run, mended, 0, start[1], is_whole_call=True)
                    return True
        return False

    def _repairs(self, run: Run) -> Iterator[Variant]:
        if run.outcome.call == run.variant.call:  # the rules know nothing of modes and histories
            failed = FailedTry(run.outcome, run.outcome.message, self._guesser)
            yield from map(Variant, interleave(itertools.islice(r(failed), 6) for r in RULES))

    def _is_more_than_undone(self, run: Run) -> bool:
        """A rule may mend a call by taking the change back, and alter some number on the way."""
        return any("option:" not in str(each) for each in self._evidence.new_in(run))

    def _reaches_new_python(self, run: Run) -> bool:
        is_here = run.works and not any(tensor.device for _, tensor in run.variant.tensors)
        return is_here and any(isinstance(each, tuple) for each in self._evidence.new_code_in(run))

    def _accept(
        self, run: Run, change: Change, way: int, after: Trait | None, is_whole_call: bool
    ) -> None:
        is_further, key = bool(self._evidence.new_code_in(run)), (change.subject, change.name)
        is_own_path = change.stage == "dtype" and not self._runs.is_compiled and is_further
        if is_own_path and not after:  # which it has to itself, as for half precision or bools
            self._starts.append((run, None))
        self._evidence.note(run)
        if change.is_alone or change.is_invalid or self._evidence.adds_chance(run):
            return
        while after and any(each.subject == change.subject for each in after.chain):
            after = after.after
        # What reaches code of its own cannot be stood for by another of its group.
        has_own_code = change.stage == "overload" or (is_further and change.stage in _MAY_START)
        group = f"{change.subject} {change.name if has_own_code else change.group or change.name}"
        is_cast = change.stage == "option" and _dtype_of(run) not in ([], _dtype_of(self.base))
        is_hidden_anyway = after and any(each.hides for each in after.chain)
        hides = (is_cast or self._evidence.hides(run)) and not is_hidden_anyway
        trait = Trait(change.subject, group, change, way, after, hides, is_whole_call)
        if key not in self._traits and run.outcome.code not in self._trait_codes:
            self._traits[key] = trait
            self._trait_codes.add(run.outcome.code)
        if not self._evidence.hides(run):
            self._starts += [(run, trait)] * has_own_code
            self._other_ranks += [(run, trait)] * (change.stage == "rank" and not after)


def _callees(variant: Variant) -> list[str | None]:
    return [step.callee for step in variant.call.steps]


def _dtype_of(run: Run) -> list[str]:
    return [str(output.dtype) for output in run.outcome.outputs[:1]]


def _first_of(change: Change) -> Ways:
    return lambda variant: itertools.islice(change.ways(variant), 1)


def _just(variant: Variant, _: Variant) -> list[Variant]:
    return [variant]
