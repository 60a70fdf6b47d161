"""Rules that change shapes, lengths and sizes."""

import itertools
import re
from collections.abc import Iterator
from functools import partial

from lib_scraping.probe.drafts import Draft, Slot
from lib_scraping.probe.search import shapes
from lib_scraping.probe.search.clues import Clue
from lib_scraping.probe.values import Shape, Tensor, Value, map_leaves

_ABOUT_LENGTH = r"\blen|unpack|element|tuple|list|sequence|entries|specify|number of|dimens|rank"
_TOO_SMALL = r"too small|can't be greater|(less|smaller|larger) than|negative dim|more than 1"
_ONE_SIZE = re.compile(
    r"(?:shape\[|size\()(-?\d)[\])] *(?:[!=]=|<=?|>=?|(?:not )?in) *[(\[{]?(\d+)"
)
_TAIL = re.compile(r"shape\[-(\d):\] *[!=]= *(?:[\w.]+\()?[(\[]([\d, ]+)")
_UNPACKED = re.compile(
    r"^\s*\(?((?:\*?\w+, *)+\w+)\)? *= *[\w.]+\.(?:shape|size\(\))\s*$", re.MULTILINE
)


def meet_source_check(clue: Clue) -> Iterator[Draft]:
    """`if x.shape[-1] != 3: raise ...`, `b, c, h, w = x.shape`: do what the source tests for."""
    last = clue.framework.channels_last
    tests = "\n".join(
        line for line in clue.check.splitlines() if not line.strip().startswith("raise")
    )
    ranks = [names.count(",") + 1 for names in _UNPACKED.findall(tests)]
    ranks += shapes.ranks_in(" ".join(re.findall(r"(?:len\([\w.]+\)|\bn?dim\b).{1,14}", tests)))
    sizes = [(int(axis), int(size)) for axis, size in _ONE_SIZE.findall(tests)]
    for length, items in _TAIL.findall(tests):
        sizes += enumerate(map(int, re.findall(r"\d+", items)), -int(length))
    if not ranks and not sizes:
        return
    for slot, tensor in clue.tensors(2):
        for rank in dict.fromkeys(ranks[:2] or [len(tensor.shape)]):
            kept = rank == len(tensor.shape)
            base = tensor.shape if kept else next(shapes.with_rank(tensor.shape, rank, last))
            for chosen in (sizes, *([size] for size in sizes[:3])):
                yield clue.retensor(slot, shape=_with_sizes(base, chosen))


def _with_sizes(shape: Shape, sizes: list[tuple[int, int]]) -> Shape:
    reach = max([0, *(-axis if axis < 0 else axis + 1 for axis, _ in sizes)])
    changed = [1] * (reach - len(shape)) + list(shape)
    for axis, size in sizes:
        changed[axis] = size or changed[axis]
    return tuple(changed)


def use_stated_shape(clue: Clue) -> Iterator[Draft]:
    """Answers "must have shape (*, 3, H, W)", "Expected Bx3x3", `CHECK_SHAPE(x, ["B", "2"])`."""
    tensors = clue.tensors()
    ours = {tuple(map(str, tensor.shape)) for _, tensor in tensors}
    checked = " ".join(re.findall(r"(?i)shape.*\[[\"'].*", clue.check))
    stated = shapes.patterns_in(checked, True) + shapes.patterns_in(clue.message, True)
    patterns = [pattern for pattern in dict.fromkeys(stated) if pattern not in ours]
    for pattern in patterns[:3]:
        for slot, tensor in tensors[:3]:
            yield clue.retensor(slot, shape=shapes.fill_in(pattern, tensor.shape))
            yield clue.retensor(slot, shape=shapes.fill_in(pattern))
        if len(tensors) > 1:
            yield clue.retensor(None, shape=shapes.fill_in(pattern))


