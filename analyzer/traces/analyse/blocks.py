"""Gathers a step's classified operators into the blocks that the views draw."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise

from msgspec import Struct

from everycall.analyzer.traces.analyse.intervals import extent, shares, starting_in
from everycall.analyzer.traces.analyse.phases import PhasedOp, first_sequence
from everycall.analyzer.traces.model import ComputeBlock, Phase, Span
from everycall.analyzer.traces.read.operators import BACKWARD_PREFIX, MODULE_PREFIX, Op, OpKind

MAX_BLOCKS = 500
_OTHERS = " and others"


class _Group(Struct, gc=False):
    name: str
    phase: Phase
    ops: list[Op]


def gather(items: Sequence[PhasedOp], launches: Sequence[Op], origin: float) -> list[ComputeBlock]:
    """Blocks in order of start, each with the device work of the `launches` made during it."""
    groups: list[_Group] = []
    layers = _Layers(any(item.op.kind is OpKind.MODULE for item in items))
    for decided, run in groupby(items, lambda item: item.phase):
        phase: Phase = decided or "other"
        ops = [item.op for item in run]
        if phase == "backward" and ops[0].kind is not OpKind.FOREIGN:
            groups += _backward(ops, layers)
            continue
        if phase in ("forward", "other") or ops[0].kind is OpKind.FOREIGN:
            by_name = ops[0].kind is OpKind.FOREIGN or (phase == "forward" and not layers.known)
            made = list(_detailed(phase, ops, by_name=by_name))
        else:
            made = [_group(phase, ops)]
        if phase in ("forward", "loss"):
            layers.add(made)
        groups += made
    groups = list(_thinned(groups))
    kernels = [_kernels(group, launches) for group in groups]
    blocks = [_block(group, own, origin) for group, own in zip(groups, kernels, strict=True)]
    spans = [[((start := op.start - origin), start + op.duration) for op in own] for own in kernels]
    for block, share in zip(blocks, shares(spans), strict=True):
        block.critical_us = share
    return blocks


class _Layers:
    """Finds the forward block that made a backward node, by autograd's sequence numbers.

    An operator bears the number that the next node will get, so node N was made by the last block
    that began with N or less.
    """

    def __init__(self, known: bool) -> None:
        self.known = known
        self._firsts: list[int] = []
        self._names: list[str] = []

    def add(self, groups: list[_Group]) -> None:
        for group in groups if self.known else ():
            numbers = (number for number in map(first_sequence, group.ops) if number is not None)
            if (first := next(numbers, None)) is not None:
                self._firsts.append(first)
                self._names.append(group.name)

    def name(self, node: Op) -> str:
        sequence = first_sequence(node)
        index = 0 if sequence is None else bisect_right(self._firsts, sequence)
        return f"{self._names[index - 1]}.backward" if index else _label(node.name)


def _detailed(phase: Phase, ops: list[Op], *, by_name: bool) -> Iterator[_Group]:
    """A block for each layer, and for what lies between two or for each repeated operator."""
    runs, module = [ops[:1]], OpKind.MODULE
    for before, op in pairwise(ops):
        if (
            (by_name and before.name != op.name)
            or module in (before.kind, op.kind)
            # What follows a call for a collective may first wait for it, which is not computation.
            or before.name.startswith("c10d::")
        ):
            runs.append([op])
        else:
            runs[-1].append(op)
    for run in runs:
        if by_name:
            yield _Group(_label(run[0].name), phase, run)
            continue
        group = _group(phase, run)
        if any(op.name != run[0].name for op in run):
            group.name += _OTHERS
        yield group


def _backward(ops: list[Op], layers: _Layers) -> list[_Group]:
    """A block for each layer's nodes, with the accumulation of gradients that follows them."""
    nodes = [index for index, op in enumerate(ops) if op.kind is OpKind.BACKWARD]
    first, last = (nodes[0], nodes[-1]) if nodes else (0, -1)
    groups: list[_Group] = []
    for op in ops[first : last + 1]:
        follows = op.kind is not OpKind.BACKWARD or op.name.endswith("AccumulateGrad")
        name = groups[-1].name if groups and follows else layers.name(op)
        if not groups or name != groups[-1].name:
            groups.append(_Group(name, "backward", [] if groups else ops[:first]))
        groups[-1].ops.append(op)
    # DDP then waits for each bucket in turn, takes views of it and copies them. The waits are
    # not computation, so each bucket is a block.
    buckets: list[list[Op]] = []
    for op in ops[last + 1 :]:
        if not buckets or buckets[-1][-1].name != op.name == "aten::as_strided":
            buckets.append([])
        buckets[-1].append(op)
    return groups + [_Group(_label(bucket[-1].name), "backward", bucket) for bucket in buckets]


def _group(phase: Phase, ops: list[Op]) -> _Group:
    """Named after its longest operator."""
    return _Group(_label(max(ops, key=lambda op: op.duration).name), phase, ops)


@lru_cache(maxsize=4096)
def _label(name: str) -> str:
    name = name.removeprefix(MODULE_PREFIX).removeprefix(BACKWARD_PREFIX)
    return name.removeprefix("torch.distributed.ddp.reducer::").removeprefix("aten::")


def _thinned(groups: list[_Group]) -> Iterator[_Group]:
    """Join neighbours of one phase until a step has about `MAX_BLOCKS`, which a page can draw."""
    size = -(-len(groups) // MAX_BLOCKS)
    for phase, run in groupby(groups, lambda group: group.phase):
        neighbours = list(run)
        for index in range(0, len(neighbours), size):
            joined = neighbours[index : index + size]
            longest = max(joined, key=lambda group: group.ops[-1].end - group.ops[0].start)
            name = longest.name.removesuffix(_OTHERS) + _OTHERS if joined[1:] else longest.name
            yield _Group(name, phase, [op for group in joined for op in group.ops])


def _kernels(group: _Group, launches: Sequence[Op]) -> list[Op]:
    communication = OpKind.COLLECTIVE_KERNEL
    during = starting_in(launches, group.ops[0].start, max([op.end for op in group.ops]))
    return [op for launch in during for op in launch.children if op.kind is not communication]


def _block(group: _Group, kernels: list[Op], origin: float) -> ComputeBlock:
    return ComputeBlock(
        name=group.name,
        phase=group.phase,
        host=extent(group.ops, origin) or Span(0.0, 0.0),
        device=extent(kernels, origin),
        device_us=sum([kernel.duration for kernel in kernels]),
        host_us=sum([op.duration for op in group.ops]),
    )
