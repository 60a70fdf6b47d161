"""Says which nodes make two sub-graphs differ.

The smallest such set is too costly to find, so nodes are paired greedily: first those that cannot
be mistaken, and then outwards from them. That can name a node too many. It never names too few,
since a pairing that leaves nothing over and keeps every edge is an isomorphism.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping

import msgspec

from everycall.analyzer.passes.model import Change, Graph
from everycall.analyzer.passes.ordering import topological

_Pair = tuple[str, str]
_Links = Mapping[str, list[str]]
_NO_GRAPH = Graph({}, {})
# The first ranks of `_Side.likenesses` take in all of a node's ancestors and descendants.
_SURE_RANKS, _RANKS = 4, 10


class Difference(msgspec.Struct, frozen=True):
    """A node that one side lacks, or a pair with other attributes or inputs. Nodes go by key.

    `inputs` has, for each side, the inputs that the other side's node does not take.
    """

    ref: str | None
    target: str | None
    attributes: dict[str, tuple[str | None, str | None]] = {}
    inputs: tuple[list[str], list[str]] | None = None


def differences(ref: Change, target: Change) -> dict[str, list[Difference]]:
    """For each graph type of either change. As in a comparison, context does not count."""
    return {
        kind: list(_between(_Side(ref, kind), _Side(target, kind)))
        for kind in ref.graphs | target.graphs
    }


class _Side:
    def __init__(self, change: Change, kind: str) -> None:
        self.nodes = change.compared_nodes().get(kind, {})
        edges = change.graphs.get(kind, _NO_GRAPH).edges
        self.users = {
            key: [user for user in dict.fromkeys(edges.get(key, ())) if user in self.nodes]
            for key in self.nodes
        }
        self.inputs: dict[str, list[str]] = {key: [] for key in self.nodes}
        for key, users in self.users.items():
            for user in users:
                self.inputs[user].append(key)

        labels = {key: hash((node.role, node.type)) for key, node in self.nodes.items()}
        ordered, cyclic = topological(self.users)
        above = _spread(labels, ordered + cyclic, self.inputs)
        below = _spread(labels, reversed(ordered + cyclic), self.users)
        self.likenesses: dict[str, list[Hashable]] = {}
        """What a node may share with its counterpart, from the most telling to the least."""
        for key, node in self.nodes.items():
            place, details = (above[key], below[key]), frozenset(node.details.items())
            near = tuple(frozenset(map(labels.get, s[key])) for s in (self.inputs, self.users))
            sure = [(place, details, node.name), (place, details), (place, node.name), place]
            rest = [above[key], below[key], (near, node.name), near, node.name, None]
            self.likenesses[key] = [(node.role, node.type, each) for each in (*sure, *rest)]


def _spread(labels: Mapping[str, int], order: Iterable[str], links: _Links) -> dict[str, int]:
    hashes = dict(labels)
    for key in order:
        hashes[key] = hash((hashes[key], *sorted(hashes[other] for other in links[key])))
    return hashes


class _Pairing:
    def __init__(self, ref: _Side, target: _Side) -> None:
        self.sides = ref, target
        self.forth: dict[str, str] = {}
        self.back: dict[str, str] = {}
        everything = ref.nodes, target.nodes
        self._grow(list(self._pair(*everything, range(_SURE_RANKS), only_certain=True)))
        self._grow(self._pair(*everything, range(_SURE_RANKS)))
        for rank in range(_SURE_RANKS, _RANKS):
            self._grow(list(self._pair(*everything, [rank], only_certain=True)))
        self._grow(self._pair(*everything, range(_SURE_RANKS, _RANKS)))

    def _pair(
        self,
        refs: Collection[str],
        targets: Collection[str],
        ranks: Iterable[int],
        only_certain: bool = False,
    ) -> Iterator[_Pair]:
        """Pair free nodes that are alike, one pair at a time, so that each can decide the next."""
        for rank in ranks:
            groups: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
            for side, (keys, taken) in enumerate([(refs, self.forth), (targets, self.back)]):
                for key in keys:
                    if key not in taken:
                        groups[self.sides[side].likenesses[key][rank]][side].append(key)
            for left, right in groups.values():
                if only_certain and not len(left) == len(right) == 1:
                    continue
                free = (
                    (a for a in left if a not in self.forth),
                    (b for b in right if b not in self.back),
                )
                for a, b in zip(*free, strict=False):
                    self.forth[a], self.back[b] = b, a
                    yield a, b

    def _grow(self, pairs: Iterable[_Pair]) -> None:
        """Pair the neighbours of these pairs, and theirs, depth first."""
        ref, target = self.sides
        pending = [iter(pairs)]
        while pending:
            if (pair := next(pending[-1], None)) is None:
                pending.pop()
                continue
            for left, right in (ref.users, target.users), (ref.inputs, target.inputs):
                pending.append(self._pair(left[pair[0]], right[pair[1]], range(_RANKS)))


def _between(ref: _Side, target: _Side) -> Iterator[Difference]:
    pairing = _Pairing(ref, target)
    forth, back = pairing.forth, pairing.back
    yield from (Difference(key, None) for key in ref.nodes if key not in forth)
    yield from (Difference(None, key) for key in target.nodes if key not in back)
    for a in filter(forth.__contains__, ref.nodes):
        b = forth[a]
        old, new = ref.nodes[a].details, target.nodes[b].details
        attributes = {n: (old.get(n), new.get(n)) for n in old | new if old.get(n) != new.get(n)}
        theirs = {back.get(key) for key in target.inputs[b]}
        ours = {forth.get(key) for key in ref.inputs[a]}
        lost = [key for key in ref.inputs[a] if key not in theirs]
        gained = [key for key in target.inputs[b] if key not in ours]
        # An input that only one side has is named already, and it explains the rest.
        is_rewired = (lost or gained) and None not in ours | theirs
        if attributes or is_rewired:
            yield Difference(a, b, attributes, (lost, gained) if is_rewired else None)
