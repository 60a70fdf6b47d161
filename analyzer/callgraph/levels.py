"""Function levels, as TrainCheck defines them."""

from collections import defaultdict
from dataclasses import replace

from everycall.analyzer.callgraph.model import CallGraph, is_within
from everycall.analyzer.callgraph.queries import distances


def with_levels(graph: CallGraph, *, is_script: bool) -> CallGraph:
    """Give each node the number of nodes on the shortest path to it from a root.

    A root is a function, method or class that no other calls, uses or defines. A module's body
    does not count as a user. Nor, in a script, does a class's own method: a model that names
    itself is still where it all starts. What no root leads to keeps the level None.
    """
    names = {name for name, node in graph.nodes.items() if node.kind != "module"}
    below: dict[str, list[str]] = defaultdict(list)
    used = set()
    for user, name in _relations(graph):
        if user in names and not (is_within(user, name) if is_script else user == name):
            below[user].append(name)
            used.add(name)
    roots = [name for name in names - used if graph.nodes[name].kind != "external"]
    levels = {name: distance + 1 for name, distance in distances(roots, below).items()}
    nodes = {name: node._replace(level=levels.get(name)) for name, node in graph.nodes.items()}
    return replace(graph, nodes=nodes)


def _relations(graph: CallGraph) -> set[tuple[str, str]]:
    calls = {edge[:2] for edge in graph.edges}
    return calls.union(graph.uses, [(name.rpartition(".")[0], name) for name in graph.nodes])
