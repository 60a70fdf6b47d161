"""The formats that programs read: JSON, and the logs of TrainCheck's observer."""

import io
from collections.abc import Iterable, Sequence

import msgspec

from analyzer.callgraph.model import CallGraph, Edge, Node, Problem, Unresolved, is_hidden
from analyzer.callgraph.sources import matches

FORMAT = 1

_Entry = tuple[str, str, int | None]


def to_json(graph: CallGraph) -> bytes:
    """One document, with a line for each item so that it can be searched and compared."""
    encode = msgspec.json.Encoder().encode
    lists: dict[str, Iterable[Node | Edge | Unresolved | Problem]] = {
        "nodes": graph.nodes.values(),
        "edges": graph.edges,
        "unresolved": graph.unresolved,
        "problems": graph.problems,
    }
    document = io.BytesIO()  # A large graph's text is too big to be held in pieces as well.
    document.write(b'{"format":%d,"name":%s' % (FORMAT, encode(graph.name)))
    for key, items in lists.items():
        document.write(b',\n"%s":[' % key.encode())
        separator = b"\n"
        for item in items:
            document.write(separator + encode(item._asdict()))
            separator = b",\n"
        document.write(b"\n]")
    document.write(b"}\n")
    return document.getvalue()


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
