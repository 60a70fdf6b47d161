"""A call in the making: a chain of steps, each with a value for some of its parameters."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from lib_scraping.calls import syntax
from lib_scraping.calls.signature import Parameter, Signature
from lib_scraping.calls.values import Code, Tensor, Value, map_tensors
from lib_scraping.frameworks.base import Framework

Slot = tuple[int, str]
"""A step's position, and the name of one of its parameters."""

RECEIVER = "self"


@dataclass(frozen=True)
class Step:
    callee: str | None
    """What stands before the brackets: a name, `.method`, or nothing to call the last result.

    None marks a method's receiver, whose one argument is written as it is.
    """
    signature: Signature
    arguments: Mapping[str, Value]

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

    def code(self, framework: Framework, upto: int | None = None) -> str:
        text = ""
        for step in self.steps[:upto]:
            if step.callee is None:
                text = framework.spell(step.arguments[RECEIVER])
                is_chain = isinstance(syntax.parse(text), (ast.Call, ast.Attribute, ast.Name))
                text = text if is_chain else f"({text})"
                continue
            arguments = (
                f"{name}={framework.spell(value)}" if by_name else framework.spell(value)
                for name, by_name, value in step.written()
            )
            text += f"{step.callee}({', '.join(arguments)})"
        return text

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


def call_of(node: ast.expr, is_method: bool = False) -> Call:
    """The call of an expression, whose arguments stay as code. Raises `ValueError` if no call."""
    if not isinstance(node, ast.Call):
        raise ValueError("the expression is not a call")
    if is_method:
        if not isinstance(node.func, ast.Attribute):
            raise ValueError("the expression does not end in a method call")
        receiver = receiver_step(Parameter(RECEIVER), Code(ast.unparse(node.func.value)))
        return Call((receiver, _step_of(f".{node.func.attr}", node)))
    root, links = syntax.links(node)
    if not isinstance(root, ast.Name):
        raise ValueError("the expression does not start with a name")
    steps, callee = [], root.id
    for link in links:
        if isinstance(link, ast.Attribute):
            callee += f".{link.attr}"
        else:
            steps.append(_step_of(callee, link))
            callee = ""
    return Call(tuple(steps))


def receiver_step(parameter: Parameter, value: Value) -> Step:
    return Step(None, Signature((parameter,)), {RECEIVER: value})


def _step_of(callee: str, call: ast.Call) -> Step:
    if any(isinstance(a, ast.Starred) for a in call.args) or not all(k.arg for k in call.keywords):
        raise ValueError("an argument is unpacked with * or **")
    parameters = [Parameter(f"#{position}", "positional") for position in range(len(call.args))]
    parameters += [Parameter(str(keyword.arg), "keyword") for keyword in call.keywords]
    values = (Code(ast.unparse(argument)) for argument in syntax.arguments(call))
    arguments = {p.name: value for p, value in zip(parameters, values, strict=True)}
    return Step(callee, Signature(tuple(parameters)), arguments)


def bind(step: Step, signature: Signature) -> Step:
    """A step that was read from code, with its arguments matched to the callee's parameters."""
    by_position = [p for p in signature.parameters if p.kind in ("positional", "either")]
    known = {p.name: p for p in signature.parameters if p.kind != "variadic"}
    arguments = {}
    for parameter in step.signature.parameters:
        if parameter.kind == "positional" and by_position:
            name = by_position.pop(0).name
            known[name] = replace(known[name], kind="positional")
        else:
            name = parameter.name
            known[name] = replace(known.get(name, parameter), kind=parameter.kind)
        arguments[name] = step.arguments[parameter.name]
    ordered = sorted(known.values(), key=lambda parameter: parameter.kind != "positional")
    return Step(step.callee, replace(signature, parameters=tuple(ordered)), arguments)