def use_stated_rank(clue: Clue) -> Iterator[Draft]:
    """Answers "Expected 4D input", "must be rank 2", "Dimension out of range"."""
    tensors, last = clue.tensors(), clue.framework.channels_last
    ranks = shapes.ranks_in(clue.message)[:3]
    if clue.says(
        r"(dimension|axis|tuple index).{0,20}out of (range|bounds)|too many indices|enough values"
    ):
        ranks += [len(tensor.shape) + step for _, tensor in tensors[:1] for step in (2, 1)]
    for rank in (rank for rank in ranks if rank <= shapes.MAX_RANK):
        for slot in clue.suspects:
            if isinstance(plain := clue.draft[slot], tuple) and plain and not rank:
                yield clue.draft.set(slot, plain[0])
            elif isinstance(plain, tuple) and re.search("size|shape", slot[1]):
                yield clue.draft.set(slot, shapes.usual_shape(rank, last))
            elif type(plain) in (int, float) and rank == 1 and clue.names(slot):
                yield clue.draft.set(slot, (plain, plain))
        others = [(slot, tensor) for slot, tensor in tensors if len(tensor.shape) != rank]
        for turn in range(3):
            for slot, tensor in others[: 3 if turn == 0 else 1]:
                yield clue.retensor(slot, shape=[*shapes.with_rank(tensor.shape, rank, last)][turn])
            if turn == 0 and len(others) > 1:
                yield clue.retensor(
                    None, shape=next(shapes.with_rank(others[0][1].shape, rank, last))
                )


def use_stated_size(clue: Clue) -> Iterator[Draft]:
    """Make one axis as long as in "grid to have size 2 in last dimension", or "1 channel"."""
    unbracketed = re.sub(r"\([^()]*\)|\[[^\[\]]*\]|dim(ension)? -?\d|\d-?[dD]\b", "", clue.spelled)
    sizes = [int(n) for n in re.findall(r"(?<![\w.#])[1-9]\d{0,3}(?![\w.]\w)", unbracketed)]
    numbered = re.search(r"(?:dim|dimension|axis|index) (-?\d)\b", clue.lower)
    channels = -1 if clue.framework.channels_last else 1
    axes = [int(numbered[1])] if numbered else []
    words = (
        ("last|feature", -1),
        ("first|batch|rows", 0),
        ("second", 1),
        ("column|elements", -1),
        ("channel", channels),
    )
    axes += [axis for word, axis in words if clue.says(word)]
    for size in list(dict.fromkeys([*clue.compared, *sizes]))[:3]:
        for axis in axes or [-1] * bool(clue.compared):
            slots = [s for s, t in clue.tensors(3) if -len(t.shape) <= axis < len(t.shape)]
            for chosen in (*([slot] for slot in slots), slots):
                yield clue.draft.change_tensors(partial(_with_size, axis=axis, size=size), chosen)


def _with_size(tensor: Tensor, axis: int, size: int) -> Tensor:
    return tensor.but(shape=_with_sizes(tensor.shape, [(axis, size)]))


def use_stated_length(clue: Clue) -> Iterator[Draft]:
    """Answers "strides must have length 4", "not enough values to unpack"."""
    if not clue.says(_ABOUT_LENGTH):
        return
    ranks = [len(tensor.shape) for _, tensor in clue.tensors(1)]
    lengths = [n for n in dict.fromkeys([*clue.numbers, *ranks]) if n <= 8][:3]
    sequences = [slot for slot in clue.suspects if isinstance(clue.draft[slot], (list, tuple))]
    for length in lengths:
        for slot in clue.accused[:2]:
            if re.search("shape|sizes", slot[1]):
                known = [t.shape for _, t in clue.tensors() if len(t.shape) == length]
                usual = shapes.usual_shape(length, clue.framework.channels_last)
                yield from (clue.draft.set(slot, shape) for shape in (*known, usual))
        changed = {slot: resized(clue.draft[slot], length) for slot in sequences}
        yield from (clue.draft.set(slot, changed[slot]) for slot in sequences[:3])
        yield clue.draft.set_all(changed)


