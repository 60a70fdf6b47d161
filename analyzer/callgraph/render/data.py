"""The formats that programs read: JSON, and the logs of TrainCheck's observer."""

from collections.abc import Iterable, Sequence
from itertools import starmap

import msgspec

from everycall.analyzer.callgraph.model import CallGraph, Edge, Node, Problem, Unresolved, is_hidden
from everycall.analyzer.callgraph.sources import matches

FORMAT = 1

_Entry = tuple[str, str, int | None]


def to_json(graph: CallGraph) -> bytes:
    """One document, with a line for each item so that it can be searched and compared."""
    encoder = msgspec.json.Encoder()
    lists: dict[str, tuple[tuple[str, ...], Iterable[tuple[object, ...]]]] = {
        "nodes": (Node._fields, graph.nodes.values()),
        "edges": (Edge._fields, graph.edges),
        "unresolved": (Unresolved._fields, graph.unresolved),
        "problems": (Problem._fields, graph.problems),
    }
    pieces = [b'{"format":%d,"name":%s' % (FORMAT, encoder.encode(graph.name))]
    for key, (fields, items) in lists.items():
        lines = encoder.encode_lines(starmap(msgspec.defstruct(key, fields), items))
        pieces += b',\n"%s":[' % key.encode(), (b"\n" + lines.replace(b"}\n{", b"},\n{")), b"]"
    return b"".join([*pieces, b"}\n"])


def level_log(graph: CallGraph, max_level: int, *, show_hidden: bool) -> str:
    """The graph's own functions, methods and classes down to `max_level`, or with 0 all of them."""
    entries = [
        (node.kind, node.name, node.level)
        for node in graph.nodes.values()
        if node.kind != "module"
        and node.module in graph.modules
        and (not max_level or (node.level is not None and node.level <= max_level))
    ]
    return _log(entries, show_hidden)


def attribute_log(graph: CallGraph, patterns: Sequence[str], *, show_hidden: bool) -> str:
    """The attributes that are read, each one level below its highest reader."""
    levels: dict[str, int | None] = {}
    for user, name in graph.attributes:
        node = graph.nodes[user]
        level = 1 if node.kind == "module" else node.level and node.level + 1
        if not patterns or matches(name, patterns):
            levels[name] = min(filter(None, [level, levels.get(name)]), default=None)
    return _log([("attribute", name, levels[name]) for name in sorted(levels)], show_hidden)


def _log(entries: Sequence[_Entry], show_hidden: bool) -> str:
    lines = [
        f"<Node {kind}:{name}> - {level or 'inf'}\n"
        for kind, name, level in entries
        if show_hidden or not is_hidden(name)
    ]
    return f"Total {len(lines)} number of nodes\n" + "".join(lines)
