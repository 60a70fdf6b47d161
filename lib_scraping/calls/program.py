"""A program: a series of steps, each with a value for some of its parameters."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.signature import Parameter, Signature
from everycall.lib_scraping.calls.values import (
    Code,
    Speller,
    Tensor,
    Value,
    leaves_of,
    map_leaves,
    map_tensors,
)

Slot = tuple[int, str]
"""A step's position, and the name of one of its parameters."""

RECEIVER = "self"
OBJECT = "obj"
"""What an object is called when it needs a name."""


@dataclass(frozen=True)
class Step:
    callee: str | None
    """What stands before the brackets: a name, `.method`, or nothing to call the last result.

    None marks a step that only makes a value, such as a method's receiver, from its one argument.
    """
    signature: Signature
    arguments: Mapping[str, Value]
    name: str = ""
    """The variable that holds its result, for later steps and for their arguments."""
    on: str = ""
    """The variable that it is called on, where that is not the last result."""
    before: tuple[str, ...] = ()
    """Statements that run first, just as they are written: a `def`, a loop, `x[0] = 1`."""

    @property
    def is_chained(self) -> bool:
        """Whether it is made on the result of the step before it."""
        return self.callee is not None and self.callee[:1] in ("", ".") and not self.on

    def written(self) -> Iterator[tuple[str, bool, Value]]:
        """Each argument's name, whether it is passed by that name, and its value."""
        given = [p for p in self.signature.parameters if p.name in self.arguments]
        scalars = [p for p in given if type(self.arguments[p.name]) in (int, float, bool)]
        # Nobody can read `f(x, 3, 0.5, True)`.
        name_scalars = self.signature.names_are_real and len(scalars) > 2
        by_position = [p for p in given if p.kind == "positional"]
        by_name = False
        for parameter in self.signature.parameters:
            if parameter.name not in self.arguments:
                by_name = True
                continue
            if parameter in by_position:
                by_position.remove(parameter)
            elif not by_position:
                by_name |= parameter.kind == "keyword" or not parameter.required
                by_name |= name_scalars and parameter in scalars
            keyword = by_name and parameter.kind != "positional" and parameter.name[0] != "*"
            yield parameter.name, keyword, self.arguments[parameter.name]


