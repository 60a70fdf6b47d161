"""Rules that change the ranks and sizes of tensors."""

import itertools
import re
from collections.abc import Iterator
from functools import partial

from everycall.lib_scraping.calls.program import Program, Slot
from everycall.lib_scraping.calls.values import Code, Shape, Tensor, Value, map_leaves, tensors_of
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess import shapes

_TOO_SMALL = r"too small|can't be greater|(less|smaller|larger) than|negative dim|more than 1"
_ONE_SIZE = re.compile(
    r"(?:shape\[|size\()(-?\d)[\])] *(?:[!=]=|<=?|>=?|(?:not )?in) *[(\[{]?(\d+)"
)
_TAIL = re.compile(r"shape\[-(\d):\] *[!=]= *(?:[\w.]+\()?[(\[]([\d, ]+)")
_SHAPE_MET = re.compile(
    r"(?i)(got input|actual|given input|calculated output|weight of size|expected input(?=\[))"
    r"[^(\[\n]{0,20}[(\[]+[\d, x]+[)\]]+"
)
"""The shape of something deep inside a model, which no input is to copy."""
_UNPACKED = re.compile(
    r"^\s*\(?((?:\*?\w+, *)+\w+)\)? *= *[\w.]+\.(?:shape|size\(\))\s*$", re.MULTILINE
)


def meet_source_check(failed: FailedTry) -> Iterator[Program]:
    """`if x.shape[-1] != 3: raise ...`, `b, c, h, w = x.shape`: do what the source tests for."""
    last = failed.framework.channels_last
    tests = "\n".join(
        line for line in failed.check.splitlines() if not line.strip().startswith("raise")
    )
    ranks = [names.count(",") + 1 for names in _UNPACKED.findall(tests)]
    ranks += shapes.ranks_in(" ".join(re.findall(r"(?:len\([\w.]+\)|\bn?dim\b).{1,14}", tests)))
    sizes = [(int(axis), int(size)) for axis, size in _ONE_SIZE.findall(tests)]
    for length, items in _TAIL.findall(tests):
        sizes += enumerate(map(int, re.findall(r"\d+", items)), -int(length))
    if not ranks and not sizes:
        return
    for slot, tensor in failed.tensors(2):
        for rank in dict.fromkeys(ranks[:2] or [len(tensor.shape)]):
            kept = rank == len(tensor.shape)
            base = tensor.shape if kept else next(shapes.with_rank(tensor.shape, rank, last))
            for chosen in (sizes, *([size] for size in sizes[:3])):
                yield failed.retensor(slot, shape=_with_sizes(base, chosen))


def _with_sizes(shape: Shape, sizes: list[tuple[int, int]]) -> Shape:
    reach = max([0, *(-axis if axis < 0 else axis + 1 for axis, _ in sizes)])
    changed = [1] * (reach - len(shape)) + list(shape)
    for axis, size in sizes:
        changed[axis] = size or changed[axis]
    return tuple(changed)


def use_stated_shape(failed: FailedTry) -> Iterator[Program]:
    """Answers "must have shape (*, 3, H, W)", "Expected Bx3x3", `CHECK_SHAPE(x, ["B", "2"])`."""
    tensors = failed.tensors()
    ours = {tuple(map(str, tensor.shape)) for _, tensor in tensors}
    checked = " ".join(re.findall(r"(?i)shape.*\[[\"'].*", failed.check))
    wishes = _SHAPE_MET.sub("", failed.message)
    stated = shapes.patterns_in(checked, True) + shapes.patterns_in(wishes, True)
    patterns = [pattern for pattern in dict.fromkeys(stated) if pattern not in ours]
    for pattern in patterns[:3]:
        for slot, tensor in tensors[:3]:
            yield failed.retensor(slot, shape=shapes.fill_in(pattern, tensor.shape))
            yield failed.retensor(slot, shape=shapes.fill_in(pattern))
        if len(tensors) > 1:
            yield failed.retensor(None, shape=shapes.fill_in(pattern))


