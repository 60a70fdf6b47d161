"""Python's syntax trees, as far as programs need them."""

import ast
import builtins
import copy
import functools
import itertools
import threading
from collections.abc import Container, Iterator, Mapping
from typing import TypeVar, cast

Node = TypeVar("Node", bound=ast.AST)

_PARSING = threading.RLock()
"""Some releases of Python 3.11 and 3.12 raise `SystemError` if two threads parse at once."""
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (*_DEFINITIONS, ast.Lambda, *_COMPREHENSIONS)
RUNS_LATER_OR_NEVER = (ast.Lambda, ast.IfExp, ast.BoolOp, *_COMPREHENSIONS)


def parse(code: str) -> ast.expr:
    """Raises `SyntaxError` for anything but one expression."""
    match module(code).body:
        case [ast.Expr(expression)]:
            return expression
    raise SyntaxError("this is not one expression")


def module(code: str) -> ast.Module:
    """Raises `SyntaxError` for anything that Python cannot read."""
    try:
        with _PARSING:
            return ast.parse(code.strip())
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def statements(code: str) -> list[str]:
    """The text of each of a program's statements. The last one is its expression."""
    if "\n" not in code and ";" not in code:
        return [code]
    return [ast.unparse(statement) for statement in module(code).body]


def links(node: ast.expr) -> tuple[ast.expr, list[ast.Call | ast.Attribute]]:
    """A chain's root, and the calls and attributes that follow it, from the root outwards."""
    found: list[ast.Call | ast.Attribute] = []
    while isinstance(node, (ast.Call, ast.Attribute)):
        found.insert(0, node)
        node = node.func if isinstance(node, ast.Call) else node.value
    return node, found


def opening(node: ast.expr) -> ast.Call | None:
    """The first call of a chain."""
    return next((link for link in links(node)[1] if isinstance(link, ast.Call)), None)


@functools.lru_cache(maxsize=4096)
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


def dotted_names(node: ast.AST) -> Iterator[ast.expr]:
    """Each longest dotted name that some code reads."""
    is_name = isinstance(node, (ast.Name, ast.Attribute)) and dotted(node)
    if is_name and not isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)):
        yield cast(ast.expr, node)
    else:
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.Constant):
                yield from dotted_names(child)


def in_own_scope(node: ast.AST) -> Iterator[ast.AST]:
    """A node and all below it, but nothing inside a function, a class or a comprehension."""
    yield node
    for child in () if isinstance(node, _SCOPES) else ast.iter_child_nodes(node):
        yield from in_own_scope(child)


def bound_names(node: ast.AST) -> set[str]:
    """The variables that some code leaves behind."""
    return set(filter(None, map(_bound_by, in_own_scope(node))))


def all_bound_names(node: ast.AST) -> set[str]:
    """Also the parameters and variables of its functions."""
    return _names(node)[1]


def free_names(node: ast.AST) -> set[str]:
    """The names that some code takes from its surroundings, builtins included."""
    mentioned, bound = _names(node)
    return mentioned - bound


def _names(tree: ast.AST) -> tuple[set[str], set[str]]:
    """Those that it mentions, and those that it binds. `ast.walk` takes several times as long."""
    mentioned, bound, nodes = set(), set(), [tree]
    for node in nodes:
        if isinstance(node, ast.Call):
            nodes += (node.func, *node.args, *node.keywords)
        elif isinstance(node, (ast.Attribute, ast.keyword, ast.Expr)):
            nodes.append(node.value)
        elif isinstance(node, (ast.List, ast.Tuple)):
            nodes += node.elts
        elif not isinstance(node, ast.Constant):
            if name := _bound_by(node):
                bound.add(name)
            if isinstance(node, ast.Name):
                mentioned.add(node.id)
            else:
                nodes += ast.iter_child_nodes(node)
    return mentioned, bound


def _bound_by(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(getattr(node, "ctx", None), ast.Store) else None
    if isinstance(node, ast.arg):
        return node.arg
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    is_named = isinstance(node, (*_DEFINITIONS, ast.ExceptHandler, ast.MatchAs, ast.MatchStar))
    return getattr(node, "name", None) if is_named else None


def is_builtin(name: str) -> bool:
    return hasattr(builtins, name)


def unused_name(word: str, taken: Container[str]) -> str:
    """`obj`, or else `obj2`, `obj3` and so on."""
    numbered = (f"{word}{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([word], numbered) if name not in taken)


def rename(tree: ast.AST, old: str, new: str) -> None:
    """Give a variable another name, wherever that name means the variable."""
    if isinstance(tree, ast.Name) and tree.id == old:
        tree.id = new
    elif isinstance(tree, _DEFINITIONS) and tree.name == old:
        tree.name = new
    elif isinstance(tree, ast.alias) and _bound_by(tree) == old and "." not in tree.name:
        tree.asname = new
    children = list(ast.iter_child_nodes(tree))
    local = (_bound_by(node) for child in children for node in in_own_scope(child))
    if not isinstance(tree, _SCOPES) or old not in local:
        for child in children:
            rename(child, old, new)


def replace_names(tree: Node, values: Mapping[str, ast.expr]) -> Node:
    """Changes the tree itself. Names that it binds are left alone."""
    free = free_names(tree)

    class Replace(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return copy.deepcopy(values.get(node.id, node)) if node.id in free else node

    replaced: Node = Replace().visit(tree)
    return replaced


def imported_names(statement: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, ast.expr]]:
    """Each name that an import binds, with its full dotted name."""
    for alias in statement.names:
        if isinstance(statement, ast.Import):
            full = alias.name if alias.asname else alias.name.partition(".")[0]
            yield alias.asname or full, parse(full)
        elif statement.module and alias.name != "*":
            yield alias.asname or alias.name, parse(f"{statement.module}.{alias.name}")
