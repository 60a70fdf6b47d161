"""Links each collective to the computation that launched it and to the time that it really took.

With NCCL the host's operator is only the enqueue, and the work is the kernels launched inside it.
With gloo the operator is the work, on a thread of its own, and only order ties it to its call.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

from msgspec import Struct

from everycall.analyzer.traces.analyse.critical_path import Activity
from everycall.analyzer.traces.analyse.intervals import Coverage, extent, shares, starting_in
from everycall.analyzer.traces.model import HOST_BACKENDS, Collective, ComputeBlock, Span
from everycall.analyzer.traces.read.operators import Op, OpKind, by_start
from everycall.analyzer.traces.read.threads import Thread, Trace

_KERNEL_OPERATION = re.compile(r"(?:Kernel|Func)_([A-Za-z]+)")


class _Exchange(Struct, gc=False):
    op: Op
    """The collective, or the launch of a kernel that has none."""
    name: str
    kernels: list[Op]
    bytes: int | None
    group: str
    asked_at: float

    @property
    def work(self) -> list[Op]:
        """What ran while data moved: nothing, for NCCL without device events."""
        return self.kernels or ([self.op] if self.name.startswith(HOST_BACKENDS) else [])


class Communication:
    """All of a trace's collectives."""

    def __init__(self, trace: Trace, activity: Activity) -> None:
        self._activity = activity
        exchanges = [each for thread in trace.threads for each in _exchanges(thread, trace.groups)]
        self._exchanges = sorted(exchanges, key=lambda exchange: exchange.op.start)
        self._starts = [exchange.op.start for exchange in self._exchanges]
        _pair_with_calls(self._exchanges, trace)

    def during(
        self, step: Op, blocks: Sequence[ComputeBlock]
    ) -> tuple[list[Collective], float, float]:
        """The collectives that began in a step, the time that any ran, and its hidden part."""
        exchanges = self._exchanges[
            bisect_left(self._starts, step.start) : bisect_left(self._starts, step.end)
        ]
        if not exchanges:
            return [], 0.0, 0.0
        block_starts = [block.host.start for block in blocks]
        collectives = []
        for exchange in exchanges:
            op, kernels, bare = exchange.op, exchange.kernels, exchange.op.kind is OpKind.LAUNCH
            launcher = bisect_right(block_starts, exchange.asked_at - step.start)
            running, exposed = self._exposure(exchange.work, step)
            collectives.append(
                Collective(
                    name=exchange.name,
                    host=Span(op.start - step.start, op.start - step.start + op.duration),
                    host_us=0.0 if bare else op.duration,
                    device=extent(kernels, step.start),
                    device_us=sum([kernel.duration for kernel in kernels]),
                    kernels=len(kernels),
                    bytes=exchange.bytes,
                    hidden_us=max(0.0, running - sum([end - start for start, end in exposed])),
                    launched_by=launcher - 1 if launcher else None,
                    bare=bare,
                    group=exchange.group,
                    exposed=exposed,
                )
            )
        critical = shares([each.exposed for each in collectives])
        for each, share in zip(collectives, critical, strict=True):
            each.critical_us = share
        work = Coverage([op for exchange in exchanges for op in exchange.work], step.start)
        running = sum([end - start for start, end in work])
        return collectives, running, max(0.0, running - sum(critical))

    def _exposure(self, work: list[Op], step: Op) -> tuple[float, list[Span]]:
        """How long some work ran, and when nothing computed beside it."""
        running, exposed = 0.0, []
        for op in work:
            running += op.duration
            exposed += self._activity.not_computing(op, step)
        return running, exposed


def _exchanges(thread: Thread, groups: Mapping[Op, str]) -> Iterator[_Exchange]:
    claimed: set[int] = set()
    dispatch = None
    for op in thread.communication:
        if op.kind is OpKind.DISPATCH:
            dispatch = op
            continue
        kernels = _collective_kernels(starting_in(thread.launches, op.start, op.end))
        claimed.update(map(id, kernels))
        around = [dispatch] if dispatch and op.start < dispatch.end else []
        sources = (*around, op, *kernels)
        size = next((source.bytes for source in sources if source.bytes is not None), None)
        group = next((groups[source] for source in sources if source in groups), "")
        yield _Exchange(op, op.name, kernels, size, group, op.start)
    wanted = OpKind.COLLECTIVE_KERNEL
    for launch in thread.launches:
        for kernel in launch.children:
            if kernel.kind is wanted and id(kernel) not in claimed:
                name, group = _bare_name(kernel.name), groups.get(kernel, "")
                yield _Exchange(launch, name, [kernel], kernel.bytes, group, launch.start)


def _collective_kernels(launches: Iterable[Op]) -> list[Op]:
    wanted = OpKind.COLLECTIVE_KERNEL
    return [kernel for launch in launches for kernel in launch.children if kernel.kind is wanted]


@lru_cache(maxsize=256)
def _bare_name(kernel: str) -> str:
    """`ncclDevKernel_AllReduce_Sum_f32` gives `kernel:all_reduce`."""
    match = _KERNEL_OPERATION.search(kernel)
    return "kernel:" + re.sub(r"(?<=.)(?=[A-Z])", "_", match[1] if match else "unknown").lower()


def _pair_with_calls(exchanges: list[_Exchange], trace: Trace) -> None:
    """Give each of gloo's operators the oldest call of its kind that is still unanswered."""
    on_host = [exchange for exchange in exchanges if exchange.name.startswith(HOST_BACKENDS)]
    if not on_host:
        return
    calls: dict[str, deque[Op]] = defaultdict(deque)
    for op in sorted(_unanswered_calls(trace), key=by_start):
        calls[_operation(op.name)].append(op)
    for exchange in on_host:
        waiting = calls[_operation(exchange.name)]
        if waiting and waiting[0].start <= exchange.op.start:
            exchange.asked_at = waiting.popleft().start


def _unanswered_calls(trace: Trace) -> Iterator[Op]:
    """Calls into c10d, except those that a device's backend answered on the spot."""
    for thread in trace.threads:
        for op in thread.communication:
            inner = starting_in(thread.communication, op.start, op.end)
            if op.name.startswith("c10d::") and not any(
                other.kind is OpKind.COLLECTIVE and not other.name.startswith(HOST_BACKENDS)
                for other in inner
            ):
                yield op


def _operation(name: str) -> str:
    """The same word for `c10d::_allgather_base_` and `gloo:all_gather`."""
    return re.sub(r"^.*:|_|base|coalesced|into|tensor", "", name)