def use_stated_rank(failed: FailedTry) -> Iterator[Program]:
    """Answers "Expected 4D input", "must be rank 2", "Dimension out of range"."""
    tensors, last = failed.tensors(), failed.framework.channels_last
    ranks = shapes.ranks_in(failed.message)[:3]
    ranks += [0] * failed.says(r"(must|should) have shape (\[\]|\(\))")
    if unequal := re.search(r"(?:ndim|rank).{0,30}got (\d) and (\d)", failed.message):
        ranks.append(int(max(unequal.groups())))
    if failed.says(
        r"(dimension|axis|tuple index).{0,20}out of (range|bounds)|too many indices|enough values"
    ):
        ranks += [len(tensor.shape) + step for _, tensor in tensors[:1] for step in (2, 1)]
    if short := re.search(r"axis (\d) is out of bounds for array of dimension \1", failed.lower):
        for slot, tensor in (pair for pair in tensors if len(pair[1].shape) == int(short[1])):
            yield failed.retensor(slot, shape=(*tensor.shape, shapes.WIDTH))
    for rank in (rank for rank in ranks if rank <= shapes.MAX_RANK):
        for slot in failed.suspects:
            if isinstance(plain := failed.call[slot], tuple) and plain and not rank:
                yield failed.call.set(slot, plain[0])
            elif isinstance(plain, tuple) and re.search("size|shape", slot[1]):
                yield failed.call.set(slot, shapes.usual_shape(rank, last))
            elif type(plain) in (int, float) and rank == 1 and failed.names(slot):
                yield failed.call.set(slot, (plain, plain))
        others = [(slot, tensor) for slot, tensor in tensors if len(tensor.shape) != rank]
        for turn in range(3):
            for slot, tensor in others[: 3 if turn == 0 else 1]:
                yield failed.retensor(
                    slot, shape=[*shapes.with_rank(tensor.shape, rank, last)][turn]
                )
            if turn == 0 and len(others) > 1:
                yield failed.retensor(
                    None, shape=next(shapes.with_rank(others[0][1].shape, rank, last))
                )


def use_stated_size(failed: FailedTry) -> Iterator[Program]:
    """Make one axis as long as in "grid to have size 2 in last dimension", or "1 channel"."""
    unbracketed = re.sub(
        r"\([^()]*\)|\[[^\[\]]*\]|dim(ension)? -?\d|\d-?[dD]\b", "", failed.spelled
    )
    sizes = [int(n) for n in re.findall(r"(?<![\w.#])[1-9]\d{0,3}(?![\w.]\w)", unbracketed)]
    numbered = re.search(r"(?:dim|dimension|axis|index) (-?\d)\b", failed.lower)
    channels = -1 if failed.framework.channels_last else 1
    axes = [int(numbered[1])] if numbered else []
    words = (
        ("last|feature", -1),
        ("first|batch|rows", 0),
        ("second", 1),
        ("column|elements", -1),
        ("channel", channels),
    )
    axes += [axis for word, axis in words if failed.says(word)]
    for size in list(dict.fromkeys([*failed.compared, *sizes]))[:3]:
        for axis in axes or [-1] * bool(failed.compared):
            slots = [s for s, t in failed.tensors(3) if -len(t.shape) <= axis < len(t.shape)]
            for chosen in (*([slot] for slot in slots), slots):
                yield failed.call.change_tensors(partial(_with_size, axis=axis, size=size), chosen)


def _with_size(tensor: Tensor, axis: int, size: int) -> Tensor:
    return tensor.but(shape=_with_sizes(tensor.shape, [(axis, size)]))


def enlarge(failed: FailedTry) -> Iterator[Program]:
    """Answers "Output size is too small", "Kernel size can't be greater than input size"."""
    if not failed.says(_TOO_SMALL):
        return
    is_large = any(max(tensor.shape, default=0) > shapes.SIDE for _, tensor in failed.tensors(1))
    factors = (2, 4, 8) if is_large else (4, 8)
    larger = [failed.call.change_tensors(partial(_sides_times, factor=n)) for n in factors]
    batched = failed.call.change_tensors(
        lambda t: t.but(shape=(2, *t.shape[1:])) if t.shape[:1] == (1,) else t
    )
    yield from (batched, *larger) if failed.says("per channel") else (*larger, batched)


def _sides_times(tensor: Tensor, factor: int) -> Tensor:
    side = max(shapes.SIDE, *(tensor.shape[2:] or tensor.shape), 0)
    return tensor.but(shape=tuple(n * factor if n == side else n for n in tensor.shape))


