"""Decides which phase of training each of a step's operators belongs to.

Some operators say so by name: autograd's nodes, the optimizer, the data loader. Those are anchors.
What lies between two anchors is judged by the anchors, by the modules and named ranges around it,
and last by the operators themselves, so no particular model, loss or optimizer is assumed.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, takewhile, zip_longest

from msgspec import Struct

from everycall.analyzer.traces.analyse.intervals import starting_in
from everycall.analyzer.traces.analyse.steps import OPTIMIZER_PREFIX, Window
from everycall.analyzer.traces.model import Phase
from everycall.analyzer.traces.read.operators import Op, OpKind, by_start

_ANCHORS: dict[str, Phase] = {
    OPTIMIZER_PREFIX: "optimizer",
    "Optimizer.zero_grad#": "other",
    "enumerate(Data": "data",
}
_RANGE_WORDS: dict[Phase, str] = {
    "optimizer": r"optim(izer)?([ _.]?step)?",
    "backward": r"backward|bwd",
    "loss": r"loss|criterion|objective",
    "forward": r"forward|fwd",
    "data": r"data([ _]?load(er|ing))?",
}
_LOSS = re.compile(r"aten::\w*(_loss|cross_entropy|kl_div)\w*|nn\.Module: \w*(Loss|Criterion)\w*")
# What losses that have no operator of their own are written in. Layers end in other operators.
_ARITHMETIC = re.compile(
    r"aten::(sum|mean|r?sub|add|mul|div|neg|pow|square|abs|sqrt|exp|log\w*|clamp\w*|(max|min)(imum)?"
    r"|(linalg_\w*)?norm|where|gather|broadcast_tensors|cosine_similarity|item|detach"
    r"|to|view|reshape|(un)?squeeze|select|slice|argmax|eq|softmax)_?|detach"
)
_UPDATE = re.compile(r"aten::(_foreach_\w+|_fused_\w+|(add|sub|mul|addcmul|addcdiv|lerp)_)")
# What `backward()` does outside autograd's nodes: the first gradient, and DDP's last copies.
_SEED = "aten::ones_like"
_REDUCER = re.compile(r"aten::as_strided|torch\.distributed\.ddp\.reducer.*|record_param_comms")


class PhasedOp(Struct, gc=False):
    """An operator, layer or range that is not looked into further."""

    op: Op
    phase: Phase | None
    within: Phase | None = None
    """What the modules and named ranges around it suggest."""


def classify(window: Window) -> list[PhasedOp]:
    """The step's computation in order of start, each item with a phase."""
    if window.main is None:
        return []
    loop = window.roots[window.main]
    if all(op.kind is OpKind.FOREIGN for op in loop):
        return _foreign(window, loop)
    # On a GPU autograd has threads of its own, and all that they do is the backward pass.
    elsewhere = [
        PhasedOp(op, "backward")
        for thread, roots in window.roots.items()
        if thread is not window.main and any(op.kind is OpKind.BACKWARD for op in roots)
        for op in roots
    ]
    nodes = sorted([*(item.op for item in elsewhere), *_backward_nodes(loop)], key=by_start)
    items = sorted([*_open(loop, None, nodes), *elsewhere], key=lambda item: item.op.start)
    items = [item for item in items if item.op.kind is not OpKind.COLLECTIVE]
    has_optimizer = any("optimizer" in (item.phase, item.within) for item in items)

    done, previous = 0, None
    for undecided, group in groupby(items, lambda item: item.phase is None):
        run = list(group)
        done += len(run)
        if not undecided:
            previous = run[-1].phase
            continue
        ahead = (items[index] for index in range(done, len(items)))
        following = next((item.phase for item in ahead if item.phase not in (None, "other")), None)
        _judge(run, previous, following, trains=bool(nodes), has_optimizer=has_optimizer)
    return items


def _backward_nodes(ops: Iterable[Op]) -> Iterator[Op]:
    for op in ops:
        if op.kind is OpKind.BACKWARD:
            yield op
        elif op.kind is OpKind.SCOPE or op.kind is OpKind.MODULE:
            yield from _backward_nodes(op.children)


