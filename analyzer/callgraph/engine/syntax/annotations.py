"""Reading annotations into `TypeHint`s, which `hints` later gives a meaning."""

import ast
import functools

from everycall.analyzer.callgraph.engine.syntax.ir import TypeHint

ANY = TypeHint("Any")
_named = functools.cache(TypeHint)


def dotted(node: ast.expr) -> str:
    """`a.b.c` as text, or an empty string for any other expression."""
    if isinstance(node, ast.Attribute):
        owner = dotted(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def read_hint(node: ast.expr) -> TypeHint:
    if type(node) is ast.Name:
        return _named(node.id)
    match node:
        case ast.Attribute():
            return _named(dotted(node) or ANY.name)
        case ast.Subscript(value=generic, slice=inner):
            name = dotted(generic) or ANY.name
            if name.rpartition(".")[2] == "Literal":
                return TypeHint("str")
            parts = inner.elts if isinstance(inner, ast.Tuple) else [inner]
            return TypeHint(name, tuple(map(read_hint, parts)))
        case ast.BinOp(op=ast.BitOr()):
            return TypeHint("Union", (read_hint(node.left), read_hint(node.right)))
        case ast.Constant(value=str(text)):
            try:
                return read_hint(ast.parse(text.strip(), mode="eval").body)
            except (SyntaxError, ValueError, MemoryError):
                return ANY
        case ast.Constant(value=value):
            return TypeHint("..." if value is ... else "None")
    return ANY


def read_alias(value: ast.expr) -> TypeHint | None:
    """What the right side of an assignment means, if it could be a type."""
    match value:
        case ast.Subscript() | ast.BinOp(op=ast.BitOr()):
            return read_hint(value)
        case ast.Call(func=maker) if dotted(maker).endswith("TypeVar"):
            bound = next((each.value for each in value.keywords if each.arg == "bound"), None)
            return TypeHint("Union", (read_hint(bound), ANY)) if bound else None
    return None