def drop_channels(failed: FailedTry) -> Iterator[Program]:
    """Answers "the mask must have one fewer dimension than the image"."""
    if failed.says(r"one (fewer|less) dim|one dim\w* (fewer|less)"):
        for slot, tensor in sorted(failed.tensors(2), key=lambda pair: pair[0], reverse=True):
            yield failed.retensor(slot, shape=tensor.shape[:1] + tensor.shape[2:])


def make_settings_single(failed: FailedTry) -> Iterator[Program]:
    """Answers "a Tensor with 6 elements cannot be converted to Scalar" for all but the input."""
    if failed.says(r"converted to (python )?scalar"):
        settings = [slot for slot in failed.call.slots() if tensors_of(failed.call[slot])][1:]
        yield failed.call.change_tensors(lambda t: t.but(shape=(1,)), settings)


def make_square(failed: FailedTry) -> Iterator[Program]:
    """Answers "A must be batches of square matrices"."""
    if failed.says(r"square|\[\.\.\., ?(\w), ?\1\]"):
        for slot, tensor in failed.tensors(3):
            yield failed.retensor(
                slot, shape=(*tensor.shape[:-2], *(tensor.shape[-1:] or (3,)) * 2)
            )
        yield failed.retensor(None, shape=(shapes.WIDTH, shapes.WIDTH))


def swap_numbers(failed: FailedTry) -> Iterator[Program]:
    """Answers "expected 1 channels, but got 3", "(2x3 and 64x10)" with their number for ours.

    The two that disagree tend to stand side by side, near the end of the message.
    """
    numbers = failed.numbers[-12:]
    pairs = [
        pair
        for gap in (1, 2, 3, 4)
        for left, right in reversed(list(zip(numbers, numbers[gap:], strict=False)))
        for pair in ((right, left), (left, right))
        if left != right and pair[1] > 0
    ]
    calls = (call for old, new in dict.fromkeys(pairs) for call in _swapped(failed, old, new))
    return itertools.islice(calls, 24)


def _swapped(failed: FailedTry, old: int, new: int) -> Iterator[Program]:
    holders = [
        slot
        for slot in failed.suspects
        if repr(substitute(failed.call[slot], old, new)) != repr(failed.call[slot])
    ]
    for slot in holders[:3]:
        yield from _swapped_in(failed, slot, old, new)
    if len(holders) > 1:
        yield failed.call.set_all(
            {slot: substitute(failed.call[slot], old, new) for slot in holders}
        )


def _swapped_in(failed: FailedTry, slot: Slot, old: int, new: int) -> Iterator[Program]:
    value = failed.call[slot]
    if isinstance(value, Tensor) and value.shape.count(old) > 1:
        for axis in [axis for axis, size in enumerate(value.shape) if size == old][::-1][:3]:
            yield failed.retensor(slot, shape=_with_sizes(value.shape, [(axis, new)]))
    yield failed.call.set(slot, substitute(value, old, new))


def substitute(value: Value, old: int, new: int) -> Value:
    """A value with one number replaced by another, in shapes, integers and objects alike."""

    def swap(leaf: Value) -> Value:
        if isinstance(leaf, Tensor):
            return leaf.but(shape=tuple(new if size == old else size for size in leaf.shape))
        if isinstance(leaf, Code) and old >= shapes.WIDTH:  # a smaller one is seldom a size
            return Code(re.sub(rf"(?<=[(= ]){old}(?=[,)])", str(new), leaf.text))
        return new if type(leaf) is int and leaf == old else leaf

    return map_leaves(value, swap)


def match_named_axis(failed: FailedTry) -> Iterator[Program]:
    """Answers "Expected bias.size(0) == N" with the sizes that the other tensors have."""
    tensors = failed.tensors()
    known = dict.fromkeys(size for _, tensor in tensors for size in tensor.shape)
    for name, axis in re.findall(r"(\w+)\.size\((-?\d)\)", failed.message)[:2]:
        for slot in (slot for slot, _ in tensors if slot[1] == name):
            for size in list(known)[:3]:
                resize = partial(_with_size, axis=int(axis), size=size)
                yield failed.call.change_tensors(resize, [slot])


def match_each_other(failed: FailedTry) -> Iterator[Program]:
    """Answers "must have the same shape", "size mismatch": give one tensor the shape of another."""
    if failed.says(r"same|match|broadcast|compatible|equal|consistent"):
        for (_, model), (slot, _) in itertools.permutations(failed.tensors(3), 2):
            yield failed.retensor(slot, shape=model.shape)
