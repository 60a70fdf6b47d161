"""Rules that change the ranks and sizes of tensors."""

import itertools
import math
import re
from collections.abc import Iterator

from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import Tensor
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
                call = failed.edited(edits.shape(base), slot)
                for axis, size in chosen:
                    call = edits.size(axis, size or 1)(call, [slot])
                yield call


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
            yield failed.edited(edits.shape(shapes.fill_in(pattern, tensor.shape)), slot)
            yield failed.edited(edits.shape(shapes.fill_in(pattern)), slot)
        if len(tensors) > 1:
            yield failed.edited(edits.shape(shapes.fill_in(pattern)))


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
    for rank in (rank for rank in ranks if rank <= shapes.MAX_RANK):
        for slot in failed.suspects:
            if isinstance(plain := failed.call[slot], tuple) and plain and not rank:
                yield failed.call.set(slot, plain[0])
            elif isinstance(plain, tuple) and re.search("size|shape", slot[1]):
                yield failed.call.set(slot, shapes.usual_shape(rank, last))
            elif type(plain) in (int, float) and rank == 1 and failed.names(slot):
                yield failed.call.set(slot, (plain, plain))
        others = [(slot, tensor) for slot, tensor in tensors if len(tensor.shape) != rank]
        ways = [(slot, [*shapes.with_rank(t.shape, rank, last)]) for slot, t in others[:3]]
        yield from (failed.edited(edits.shape(each[0]), slot) for slot, each in ways)
        for slot, (likeliest, *rest) in ways[:1]:
            yield failed.edited(edits.shape(likeliest))
            yield from (failed.edited(edits.shape(shape), slot) for shape in rest[:2])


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
            yield from (failed.edited(edits.size(axis, size), slot) for slot in slots)
            yield edits.size(axis, size)(failed.call, slots)


def round_up(failed: FailedTry) -> Iterator[Program]:
    """Answers "the image's shape must be divisible by 16"."""
    if stated := re.search(r"(?:divisible by|multiples? of)\D{0,24}([1-9]\d{0,2})\b", failed.lower):
        step = int(stated[1])
        for size in dict.fromkeys(n for _, t in failed.tensors(2) for n in reversed(t.shape)):
            yield failed.edited(edits.number(size, math.ceil(size / step) * step))


def fit_grid(failed: FailedTry) -> Iterator[Program]:
    """Answers "gives a 4x4 grid, but is built for 28x28": scale both sides of the image."""
    sides = [int(side) for side in re.findall(r"\b([1-9]\d*)x\1\b", failed.message)][:2]
    for got, wanted in itertools.permutations(sides, 2):
        for side in (max(tensor.shape) for _, tensor in failed.tensors(1) if tensor.shape):
            yield failed.edited(edits.number(side, side * wanted // got).where(bool))


def swap_shapes(failed: FailedTry) -> Iterator[Program]:
    """Answers "to be: [1, 3] but got: [3, 8]" with all of its numbers for all of ours."""
    stated = re.findall(r"[(\[]([1-9]\d*(?:, ?[1-9]\d*)+)[)\]]", failed.message)[-2:]
    for wanted, got in itertools.permutations([[*map(int, s.split(","))] for s in stated], 2):
        new = dict(zip(got, wanted, strict=False))
        for slot, tensor in failed.tensors(2):
            if len(wanted) == len(got) and {*got} <= {*tensor.shape}:
                yield failed.edited(edits.shape(tuple(new.get(n, n) for n in tensor.shape)), slot)


def make_settings_single(failed: FailedTry) -> Iterator[Program]:
    """Answers "a Tensor with 6 elements cannot be converted to Scalar" for all but the input."""
    if failed.says(r"converted to (python )?scalar"):
        settings = [slot for slot in failed.call.slots() if isinstance(failed.call[slot], Tensor)]
        yield edits.shape((1,))(failed.call, settings[1:])


def enlarge(failed: FailedTry) -> Iterator[Program]:
    """Answers "Output size is too small", "Kernel size can't be greater than input size"."""
    for _, tensor in failed.tensors(1) if failed.says(_TOO_SMALL) else ():
        side = max((shapes.SIDE, *(tensor.shape[2:] or tensor.shape)))
        factors = (2, 4, 8) if side > shapes.SIDE else (4, 8)
        larger = [edits.number(side, side * factor).where(bool) for factor in factors]
        ways = (edits.batch(), *larger) if failed.says("per channel") else (*larger, edits.batch())
        yield from map(failed.edited, ways)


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
    swap = edits.number(old, new)
    holders = [slot for slot in failed.suspects if failed.edited(swap, slot) != failed.call]
    for slot in holders[:3]:
        shape = value.shape if isinstance(value := failed.call[slot], Tensor) else ()
        axes = [axis for axis, size in enumerate(shape) if size == old]
        yield from (failed.edited(edits.size(axis, new), slot) for axis in axes[::-1][:3])
        yield failed.edited(swap, slot)
    if len(holders) > 1:
        yield failed.edited(swap, *holders)


def match_each_other(failed: FailedTry) -> Iterator[Program]:
    """Answers "must have the same shape", "size mismatch": give one tensor the shape of another."""
    if failed.says(r"same|match|broadcast|compatible|equal|consistent"):
        for (_, model), (slot, _) in itertools.permutations(failed.tensors(3), 2):
            yield failed.edited(edits.shape(model.shape), slot)
