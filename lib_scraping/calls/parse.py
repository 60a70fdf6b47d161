"""Reads a program from its text. The arguments stay as they are written."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Container
from dataclasses import replace

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.program import RECEIVER, Program, Step, receiver_step
from everycall.lib_scraping.calls.signature import Parameter, Signature
from everycall.lib_scraping.calls.values import Code


def parse_program(code: str, is_value: Callable[[ast.expr], bool] = lambda _: False) -> Program:
    """The inverse of `Program.code`. Raises `ValueError` unless it ends in an expression.

    `is_value` picks the assigned expressions and the receivers that stay whole, as one value each.
    """
    *earlier, last = _statements(code)
    steps: list[Step] = []
    before: list[str] = []
    for statement in (*earlier, last):
        variables = {step.name for step in steps}
        match statement:
            case ast.Assign([ast.Name(name)], value):
                own = [_value(value)] if is_value(value) else _steps(value, variables, is_value)
                own[-1] = replace(own[-1], name=name)
            case ast.Expr(value):
                own = _steps(value, variables, is_value)
            case _:
                before.append(ast.unparse(statement))
                continue
        steps += [replace(own[0], before=tuple(before)), *own[1:]]
        before = []
    return Program(tuple(steps))


@functools.lru_cache(maxsize=256)  # a call is built anew for each run, gradient and seed
def parse_last_call(code: str, kind: str = "function") -> Program:
    """As `parse_program`, where only the last statement is to be looked at or changed.

    The earlier ones stay as written. All that stands before a `method` is its receiver.
    """
    *earlier, last = _statements(code)
    assert isinstance(last, ast.Expr)
    before = tuple(map(ast.unparse, earlier))
    variables = {name for statement in earlier for name in syntax.bound_names(statement)}
    receiver = getattr(getattr(last.value, "func", None), "value", None)
    first, *rest = _steps(last.value, variables, lambda node: kind == "method" and node is receiver)
    if first.on:
        first, rest = _value(ast.Name(first.on)), [replace(first, on=""), *rest]
    if first.callee is not None:
        return Program((replace(first, before=before), *rest))
    whole = Code("\n".join([*before, first.arguments[RECEIVER].text]))
    return Program((replace(first, arguments={RECEIVER: whole}), *rest))


def _statements(code: str) -> list[ast.stmt]:
    found = syntax.module(code).body
    if not found or not isinstance(found[-1], ast.Expr):
        raise ValueError("the program does not end in an expression")
    return found


def _steps(
    node: ast.expr, variables: Container[str], is_value: Callable[[ast.expr], bool]
) -> list[Step]:
    if not isinstance(node, ast.Call):
        return [_value(node)]
    owner, callee = node.func, ""
    while isinstance(owner, ast.Attribute):
        callee = f".{owner.attr}{callee}"
        owner = owner.value
        if is_value(owner):
            return [_value(owner), _step(callee, node)]
    if not isinstance(owner, ast.Name):
        return [*_steps(owner, variables, is_value), _step(callee, node)]
    if owner.id in variables:
        return [replace(_step(callee, node), on=owner.id)]
    return [_step(owner.id + callee, node)]


def _value(node: ast.expr) -> Step:
    return receiver_step(Parameter(RECEIVER), Code(ast.unparse(node)))


def _step(callee: str, call: ast.Call) -> Step:
    parameters, values = [], {}
    for position, node in enumerate([*call.args, *call.keywords]):
        if isinstance(node, ast.keyword) and node.arg:
            parameter, text = Parameter(node.arg, "keyword"), ast.unparse(node.value)
        elif isinstance(node, ast.keyword):  # `**options` keeps its stars, as `*items` does
            parameter, text = Parameter(f"**{position}", "keyword"), ast.unparse(node)
        else:
            parameter, text = Parameter(f"#{position}", "positional"), ast.unparse(node)
        parameters.append(parameter)
        values[parameter.name] = Code(text)
    return Step(callee, Signature(tuple(parameters)), values)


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
    return replace(
        step, signature=replace(signature, parameters=tuple(ordered)), arguments=arguments
    )
