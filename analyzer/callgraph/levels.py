"""Function levels, as TrainCheck defines them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from analyzer.callgraph.model import CallGraph
from analyzer.callgraph.queries import distances


def with_levels(graph: CallGraph, script: str | None = None) -> CallGraph:
    """Give each node the number of nodes on the shortest path to it from a root.

    A root is a function, method or class that no other calls, uses or defines. A module's body
    does not count as a user. What no root leads to keeps the level None, unless the body of the
    `script` uses it: a model that names itself in one of its methods is still where it all starts.
    """
    names = {name for name, node in graph.nodes.items() if node.kind != "module"}
    below: dict[str, list[str]] = defaultdict(list)
    used = set()
    for user, name in _relations(graph):
        if user in names and user != name:
            below[user].append(name)
            used.add(name)
    roots = [name for name in names - used if graph.nodes[name].kind != "external"]
    reached = distances(roots, below)
    entries = {name for user, name in graph.uses if user == script and name not in reached}
    if entries:
        reached = distances([*roots, *sorted(entries)], below)
    levels = {name: distance + 1 for name, distance in reached.items()}
    nodes = {name: node._replace(level=levels.get(name)) for name, node in graph.nodes.items()}
    return replace(graph, nodes=nodes)


def _relations(graph: CallGraph) -> Iterator[tuple[str, str]]:
    yield from ((edge.caller, edge.callee) for edge in graph.edges)
    yield from graph.uses
    yield from ((name.rpartition(".")[0], name) for name in graph.nodes)
