"""Sorts labelled directed graphs into classes of isomorphic ones, exactly.

Colour refinement gives each connected part a key, so a part is held only against the few others
with its key. A key is never the last word: two parts are one class when a mapping between them
has been checked edge by edge.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from everycall.analyzer.passes.ordering import components, topological
from everycall.lib_scraping.errors import InputError

# Graphs from compilers need a guess or none. Only ones built to defeat refinement come near this.
MAX_GUESSES = 20_000
MAX_NESTED_GUESSES = 50

Edge = tuple[int, int]
_Neighbours = dict[int, list[int]]


class _Graph(NamedTuple):
    colours: tuple[int, ...]
    edges: frozenset[Edge]


class Classifier:
    """Remembers the graphs that it has seen. Classes from two classifiers are unrelated."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._classes: dict[_Graph, int] = {}
        self._representatives: dict[tuple[int, ...], list[_Graph]] = defaultdict(list)
        self._guesses = 0

    def classify(self, labels: Iterable[Hashable], edges: Iterable[Edge]) -> int:
        """A number that two graphs share if and only if they are isomorphic, labels included.

        Edges join positions in `labels`.
        """
        self._guesses = 0
        colours = tuple(self._number(("label", label)) for label in labels)
        return self._classify(_Graph(colours, frozenset(edges)), depth=0)

    def _number(self, value: Hashable) -> int:
        # Unlike a hash, this is never the same for two values.
        return self._numbers.setdefault(value, len(self._numbers))

    def _classify(self, graph: _Graph, depth: int) -> int:
        if graph not in self._classes:
            parts = sorted(self._classify_part(part, depth) for part in _split(graph))
            self._classes[graph] = self._number(("parts", *parts))
        return self._classes[graph]

    def _classify_part(self, part: _Graph, depth: int) -> int:
        part = self._refine(part)
        known = self._representatives[tuple(sorted(part.colours))]
        same = next((other for other in known if self._isomorphic(other, part, depth)), None)
        if same is None:
            known.append(part)
        return self._number(same or part)

    def _refine(self, graph: _Graph) -> _Graph:
        """Recolour until nodes of one colour have as many neighbours of each colour."""
        successors: _Neighbours = {node: [] for node in range(len(graph.colours))}
        predecessors: _Neighbours = {node: [] for node in successors}
        for source, target in graph.edges:
            successors[source].append(target)
            predecessors[target].append(source)
        down, up = topological(successors), topological(predecessors)
        colours, count = list(graph.colours), 0
        while count < (count := len(set(colours))):
            self._sweep(colours, predecessors, *down)
            self._sweep(colours, successors, *up)
            if count == len(colours):
                break
        return _Graph(tuple(colours), graph.edges)

    def _sweep(
        self, colours: list[int], neighbours: _Neighbours, ordered: list[int], cyclic: list[int]
    ) -> None:
        # Going in order carries a difference down a whole chain in one sweep. Nodes on cycles
        # have no order that an isomorphism keeps, so they change all at once.
        def recolour(node: int) -> int:
            return self._number((colours[node], *sorted([colours[n] for n in neighbours[node]])))

        for node in ordered:
            colours[node] = recolour(node)
        for node, colour in [(node, recolour(node)) for node in cyclic]:
            colours[node] = colour

    def _isomorphic(self, a: _Graph, b: _Graph, depth: int) -> bool:
        """For two refined graphs with the same colours."""
        mapping = dict(zip(_by_colour(a), _by_colour(b), strict=True))
        if {(mapping[source], mapping[target]) for source, target in a.edges} == b.edges:
            return True
        loose = _without_implied_edges(a)
        if loose != a:
            return self._classify(loose, depth) == self._classify(_without_implied_edges(b), depth)
        colour = min((count, colour) for colour, count in Counter(a.colours).items())[1]
        wanted = self._guess(a, a.colours.index(colour), depth)
        candidates = (node for node, other in enumerate(b.colours) if other == colour)
        return any(self._guess(b, node, depth) == wanted for node in candidates)

    def _guess(self, graph: _Graph, node: int, depth: int) -> int:
        """The class of the graph with one node set apart from its look-alikes."""
        self._guesses += 1
        if self._guesses > MAX_GUESSES or depth > MAX_NESTED_GUESSES:
            raise InputError(f"A graph is too symmetric to compare in {MAX_GUESSES:,} guesses.")
        colours = list(graph.colours)
        colours[node] = self._number(("guess", colours[node]))
        return self._classify(_Graph(tuple(colours), graph.edges), depth + 1)


def _by_colour(graph: _Graph) -> Sequence[int]:
    return sorted(range(len(graph.colours)), key=graph.colours.__getitem__)


def _split(graph: _Graph) -> list[_Graph]:
    parts = [sorted(part) for part in components(range(len(graph.colours)), graph.edges)]
    places = {node: (which, at) for which, part in enumerate(parts) for at, node in enumerate(part)}
    edges: list[list[Edge]] = [[] for _ in parts]
    for source, target in graph.edges:
        which, at = places[source]
        edges[which].append((at, places[target][1]))
    return [
        _Graph(tuple(graph.colours[node] for node in part), frozenset(links))
        for part, links in zip(parts, edges, strict=True)
    ]


def _without_implied_edges(graph: _Graph) -> _Graph:
    """Drop the edges between two colours where all possible ones exist: any mapping keeps those.

    What hung from a common node falls into parts, which are then matched without backtracking.
    """
    colours = graph.colours
    sizes = Counter(colours)
    joins = Counter((colours[source], colours[target]) for source, target in graph.edges)
    full = {(a, b) for (a, b), count in joins.items() if count == sizes[a] * sizes[b]}
    edges = (edge for edge in graph.edges if (colours[edge[0]], colours[edge[1]]) not in full)
    return _Graph(colours, frozenset(edges))