def _open(
    ops: Sequence[Op], within: Phase | None, nodes: Sequence[Op], *, layers: bool = False
) -> Iterator[PhasedOp]:
    """Look into ranges, wrappers and the model itself, down to the model's direct children."""
    for op, after in zip_longest(ops, ops[1:]):
        if op.kind is OpKind.BACKWARD:
            yield PhasedOp(op, "backward")
        elif op.kind is not OpKind.MODULE and (
            op.kind is not OpKind.SCOPE or op.sequence is not None
        ):
            # Until torch 2.0, entering a range made a tensor to stand for it.
            if not (op.name == "aten::zeros" and after and after.kind is OpKind.SCOPE):
                yield PhasedOp(op, None, within)
        elif held := starting_in(nodes, op.start, op.end):
            # An optimizer that is given a closure runs the whole step, and only then updates.
            until = held[-1].end if _anchor(op.name) == "optimizer" else op.end
            done = bisect_left(op.children, until, key=by_start)
            yield from _open(op.children[:done], within, nodes)
            yield from _open(op.children[done:], _anchor(op.name) or within, nodes)
        elif op.kind is OpKind.MODULE:
            inner = 0 if layers or _is_loss(op.name) else len(list(_modules(op.children)))
            if inner:
                yield from _open(op.children, "forward", nodes, layers=inner > 1)
            else:
                yield PhasedOp(op, None, "loss" if _is_loss(op.name) else "forward")
        elif anchor := _anchor(op.name):
            yield PhasedOp(op, anchor)
        else:
            suggested = _named_phase(op.name) or within or "other"
            if any(child.kind is not OpKind.LAUNCH for child in op.children):
                yield from _open(op.children, suggested, nodes, layers=layers)
            else:
                yield PhasedOp(op, None, suggested)


def _modules(ops: Iterable[Op]) -> Iterator[Op]:
    for op in ops:
        if op.kind is OpKind.MODULE:
            yield op
        elif op.kind is OpKind.SCOPE:
            yield from _modules(op.children)


def _judge(
    run: list[PhasedOp],
    previous: Phase | None,
    following: Phase | None,
    *,
    trains: bool,
    has_optimizer: bool,
) -> None:
    """Give a phase to each of the items between two anchors."""
    if previous == "backward":
        run = _take(run, takewhile(lambda item: _REDUCER.fullmatch(item.op.name), run), "backward")
    if following == "backward" and run and run[-1].op.name == _SEED:
        run = _take(run, run[-1:], "backward")
    believed: list[Phase] = ["data", "optimizer"] if trains else ["data", "optimizer", "backward"]
    for phase in believed:
        run = _take(run, [item for item in run if item.within == phase], phase)

    if following == "data" and any(_is_loss(item.op.name) for item in run):
        following = "backward"  # The next batch is fetched between the loss and its gradient.
    differentiated = following == "backward"
    # Without training there is only the model, and under CUDA graphs most of it is in no module.
    in_model = trains and any(item.within == "forward" for item in run)
    if differentiated and previous == "backward":
        # Either gradients are being accumulated, or this is a hook within one backward pass.
        is_forward = any(first_sequence(item.op) is not None for item in run)
    else:
        is_forward = differentiated or (not trains and previous != "optimizer")
    if in_model or is_forward:
        _judge_forward(run, in_model=in_model, differentiated=differentiated)
    elif previous == following == "backward":
        _take(run, run, "backward")
    else:
        if previous == "backward" and not has_optimizer:
            updates = [index for index, item in enumerate(run) if _UPDATE.fullmatch(item.op.name)]
            run = _take(run, run[: updates[-1] + 1] if updates else [], "optimizer")
        _take(run, run, "other")


