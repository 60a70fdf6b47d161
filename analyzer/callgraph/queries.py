"""Finding nodes by name, and cutting out the part of a graph that answers a question."""

import difflib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from everycall.analyzer.callgraph.model import CallGraph, Edge, is_within
from everycall.lib_scraping.errors import InputError

_MOST_SUGGESTIONS = 5


def find(graph: CallGraph, name: str) -> str:
    """The node that a name means: in full, by its end (`Linear.forward`), or as it is imported."""
    name = name.strip()
    if name in graph.nodes:
        return name
    wanted = name.split(".")
    matching = [each for each in graph.nodes if _abbreviates(wanted, each.split("."))]
    for is_better in (
        lambda each: each.endswith(f".{name}"),
        lambda each: graph.nodes[each].module in graph.modules,
        # `torch.manual_seed` is `torch.random.manual_seed`, not a method of that name.
        lambda each: len(wanted) > 1 and _depth(graph, each) == 1,
    ):
        matching = list(filter(is_better, matching)) or matching
    if len(matching) == 1:
        return matching[0]
    if matching:
        raise InputError(f"{name} could be {_listed(matching)}. Give more of its name.")
    tails = {".".join(each.split(".")[-len(wanted) :]): each for each in graph.nodes}
    close = [tails[each] for each in difflib.get_close_matches(name, tails, 3)]
    mend = f" Did you mean {_listed(close)}?" if close else ""
    raise InputError(f"The graph of {graph.name} has no {name}.{mend}")


def _abbreviates(wanted: list[str], parts: list[str]) -> bool:
    remaining = iter(parts)
    return wanted[-1] == parts[-1] and all(part in remaining for part in wanted)


def _depth(graph: CallGraph, name: str) -> int:
    return name.count(".") - graph.nodes[name].module.count(".")


def _listed(names: list[str]) -> str:
    rest = len(names) - _MOST_SUGGESTIONS
    return " or ".join(names[:_MOST_SUGGESTIONS] + [f"{rest} more"] * (rest > 0))


def distances(
    starts: Iterable[str], following: Mapping[str, Iterable[str]], limit: int | None = None
) -> dict[str, int]:
    """The number of steps to each name that can be reached, nearest first."""
    found = dict.fromkeys(starts, 0)
    waiting = list(found)
    for name in waiting:
        for other in following.get(name, ()) if found[name] != limit else ():
            if other not in found:
                found[other] = found[name] + 1
                waiting.append(other)
    return found


def neighbours(graph: CallGraph, *, upward: bool = False) -> dict[str, dict[str, list[Edge]]]:
    """For each node its callees, or its callers, with the edges that lead to each."""
    found: dict[str, dict[str, list[Edge]]] = defaultdict(dict)
    for edge in graph.edges:
        near, far = (edge.callee, edge.caller) if upward else (edge.caller, edge.callee)
        found[near].setdefault(far, []).append(edge)
    return found


def used_from(graph: CallGraph, modules: Collection[str]) -> set[str]:
    """What the code of these modules calls or names, itself or through other code."""
    own = [node.name for node in graph.nodes.values() if node.module in modules]
    called = distances(own, neighbours(graph))
    # A class without an `__init__` of its own, or a function that is passed on, is only named.
    return {*called, *(used for user, used in graph.uses if user in called)}


def members(graph: CallGraph, name: str) -> list[str]:
    """A function, or a class or module with all that it defines."""
    if graph.nodes[name].kind in ("class", "module"):
        return [each for each in graph.nodes if is_within(each, name)]
    return [name]


def restricted(
    graph: CallGraph, names: Collection[str], edges: list[Edge] | None = None
) -> CallGraph:
    """These nodes with the edges between them, or with the given edges and their ends."""
    if edges is None:
        edges = [edge for edge in graph.edges if edge.caller in names and edge.callee in names]
    kept = {*names, *(edge.caller for edge in edges), *(edge.callee for edge in edges)}
    return replace(
        graph,
        nodes={name: node for name, node in graph.nodes.items() if name in kept},
        edges=edges,
        uses=[pair for pair in graph.uses if kept.issuperset(pair)],
        attributes=[pair for pair in graph.attributes if pair[0] in names],
        unresolved=[call for call in graph.unresolved if call.caller in names],
    )


def within(graph: CallGraph, namespace: str) -> CallGraph:
    """What is defined in a namespace, and the calls that stay in it."""
    namespace = namespace.strip()
    if not any(is_within(name, namespace) for name in graph.nodes):
        namespace = find(graph, namespace)
    return restricted(graph, {name for name in graph.nodes if is_within(name, namespace)})


def reached(
    graph: CallGraph, name: str, depth: int | None = None, *, upward: bool = False
) -> CallGraph:
    """What a function or class calls within `depth` steps, or what calls it."""
    starts = members(graph, find(graph, name))
    return restricted(graph, distances(starts, neighbours(graph, upward=upward), depth))


def shortest_path(graph: CallGraph, source: str, target: str) -> list[Edge] | None:
    """The calls that lead from one function or class to another, or None if none do."""
    callers = neighbours(graph, upward=True)
    steps = distances(members(graph, find(graph, source)), neighbours(graph))
    ends = [name for name in members(graph, find(graph, target)) if name in steps]
    if not ends:
        return None
    path: list[Edge] = []
    name = min(ends, key=steps.__getitem__)
    while steps[name]:
        nearer = next(each for each in callers[name] if steps.get(each) == steps[name] - 1)
        path.insert(0, callers[name][nearer][0])
        name = nearer
    return path


def by_module(graph: CallGraph) -> dict[str, CallGraph]:
    """For each module with source, its definitions and the calls that they make."""
    names: dict[str, set[str]] = defaultdict(set)
    edges: dict[str, list[Edge]] = defaultdict(list)
    for node in graph.nodes.values():
        if node.file:
            names[node.module].add(node.name)
    for edge in graph.edges:
        edges[graph.nodes[edge.caller].module].append(edge)
    return {
        module: replace(
            restricted(graph, own, edges[module]), name=module, modules=frozenset({module})
        )
        for module, own in names.items()
    }
