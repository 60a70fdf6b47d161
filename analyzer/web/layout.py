"""Places a directed graph for `ec.graph` to draw.

Graphviz is given numbered boxes and no text, so nothing needs escaping and fonts do not matter.
"""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import msgspec
import pygraphviz

Direction = Literal["TB", "LR"]
Size = tuple[float, float]
_Point = tuple[float, float]
_Link = tuple[int, int]

_POINTS_PER_INCH = 72
_NODE_GAP, _RANK_GAP, _ARROW = 18, 30, 7
# dot routes an edge through a hidden node in each rank that it crosses, and its time follows
# the count of both kinds. Past the first limit it is told to hurry; past the second it is not used.
_CAREFUL_LIMIT, _GRAPHVIZ_LIMIT = 600, 5000
# Graphviz keeps global state, and servers call from many threads.
_GRAPHVIZ = threading.Lock()


class Box(msgspec.Struct, frozen=True):
    """A node's centre and size."""

    x: float
    y: float
    width: float
    height: float


class Route(msgspec.Struct, frozen=True):
    """An edge as SVG path data, which stops an arrowhead short of the target."""

    source: str
    target: str
    path: str


class Layout(msgspec.Struct, frozen=True):
    """Places in pixels from the top left."""

    width: float
    height: float
    nodes: dict[str, Box]
    edges: list[Route]


def text_size(*lines: str) -> Size:
    """The size of a box in which `ec.graph` can write these lines."""
    return 7.3 * max(map(len, lines), default=0) + 20, 15 * len(lines) + 12


def lay_out(
    sizes: Mapping[str, Size], edges: Iterable[tuple[str, str]], direction: Direction = "TB"
) -> Layout:
    """Place nodes of the given sizes, with one route for each distinct edge, in the order given.

    A graph that would keep Graphviz for more than a few seconds gets plain rows and straight edges.
    """
    names = list(sizes)
    numbers = {name: number for number, name in enumerate(names)}
    links = list(dict.fromkeys((numbers[source], numbers[target]) for source, target in edges))
    boxes = list(sizes.values())
    ranks = _ranks(len(names), links)
    cost = len(names) + sum(abs(ranks[target] - ranks[source]) for source, target in links)
    if cost > _GRAPHVIZ_LIMIT:
        centres, curves = _in_rows(boxes, links, ranks, direction)
    else:
        centres, curves = _by_graphviz(boxes, links, direction, hurry=cost > _CAREFUL_LIMIT)

    placed = [
        Box(round(x, 1), round(y, 1), *size) for (x, y), size in zip(centres, boxes, strict=True)
    ]
    corners = [(box.x + box.width / 2, box.y + box.height / 2) for box in placed]
    corners += [point for curve in curves for point in curve]
    return Layout(
        width=max((x for x, _ in corners), default=0),
        height=max((y for _, y in corners), default=0),
        nodes=dict(zip(names, placed, strict=True)),
        edges=[
            Route(names[source], names[target], _path(curve))
            for (source, target), curve in zip(links, curves, strict=True)
        ],
    )


def _ranks(count: int, links: Sequence[_Link]) -> list[int]:
    """Each node's longest distance from a source. A cycle is entered at its first node."""
    targets: list[list[int]] = [[] for _ in range(count)]
    for source, target in links:
        targets[source].append(target)
    waiting = Counter(target for _, target in links)
    ranks, done = [0] * count, [False] * count
    for start in sorted(range(count), key=lambda node: waiting[node] > 0):
        ready = [] if done[start] else [start]
        while ready:
            node = ready.pop()
            done[node] = True
            for target in targets[node]:
                if not done[target]:
                    ranks[target] = max(ranks[target], ranks[node] + 1)
                    waiting[target] -= 1
                    if not waiting[target]:
                        ready.append(target)
    return ranks


def _by_graphviz(
    boxes: Sequence[Size], links: Sequence[_Link], direction: Direction, *, hurry: bool
) -> tuple[list[_Point], list[list[_Point]]]:
    lines = [
        f"rankdir={direction}",
        f"nodesep={_NODE_GAP / _POINTS_PER_INCH:.3f} ranksep={_RANK_GAP / _POINTS_PER_INCH:.3f}",
        "nslimit=1 nslimit1=1 mclimit=0.2" if hurry else "",
        f'node [shape=box fixedsize=true label=""] edge [arrowsize={_ARROW / 10}]',
        *(
            f"{node} [width={width / _POINTS_PER_INCH:.3f} height={height / _POINTS_PER_INCH:.3f}]"
            for node, (width, height) in enumerate(boxes)
        ),
        *(f"{source} -> {target}" for source, target in links),
    ]
    with _GRAPHVIZ:
        graph = pygraphviz.AGraph(string="digraph {\n" + "\n".join(lines) + "\n}")
        graph.layout("dot")
        top = float(graph.graph_attr["bb"].split(",")[3])
        nodes = [graph.get_node(node).attr["pos"] for node in range(len(boxes))]
        edges = [graph.get_edge(*link).attr["pos"] or "" for link in links]
        graph.close()

    def points(position: str) -> list[_Point]:
        pairs = (word.split(",") for word in position.split() if word[0] not in "se")
        return [(float(x), top - float(y)) for x, y in pairs]

    centres = [points(position)[0] for position in nodes]
    # dot leaves out an edge that it fails to route.
    return centres, [
        points(position) or [centres[source], centres[target]]
        for position, (source, target) in zip(edges, links, strict=True)
    ]


def _in_rows(
    boxes: Sequence[Size], links: Sequence[_Link], ranks: Sequence[int], direction: Direction
) -> tuple[list[_Point], list[list[_Point]]]:
    """Worked out from top to bottom, and mirrored in the diagonal for left to right."""

    def turn(pair: _Point) -> _Point:
        return pair if direction == "TB" else (pair[1], pair[0])

    boxes = [turn(size) for size in boxes]
    pitch = max(height for _, height in boxes) + _RANK_GAP
    filled = [0.0] * len(boxes)
    centres = []
    for (width, _), rank in zip(boxes, ranks, strict=True):
        centres.append((filled[rank] + width / 2, (rank + 0.5) * pitch))
        filled[rank] += width + _NODE_GAP

    def port(node: int, side: int, gap: float) -> _Point:
        x, y = centres[node]
        return turn((x, y + side * (boxes[node][1] / 2 + gap)))

    curves = [[port(source, 1, 0), port(target, -1, _ARROW)] for source, target in links]
    return [turn(centre) for centre in centres], curves


def _path(points: Sequence[_Point]) -> str:
    start, *rest = (f"{x:.1f},{y:.1f}" for x, y in points)
    return f"M{start}{'L' if len(rest) == 1 else 'C'}{' '.join(rest)}"
