"""Links each collective to the computation that launched it and to the time that it really took.

With NCCL the host's operator is only the enqueue, and the work is the kernels launched inside it.
With gloo the operator is the work, on a thread of its own, and only order ties it to its call.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from msgspec import Struct

from analyzer.traces.analyse.blocks import extent
from analyzer.traces.analyse.intervals import Coverage, starting_in
from analyzer.traces.model import Collective, ComputeBlock, Span
from analyzer.traces.read.operators import Op, OpKind, by_start
from analyzer.traces.read.threads import Thread, Trace

_HOST_BACKENDS = ("gloo:", "mpi:")
_KERNEL_OPERATION = re.compile(r"(?:Kernel|Func)_([A-Za-z]+)")


class _Exchange(Struct, gc=False):
    op: Op
    """The collective, or the launch of a kernel that has none."""
    name: str
    kernels: list[Op]
    bytes: int | None
    asked_at: float

    @property
    def work(self) -> list[Op]:
        """What ran while data moved: nothing, for NCCL without device events."""
        return self.kernels or ([self.op] if self.name.startswith(_HOST_BACKENDS) else [])


class Communication:
    """All of a trace's collectives."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        exchanges = [exchange for thread in trace.threads for exchange in _exchanges(thread)]
        self._exchanges = sorted(exchanges, key=lambda exchange: exchange.op.start)
        self._starts = [exchange.op.start for exchange in self._exchanges]
        self._origin = self._starts[0] if exchanges else 0.0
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
            collectives.append(
                Collective(
                    name=exchange.name,
                    host=Span(op.start - step.start, op.start - step.start + op.duration),
                    host_us=0.0 if bare else op.duration,
                    device=extent(kernels, step.start),
                    device_us=sum([kernel.duration for kernel in kernels]),
                    kernels=len(kernels),
                    bytes=exchange.bytes,
                    hidden_us=self._computation.overlap(exchange.work)[1],
                    launched_by=launcher - 1 if launcher else None,
                    bare=bare,
                )
            )
        work = [op for exchange in exchanges for op in exchange.work]
        return collectives, *self._computation.overlap(work)

    @cached_property
    def _computation(self) -> Coverage:
        """When the device computes or, in a trace without one, when the host does."""
        kernel = OpKind.KERNEL
        busy = [op for op in self._trace.kernels if op.kind is kernel]
        if not self._trace.kernels:
            for thread in self._trace.threads:
                busy += _computing(thread.roots, thread.communication)
        return Coverage(busy, self._origin)


def _exchanges(thread: Thread) -> Iterator[_Exchange]:
    claimed: set[int] = set()
    dispatch = None
    for op in thread.communication:
        if op.kind is OpKind.DISPATCH:
            dispatch = op
            continue
        kernels = _collective_kernels(starting_in(thread.launches, op.start, op.end))
        claimed.update(map(id, kernels))
        around = [dispatch] if dispatch and op.start < dispatch.end else []
        sizes = (source.bytes for source in (*around, op, *kernels) if source.bytes is not None)
        yield _Exchange(op, op.name, kernels, next(sizes, None), op.start)
    wanted = OpKind.COLLECTIVE_KERNEL
    for launch in thread.launches:
        for kernel in launch.children:
            if kernel.kind is wanted and id(kernel) not in claimed:
                yield _Exchange(
                    launch, _bare_name(kernel.name), [kernel], kernel.bytes, launch.start
                )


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
    on_host = [exchange for exchange in exchanges if exchange.name.startswith(_HOST_BACKENDS)]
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
                other.kind is OpKind.COLLECTIVE and not other.name.startswith(_HOST_BACKENDS)
                for other in inner
            ):
                yield op


def _operation(name: str) -> str:
    """The same word for `c10d::_allgather_base_` and `gloo:all_gather`."""
    return re.sub(r"^.*:|_|base|coalesced|into|tensor", "", name)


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
