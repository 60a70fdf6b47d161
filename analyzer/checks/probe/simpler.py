"""Calls that are one step simpler than a given one, for shrinking a failure."""

from __future__ import annotations

import ast
import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from everycall.analyzer.checks.probe.traits import NUMBERS
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.values import Numbers, Tensor
from everycall.lib_scraping.frameworks.spelling import number_type
from everycall.lib_scraping.probe.run.subjects import EntryCall, prepared
from everycall.lib_scraping.probe.run.tensors import rounded, written_out
from everycall.lib_scraping.probe.vary.reading import Reader
from everycall.lib_scraping.probe.vary.variant import Variant

_VECTOR = 16


def simpler(source: EntryCall, framework: str, position: int | None) -> dict[str, str]:
    """Their code, by what each has changed. Those that would remove the most come first.

    `position` is that of the element where the result was wrong.
    """
    adapter = frameworks.BY_NAME[framework]
    with contextlib.suppress(Exception):  # making its arguments is what fails
        variant = Variant(_LiteralReader(adapter, prepared(source)).read(source.code)[0])
        found = {label: each for label, each in _changes(variant, position) if each != variant}
        found["literal"] = variant
        return {k: ast.unparse(ast.parse(each.call.code(adapter))) for k, each in found.items()}
    return {}


class _LiteralReader(Reader):
    def tensor(self, code: str, live: Any) -> Tensor | None:
        found = super().tensor(code, live)
        return found and written_out(found, live, self.framework)


def _changes(variant: Variant, position: int | None) -> Iterator[tuple[str, Variant]]:
    shape = variant.first.shape if variant.first else ()
    yield "rounded", variant.each(partial(_refilled, partial(rounded, 3)))
    if position is not None and position < math.prod(shape) > 1:
        for size in (1, _VECTOR):  # vector loops have code of their own
            yield f"{size} alike", variant.each(partial(_one_element, shape, position, size))
    for slot, parameter in variant.call.parameters().items():
        if slot in variant.call and not parameter.required:
            yield f"without {slot}", variant.unset(slot)
    yield "contiguous", variant.but(layout="contiguous")
    yield "float32", variant.each(lambda t: _as_float32(t) if t.dtype == variant.dtype else t)
    for trait, test in NUMBERS.items():
        yield f"no {trait}", variant.each(partial(_refilled, partial(_unless, test)))
    if 0 in shape:
        yield "not empty", variant.each(lambda t: t.but(shape=tuple(n or 1 for n in t.shape)))
    if len(shape) > 1 and shape[0]:
        yield f"rank {len(shape) - 1}", variant.each(partial(_first_of, shape))
    for axis in sorted(range(len(shape)), key=lambda axis: -shape[axis]):
        for size in dict.fromkeys((2, shape[axis] // 2) if shape[axis] > 3 else (1,)):
            for start in dict.fromkeys((0, shape[axis] - size)) if size < shape[axis] else ():
                cut = partial(_cut, axis - len(shape), shape[axis], range(start, start + size))
                yield f"axis {axis - len(shape)}: {size} from {start}", variant.each(cut)


def _elements(tensor: Tensor) -> Sequence[complex] | None:
    if not isinstance(tensor.fill, Numbers):
        return None
    return list(itertools.islice(itertools.cycle(tensor.fill.items), tensor.size))


def _refilled(change: Callable[[complex], complex], tensor: Tensor) -> Tensor:
    if not isinstance(tensor.fill, Numbers) or number_type(tensor.dtype) not in (float, complex):
        return tensor
    items = tuple(map(change, tensor.fill.items))
    return tensor if repr(items) == repr(tensor.fill.items) else tensor.but(fill=Numbers(items))


def _unless(test: Callable[[complex], bool], x: complex) -> complex:
    return 1.0 if test(x) else x


def _as_float32(tensor: Tensor) -> Tensor:
    return tensor.but(dtype="float32")


def _one_element(shape: Sequence[int], position: int, size: int, tensor: Tensor) -> Tensor:
    if tensor.shape != shape or size >= tensor.size or not (elements := _elements(tensor)):
        return tensor
    return tensor.but(shape=(size,), fill=Numbers((elements[position],)), layout="contiguous")


def _first_of(shape: Sequence[int], tensor: Tensor) -> Tensor:
    if tensor.shape[:1] != shape[:1] or len(tensor.shape) != len(shape):
        return tensor
    return _cut(-len(shape), shape[0], range(1), tensor).but(shape=tensor.shape[1:])


def _cut(axis: int, size: int, kept: range, tensor: Tensor) -> Tensor:
    """If the tensor has this size at this axis, counted from the end."""
    if len(tensor.shape) < -axis or tensor.shape[axis] != size:
        return tensor
    shape = list(tensor.shape)
    step, shape[axis] = math.prod(shape[axis:][1:]), len(kept)
    if not (elements := _elements(tensor)):
        return tensor.but(shape=tuple(shape))
    items = tuple(x for at, x in enumerate(elements) if at // step % size in kept)
    return tensor.but(shape=tuple(shape), fill=Numbers(items))
