"""Reads a call from its text. The arguments stay as they are written."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.model import RECEIVER, Call, Step, receiver_step
from everycall.lib_scraping.calls.signature import Parameter, Signature
from everycall.lib_scraping.calls.values import Code


def parse_call(code: str, kind: str = "function") -> Call:
    """The inverse of `Call.code`, for an entry of this kind. Raises `ValueError` if it is no call.

    All that stands before a method is its receiver, and so one step.
    """
    tree = syntax.parse(code)
    if not isinstance(tree, ast.Call):
        raise ValueError("the expression is not a call")
    if kind == "method" and not isinstance(tree.func, ast.Attribute):
        raise ValueError("the expression does not end in a method call")
    root, links = syntax.links(tree)
    match root:
        case ast.NamedExpr(ast.Name(name)):
            earlier: list[ast.expr] = [root]
        case ast.Subscript(ast.List(earlier), ast.Constant(int(at))) if name := _name(earlier, at):
            pass
        case _ if kind == "method" and isinstance(tree.func, ast.Attribute):
            return Call((_value(tree.func.value), _step(f".{tree.func.attr}", tree)))
        case _:
            return Call(tuple(_chain(tree)))
    steps: list[Step] = []
    for position, statement in enumerate(earlier):
        value = statement.value if isinstance(statement, ast.NamedExpr) else statement
        start, following = syntax.links(value)
        owner = start.id if isinstance(start, ast.Name) else None
        if isinstance(value, ast.Call) and owner and any(s.name == owner for s in steps):
            steps += _steps_on(owner, following)
        else:
            steps.append(_value(value))
        steps[-1] = replace(steps[-1], name=_name(earlier, position))
    return Call((*steps, *_steps_on(name, links)))


def _name(statements: list[ast.expr], position: int) -> str:
    statement = statements[position] if position < len(statements) else None
    return statement.target.id if isinstance(statement, ast.NamedExpr) else ""


def _chain(tree: ast.Call) -> list[Step]:
    root, links = syntax.links(tree)
    if isinstance(root, ast.Name):
        return list(_steps(root.id, links))
    return [_value(root), *_steps("", links)]


def _steps_on(name: str, links: list[ast.Call | ast.Attribute]) -> list[Step]:
    first, *rest = _steps("", links)
    return [replace(first, on=name), *rest]


def _steps(callee: str, links: list[ast.Call | ast.Attribute]) -> Iterator[Step]:
    for link in links:
        if isinstance(link, ast.Attribute):
            callee += f".{link.attr}"
        else:
            yield _step(callee, link)
            callee = ""


def _value(node: ast.expr) -> Step:
    return receiver_step(Parameter(RECEIVER), Code(ast.unparse(node)))


def _step(callee: str, call: ast.Call) -> Step:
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
    return replace(
        step, signature=replace(signature, parameters=tuple(ordered)), arguments=arguments
    )
