"""Which nodes a pass kept, when names may or may not have survived it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property

from everycall.analyzer.passes.model import Node, Snapshot
from everycall.analyzer.passes.ordering import topological

# A neighbour, and the position of the operand that joins the two.
_Links = Mapping[str, list[tuple[int, str]]]


def kept_nodes(before: Snapshot, after: Snapshot) -> dict[str, str]:
    """The later name of each node that has the same type, attributes and place in both.

    Some compilers keep names and others deal them out anew, so that `add_2` becomes `add_1`.
    Both readings are tried, and the one that needs the smaller change is believed.
    """
    near = _near_edits(before, after)
    old, new = _Side(_cropped(before, near)), _Side(_cropped(after, near))
    same_name = {name: name for name, kind in old.kinds.items() if kind == new.kinds.get(name)}
    pairs = _Pairing(old, new, same_name).complete()
    by_name = {name: name for name in before if name not in near} | pairs
    if len(pairs) == (Counter(old.kinds.values()) & Counter(new.kinds.values())).total():
        return by_name
    return max(by_name, _Pairing(_Side(before), _Side(after), {}).complete(), key=len)


def _near_edits(before: Snapshot, after: Snapshot) -> set[str]:
    """The nodes that are not one object in both, and their neighbours: for a match, a handful."""
    edited = {name for name in {*before, *after} if before.get(name) is not after.get(name)}
    near = set(edited)
    for name, node in (*before.items(), *after.items()):
        if name in edited or not edited.isdisjoint(node.inputs):
            near.update((name, *node.inputs))
    return near


def _cropped(snapshot: Snapshot, names: set[str]) -> Snapshot:
    return {
        name: Node(node.type, [other for other in node.inputs if other in names], node.attrs)
        for name, node in snapshot.items()
        if name in names
    }


class _Side:
    """A snapshot, with hashes of each node's surroundings. Those only propose pairs."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.kinds: dict[str, Hashable] = {
            name: (node.type, len(node.inputs), *sorted((k, str(v)) for k, v in node.attrs.items()))
            for name, node in snapshot.items()
        }
        self.inputs = {name: list(enumerate(node.inputs)) for name, node in snapshot.items()}
        self.users: _Links = {name: [] for name in snapshot}
        for name, inputs in self.inputs.items():
            for position, operand in inputs:
                self.users[operand].append((position, name))

    @cached_property
    def order(self) -> list[str]:
        ordered, cyclic = topological(
            {name: [user for _, user in users] for name, users in self.users.items()}
        )
        return ordered + cyclic

    @cached_property
    def value(self) -> dict[str, int]:
        """Equal for nodes that are computed in the same way."""
        return _accumulate(self.kinds, self.order, self.inputs)

    @cached_property
    def use(self) -> dict[str, int]:
        """Equal for nodes that are used in the same way."""
        return _accumulate(self.kinds, reversed(self.order), self.users)

    @cached_property
    def place(self) -> dict[str, int]:
        """Equal for nodes that neither of those tells apart, nor their operands."""
        return _accumulate(self.use, self.order, self.inputs)


def _accumulate(own: Mapping[str, Hashable], order: Iterable[str], links: _Links) -> dict[str, int]:
    hashes = {name: hash(value) for name, value in own.items()}
    for name in order:
        around = sorted((position, hashes[other]) for position, other in links[name])
        hashes[name] = hash((hashes[name], *around))
    return hashes


_Likeness = Callable[[_Side], Mapping[str, Hashable]]
_LIKENESSES: tuple[_Likeness, ...] = (
    lambda side: side.place,
    lambda side: {name: (side.value[name], side.use[name]) for name in side.kinds},
    lambda side: side.value,
    lambda side: side.use,
    lambda side: side.kinds,
)


class _Pairing:
    def __init__(self, old: _Side, new: _Side, pairs: dict[str, str]) -> None:
        self.old, self.new = old, new
        self.pairs = dict(pairs)
        self.taken = set(pairs.values())
        self.fresh = list(pairs)

    def complete(self) -> dict[str, str]:
        """Pair what is unmistakable, closest likeness first, and then what is interchangeable."""
        self._spread()
        for likeness in _LIKENESSES:
            for olds, news in self._alike(likeness):
                if len(olds) == len(news) == 1:
                    self._pair(olds[0], news[0])
            self._spread()
        for likeness in _LIKENESSES:
            for olds, news in self._alike(likeness):
                self._pair_in_order(olds, news)
        # Operands first: a node that follows a rewired one is then explained by it.
        earlier = {name: was for was, name in self.pairs.items()}
        for name in self.new.order:
            if name in earlier and self._rewired(earlier[name], name):
                self.taken.remove(self.pairs.pop(earlier[name]))
        return self.pairs

    def _alike(self, likeness: _Likeness) -> list[tuple[list[str], list[str]]]:
        """The free nodes of both sides, in groups that share a kind and the likeness."""
        olds = [name for name in self.old.kinds if name not in self.pairs]
        news = [name for name in self.new.kinds if name not in self.taken]
        if {self.old.kinds[name] for name in olds}.isdisjoint(
            self.new.kinds[name] for name in news
        ):
            return []
        old_keys, new_keys = likeness(self.old), likeness(self.new)
        return self._group(
            ((old_keys[name], name) for name in olds), ((new_keys[name], name) for name in news)
        )

    def _group(
        self, olds: Iterable[tuple[Hashable, str]], news: Iterable[tuple[Hashable, str]]
    ) -> list[tuple[list[str], list[str]]]:
        groups: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for key, name in olds:
            if name not in self.pairs:
                groups[key, self.old.kinds[name]][0].append(name)
        for key, name in news:
            if name not in self.taken:
                groups[key, self.new.kinds[name]][1].append(name)
        return [group for group in groups.values() if all(group)]

    def _pair(self, was: str, name: str) -> None:
        if was not in self.pairs and name not in self.taken:
            self.pairs[was] = name
            self.taken.add(name)
            self.fresh.append(was)

    def _spread(self) -> None:
        """Pair the neighbours of new pairs, where each has only one candidate."""
        while self.fresh:
            was = self.fresh.pop()
            name = self.pairs[was]
            for old, new in (self.old.inputs, self.new.inputs), (self.old.users, self.new.users):
                for olds, news in self._group(old[was], new[name]):
                    if len(olds) == len(news) == 1:
                        self._pair(olds[0], news[0])

    def _pair_in_order(self, olds: list[str], news: list[str]) -> None:
        free = dict.fromkeys(news)
        for was in olds:
            if was not in self.pairs:
                name = next((name for name in free if self._fits(was, name)), None)
                if name is not None:
                    del free[name]
                    self._pair(was, name)
                    self._spread()

    def _fits(self, was: str, name: str) -> bool:
        return name not in self.taken and all(
            self.pairs.get(old) == (new if new in self.taken else None)
            for old, new in self._operands(was, name)
        )

    def _rewired(self, was: str, name: str) -> bool:
        """Whether an operand went from one kept node to another, which nothing else would show."""
        return any(
            new in self.taken and self.pairs.get(old, new) != new
            for old, new in self._operands(was, name)
        )

    def _operands(self, was: str, name: str) -> Iterable[tuple[str, str]]:
        operands = zip(self.old.inputs[was], self.new.inputs[name], strict=True)
        return ((old, new) for (_, old), (_, new) in operands)
