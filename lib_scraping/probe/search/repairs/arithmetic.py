"""Rules for errors about sizes that a function has computed from ours, and that no argument has."""

import itertools
import math
import re
from collections.abc import Callable, Iterator
from fractions import Fraction

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import Shape
from everycall.lib_scraping.probe.search.failed_try import FailedTry

_SHAPE = re.compile(r"[(\[](\d+(?:, ?\d+)*),?[)\]]")
_CROSSED = re.compile(r"\b(\d+)x\1\b")
_ABOUT_COUNTS = r"reshape|invalid for input of size|multiply|product"


def fit_count(failed: FailedTry) -> Iterator[Program]:
    """Answers "shape '[1, 8, 8, 2]' is invalid for input of size 192": scale one axis."""
    if not failed.says(_ABOUT_COUNTS):
        return
    counts = [math.prod(shape) for shape in _shapes_in(failed.message)]
    counts += map(int, re.findall(r"(?:size|with|has) (\d+)\b", failed.message))
    for wanted, got in itertools.permutations(list(dict.fromkeys(filter(None, counts)))[:3], 2):
        yield from _with_one_axis(failed, Fraction(wanted, got).__mul__)


def fit_product(failed: FailedTry) -> Iterator[Program]:
    """Answers "Expected X.numel() == rows * columns", where the factors are arguments."""
    given = {slot[1]: failed.call[slot] for slot in failed.suspects}
    for product in re.findall(r"\w+(?: \* \w+)+", failed.message)[:1]:
        factors = [given.get(name, name) for name in product.split(" * ")]
        for _, tensor in failed.tensors(1) if all(type(each) is int for each in factors) else ():
            yield from _with_one_axis(
                failed, Fraction(math.prod(factors), tensor.size or 1).__mul__
            )


def fit_grid(failed: FailedTry) -> Iterator[Program]:
    """Answers "gives a 4x4 grid, but is built for 28x28": scale both sides of the image."""
    sides = [int(side) for side in _CROSSED.findall(failed.message)]
    for got, wanted in itertools.permutations(sides[:2], 2):
        if got and wanted != got:
            yield _with_sides(failed, Fraction(wanted, got).__mul__)


def round_up(failed: FailedTry) -> Iterator[Program]:
    """Answers "the image's shape must be divisible by 16"."""
    if stated := re.search(r"(?:divisible by|multiples? of)\D{0,24}([1-9]\d{0,2})\b", failed.lower):
        step = int(stated[1])

        def rounded(size: int) -> int:
            return math.ceil(size / step) * step

        yield _with_sides(failed, rounded)
        yield from _with_one_axis(failed, rounded)


def close_gap(failed: FailedTry) -> Iterator[Program]:
    """Answers "to have 65 channels, but got 66" when we gave 65: the function adds its own."""
    if stated := re.search(r"(\d+)\D{0,12} but got (\d+)\b", failed.message):
        wanted, got = map(int, stated.groups())
        yield from _with_one_axis(failed, lambda size: size - (got - size) * (size == wanted))


def swap_shapes(failed: FailedTry) -> Iterator[Program]:
    """Answers "to be: [1, 3] but got: [3, 8]" with all of its numbers for all of ours."""
    for wanted, got in itertools.permutations(_shapes_in(failed.message)[-2:], 2):
        new = dict(zip(got, wanted, strict=False))
        for slot, tensor in failed.tensors(2):
            if len(wanted) == len(got) > 1 and all(wanted) and {*got} <= {*tensor.shape}:
                yield failed.retensor(slot, shape=tuple(new.get(n, n) for n in tensor.shape))


def _shapes_in(text: str) -> list[Shape]:
    return [tuple(map(int, items.split(","))) for items in _SHAPE.findall(text)]


def _with_one_axis(failed: FailedTry, resize: Callable[[int], Fraction | int]) -> Iterator[Program]:
    for slot, tensor in failed.tensors(2):
        for axis, size in list(enumerate(tensor.shape))[1:] + list(enumerate(tensor.shape))[:1]:
            if (new := resize(size)) != size and new > 0 and new == int(new):
                shape = (*tensor.shape[:axis], int(new), *tensor.shape[axis + 1 :])
                yield failed.retensor(slot, shape=shape)


def _with_sides(failed: FailedTry, resize: Callable[[int], Fraction | int]) -> Program:
    """The call with another height and width for each of its images."""
    sides = (-3, -2) if failed.framework.channels_last else (-2, -1)

    def resized(shape: Shape) -> Shape:
        axes = enumerate(shape, -len(shape))
        return tuple(math.ceil(resize(n)) if axis in sides else n for axis, n in axes)

    return failed.call.change_tensors(
        lambda t: t.but(shape=resized(t.shape)) if len(t.shape) > 2 else t
    )
