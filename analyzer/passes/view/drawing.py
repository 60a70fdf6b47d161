"""What the page draws: a graph in parts of a size that a browser handles, and aligned pipelines."""

import functools
import itertools
from typing import Literal

import msgspec

from everycall.analyzer.passes.compare.runs import ModelComparison
from everycall.analyzer.passes.model import Graph, Model, Role, Vertex
from everycall.analyzer.passes.ordering import components, in_step
from everycall.analyzer.web.layout import Layout, Size, lay_out, text_size

PART_NODES = 1000
PART_EDGES = 4000
_LINE_LENGTH = 40
_SIGNS: dict[Role, str] = {"created": "+ ", "eliminated": "\N{MINUS SIGN} ", "marked": "* "}


class DrawnNode(msgspec.Struct, frozen=True):
    type: str
    name: str
    role: Role
    attrs: dict[str, str]
    lines: list[str]


class Drawing(msgspec.Struct, frozen=True):
    """`edges_left_out` counts those of these nodes that lead to another part, or over the limit."""

    nodes: dict[str, DrawnNode]
    layout: Layout
    edges_left_out: int


class Row(msgspec.Struct, frozen=True):
    """A line of two pipelines side by side, holding sub-graph indexes.

    A pair that is out of step with the rest has two lines, each shown on one `side`.
    """

    pass_name: str = msgspec.field(name="pass")
    ref: str | None
    target: str | None
    matched: bool
    side: Literal["both", "ref", "target"]


def parts(graph: Graph) -> list[list[str]]:
    """The node keys in lots of at most `PART_NODES`, with neighbours together where they fit."""
    keys = list(graph.nodes)
    if len(keys) > PART_NODES:
        keys = list(itertools.chain.from_iterable(components(keys, _edges(graph))))
    return [keys[start : start + PART_NODES] for start in range(0, len(keys) or 1, PART_NODES)]


def draw(graph: Graph, keys: list[str]) -> Drawing:
    nodes = {str(number): _drawn(key, graph.nodes[key]) for number, key in enumerate(keys)}
    ids = dict(zip(keys, nodes, strict=True))
    touching = [(a, b) for a, b in _edges(graph) if a in ids or b in ids]
    edges = [(ids[a], ids[b]) for a, b in touching if a in ids and b in ids][:PART_EDGES]
    sizes = tuple(text_size(*node.lines) for node in nodes.values())
    return Drawing(nodes, _layout(sizes, tuple(edges)), len(touching) - len(edges))


def align(ref: Model, target: Model, comparison: ModelComparison) -> list[Row]:
    """Both pipelines, each in its own order, with counterparts on one line where that allows."""
    left, right = (
        {
            (change.pass_name, change.index): position
            for position, change in enumerate(model.changes)
        }
        for model in (ref, target)
    )
    ref_rows, target_rows, pairs = {}, {}, []
    for name, result in comparison.passes.items():
        unmatched = itertools.zip_longest(result.unmatched_ref, result.unmatched_target)
        for number, (a, b) in enumerate([*result.matched, *unmatched]):
            matched = number < len(result.matched)
            if a is not None:
                ref_rows[left[name, a]] = Row(name, a, b, matched, "ref")
            if b is not None:
                target_rows[right[name, b]] = Row(name, a, b, matched, "target")
            if a is not None and b is not None:
                pairs.append((left[name, a], right[name, b]))
    rows = []
    for (a0, b0), (a, b) in itertools.pairwise(
        [(-1, -1), *in_step(pairs), (len(left), len(right))]
    ):
        rows += [ref_rows[position] for position in range(a0 + 1, a)]
        rows += [target_rows[position] for position in range(b0 + 1, b)]
        if a in ref_rows:
            rows.append(msgspec.structs.replace(ref_rows[a], side="both"))
    return rows


def _edges(graph: Graph) -> list[tuple[str, str]]:
    return [(key, user) for key, users in graph.edges.items() for user in dict.fromkeys(users)]


def _drawn(key: str, node: Vertex) -> DrawnNode:
    """Context is there to say where a change is, so it shows its name. The rest show a shape."""
    kind, attrs = node.type or key, node.details
    shape = attrs.get("shape", "").replace("{}", "scalar")  # as PassViz's OpenVINO backend has it
    below = [node.name, shape] if node.role == "context" else [shape or node.name]
    lines = [_SIGNS.get(node.role, "") + kind, *(line for line in below if line not in ("", kind))]
    return DrawnNode(kind, node.name, node.role, attrs, [_shortened(line) for line in lines])


def _shortened(line: str) -> str:
    # Generated names differ at their ends.
    half = _LINE_LENGTH // 2
    return line if len(line) <= _LINE_LENGTH else f"{line[:half]}…{line[1 - half :]}"


@functools.lru_cache(maxsize=512)
def _layout(sizes: tuple[Size, ...], edges: tuple[tuple[str, str], ...]) -> Layout:
    return lay_out({str(number): size for number, size in enumerate(sizes)}, edges)
