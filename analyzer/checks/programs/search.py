"""Decides what the next programs should try, from what the earlier ones did."""

import random
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.analyzer.checks.probe.programs.model import Aim, Composed, Operation, Ready
from everycall.analyzer.checks.probe.programs.tasks import MOST_CANDIDATES, Order
from everycall.analyzer.checks.programs.explain import Explained
from everycall.analyzer.checks.programs.table import Table

_PACK = 15
"""Programs that one fresh process makes and compiles, as one graph where the backend gains."""
_EARLY, _LATER = 300, 4
"""After so many programs, all of a pack is so many times larger. Its compiler's caches fill."""
_ENTRIES, _FAVOURED = 18, 6
"""A pack draws on so many of the least used entries, and on some that move or write data."""
_AIMS, _AIM_TRIES, _CHANGED = 3, 3, 5
_PROMISING, _CHANGES = 2, 3
"""The first programs that fire a pattern are each changed so many times."""
_MOST_PACKS = 10
"""In a round. Its failures are examined, and learnt from, only at its end."""
_BULKY = 50
"""Nodes, of which a usual program has a dozen. Some operators are decomposed into hundreds."""
_LEAST_CANDIDATES = 4


class Tried(msgspec.Struct, frozen=True):
    ready: Ready
    found: Comparison


@dataclass(frozen=True)
class Pack:
    name: str
    order: Order
    ways: Sequence[Operation] = field(repr=False)


class Search:
    """Each round's packs depend on the rounds before, and not on each other or on `-n`."""

    def __init__(self, table: Table, seed: str, count: int) -> None:
        self._table, self._seed, self._chance = table, seed, random.Random(seed)
        self._count, self._ordered = count, 0
        self._to_change = deque[tuple[str, Composed]]()
        self._aimed, self._offered = Counter[int](), Counter[str]()
        self._costly = Counter[str]()
        """How many programs with each feature have failed, fallen back or been bulky."""
        self._avoided: list[Sequence[str]] = []
        self.seen = Counter[str]()
        """How many programs had each feature."""
        self.fired = Counter({aim.pattern: 0 for aim in table.aims})

    def next_round(self) -> list[Pack]:
        """They grow, since early results steer the most."""
        packs: list[Pack] = []
        times = 1 if self._ordered < _EARLY else _LATER
        for _ in range(min(max(2, self._ordered // (times * _PACK) // 3), _MOST_PACKS)):
            if count := min(times * _PACK, self._count - self._ordered):
                packs.append(self._pack(count, times))
                self._ordered += count
        return packs

    def learn(self, tried: Tried) -> None:
        program = tried.ready.program
        self.seen.update([*tried.ready.features, f"is {program}"])
        if tried.found.outcome != "matches" or tried.found.nodes > _BULKY:
            self._costly.update(tried.ready.features)
        for pattern in tried.found.patterns:
            self.fired[pattern] += 1
            if self.fired[pattern] <= _PROMISING:
                self._to_change += [(pattern, program)] * _CHANGES

    def learn_failure(self, explained: Explained) -> None:
        """Its neighbours may fail in other ways. Other programs with its steps tell little."""
        if explained.program.lines[1:] or explained.failed.found.outcome == "differs":
            name = f"failure {len(self._avoided)}"
            self._to_change += [(name, explained.program)] * (_CHANGES - 1)
        self._avoided.append(explained.marks)

    def _pack(self, count: int, times: int) -> Pack:
        chosen, chance = self._table.chosen, self._chance
        names = chance.sample(list(chosen), len(chosen))
        favoured = [name for name in names if chosen[name][0].kind != "computes"]
        names.sort(key=lambda name: self._offered[name] + self.seen[f"entry {name}"])
        names = [*names[: times * _ENTRIES], *favoured[: times * _FAVOURED]]
        self._offered.update(names)
        aims = self._aims(min(times * _AIMS, count // 3))
        chance.shuffle(self._to_change)
        changed = [
            self._to_change.pop() for _ in range(min(times * _CHANGED, len(self._to_change)))
        ]
        names += [entry for aim in aims for entry in aim.entries]
        names += [entry for _, program in changed for entry in program.entries]
        names = [name for name in dict.fromkeys(names) if name in chosen]
        seed = f"{self._seed}.{self._ordered}"
        sure = ([x] for x, count in self._costly.items() if count > max(1, self.seen[x] / 2))
        order = Order(
            seed, count, names, aims, changed, [*self._avoided, *sure], self._candidates()
        )
        ways = [*(way for name in names for way in chosen[name]), *self._table.at_hand]
        return Pack("programs", order, ways)

    def _candidates(self) -> int:
        """While few pairs of entries have met, nearly any program brings new ones."""
        met = (100 + self._ordered) / len(self._table.chosen) ** 2
        return max(_LEAST_CANDIDATES, int(MOST_CANDIDATES * min(met, 1)))

    def _aims(self, most: int) -> list[Aim]:
        waiting = [
            number
            for number, aim in enumerate(self._table.aims)
            if not self.fired[aim.pattern]
            and self._aimed[number] < (1 if aim.program else _AIM_TRIES)
        ]
        numbers = sorted(waiting, key=self._aimed.__getitem__)[:most]
        self._aimed.update(numbers)
        return [self._with_entries(self._table.aims[number]) for number in numbers]

    def _with_entries(self, aim: Aim) -> Aim:
        def entry(word: str) -> str:
            every = self._table.by_word[word]
            return self._chance.choice([x for x in every if x in self._table.chosen] or every)

        entries = tuple(map(entry, aim.entries))
        if not aim.program:
            return Aim(aim.pattern, entries)
        pairs = zip(aim.program.lines, entries, strict=True)
        lines = (x._replace(operation=x.operation._replace(entry=name)) for x, name in pairs)
        return Aim(aim.pattern, entries, aim.program._replace(lines=tuple(lines)))
