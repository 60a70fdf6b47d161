"""A step as a graph of what waits for what, with its critical path."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from analyzer.traces.model import Json, Span
from analyzer.traces.view.lanes import Bar, Lanes

_Edges = dict[tuple[Bar, Bar], str]

# A collective that happens to end in the usual pause between two blocks held nothing up.
_PAUSES_IN_A_WAIT = 3


def graph(lanes: Lanes) -> Json:
    """A step of `/dag`. The collectives of one kind that one block launched are one node."""
    computation, communication = lanes.computation, list(_grouped(lanes.communication))
    edges = _edges(computation, communication)
    path = _critical_path(computation, communication, edges)
    critical, critical_edges = set(path), set(pairwise(path))
    ids = {
        bar: f"{'comp' if bar.phase else 'comm'}_{number}"
        for number, bar in enumerate([*computation, *communication], 1)
    }
    return {
        "nodes": [
            {
                "id": name,
                "label": bar.name,
                "lane": "top" if bar.phase else "bottom",
                **lanes.describe(bar),
                "critical": bar in critical,
            }
            for bar, name in ids.items()
        ],
        "edges": [
            {
                "source": ids[source],
                "target": ids[target],
                "kind": kind,
                "critical": (source, target) in critical_edges,
            }
            for (source, target), kind in edges.items()
        ],
    }


def _grouped(bars: list[Bar]) -> Iterator[Bar]:
    groups = defaultdict(list)
    for bar in bars:
        groups[bar.launcher or bar, bar.name].append(bar)
    for group in groups.values():
        first = group[0]
        span = Span(min(bar.span.start for bar in group), max(bar.span.end for bar in group))
        details: Json = {"count": len(group)}
        for key in first.details:
            values = [bar.details[key] for bar in group]
            details[key] = None if None in values else round(sum(values), 6)
        yield Bar(first.name, span, None, details, first.launcher, first.operation)


def _edges(computation: list[Bar], communication: list[Bar]) -> _Edges:
    edges: _Edges = {}
    for before, after in pairwise(computation):
        arrives = after.phase == "optimizer" and before.phase not in ("optimizer", "loss")
        edges[before, after] = "to_optimizer" if arrives else "seq"

    position = {bar: index for index, bar in enumerate(computation)}
    last_reductions: dict[Bar, Bar] = {}
    for bar in sorted(communication, key=lambda bar: bar.span.end):
        later = computation[position[bar.launcher] + 1 :] if bar.launcher else computation
        in_backward = bar.launcher is not None and bar.launcher.phase == "backward"
        reduces = in_backward and "reduce" in bar.operation
        if bar.launcher:
            edges[bar.launcher, bar] = "backward_to_allreduce" if reduces else "seq"
        if follower := next((block for block in later if block.span.start >= bar.span.end), None):
            edges[bar, follower] = _kind(bar, follower, reduces)
        optimizer = next((block for block in later if block.phase == "optimizer"), None)
        if reduces and optimizer:
            last_reductions[optimizer] = bar
    for optimizer, bar in last_reductions.items():
        edges[bar, optimizer] = "allreduce_to_optimizer"

    for before, after in pairwise(communication):
        # It was queued behind the one before: that ended after it was asked for, and then it began.
        asked_at = after.launcher.span.end if after.launcher else before.span.start
        if asked_at < before.span.end <= after.span.start:
            edges[before, after] = "seq"
    return edges


def _kind(collective: Bar, follower: Bar, reduces: bool) -> str:
    if collective.operation == "broadcast" and follower.phase == "forward":
        return "bcast_to_first_forward"
    if reduces and follower.phase == "backward":
        return "allreduce_to_next_backward"
    return "allreduce_to_optimizer" if reduces and follower.phase == "optimizer" else "seq"


def _critical_path(computation: list[Bar], communication: list[Bar], edges: _Edges) -> list[Bar]:
    """From the node that ends last, back through whichever node each one had to wait for."""
    pauses = [
        max(0.0, after.span.start - before.span.end) for before, after in pairwise(computation)
    ]
    chance = _PAUSES_IN_A_WAIT * median(pauses or [0.0])
    sources = defaultdict(list)
    for source, target in edges:
        sources[target].append(source)

    def lateness(bar: Bar) -> float:
        return bar.span.end - (0 if bar.phase else chance)

    path: dict[Bar, None] = {}
    candidates = [*computation, *communication]
    while candidates:
        bar = max(candidates, key=lateness)
        path[bar] = None
        candidates = [source for source in sources[bar] if source not in path]
    return list(reversed(path))
