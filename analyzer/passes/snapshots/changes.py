"""Turns the snapshots before and after a pass into the sub-graphs that it changed."""

from everycall.analyzer.passes.model import Graph, Role, Snapshot, Vertex
from everycall.analyzer.passes.snapshots.correspondence import kept_nodes
from everycall.lib_scraping.errors import InputError


def diff(before: Snapshot, after: Snapshot) -> dict[str, Graph]:
    """The `combined`, `eliminated` and `created` graphs, less any that holds no change.

    Each has the changed nodes and, as context, their neighbours. A node that only got another name
    or place is no change. One with other attributes, or moved from one kept operand to another,
    is both eliminated and created.
    """
    _check(before)
    _check(after)
    kept = kept_nodes(before, after)
    old = _keys(before)
    new = _keys(after, len(old)) | {name: old[was] for was, name in kept.items()}
    eliminated = _around(before, old, before.keys() - kept.keys(), "eliminated")
    created = _around(after, new, after.keys() - kept.values(), "created")
    combined = Graph(
        eliminated.nodes | created.nodes,
        {
            source: eliminated.edges.get(source, []) + created.edges.get(source, [])
            for source in eliminated.edges | created.edges
        },
    )
    graphs = {"combined": combined, "eliminated": eliminated, "created": created}
    return {kind: graph for kind, graph in graphs.items() if graph.nodes}


def whole(snapshot: Snapshot) -> Graph:
    """All of a snapshot, as context."""
    return _around(snapshot, _keys(snapshot), set(snapshot), "context")


def _check(snapshot: Snapshot) -> None:
    for name, node in snapshot.items():
        for operand in node.inputs:
            if operand not in snapshot:
                raise InputError(f"Node {name!r} takes {operand!r}, which is not in its snapshot.")


def _keys(snapshot: Snapshot, start: int = 0) -> dict[str, str]:
    # Names cannot be keys: a pass often gives a new node the name of the one that it replaces.
    return {name: str(number) for number, name in enumerate(snapshot, start)}


def _around(snapshot: Snapshot, keys: dict[str, str], changed: set[str], role: Role) -> Graph:
    shown = set(changed)
    edges: dict[str, list[str]] = {}
    for name, node in snapshot.items():
        if name in changed or not changed.isdisjoint(node.inputs):
            for operand in dict.fromkeys(node.inputs):
                if name in changed or operand in changed:
                    shown.update((name, operand))
                    edges.setdefault(keys[operand], []).append(keys[name])
    nodes = {
        keys[name]: Vertex.of(name, node, role if name in changed else "context")
        for name, node in snapshot.items()
        if name in shown
    }
    return Graph(nodes, edges)
