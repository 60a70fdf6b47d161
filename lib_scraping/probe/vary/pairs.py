"""A covering array: few samples in which every two traits that an entry accepts meet.

A trait that can hide a fault, such as an empty input or a dtype that a backend may refuse, spoils
its sample for the others. So such a sample counts only for the pairs that this trait is part of.
"""

from __future__ import annotations

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from everycall.lib_scraping.probe.vary.runs import Run, Runs
from everycall.lib_scraping.probe.vary.variant import STAGES, Change, Variant

MOST_SAMPLES = 48
_CHANGES_IN_ONE, _FEW_CHANGES = 7, 3
"""More would make a sample hard to read. Past a few, each must bring a pair of groups."""
_FORGIVEN = 3
"""Failures of two traits that have once worked together, which a third has probably caused."""
_WEIGHT_ALONE, _WEIGHT_OF_GROUPS = 20, 5


@dataclass(frozen=True, eq=False)
class Trait:
    """A change that an entry accepts, or a subject left as it is."""

    subject: str
    group: str
    change: Change | None = None
    way: int = 0
    """Which of the change's ways has worked."""
    after: Trait | None = None
    """The trait without which it does not work."""
    hides: bool = False
    is_whole_call: bool = False
    """Whether it replaces the call, so that it comes first, and no other like it can join it."""

    @property
    def chain(self) -> list[Trait]:
        return [*(self.after.chain if self.after else ()), self]


Pair = tuple[Trait, Trait]
"""A trait that is to have a sample in which nothing hides it is paired with itself."""


