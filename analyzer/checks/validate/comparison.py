"""Holds the calls that ran against the static graph."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from everycall.analyzer.checks.validate.model import Reach, Replay, Seen
from everycall.analyzer.checks.validate.replaying import Observation
from everycall.analyzer.checks.validate.static import StaticGraph

_Edges = dict[tuple[str, str], Seen]

# More than this cannot be read in one picture, and every entry stores its own.
_DRAWN_NODES, _DRAWN_EDGES = 16, 20


def compare(seen: Observation, static: StaticGraph) -> Replay:
    edges = _edges(seen.calls, static)
    starts = seen.replay.starts or [callee for caller, callee in seen.calls if not caller]
    return replace(
        seen.replay,
        functions=len({callee for _, callee in seen.calls}),
        edges=dict(Counter(edges.values())),
        graph=_nearest(edges, starts[:_DRAWN_NODES]),
    )


def reach(seen: Sequence[Observation], static: StaticGraph, public: Mapping[str, str]) -> Reach:
    """`public` has the definition of each public path."""
    calls = {call for each in seen for call in each.calls}
    ran = {callee for _, callee in calls}
    edges = _edges(sorted(calls), static)
    # A compiled function is reached without a frame, once its first call has filled the cache.
    replayed = {each.replay.name for each in seen if each.replay.outcome == "replays"}
    return Reach(
        calls=len(seen),
        scope=static.scope,
        functions=len(static.callees),
        executed=len(ran & static.callees.keys()),
        edges=dict(Counter(edges.values())),
        run_time_only=[edge for edge, who in edges.items() if who == "run time"],
        public=len(public),
        unreached=sorted(path for path in public.keys() - replayed if public[path] not in ran),
    )


def _edges(calls: Sequence[tuple[str, str]], static: StaticGraph) -> _Edges:
    """The edges that ran, and then the other static edges of the functions that ran."""
    edges: _Edges = {}
    for caller, callee in calls:
        if caller in static.callees:
            edges[caller, callee] = "both" if callee in static.callees[caller] else "run time"
        elif caller:
            edges[caller, callee] = "not compared"
    for function in dict.fromkeys(callee for _, callee in calls):
        for callee in sorted(static.callees.get(function, ())):
            edges.setdefault((function, callee), "static")
    return edges


def _nearest(edges: _Edges, starts: Iterable[str]) -> list[tuple[str, str, Seen]]:
    """Breadth first through what ran. Edges that were not taken get the room that is left."""
    leaving = defaultdict(list)
    for (caller, callee), who in edges.items():
        leaving[caller].append((callee, who))
    nodes = list(starts)
    kept: list[tuple[str, str, Seen]] = []
    for is_static in (False, True):
        for caller in nodes:
            for callee, who in leaving[caller]:
                if (who == "static") != is_static:
                    continue
                if callee not in nodes and len(nodes) < _DRAWN_NODES:
                    nodes.append(callee)
                elif callee not in nodes or len(kept) >= _DRAWN_EDGES:
                    continue
                kept.append((caller, callee, who))
    return kept
