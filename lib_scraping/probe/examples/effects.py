"""Finds the calls in a script that follow a step such as `model.fit(x)`, with that step."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Iterator

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.statements import fold

_LOOKED_BACK, _CALLS = 40, 4


def calls_after_effects(statements: list[ast.stmt], word: str) -> list[ast.stmt]:
    """Each as one expression. `word` is the last part of the name of what is to be called."""
    found: dict[str, ast.stmt] = {}
    for at, statement in enumerate(statements):
        earlier = [_unprinted(each) for each in statements[max(0, at - _LOOKED_BACK) : at]]
        for call in _calls_in(statement) if any(map(_changed_by, earlier)) else ():
            needed = _needed(earlier, call)
            effects = [each for each in needed if _changed_by(each)]
            if not effects or word not in ast.unparse(call.func) + _makers(needed, call):
                continue
            # After the first effect, an example mostly just shows more of the object's methods.
            for kept in ([each for each in needed if each not in effects[1:]], needed):
                with contextlib.suppress(ValueError):
                    folded = fold([*kept, ast.Expr(call)])
                    found.setdefault(ast.dump(folded), ast.Expr(folded))
        if len(found) >= _CALLS:
            break
    return list(found.values())


def _calls_in(statement: ast.stmt) -> Iterator[ast.Call]:
    if isinstance(statement, (ast.Expr, ast.Assign, ast.Assert)):
        yield from (node for node in ast.walk(statement) if isinstance(node, ast.Call))


def _unprinted(statement: ast.stmt) -> ast.stmt:
    match statement:
        case ast.Expr(ast.Call(ast.Name("print"), [shown])):
            return ast.Expr(shown)
    return statement


def _changed_by(statement: ast.stmt) -> str | None:
    """The variable on which a statement calls a method, or itself, and drops the result."""
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)) | ast.Name(name))):
            return name
    return None


def _assigned(statement: ast.stmt) -> set[str]:
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    names = (node for target in targets for node in ast.walk(target) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _needed(earlier: list[ast.stmt], call: ast.Call) -> list[ast.stmt]:
    """The statements that make or change what a call uses."""
    variables = {name for statement in earlier for name in _assigned(statement)}
    wanted, needed = syntax.free_names(call) & variables, list[ast.stmt]()
    for statement in reversed(earlier):
        if _assigned(statement) & wanted or _changed_by(statement) in wanted:
            assert isinstance(statement, (ast.Assign, ast.Expr))
            wanted -= _assigned(statement)
            wanted |= syntax.free_names(statement.value) & variables
            needed.insert(0, statement)
    return needed


def _makers(needed: list[ast.stmt], call: ast.Call) -> str:
    """The code that made the object, if the call is `model(x)`."""
    return " ".join(
        ast.unparse(each) for each in needed if ast.unparse(call.func) in _assigned(each)
    )