def _judge_forward(run: list[PhasedOp], *, in_model: bool, differentiated: bool) -> None:
    """Split a forward pass into what comes before the model, the model, and the loss."""
    first, last = 0, len(run)
    if in_model:
        inside = [index for index, item in enumerate(run) if item.within == "forward"]
        first, last = inside[0], inside[-1] + 1
    elif differentiated:
        last -= len(list(takewhile(_may_be_loss, reversed(run))))
        # If it is all arithmetic, the last operator is taken to make the scalar.
        last = last or next(
            (i for i, item in enumerate(run) if _is_loss(item.op.name)), len(run) - 1
        )
    in_loss = False
    for index, item in enumerate(run):
        # A range called "loss" may hold the model too, unless that is known to be elsewhere.
        in_range = item.within == "loss" and (in_model or not differentiated or index >= last)
        named = in_range or _is_loss(item.op.name)
        in_loss = named or (in_loss and bool(_ARITHMETIC.fullmatch(item.op.name)))
        if in_model and item.within == "other" and not named and not first <= index < last:
            item.phase = "other"
        elif in_loss or (differentiated and index >= last):
            item.phase = "loss"
        else:
            item.phase = "forward" if first <= index < last else "other"


def _may_be_loss(item: PhasedOp) -> bool:
    name = item.op.name
    return item.within == "loss" or _is_loss(name) or bool(_ARITHMETIC.fullmatch(name))


def _take(run: list[PhasedOp], items: Iterable[PhasedOp], phase: Phase) -> list[PhasedOp]:
    """Give `items` the phase, and return those of `run` that still have none."""
    for item in items:
        item.phase = phase
    return [item for item in run if item.phase is None]


def _foreign(window: Window, loop: list[Op]) -> list[PhasedOp]:
    """Outside torch only the user's own ranges tell phases apart, and any thread may compute."""
    ranges = list(_named_ranges(loop))
    items = []
    for roots in window.roots.values():
        for op in _unwrapped(roots):
            around = (outer for outer in ranges if outer.start <= op.start < outer.end)
            items.append(
                PhasedOp(op, next((_named_phase(outer.name) for outer in around), "other"))
            )
    return sorted(items, key=lambda item: item.op.start)


def _named_ranges(ops: Iterable[Op]) -> Iterator[Op]:
    for op in ops:
        yield from [op] if _named_phase(op.name) else _named_ranges(op.children)


def _unwrapped(ops: Sequence[Op]) -> Iterator[Op]:
    for op in ops:
        wraps = len(op.children) > 1 and len(ops) == 1
        if _named_phase(op.name):
            yield op
        elif wraps or any(_named_ranges(op.children)):
            yield from _unwrapped(op.children)
        else:
            yield op


def marked_ranges(ops: Iterable[Op]) -> Iterator[tuple[Op, Phase]]:
    """The outermost modules, and the ranges around them whose names say which phase they are."""
    for op in ops:
        if op.kind is OpKind.MODULE:
            yield op, "loss" if _is_loss(op.name) else "forward"
        elif op.kind is OpKind.SCOPE:
            if phase := _anchor(op.name) or _named_phase(op.name):
                yield op, phase
            yield from marked_ranges(op.children)


def first_sequence(op: Op) -> int | None:
    """The first number that autograd gave to the operator or to anything in it."""
    if op.sequence is not None and op.sequence >= 0:
        return op.sequence
    return next((found for found in map(first_sequence, op.children) if found is not None), None)


@lru_cache(maxsize=4096)
def _anchor(name: str) -> Phase | None:
    return next((phase for prefix, phase in _ANCHORS.items() if name.startswith(prefix)), None)


@lru_cache(maxsize=4096)
def _named_phase(name: str) -> Phase | None:
    """The phase that a range's name ends in, as in `## forward ##` or `Model.forward`."""
    for phase, words in _RANGE_WORDS.items():
        if re.search(rf"(^[\W_]*|[._ /])({words})([ _]pass)?[\W_]*$", name[-200:], re.IGNORECASE):
            return phase
    return None


@lru_cache(maxsize=4096)
def _is_loss(name: str) -> bool:
    return bool(_LOSS.fullmatch(name))
