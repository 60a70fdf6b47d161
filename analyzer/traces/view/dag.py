"""A step as a graph of what waits for what, with its critical path."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import accumulate, groupby, pairwise

from msgspec.structs import replace

from everycall.analyzer.traces.model import Json, Phase, Span
from everycall.analyzer.traces.view.lanes import Bar, Lanes
from everycall.analyzer.traces.view.units import ms

_Edges = dict[tuple[Bar, Bar], str]

# A hidden collective still shows in the pauses between kernels. To be critical it must be exposed
# for this share of its own time, or of the step's.
_OF_ITSELF, _OF_THE_STEP = 0.1, 0.01


def graph(lanes: Lanes, fold: Collection[Phase] = ()) -> Json:
    """A step of `/dag`, in which each unbroken run of a phase in `fold` is one node.

    So are the collectives of one kind that one node launched. `order` numbers the nodes so that
    every edge leads forward, and the critical edges join each critical node to the next.
    """
    stands_for = dict(_folded(lanes.computation, fold))
    computation = list(dict.fromkeys(stands_for.values()))
    communication = list(_grouped(lanes.communication, stands_for))
    critical = {bar for bar in (*computation, *communication) if _is_critical(bar, lanes)}
    order = _order(computation, communication, critical)
    path = dict.fromkeys(pairwise(sorted(critical, key=order.__getitem__)))
    edges = _edges(computation, communication)
    edges |= {pair: "seq" for pair in path if pair not in edges}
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
                "order": order[bar],
            }
            for bar, name in ids.items()
        ],
        "edges": [
            {
                "source": ids[source],
                "target": ids[target],
                "kind": kind,
                "critical": (source, target) in path,
            }
            for (source, target), kind in edges.items()
            if order[source] < order[target]
        ],
    }


def _folded(bars: list[Bar], fold: Collection[Phase]) -> Iterator[tuple[Bar, Bar]]:
    """Each block, and the node that stands for it."""
    for phase, run in groupby(bars, lambda bar: bar.phase):
        blocks = list(run)
        if phase in fold:
            whole = replace(_joined(blocks), name=phase)
            yield from ((block, whole) for block in blocks)
        else:
            yield from zip(blocks, blocks, strict=True)


def _grouped(bars: list[Bar], stands_for: dict[Bar, Bar]) -> Iterator[Bar]:
    groups = defaultdict(list)
    for bar in bars:
        groups[stands_for[bar.launcher] if bar.launcher else bar, bar.name].append(bar)
    for (launcher, _), group in groups.items():
        yield replace(_joined(group), launcher=launcher if launcher.phase else None)


def _joined(bars: list[Bar]) -> Bar:
    span = Span(min(bar.span.start for bar in bars), max(bar.span.end for bar in bars))
    details: Json = {"count": len(bars)}
    for key in bars[0].details:
        values = [bar.details[key] for bar in bars]
        details[key] = None if None in values else round(sum(values), 6)
    exposed = [each for bar in bars for each in bar.exposed]
    return replace(bars[0], span=span, details=details, exposed=exposed)


def _is_critical(bar: Bar, lanes: Lanes) -> bool:
    least = min(_OF_ITSELF * bar.details["work_ms"], _OF_THE_STEP * ms(lanes.length_us))
    return bool(bar.details["critical_ms"] > (0 if bar.phase else least))


def _order(computation: list[Bar], communication: list[Bar], critical: set[Bar]) -> dict[Bar, int]:
    """A collective follows its launcher or, if critical, the block where it is exposed longest."""
    starts = list(accumulate((bar.span.start for bar in computation), max))
    places = {bar: (index, False, 0.0) for index, bar in enumerate(computation)}
    for bar in communication:
        after = places[bar.launcher][0] if bar.launcher else -1
        time = bar.span.start
        if bar in critical and bar.exposed:
            time = max(bar.exposed, key=lambda span: span.end - span.start).start
            after = max(after, bisect_right(starts, time) - 1)
        places[bar] = after, True, time
    return {bar: number for number, bar in enumerate(sorted(places, key=places.__getitem__))}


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
