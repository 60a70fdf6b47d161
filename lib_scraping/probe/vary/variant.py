"""A call with the state of its object, and a change that can be made to any such call."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from everycall.lib_scraping.calls import edits, syntax
from everycall.lib_scraping.calls.program import OBJECT, Program, Slot, Step
from everycall.lib_scraping.calls.signature import Parameter
from everycall.lib_scraping.calls.values import Code, Tensor, Value, tensors_of
from everycall.lib_scraping.frameworks.base import Framework

Act = Callable[[str, Sequence[Step]], Sequence[Step]]
"""Something done to an object, as steps. It is given the object's name, and the call's own use."""


class History(NamedTuple):
    """What is done to an object in place of using it once."""

    name: str
    acts: tuple[Act, ...]


@dataclass(frozen=True)
class Variant:
    """What is done to its object stands apart, so that all variants have the same slots."""

    call: Program
    weights: str = ""
    """The dtype that the module is cast to, if any."""
    evaluating: bool = False
    history: History | None = None

    def whole(self, framework: Framework) -> Program:
        call, after_making = self.call, self.call.chain[0] + 1
        if self.history:
            call = self._with_history(self.history, framework)
        elif self.evaluating:
            call = edits.with_step(call, after_making, framework.module_evaluation)
        if self.weights:
            dtype = Code(framework.dtype(self.weights))
            call = edits.with_step(call, after_making, framework.module_cast, dtype)
        return call

    def _with_history(self, history: History, framework: Framework) -> Program:
        """A module is switched to evaluation last, as it is after training."""
        made, steps = self.call.chain[0], self.call.steps
        name = steps[made].name or syntax.unused_name(OBJECT, {step.name for step in steps})
        first, *rest = steps[made + 1 :]
        use = [replace(first, on=name) if first.is_chained else first, *rest]
        acts = list(history.acts)
        if self.evaluating:
            acts.insert(-1, method_call(framework.module_evaluation))
        done = (step for act in acts for step in act(name, use))
        return Program((*steps[:made], replace(steps[made], name=name), *done))

    @cached_property
    def tensors(self) -> list[tuple[Slot, Tensor]]:
        """Those of the last step come first."""
        return [(slot, each) for slot in self.call.slots() for each in tensors_of(self.call[slot])]

    @property
    def first(self) -> Tensor | None:
        """The tensor whose shape the others tend to follow."""
        return self.tensors[0][1] if self.tensors else None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.first.shape if self.first else ()

    @property
    def first_slot(self) -> list[Slot]:
        return [slot for slot, _ in self.tensors[:1]]

    @cached_property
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

    def edited(self, edit: edits.Edit, slots: Iterable[Slot] | None = None) -> Variant:
        return replace(self, call=edit(self.call, slots))

    def with_data(self, edit: edits.Edit, slots: Iterable[Slot] | None = None) -> Variant:
        """With an edit to the tensors that hold data."""
        return self.edited(edit.like(dtype=self.dtype), slots)


Ways = Callable[[Variant], Iterable[Variant]]

STAGES = ("overload", "rank", "option", "size", "dtype", "values", "layout", "argument", "state")
"""The order in which changes are made, so that none undoes an earlier one."""


@dataclass(frozen=True)
class Change:
    """One new thing to try."""

    subject: str
    """One of `STAGES`, and after a colon what it is about. A sample has one change of each."""
    name: str
    ways: Ways
    """How to make it to a variant, the likeliest first. They are tried until one works."""
    group: str = ""
    """Changes that are so alike that one of them may stand for the others in a pair."""
    repairs: int = 0
    """How many tries the search's rules get, if no way works."""
    is_invalid: bool = False
    """Whether it is meant to be refused."""
    is_alone: bool = False
    """Whether it is worth one sample, and not one for each pair."""

    @property
    def stage(self) -> str:
        return self.subject.partition(":")[0]


def editing(edit: edits.Edit, slot: Slot) -> Ways:
    return lambda variant: [variant.edited(edit, [slot])] if slot in variant.call else []


def method_call(callee: str) -> Act:
    """A method that takes no arguments, such as `.reset`."""
    return lambda name, _: [replace(edits.plain_step(callee), on=name)]


def is_inexact(dtype: str) -> bool:
    return "float" in dtype or "complex" in dtype
