"""A call: a series of steps, each with a value for some of its parameters."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.signature import Parameter, Signature
from everycall.lib_scraping.calls.values import Speller, Tensor, Value, map_tensors

Slot = tuple[int, str]
"""A step's position, and the name of one of its parameters."""

RECEIVER = "self"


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
            keyword = by_name and parameter.kind != "positional"
            yield parameter.name, keyword, self.arguments[parameter.name]


@dataclass(frozen=True)
class Call:
    steps: tuple[Step, ...]

    def statements(self, speller: Speller) -> list[tuple[str, str]]:
        """Each statement as the variable that it assigns, if any, and its expression."""
        lines, text = [], ""
        for step, following in itertools.zip_longest(self.steps, self.steps[1:]):
            if step.callee is None:
                text = syntax.atom(speller.spell(step.arguments[RECEIVER]))
            else:
                arguments = (
                    f"{name}={speller.spell(value)}" if by_name else speller.spell(value)
                    for name, by_name, value in step.written()
                )
                text = f"{step.on or text}{step.callee}({', '.join(arguments)})"
            if not following or step.name or following.on or following.callee is None:
                lines.append((step.name if following else "", text))
                text = step.name
        return lines

    def program(self, speller: Speller) -> str:
        """As a person would write it. The last line is an expression."""
        lines = self.statements(speller)
        return "\n".join(f"{name} = {text}" if name else text for name, text in lines)

    def code(self, speller: Speller, upto: int | None = None) -> str:
        """One expression, as catalogs hold: `[obj := C(), obj.fit(x)][0].transform(x)`."""
        *earlier, (_, last) = Call(self.steps[:upto]).statements(speller)
        if not earlier:
            return last
        items = ", ".join(f"{name} := {text}" if name else text for name, text in earlier)
        for position, (name, _) in enumerate(earlier):
            if name and last.startswith((f"{name}.", f"{name}(")):
                return (f"[{items}][{position}]" if earlier[1:] else f"({items})") + last[
                    len(name) :
                ]
        return f"[{items}, {last}][-1]"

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

    def set(self, slot: Slot, value: Value) -> Call:
        return self.set_all({slot: value})

    def set_all(self, values: Mapping[Slot, Value]) -> Call:
        steps = list(self.steps)
        for (position, name), value in values.items():
            step = steps[position]
            steps[position] = replace(step, arguments={**step.arguments, name: value})
        return Call(tuple(steps))

    def unset(self, slot: Slot) -> Call:
        step = self.steps[slot[0]]
        if step.callee is None:  # a receiver cannot be left out
            return self
        kept = {name: value for name, value in step.arguments.items() if name != slot[1]}
        return self.with_step(slot[0], replace(step, arguments=kept))

    def with_step(self, position: int, step: Step) -> Call:
        return Call((*self.steps[:position], step, *self.steps[position + 1 :]))

    def with_parameter(self, position: int, parameter: Parameter, value: Value) -> Call:
        """Pass something that the signature takes through `*args` or `**kwargs`."""
        step = self.steps[position]
        others = tuple(p for p in step.signature.parameters if p.name != parameter.name)
        signature = replace(step.signature, parameters=(*others, parameter))
        widened = self.with_step(position, replace(step, signature=signature))
        return widened.set((position, parameter.name), value)

    def then(self, step: Step) -> Call:
        return Call((*self.steps, step))

    def change_tensors(
        self, change: Callable[[Tensor], Value], slots: Iterable[Slot] | None = None
    ) -> Call:
        chosen = self.slots() if slots is None else slots
        return self.set_all({slot: map_tensors(self[slot], change) for slot in chosen})


def receiver_step(parameter: Parameter, value: Value) -> Step:
    return Step(None, Signature((parameter,)), {RECEIVER: value})
