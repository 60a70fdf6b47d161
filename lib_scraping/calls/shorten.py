"""Writes a program with as few variables as it needs."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from everycall.lib_scraping.calls import syntax


def shortened(code: str) -> str:
    """Without what it prints, its imports of no use, and the variables that only pass a value on.

    A value that is used twice stays one value.
    """
    if "\n" not in code:
        return code
    *earlier, last = syntax.module(code).body
    statements = [*(each for each in earlier if not only_shows(each)), last]
    variables = syntax.bound_names(ast.Module(statements, []))
    for at in reversed(range(len(statements) - 1)):
        statement, later = statements[at], statements[at + 1 :]
        own = syntax.bound_names(statement)
        users = [each for each in statements if each is not statement for _ in _uses(each, own)]
        match statement:
            case ast.Import() | ast.ImportFrom() | ast.FunctionDef(decorator_list=[]) if not users:
                del statements[at]
            case ast.Assign([ast.Name()], value) if not users:
                if not syntax.free_names(value) & variables:  # so that it has changed none
                    del statements[at]
            case ast.Assign([ast.Name(name)], value) if len(users) == 1 and users[0] in later:
                between = later[: later.index(users[0])]
                if _may_move(name, value, between, users[0], variables):
                    syntax.replace_names(users[0], {name: value})
                    del statements[at]
    return "\n".join(map(ast.unparse, statements))


def only_shows(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name("print")) | ast.Name() | ast.Constant()) | ast.Assert():
            return True
    return False


def _uses(statement: ast.stmt, names: set[str]) -> Iterator[ast.AST]:
    return (n for n in ast.walk(statement) if isinstance(n, ast.Name) and n.id in names)


def _may_move(
    name: str, value: ast.expr, between: list[ast.stmt], user: ast.stmt, variables: set[str]
) -> bool:
    """Whether a value can be made where it is used, with only other values made in between."""
    is_simple = isinstance(user, (ast.Expr, ast.Assign)) and name not in syntax.bound_names(user)
    if is_simple and isinstance(value, ast.Constant):
        return name in syntax.free_names(user)
    if not is_simple or not set(_uses(user, {name})) <= set(_run_at_once(user)):
        return False
    if syntax.free_names(value) & variables:  # which it may change, or find changed
        return not between and syntax.free_names(user) & variables == {name}
    return all(isinstance(each, ast.FunctionDef) or _assigns_a_name(each) for each in between)


def _assigns_a_name(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)


def _run_at_once(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for child in () if isinstance(node, syntax.RUNS_LATER_OR_NEVER) else ast.iter_child_nodes(node):
        yield from _run_at_once(child)
