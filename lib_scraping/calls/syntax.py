"""The form of a catalog's code: a chain of calls such as `C.factory(args).method(args)`."""

import ast
import builtins
from collections.abc import Iterator


def parse(code: str) -> ast.expr:
    """Raises `SyntaxError` for anything but one expression."""
    try:
        return ast.parse(code.strip(), mode="eval").body
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def links(node: ast.expr) -> tuple[ast.expr, list[ast.Call | ast.Attribute]]:
    """A chain's root, and the calls and attributes that follow it, from the root outwards."""
    found: list[ast.Call | ast.Attribute] = []
    while isinstance(node, (ast.Call, ast.Attribute)):
        found.insert(0, node)
        node = node.func if isinstance(node, ast.Call) else node.value
    return node, found


def atom(code: str) -> str:
    """Bracketed, if a dot or a bracket after it would belong to only a part of it."""
    is_whole = isinstance(parse(code), (ast.Call, ast.Attribute, ast.Name, ast.Subscript))
    return code if is_whole else f"({code})"


def arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def dotted(node: ast.AST) -> str | None:
    """`a.b.c` as text, or None if the node is anything but a dotted name."""
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def free_names(node: ast.AST) -> set[str]:
    """The names that an expression takes from its surroundings, builtins included."""
    used: set[str] = set()
    bound: set[str] = set()
    for child in ast.walk(node):
        if isinstance(child, ast.arg):
            bound.add(child.arg)
        elif isinstance(child, ast.Name):
            (used if isinstance(child.ctx, ast.Load) else bound).add(child.id)
    return used - bound


def is_builtin(name: str) -> bool:
    return hasattr(builtins, name)


def dotted_names(node: ast.AST) -> Iterator[ast.expr]:
    """Each longest dotted name in an expression."""
    if isinstance(node, ast.expr) and dotted(node):
        yield node
    else:
        for child in ast.iter_child_nodes(node):
            yield from dotted_names(child)
