"""Accounts for every moment of a step as computation, communication or waiting.

The path follows whatever does the work: the device if the trace has kernels, and else the host.
While that computes, the moment is computation. While it does not and a collective runs, it is
communication. The rest is waiting: for the host to launch a kernel, for a batch, or for Python.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from everycall.analyzer.traces.analyse.intervals import Coverage, shares, starting_in
from everycall.analyzer.traces.analyse.steps import Window
from everycall.analyzer.traces.analyse.stretches import Division
from everycall.analyzer.traces.model import HOST_BACKENDS, ComputeBlock, Span, Stretch
from everycall.analyzer.traces.read.operators import Op, OpKind
from everycall.analyzer.traces.read.threads import Trace


class Activity:
    """When anything computes, communicates or copies, over a whole trace."""

    def __init__(self, trace: Trace, windows: Sequence[Window]) -> None:
        self._origin = origin = windows[0].marker.start
        self._on_device = bool(trace.kernels)
        computing = _of_kind(trace.kernels, OpKind.KERNEL)
        if not self._on_device:
            for thread in trace.threads:
                computing += _computing(thread.roots, thread.communication)
            for roots in (roots for window in windows for roots in window.roots.values()):
                computing += _of_kind(roots, OpKind.FOREIGN)
        collectives = _of_kind(trace.kernels, OpKind.COLLECTIVE_KERNEL)
        for thread in trace.threads:
            collectives += [op for op in thread.communication if op.name.startswith(HOST_BACKENDS)]
        copies = _of_kind(trace.kernels, OpKind.COPY)

        self._computing = Coverage(computing, origin)
        self._or_communicating = Coverage(computing + collectives, origin)
        self._or_copying = Coverage(computing + collectives + copies, origin)

    def not_computing(self, op: Op, step: Op) -> list[Span]:
        """The parts of an operator's time in which nothing computed, counted from the step."""
        start, shift = op.start - self._origin, step.start - self._origin
        gaps = self._computing.gaps(start, start + op.duration)
        return [Span(begin - shift, end - shift) for begin, end in gaps]

    def follow(self, step: Op, division: Division, blocks: Sequence[ComputeBlock]) -> list[Stretch]:
        """The path through each part of a step. Without a device, blocks get their share here."""
        if not self._on_device:
            for block, share in zip(blocks, shares([[each.host] for each in blocks]), strict=True):
                block.critical_us = max(0.0, share - self._parts(step, block.host)[1])
        starts = [block.host.start for block in blocks]
        stretches = []
        for phase, span in division:
            computation, communication, waiting = self._parts(step, span)
            work = computation
            if self._on_device:
                # What the device ran meanwhile may have been launched in an earlier phase.
                begun = blocks[bisect_left(starts, span.start) : bisect_left(starts, span.end)]
                work = sum([block.critical_us for block in begun])
            own = work + waiting
            stretches.append(Stretch(phase, span, computation, communication, waiting, own))
        return stretches

    def _parts(self, step: Op, span: Span) -> tuple[float, float, float]:
        """Computation, communication and waiting. A copy computes, but hides no collective."""
        shift = step.start - self._origin
        start, end = span.start + shift, span.end + shift
        busy = self._or_copying.within(start, end)
        exposed = self._or_communicating.within(start, end) - self._computing.within(start, end)
        return max(0.0, busy - exposed), max(0.0, exposed), max(0.0, end - start - busy)


def _of_kind(ops: Iterable[Op], kind: OpKind) -> list[Op]:
    return [op for op in ops if op.kind is kind]


def _computing(ops: Iterable[Op], communication: Sequence[Op]) -> Iterator[Op]:
    """The outermost operators that ask for no collective, and so cannot be waiting for one."""
    for op in ops:
        if op.kind in (OpKind.DISPATCH, OpKind.COLLECTIVE) or op.name.endswith("wait_tensor"):
            continue
        is_work = op.kind in (OpKind.OPERATOR, OpKind.BACKWARD)
        if is_work and not starting_in(communication, op.start, op.end):
            yield op
        else:
            yield from _computing(op.children, communication)
