"""A call with the state of its module, and how two changes of one are joined."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

from everycall.lib_scraping.calls.program import Program, Slot, Step
from everycall.lib_scraping.calls.signature import Parameter, Signature
from everycall.lib_scraping.calls.values import Code, Tensor, Value, tensors_of
from everycall.lib_scraping.frameworks.base import Framework

_ABSENT = object()


@dataclass(frozen=True)
class Variant:
    """The steps that prepare a module stand apart, so that all variants have the same slots."""

    call: Program
    weights: str = ""
    """The dtype that the module is cast to, if any."""
    evaluating: bool = False

    def whole(self, framework: Framework) -> Program:
        first, *rest = self.call.steps
        dtypes = [Code(framework.dtype(self.weights))] if self.weights else []
        preparation = [_step(framework.module_cast, dtype) for dtype in dtypes]
        preparation += [_step(framework.module_evaluation)] * self.evaluating
        return Program((first, *preparation, *rest))

    def from_whole(self, call: Program) -> Variant:
        """After a rule has changed what `whole` gave."""
        rest = call.steps[1 + bool(self.weights) + self.evaluating :]
        return replace(self, call=Program((call.steps[0], *rest)))

    @cached_property
    def tensors(self) -> list[tuple[Slot, Tensor]]:
        """Those of the last step come first."""
        return [(slot, each) for slot in self.call.slots() for each in tensors_of(self.call[slot])]

    @property
    def first(self) -> Tensor | None:
        """The tensor whose shape the others tend to follow."""
        return self.tensors[0][1] if self.tensors else None

    @property
    def dtype(self) -> str:
        """That of the data, as against indices and masks."""
        dtypes = [tensor.dtype for _, tensor in self.tensors]
        return next(filter(is_inexact, dtypes), dtypes[0] if dtypes else "")

    def value(self, slot: Slot, parameter: Parameter) -> Value:
        return self.call.steps[slot[0]].arguments.get(slot[1], parameter.default)

    def set(self, slot: Slot, value: Value) -> Variant:
        return replace(self, call=self.call.set(slot, value))

    def unset(self, slot: Slot) -> Variant:
        return replace(self, call=self.call.unset(slot))

    def each(
        self, change: Callable[[Tensor], Value], slots: Iterable[Slot] | None = None
    ) -> Variant:
        return replace(self, call=self.call.change_tensors(change, slots))

    def but(self, slots: Iterable[Slot] | None = None, **changes: Any) -> Variant:
        """With these changes to the tensors of some arguments, or of all."""
        return self.each(lambda tensor: tensor.but(**changes), slots)

    def data(self, slots: Iterable[Slot] | None = None, **changes: Any) -> Variant:
        """With these changes to the tensors that hold data."""
        return self.each(lambda t: t.but(**changes) if t.dtype == self.dtype else t, slots)


@dataclass(frozen=True)
class Change:
    """One new thing to try."""

    ways: Sequence[Variant]
    """The likeliest first. They are tried until one works."""
    repairs: int = 0
    """How many tries the search's rules then get, if none does."""
    is_invalid: bool = False
    """Whether it is meant to be refused."""
    may_start: bool = False
    """Whether further changes start from it, should it reach new code."""


def is_inexact(dtype: str) -> bool:
    return "float" in dtype or "complex" in dtype


def _step(callee: str, *values: Value) -> Step:
    arguments = {f"#{position}": value for position, value in enumerate(values)}
    return Step(callee, Signature(tuple(Parameter(n, "positional") for n in arguments)), arguments)


class _ConflictError(Exception):
    pass


def merged(base: Variant, ours: Variant, theirs: Variant) -> Variant | None:
    """A variant with both sides' changes to `base`, or None if they change the same thing."""
    try:
        variant: Variant = _merged(base, ours, theirs)
    except _ConflictError:
        return None
    return variant


def _merged(base: Any, ours: Any, theirs: Any) -> Any:
    sides, kind = (base, ours, theirs), type(base)
    if _is_same(theirs, base) or _is_same(theirs, ours):
        return ours
    if _is_same(ours, base):
        return theirs
    if kind is type(ours) is type(theirs):
        if kind in (Variant, Program, Step, Tensor):
            return kind(*(_merged(*(getattr(s, f.name) for s in sides)) for f in fields(base)))
        if kind is dict:
            keys = dict.fromkeys(key for side in sides for key in side)
            items = {key: _merged(*(side.get(key, _ABSENT) for side in sides)) for key in keys}
            return {key: item for key, item in items.items() if item is not _ABSENT}
        # Two changes to one shape or one kernel size would make a third that nobody has tried.
        if kind in (list, tuple) and len(base) == len(ours) == len(theirs) and _has_parts(base):
            return kind(map(_merged, *sides))
    raise _ConflictError


def _is_same(one: object, other: object) -> bool:
    """For Python, 1 equals True, at any depth."""
    is_nested = isinstance(one, (Variant, Program, Step, dict, list, tuple)) and _has_parts(one)
    return one is other or (not is_nested and type(one) is type(other) and one == other)


def _has_parts(value: object) -> bool:
    return not isinstance(value, (list, tuple)) or any(isinstance(v, (Step, Tensor)) for v in value)
