"""Folds a thread's operators into a tree that has one node for each path of names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from everycall.analyzer.traces.model import TreeNode
from everycall.analyzer.traces.read.operators import ON_DEVICE, Op, OpKind


def tree(name: str, roots: Sequence[Op]) -> TreeNode:
    """A node for the thread itself, whose children are in the order of their first call."""
    children = _fold(roots)
    host_us, device_us, collectives_us = _totals(children)
    return TreeNode(name, 1, host_us, 0.0, device_us, children, collectives_us)


def hottest(trees: Iterable[TreeNode], count: int) -> list[TreeNode]:
    """The operators and kernels that take most time of their own, wherever they are called from."""
    totals: dict[str, TreeNode] = {}
    pending = [call for thread in trees for call in thread.children]
    while pending:
        call = pending.pop()
        pending += call.children
        total = totals.setdefault(call.name, TreeNode(call.name, 0, 0.0, 0.0, 0.0, []))
        total.calls += call.calls
        total.self_us += call.self_us
        total.device_us += 0.0 if call.children else call.device_us
    return sorted(totals.values(), key=lambda call: -(call.self_us + call.device_us))[:count]


def _fold(ops: Sequence[Op]) -> list[TreeNode]:
    by_name = defaultdict(list)
    for op in ops:
        by_name[op.name].append(op)
    calls = []
    for name, same in by_name.items():
        time = 0.0
        inner: list[Op] = []
        for op in same:
            time += op.duration
            inner += op.children
        if same[0].kind in ON_DEVICE:
            collectives_us = time if same[0].kind is OpKind.COLLECTIVE_KERNEL else 0.0
            calls.append(TreeNode(name, len(same), 0.0, 0.0, time, [], collectives_us))
        elif inner:
            children = _fold(inner)
            inner_us, device_us, collectives_us = _totals(children)
            own = max(0.0, time - inner_us)
            calls.append(TreeNode(name, len(same), time, own, device_us, children, collectives_us))
        else:
            calls.append(TreeNode(name, len(same), time, time, 0.0, []))
    return calls


def _totals(calls: list[TreeNode]) -> tuple[float, float, float]:
    host = device = collectives = 0.0
    for call in calls:
        host += call.host_us
        device += call.device_us
        collectives += call.collectives_us
    return host, device, collectives
