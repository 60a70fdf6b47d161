"""What the top-level statements of a test file bind, and which of them a test needs."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence

from everycall.lib_scraping.calls.names import root_of


def single(statements: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """With one import statement for each imported name."""
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (ast.Import([alias]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (ast.ImportFrom(node.module, [x], node.level) for x in node.names)
        else:
            yield node


def bound_by(statement: ast.AST) -> set[str]:
    """A star import binds `*`."""
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
            return {name}
        case ast.alias(name, alias):
            return {alias or root_of(name)}
    return set().union(*map(bound_by, ast.iter_child_nodes(statement)))


def used_by(*nodes: ast.AST) -> set[str]:
    names = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Load)}


def needed(statements: Sequence[tuple[ast.stmt, set[str]]], names: set[str]) -> tuple[str, ...]:
    """Of statements and what each binds, those that give these names their values."""
    names = names | {"*"}
    while True:
        chosen = [node for node, bound in statements if bound & names]
        if used_by(*chosen) <= names:
            return tuple(map(ast.unparse, chosen))
        names |= used_by(*chosen)


def edited(text: str, replacements: Mapping[ast.stmt, str]) -> str:
    """With other text for these statements. All else stays as it is."""
    lines = text.split("\n")
    for node in sorted(replacements, key=lambda node: -node.lineno):
        start = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())]) - 1
        while not replacements[node] and start and not lines[start - 1].strip():
            start -= 1
        lines[start : node.end_lineno] = filter(None, [replacements[node]])
    return "\n".join(lines)
