"""Folds a thread's operators into a tree that has one node for each path of names."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from analyzer.traces.model import Call
from analyzer.traces.operators import ON_DEVICE, Op


def tree(name: str, roots: Sequence[Op]) -> Call:
    """A node for the thread itself, whose children are in the order of their first call."""
    children = _fold(roots)
    host_us, device_us = _totals(children)
    return Call(name, 1, host_us, 0.0, device_us, children)


def hottest(trees: Iterable[Call], count: int) -> list[Call]:
    """The operators and kernels that take most time of their own, wherever they are called from."""
    totals: dict[str, Call] = {}
    pending = [call for thread in trees for call in thread.children]
    while pending:
        call = pending.pop()
        pending += call.children
        total = totals.setdefault(call.name, Call(call.name, 0, 0.0, 0.0, 0.0, []))
        total.calls += call.calls
        total.self_us += call.self_us
        total.device_us += 0.0 if call.children else call.device_us
    return sorted(totals.values(), key=lambda call: -(call.self_us + call.device_us))[:count]


def _fold(ops: Sequence[Op]) -> list[Call]:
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
            calls.append(Call(name, len(same), 0.0, 0.0, time, []))
        elif inner:
            children = _fold(inner)
            inner_us, device_us = _totals(children)
            calls.append(
                Call(name, len(same), time, max(0.0, time - inner_us), device_us, children)
            )
        else:
            calls.append(Call(name, len(same), time, time, 0.0, []))
    return calls


def _totals(calls: list[Call]) -> tuple[float, float]:
    host_us = device_us = 0.0
    for call in calls:
        host_us += call.host_us
        device_us += call.device_us
    return host_us, device_us