def resized(sequence: Value, length: int) -> Value:
    items = list(sequence) or [1]
    return type(sequence)((items + items[-1:] * length)[:length])


def enlarge(clue: Clue) -> Iterator[Draft]:
    """Answers "Output size is too small", "Kernel size can't be greater than input size"."""
    if not clue.says(_TOO_SMALL):
        return
    for factor in (4, 8):
        yield clue.draft.change_tensors(lambda t, by=factor: t.but(shape=_sides_times(t.shape, by)))  # type: ignore[misc]
    yield clue.draft.change_tensors(
        lambda t: t.but(shape=(2, *t.shape[1:])) if t.shape[:1] == (1,) else t
    )


def _sides_times(shape: Shape, factor: int) -> Shape:
    return tuple(
        size * factor if size >= shapes.SIDE and size == max(shape[2:] or shape) else size
        for size in shape
    )


def make_square(clue: Clue) -> Iterator[Draft]:
    """Answers "A must be batches of square matrices"."""
    if clue.says(r"square|\[\.\.\., ?(\w), ?\1\]"):
        for slot, tensor in clue.tensors(3):
            yield clue.retensor(slot, shape=(*tensor.shape[:-2], *(tensor.shape[-1:] or (3,)) * 2))
        yield clue.retensor(None, shape=(shapes.WIDTH, shapes.WIDTH))


def swap_numbers(clue: Clue) -> Iterator[Draft]:
    """Answers "expected 1 channels, but got 3", "(2x3 and 64x10)" with their number for ours.

    The two that disagree tend to stand side by side, near the end of the message.
    """
    numbers = clue.numbers[-12:]
    pairs = [
        pair
        for gap in (1, 2, 3, 4)
        for left, right in reversed(list(zip(numbers, numbers[gap:], strict=False)))
        for pair in ((right, left), (left, right))
        if left != right and pair[1] > 0
    ]
    drafts = (draft for old, new in dict.fromkeys(pairs) for draft in _swapped(clue, old, new))
    return itertools.islice(drafts, 24)


def _swapped(clue: Clue, old: int, new: int) -> Iterator[Draft]:
    holders = [
        slot
        for slot in clue.suspects
        if repr(substitute(clue.draft[slot], old, new)) != repr(clue.draft[slot])
    ]
    for slot in holders[:3]:
        yield from _swapped_in(clue, slot, old, new)
    if len(holders) > 1:
        yield clue.draft.set_all({slot: substitute(clue.draft[slot], old, new) for slot in holders})


def _swapped_in(clue: Clue, slot: Slot, old: int, new: int) -> Iterator[Draft]:
    value = clue.draft[slot]
    if isinstance(value, Tensor) and value.shape.count(old) > 1:
        for axis in [axis for axis, size in enumerate(value.shape) if size == old][::-1][:3]:
            yield clue.retensor(slot, shape=_with_sizes(value.shape, [(axis, new)]))
    yield clue.draft.set(slot, substitute(value, old, new))


def substitute(value: Value, old: int, new: int) -> Value:
    """A value with one number replaced by another, in shapes and in integers alike."""

    def swap(leaf: Value) -> Value:
        if isinstance(leaf, Tensor):
            return leaf.but(shape=tuple(new if size == old else size for size in leaf.shape))
        return new if type(leaf) is int and leaf == old else leaf

    return map_leaves(value, swap)


def match_each_other(clue: Clue) -> Iterator[Draft]:
    """Answers "must have the same shape", "size mismatch": give one tensor the shape of another."""
    if clue.says(r"same|match|broadcast|compatible|equal|consistent"):
        for (_, model), (slot, _) in itertools.permutations(clue.tensors(3), 2):
            yield clue.retensor(slot, shape=model.shape)
