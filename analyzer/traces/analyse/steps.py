"""Cuts a trace into training steps."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from everycall.analyzer.traces.analyse.intervals import starting_in
from everycall.analyzer.traces.read.operators import Op, OpKind, by_start
from everycall.analyzer.traces.read.threads import Thread, Trace

OPTIMIZER_PREFIX = "Optimizer.step#"
_RANGES = (OpKind.SCOPE, OpKind.FOREIGN)


@dataclass
class Window:
    """A step's marker, and the roots that start during it on each thread that has some."""

    marker: Op
    roots: dict[Thread, list[Op]]
    main: Thread | None
    """The thread that runs the training loop."""


def split(trace: Trace) -> tuple[list[Window], bool]:
    """The steps in order, and whether the trace marks them itself."""
    marked = [(marker, thread) for thread in trace.threads for marker in thread.steps]
    markers = _outermost(marked) or [(marker, None) for marker in _inferred(trace)]
    starts = [marker.start for marker, _ in markers]
    roots = {
        thread: sorted(_within_steps(thread.roots, starts), key=by_start)
        for thread in trace.threads
    }
    windows = []
    for marker, owner in markers:
        inside = {
            thread: list(ops)
            for thread, all_ops in roots.items()
            if (ops := starting_in(all_ops, marker.start, marker.end))
        }
        windows.append(Window(marker, inside, owner if owner in inside else _busiest(inside)))
    return windows, bool(marked)


def _outermost(marked: list[tuple[Op, Thread]]) -> list[tuple[Op, Thread | None]]:
    """XLA repeats a step's marker on each device."""
    kept: list[tuple[Op, Thread | None]] = []
    ends: dict[str, float] = {}
    for marker, thread in sorted(marked, key=lambda pair: (pair[0].start, -pair[0].duration)):
        if marker.start >= ends.get(marker.name, marker.start):
            kept.append((marker, thread))
            ends[marker.name] = marker.end
    return kept


def _inferred(trace: Trace) -> list[Op]:
    """A step ends with the last optimizer before the next backward pass, or with the trace."""
    roots = [op for thread in trace.threads for op in thread.roots] or trace.kernels
    if not roots:
        return []
    cuts: list[float] = []
    differentiated, updated = False, None
    for op in sorted(_landmarks(roots), key=lambda op: op.end):
        if op.kind is not OpKind.BACKWARD:
            updated = op.end if differentiated else None
            continue
        if updated is not None:
            cuts.append(updated)
        differentiated, updated = True, None
    bounds = [min(op.start for op in roots), *cuts, max(op.end for op in roots)]
    return [
        Op(str(number), OpKind.STEP, start, end - start)
        for number, (start, end) in enumerate(pairwise(bounds))
    ]


def _landmarks(ops: Iterable[Op]) -> Iterator[Op]:
    for op in ops:
        if op.kind is OpKind.BACKWARD or op.name.startswith(OPTIMIZER_PREFIX):
            yield op
        if op.kind is OpKind.SCOPE:
            yield from _landmarks(op.children)


def _within_steps(ops: Iterable[Op], starts: list[float]) -> Iterator[Op]:
    """A range in which a step starts, as around the whole loop, gives way to its content."""
    for op in ops:
        crosses = op.kind in _RANGES and bisect_right(starts, op.start) < bisect_left(
            starts, op.end
        )
        if crosses and op.children and not op.name.startswith(OPTIMIZER_PREFIX):
            yield from _within_steps(op.children, starts)
        else:
            yield op


def _busiest(roots: dict[Thread, list[Op]]) -> Thread | None:
    def weight(thread: Thread) -> tuple[bool, bool, float]:
        ops = roots[thread]
        work = sum(op.duration for op in ops if op.kind not in (OpKind.COLLECTIVE, OpKind.LAUNCH))
        # Autograd's own threads begin with a backward node.
        return work > 0, ops[0].kind is not OpKind.BACKWARD, work

    return max(roots, key=weight, default=None)
