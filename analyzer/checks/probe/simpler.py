"""The next call to try in shrinking a failure: one step simpler than the last that showed it."""

from __future__ import annotations

import ast
import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from everycall.analyzer.checks.probe.traits import NUMBERS, is_strided
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import Numbers, Shape, Tensor, tensors_of
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.frameworks.spelling import number_type
from everycall.lib_scraping.probe.run.subjects import EntryCall, prepared
from everycall.lib_scraping.probe.run.tensors import rounded, written_out
from everycall.lib_scraping.probe.vary.reading import Reader

_MOST_LISTED = 64
"""A tensor is written out if it has no more numbers than this, or repeats as few."""
_VECTOR, _LONG = 16, 64


class Simpler(NamedTuple):
    code: str
    tried: list[str]
    """The steps so far, with this one."""
    is_bisecting: bool
    """Whether it halves what is left to try of a long axis."""


class _Step(NamedTuple):
    name: str
    ways: Sequence[Program]
    """The first that runs is taken."""
    is_bisecting: bool = False


def simpler(
    source: EntryCall, framework: str, position: int | None, tried: list[str], must_run: bool
) -> Simpler | None:
    """By the first step that is not among `tried`. Those that would remove the most come first.

    `position` is that of the element where the result was wrong. With `must_run`, a call that
    raises is passed over.
    """
    adapter = frameworks.BY_NAME[framework]

    def read(most: float) -> Program:
        return _Listing(adapter, source, most).read(source.code)[0]

    def code_of(program: Program) -> str:
        return ast.unparse(ast.parse(program.code(adapter)))

    def runs(code: str) -> bool:
        with contextlib.suppress(Exception):
            prepared(source).evaluate(code)
            return True
        return False

    with contextlib.suppress(Exception):  # making its arguments is what fails
        program = read(_MOST_LISTED)
        now = code_of(program)
        steps = itertools.chain(
            _one_element(program, partial(read, math.inf), position, tried),
            _plainer(program, adapter.dtypes[0]),
            _smaller(program, tried),
            [_Step("rounded", [_refilled(partial(rounded, 3))(program)])],
        )
        for step in (step for step in steps if step.name not in tried):
            codes = [code for code in map(code_of, step.ways) if code != now]
            tried += [step.name] * bool(codes)
            if code := next((code for code in codes if not must_run or runs(code)), None):
                return Simpler(code, tried, step.is_bisecting)
        if "listed" not in tried and now != source.code:
            return Simpler(now, [*tried, "listed"], is_bisecting=False)
    return None


class _Listing(Reader):
    """Writes out the numbers of tensors, so that a part of one keeps its values."""

    def __init__(self, framework: Framework, source: EntryCall, most: float) -> None:
        super().__init__(framework, prepared(source))
        self._most = most

    def tensor(self, code: str, live: Any) -> Tensor | None:
        found = super().tensor(code, live)
        if not found or (is_strided(live) and not found.is_laid_out):
            return found
        listed = written_out(found, live, self.framework)
        return listed if len(_items(listed)) <= self._most else found


def _tensors(program: Program) -> list[Tensor]:
    """Those of the last step come first."""
    return [tensor for slot in program.slots() for tensor in tensors_of(program[slot])]


def _items(tensor: Tensor) -> Sequence[complex]:
    return tensor.fill.items if isinstance(tensor.fill, Numbers) else ()


def _one_element(
    program: Program, listed: Callable[[], Program], at: int | None, tried: list[str]
) -> Iterator[_Step]:
    shape = next((tensor.shape for tensor in _tensors(program)), ())

    def alike(size: int, tensor: Tensor) -> Tensor:
        if at is None or not (items := _items(tensor)):
            return tensor
        fill = Numbers((items[at % len(items)],))
        return tensor.but(shape=(size,), fill=fill, layout="contiguous")

    for size in (1, _VECTOR):  # vector loops have code of their own
        if at is not None and max(at, size) < math.prod(shape) and f"{size} alike" not in tried:
            edit = edits.of_tensors("alike", partial(alike, size)).like(shape=shape)
            new = edit(listed())
            if max(len(_items(x)) for x in _tensors(new)) <= _MOST_LISTED:
                yield _Step(f"{size} alike", [new])