@dataclass(frozen=True)
class Program:
    steps: tuple[Step, ...]

    def code(self, speller: Speller, upto: int | None = None) -> str:
        """As a person would write it: statements, and then an expression for the result."""
        steps, lines, text = self.flat.steps[:upto], list[str](), ""
        for step, following in itertools.zip_longest(steps, steps[1:]):
            lines += step.before
            if step.callee is None:
                text = speller.spell(step.arguments[RECEIVER])
                is_continued = following and following.is_chained and not step.name
                text = syntax.atom(text) if is_continued else text
            else:
                arguments = (
                    f"{name}={speller.spell(value)}" if by_name else speller.spell(value)
                    for name, by_name, value in step.written()
                )
                owner = text if step.is_chained else step.on
                text = f"{owner}{step.callee}({', '.join(arguments)})"
            if following and (step.name or not following.is_chained):
                lines.append(f"{step.name} = {text}" if step.name else text)
                text = step.name
        return "\n".join([*lines, text])

    @cached_property
    def flat(self) -> Program:
        """With the statements that its arguments bring standing `before` their steps.

        Two arguments may each have an `obj`, and then the second one's is renamed.
        """
        if not any(step.before or has_statements(dict(step.arguments)) for step in self.steps):
            return self
        taken = {step.name for step in self.steps}
        for statement in (each for step in self.steps for each in step.before):
            taken |= syntax.bound_names(syntax.module(statement))
        steps: list[Step] = []
        for step in self.steps:
            before = list(step.before)
            move = partial(_with_statements_moved, before, taken)
            values = {name: map_leaves(value, move) for name, _, value in step.written()}
            if before and step.is_chained and _needs_a_name(steps[-1]):
                steps[-1] = replace(steps[-1], name=syntax.unused_name(OBJECT, taken))
                taken.add(steps[-1].name)
            steps.append(replace(step, arguments=values, before=tuple(before)))
        return Program(tuple(steps))

    @property
    def ends_in_a_value(self) -> bool:
        """Whether its last step is no call, as when a `with` block has made the result."""
        return self.steps[-1].callee is None

    @property
    def chain(self) -> list[int]:
        """The positions of the last step and of those that made what it is called on, in order."""
        found = [len(self.steps) - 1]
        for at in reversed(range(found[0])):
            later = self.steps[found[0]]
            if later.is_chained or (later.on and later.on == self.steps[at].name):
                found.insert(0, at)
        return found

    def __getitem__(self, slot: Slot) -> Value:
        return self.steps[slot[0]].arguments.get(slot[1])

    def __contains__(self, slot: Slot) -> bool:
        return slot[1] in self.steps[slot[0]].arguments

    def parameters(self) -> dict[Slot, Parameter]:
        """Every parameter, given or not. Those of later steps come first."""
        return {
            (position, parameter.name): parameter
            for position, step in reversed(list(enumerate(self.steps)))
            for parameter in step.signature.parameters
        }

    def slots(self) -> list[Slot]:
        return [slot for slot in self.parameters() if slot in self]

    def set(self, slot: Slot, value: Value) -> Program:
        return self.set_all({slot: value})

    def set_all(self, values: Mapping[Slot, Value]) -> Program:
        steps = list(self.steps)
        for (position, name), value in values.items():
            step = steps[position]
            steps[position] = replace(step, arguments={**step.arguments, name: value})
        return Program(tuple(steps))

    def unset(self, slot: Slot) -> Program:
        step = self.steps[slot[0]]
        if step.callee is None:  # a receiver cannot be left out
            return self
        kept = {name: value for name, value in step.arguments.items() if name != slot[1]}
        return self.with_step(slot[0], replace(step, arguments=kept))

    def with_step(self, position: int, step: Step) -> Program:
        return Program((*self.steps[:position], step, *self.steps[position + 1 :]))

    def with_parameter(self, position: int, parameter: Parameter, value: Value) -> Program:
        """Pass something that the signature takes through `*args` or `**kwargs`."""
        step = self.steps[position]
        others = tuple(p for p in step.signature.parameters if p.name != parameter.name)
        signature = replace(step.signature, parameters=(*others, parameter))
        widened = self.with_step(position, replace(step, signature=signature))
        return widened.set((position, parameter.name), value)

    def then(self, step: Step) -> Program:
        return Program((*self.steps, step))

    def change_tensors(
        self, change: Callable[[Tensor], Value], slots: Iterable[Slot] | None = None
    ) -> Program:
        chosen = self.slots() if slots is None else slots
        return self.set_all({slot: map_tensors(self[slot], change) for slot in chosen})


def receiver_step(parameter: Parameter, value: Value) -> Step:
    return Step(None, Signature((parameter,)), {RECEIVER: value})


def has_statements(value: Value) -> bool:
    return any(isinstance(leaf, Code) and "\n" in leaf.text for leaf in leaves_of(value))


def _with_statements_moved(moved: list[str], taken: set[str], leaf: Value) -> Value:
    if not has_statements(leaf):
        return leaf
    tree = syntax.module(leaf.text)
    own = syntax.bound_names(tree)
    clashing = sorted(own & taken)
    taken |= own
    for name in clashing:
        taken.add(new := syntax.unused_name(name, taken))
        syntax.rename(tree, name, new)
    *statements, last = map(ast.unparse, tree.body) if clashing else syntax.statements(leaf.text)
    moved += statements
    return Code(last)


def _needs_a_name(step: Step) -> bool:
    """Whether its result has to be kept while other statements run."""
    value = step.arguments[RECEIVER] if step.callee is None else None
    is_name = isinstance(value, Code) and syntax.dotted(syntax.parse(value.text))
    return not step.name and not is_name