class Pairs:
    def __init__(self, base: Run, traits: Sequence[Trait], runs: Runs) -> None:
        self._base, self._runs = base, runs
        subjects = dict.fromkeys(trait.subject for trait in traits)
        self._unchanged = {subject: Trait(subject, f"{subject} as it is") for subject in subjects}
        self._traits = [*traits, *self._unchanged.values()]
        random.Random(0).shuffle(self._traits)  # or the last subjects would always be left out
        self._met: dict[object, set[object]] = defaultdict(set)
        """For a trait the traits, and for a group the groups, that it has had a sample with."""
        self._failed: dict[Trait, Counter[Trait]] = defaultdict(Counter)
        self._uses: Counter[Trait] = Counter()
        self._changed: dict[tuple[int, Trait, int], Variant | None] = {}
        """What one way of a trait makes of a variant, which is the base or a value in here."""
        self._note([])

    def samples(self) -> Iterator[Run]:
        """Each begins with a pair that has not met, and takes on the traits that add the most."""
        return self._samples_for(self._wanted())

    def further(self) -> Iterator[Run]:
        """For the pairs of options and ranks that found no room. They may reach new code."""
        pairs = (pair for pair in self._wanted() if all(map(_steers, pair)))
        return self._samples_for(pairs)

    def _samples_for(self, pairs: Iterable[Pair]) -> Iterator[Run]:
        found = (self._sample(pair) for pair in pairs if not self._has_met(*pair))
        budgeted = itertools.takewhile(lambda _: self._runs.has_budget, found)
        return itertools.islice(filter(None, budgeted), MOST_SAMPLES)

    def _wanted(self) -> Iterator[Pair]:
        """The most telling first, since an entry with many options runs out of samples."""
        changed = [trait for trait in self._traits if trait.change]
        yield from ((trait, trait) for trait in sorted(changed, key=lambda trait: not trait.hides))
        pairs = [
            (a, b) for a, b in itertools.combinations(self._traits, 2) if a.subject != b.subject
        ]
        random.Random(0).shuffle(pairs)
        yield from sorted(pairs, key=lambda pair: sum(trait.hides for trait in pair))

    def _has_met(self, one: Trait, other: Trait) -> bool:
        if one is other or _must_meet_exactly(one, other):
            return other in self._met[one]
        return other.group in self._met[one.group]

    def _sample(self, pair: Pair) -> Run | None:
        needed = list(dict.fromkeys([*pair[0].chain, *pair[1].chain]))
        kept = [trait for trait in needed if trait.change]
        if not _are_compatible(needed) or self._made(kept)[1] != set(kept):
            return None
        added = self._best_additions(needed)
        if not (run := self._run([*kept, *added], is_choosy=True)):
            if not (run := self._run(kept, is_choosy=False, other_ways=2)):
                return None
            for trait in added:
                fits = all(each in kept for each in trait.chain[:-1])
                if further := fits and self._run([*kept, trait], is_choosy=True):
                    run, kept = further, [*kept, trait]
                else:
                    self._note_failure(trait, kept)
            added = []
        self._note(self._made([*kept, *added])[1])
        return run

    def _best_additions(self, needed: list[Trait]) -> list[Trait]:
        row, hiding = list(needed), [trait for trait in needed if trait.hides]
        free = [
            t for t in self._traits if not any(each.hides for each in t.chain if each not in row)
        ]
        gains = {t: 0 if hiding or t in self._met[t] else _WEIGHT_ALONE for t in free}
        joined = needed
        while len(hiding) < 2 and (count := sum(bool(t.change) for t in row)) < _CHANGES_IN_ONE:
            taken = {trait.subject for trait in row}
            new = [trait for trait in joined if trait.hides or not hiding]
            gains = {
                trait: gain + sum(self._gain(trait, other) for other in new)
                for trait, gain in gains.items()
                if trait.subject not in taken
                and not any(self._clash(trait, each) for each in joined)
            }
            least = 1 if count < _FEW_CHANGES else _WEIGHT_OF_GROUPS
            worthy = (trait for trait in gains if gains[trait] >= least)
            ranked = sorted(worthy, key=lambda trait: (-gains[trait], self._uses[trait]))
            if not (best := next((t for t in ranked if _are_compatible([*row, *t.chain])), None)):
                break
            joined = [trait for trait in best.chain if trait not in row]
            row += joined
        return [trait for trait in row[len(needed) :] if trait.change]

    def _gain(self, one: Trait, other: Trait) -> int:
        if not self._has_met(one, other):
            # No other dtype can stand in for such a pair, so it must not be crowded out.
            return _WEIGHT_OF_GROUPS * (2 if _must_meet_exactly(one, other) else 1)
        return other not in self._met[one]

    def _clash(self, one: Trait, other: Trait) -> bool:
        """Whether they have failed together too often to be put together for a mere gain."""
        return self._failed[one].get(other, 0) > 1

    def _run(self, row: list[Trait], is_choosy: bool, other_ways: int = 0) -> Run | None:
        """A choosy run must be finite, unless a trait is there to make it otherwise."""
        may_overflow = not is_choosy or not self._base.outcome.finite or any(t.hides for t in row)
        for skipped in range(other_ways + 1):
            variant, made = self._made(row, skipped)
            run = self._runs.attempt(variant) if is_choosy or made == set(row) else None
            if run and run.works and (run.outcome.finite or may_overflow):
                return run
        return None

    def _made(self, row: Iterable[Trait], skipped: int = 0) -> tuple[Variant, set[Trait]]:
        """The variant with these traits, and those of them that have had any effect on it."""
        variant, made = self._base.variant, set[Trait]()
        ordered = sorted(row, key=_stage)
        for trait in ordered:
            way = trait.way + skipped * (trait is ordered[-1])
            if (key := (id(variant), trait, way)) not in self._changed:
                assert trait.change
                changed = next(itertools.islice(trait.change.ways(variant), way, None), variant)
                self._changed[key] = changed if changed != variant else None
            if known := self._changed[key]:
                variant = known
                made.update(trait.chain)
        return variant, made

    def _note(self, made: Collection[Trait]) -> None:
        row = {**self._unchanged, **{trait.subject: trait for trait in made}}.values()
        self._uses.update(row)
        for one, other in itertools.permutations(made, 2):
            self._failed[one][other] = -_FORGIVEN
        hiding = {trait for trait in row if trait.hides}
        for one, other in itertools.product(row, repeat=2):
            if hiding <= {*one.chain, *other.chain}:
                self._met[one].add(other)
                self._met[one.group].add(other.group)

    def _note_failure(self, trait: Trait, others: Iterable[Trait]) -> None:
        for other in others:
            self._failed[trait][other] += 1
            self._failed[other][trait] += 1


def _must_meet_exactly(one: Trait, other: Trait) -> bool:
    """Each dtype has kernels of its own, and a flag or a word chooses between kernels."""
    dtype, option = sorted((one, other), key=lambda trait: trait.subject)
    is_switch = option.change and option.change.stage == "option" and not option.change.group
    return dtype.subject == "dtype" and bool(is_switch)


def _steers(trait: Trait) -> bool:
    return bool(trait.change and trait.change.stage in ("option", "rank") and not trait.hides)


def _are_compatible(traits: Iterable[Trait]) -> bool:
    distinct = set(traits)
    whole_calls = sum(trait.is_whole_call for trait in distinct)
    return len({trait.subject for trait in distinct}) == len(distinct) and whole_calls < 2


def _stage(trait: Trait) -> tuple[int, int]:
    stage = STAGES.index(trait.subject.partition(":")[0])
    return -1 if trait.is_whole_call else stage, len(trait.chain)