def _plainer(program: Program, usual_float: str) -> Iterator[_Step]:
    for slot, parameter in program.parameters().items():
        if slot in program and not parameter.required:
            yield _Step(f"without {slot}", [program.unset(slot)])
    yield _Step("contiguous", [edits.layout("contiguous")(program)])
    dtypes = [tensor.dtype for tensor in _tensors(program)]
    for dtype in dict.fromkeys([*dtypes[:1], *(x for x in dtypes if number_type(x) is float)]):
        yield _Step(f"no {dtype}", [edits.dtype(usual_float).like(dtype=dtype)(program)])
    for trait, test in NUMBERS.items():
        yield _Step(f"no {trait}", [_refilled(partial(_unless, test))(program)])
    filled = edits.of_tensors("not empty", lambda t: t.but(shape=tuple(n or 1 for n in t.shape)))
    yield _Step(filled.name, [filled(program)])


def _refilled(change: Callable[[complex], complex]) -> edits.Edit:
    edit = edits.of_tensors(
        "refilled", lambda t: t.but(fill=Numbers(tuple(map(change, _items(t)))))
    )
    return edit.where(
        lambda t: (
            number_type(t.dtype) in (float, complex)
            and repr(_items(t)) != repr(tuple(map(change, _items(t))))
        )
    )


def _unless(test: Callable[[complex], bool], x: complex) -> complex:
    return 1.0 if test(x) else x


def _smaller(program: Program, tried: list[str]) -> Iterator[_Step]:
    """Each axis is bisected, so that a window keeps its room, and a bug its threshold."""
    tensors = _tensors(program)
    if tensors and len(shape := tensors[0].shape) > 1 and shape[0]:

        def is_alike(tensor: Tensor) -> bool:
            return len(tensor.shape) == len(shape) and tensor.shape[0] in (shape[0], 1)

        first = _cut(-len(shape), shape[0], range(1))(program)
        fewer = edits.rank(-1).where(lambda t: is_alike(t) and t.shape[0] == 1)
        yield _Step(f"rank {len(shape) - 1}", [fewer(first)])
    for number, tensor in enumerate(tensors):
        for axis in _longest_first(tensor.shape):
            # The wrong element may be at either end.
            is_mixed = len(set(map(repr, _items(tensor)))) > 1 and tensor.size <= 4 * _MOST_LISTED
            for end in ("first", "last")[: 1 + is_mixed]:
                yield from _bisected(program, f"{number} {axis} {end}", axis, tensor, tried)
    for slot in program.slots():
        if type(program[slot]) is int and program[slot] > 2:
            yield _Step(f"{slot} is 2", [program.set(slot, 2)])


def _longest_first(shape: Shape) -> list[int]:
    return sorted(range(-len(shape), 0), key=lambda axis: -shape[axis])


def _bisected(
    program: Program, name: str, axis: int, tensor: Tensor, tried: list[str]
) -> Iterator[_Step]:
    old = tensor.shape[axis]
    sizes = (int(x.rpartition(" ")[2]) for x in tried if x.startswith(f"{name} "))
    too_small = max((size for size in sizes if size < old), default=0)
    while too_small + 1 < old:
        size = (too_small + old) // 2 if too_small else 1
        kept = range(old - size, old) if name.endswith("last") else range(size)
        ways = [_cut(axis, old, kept)(program), edits.number(old, size)(program)]
        yield _Step(f"{name} {size}", ways, is_bisecting=tensor.size > _LONG)
        too_small = size  # if the next is asked for, this one did not run


def _cut(axis: int, old: int, kept: range) -> edits.Edit:
    """Where a slice would have too many numbers to list, the same few repeat."""

    def cut(tensor: Tensor) -> Tensor:
        resized: Tensor = edits.size(axis, len(kept), old).change(tensor)
        is_short = resized.size <= _MOST_LISTED
        return edits.cut(axis, old, kept).change(tensor) if is_short else resized

    return edits.of_tensors("cut", cut)
