"""Divides a program into what runs first, and a function of tensors for a backend to take."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.calls.trees import flat


@dataclass
class Handover:
    """Source text. `earlier` runs, then `held` and `inputs` are evaluated, and then `body` runs."""

    earlier: list[str]
    held: dict[str, str] = field(default_factory=dict)
    """The objects that the function keeps, such as a module, each under `self.NAME`."""
    inputs: dict[str, str] = field(default_factory=dict)
    """The function's parameters, each with the expression for its tensors."""
    body: list[str] = field(default_factory=list)
    """Its statements. The last one is the expression that it returns."""


def hand_over(
    code: str, scope: Scope, is_tensor: Callable[[object], bool], start: int = -1
) -> Handover:
    """The function is made of the statements from `start` on. This runs the ones before.

    Of each statement it gets the last call. What that is called on or with is made beforehand,
    unless it depends on the function's own results.
    """
    statements = syntax.module(code).body
    earlier, handed = statements[:start], statements[start:]
    found = Handover([ast.unparse(statement) for statement in earlier])
    if earlier:
        scope.evaluate("\n".join(found.earlier))
    divider = _Divider(found, scope, is_tensor, ast.Module(statements, []), earlier)
    found.body = [ast.unparse(divider.statement(statement)) for statement in handed]
    return found


class _Divider:
    def __init__(
        self,
        found: Handover,
        scope: Scope,
        is_tensor: Callable[[object], bool],
        whole: ast.Module,
        earlier: list[ast.stmt],
    ) -> None:
        self._found, self._scope, self._is_tensor = found, scope, is_tensor
        self._taken = {*scope.names, *syntax.all_bound_names(whole), *syntax.free_names(whole)}
        self._outer = syntax.bound_names(ast.Module(earlier, []))
        self._inner: set[str] = set()
        """The variables that the function itself has assigned so far."""

    def statement(self, statement: ast.stmt) -> ast.stmt:
        is_simple = isinstance(statement, (ast.Expr, ast.Assign, ast.AugAssign))
        if is_simple and isinstance(call := getattr(statement, "value", None), ast.Call):
            self._call(call)
        for node in syntax.in_own_scope(statement):
            if isinstance(node, ast.Name) and node.id in self._outer - self._inner:
                node.id = self._variable(node.id)
        self._inner |= syntax.bound_names(statement)
        return statement

    def _call(self, call: ast.Call) -> None:
        if isinstance(call.func, ast.Attribute):
            call.func.value = self._argument(call.func.value)
        else:
            call.func = self._argument(call.func)
        call.args = list(map(self._argument, call.args))
        for keyword in call.keywords:
            keyword.value = self._argument(keyword.value)

    def _argument(self, node: ast.expr) -> ast.expr:
        if isinstance(node, (ast.List, ast.Tuple)):
            return type(node)(list(map(self._argument, node.elts)))
        if isinstance(node, ast.Dict):
            return ast.Dict(node.keys, list(map(self._argument, node.values)))
        if isinstance(node, ast.Starred):
            return ast.Starred(self._argument(node.value))
        has_work = any(isinstance(each, ast.Call) for each in ast.walk(node))
        if isinstance(node, ast.Lambda) or not has_work or syntax.free_names(node) & self._inner:
            return node
        code = ast.unparse(node)
        if self._is_input(self._scope.evaluate(code)):
            name = syntax.unused_name(f"x{len(self._found.inputs)}", self._taken)
            self._found.inputs[name] = code
        else:
            name = f"self.made{len(self._found.held) or ''}"
            self._found.held[name] = code
        return ast.Name(name)

    def _variable(self, name: str) -> str:
        """One that is used twice is one input. Plain values and functions stay where they are."""
        value = self._scope.names[name]
        if self._is_input(value):
            self._found.inputs[name] = name
        elif hasattr(value, "__dict__") and not hasattr(value, "__name__"):
            self._found.held[f"self.own_{name}"] = name
            return f"self.own_{name}"
        return name

    def _is_input(self, value: object) -> bool:
        """An optimizer's state is one too: tensors in tuples and dicts, and nothing else."""
        leaves = [leaf for leaf in flat(value) if leaf is not None]
        return bool(leaves) and all(map(self._is_tensor, leaves))
