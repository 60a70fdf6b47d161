"""Reads a type from an annotation, from its text, or from the words of a docstring."""

from __future__ import annotations

import ast
import builtins
import enum
import re
import sys
import types
import typing
from collections.abc import Mapping, Sequence
from typing import Any

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import attribute_of, last_part, root_of, text_of
from everycall.lib_scraping.calls.signature import Kind, Type, union

_MAX_DEPTH = 6

_NAMES: tuple[tuple[Kind, str], ...] = (
    ("dtype", r"_?dtype(like)?\w*|scalartype"),
    ("int", r"(sym)?int(eger|egral)?(32|64)?|supports(index|int)|dimsize|index"),
    ("float", r"(sym)?float|double|number|real|scalar|pynumber|supportsfloat"),
    ("complex", r"complex"),
    ("bool", r"(sym)?bool(ean)?"),
    ("str", r"str(ing)?|anystr|path(like)?|filelike"),
    ("bytes", r"bytes|bytearray|buffer"),
    ("none", r"none(type)?"),
    ("tensor", r"\w*tensor(like|compatible)?|(nd)?array(like)?\w*|arraytree|numeric"),
    ("callable", r"callable|function(type)?"),
    ("list", r"list|(mutable)?sequence|iterable|iterator|collection|(abstract|frozen)?set"),
    ("tuple", r"tuple"),
    ("dict", r"(ordered|default)?dict|(mutable)?mapping"),
    ("class", r"type"),
)
_INTEGERS = Type("tuple", (Type("int"), Type(name="...")))
_PROSE: tuple[tuple[Type, str], ...] = (
    (Type("dtype"), r"\bd(ata[- ]?)?type\b"),
    (Type("callable"), r"\b(callable|function)\b"),
    (
        Type("list", (Type("tensor"),)),
        r"\b(list|sequence|tuple|iterable) of .{0,25}?(tensor|array)",
    ),
    (Type("list", (Type("str"),)), r"\b(list|sequence|tuple) of .{0,9}?str"),
    (Type("list", (Type("float"),)), r"\b(list|sequence|tuple) of .{0,9}?float"),
    (_INTEGERS, r"\b(list|sequence|tuple) of .{0,12}?int|\bints\b|\bint\.\.\."),
    (Type("tensor"), r"tensor\b|\b(nd)?array(_like)?\b|\bmatrix\b|\bvector\b|\bpytree\b"),
    (Type("bool"), r"\bbool(ean)?\b|^whether\b|^if .?true"),
    (Type("int"), r"\bint(eger)?\b|\bpositive int|^(specifies )?(the )?number of"),
    (Type("float"), r"\b(float|scalar|number)\b"),
    (Type("str"), r"\bstr(ing)?\b"),
    (Type("dict"), r"\b(dict(ionary)?|mapping)\b"),
    (Type("list"), r"\b(list|sequence|tuple|iterable)\b"),
)


def from_prose(words: str) -> Type:
    """The types that a few words name, in the order in which they name them."""
    text = words.lower().replace("`", "")
    found = []
    for type_, pattern in _PROSE:
        if match := re.search(pattern, text):
            found.append((match.start(), type_))
            text = text[: match.start()] + " " * len(match[0]) + text[match.end() :]
    found.sort(key=lambda pair: pair[0])
    members = [type_ for _, type_ in found]
    # In "an int32 or bool tensor", the first words describe the last.
    if Type("tensor") in members and not re.search(r"\bor\b[^,]*(tensor|array)", words.lower()):
        members.sort(key=lambda member: member.kind not in ("tensor", "list", "callable"))
    return union(members) if members else Type()


def from_annotation(annotation: Any, namespace: Mapping[str, Any], depth: int = 0) -> Type:
    """Never raises: what cannot be understood is `any`."""
    try:
        return _Reader(namespace, depth).read(annotation) if depth < _MAX_DEPTH else Type()
    except Exception:
        return Type()


def namespace_of(target: Any) -> Mapping[str, Any]:
    module = sys.modules.get(text_of(target, "__module__"))
    return attribute_of(target, "__globals__") or getattr(module, "__dict__", {})


class _Reader:
    def __init__(self, namespace: Mapping[str, Any], depth: int) -> None:
        self._namespace, self._depth = namespace, depth

    def read(self, annotation: Any) -> Type:
        if isinstance(annotation, typing.ForwardRef):
            annotation = annotation.__forward_arg__
        if isinstance(annotation, str):
            annotation = syntax.parse(annotation)
        if isinstance(annotation, ast.expr):
            return self._read_syntax(annotation)
        if annotation is None or annotation is Ellipsis:
            return Type("none") if annotation is None else Type(name="...")
        if origin := typing.get_origin(annotation):
            is_union = origin is types.UnionType
            name = "Union" if is_union else text_of(origin, "__name__") or last_part(str(origin))
            return self._generic(name, origin, typing.get_args(annotation))
        if dims := text_of(annotation, "dim_str"):
            return _jaxtyped(annotation.dtype.__name__, dims)
        for alias in ("__value__", "__supertype__", "__bound__"):
            if not isinstance(annotation, type) and (meant := attribute_of(annotation, alias)):
                return self._inner(meant)
        return _of_class(annotation) if isinstance(annotation, type) else Type()

    def _inner(self, annotation: Any) -> Type:
        return from_annotation(annotation, self._namespace, self._depth + 1)

    def _read_syntax(self, node: ast.expr) -> Type:
        if isinstance(node, ast.Constant):
            return self._inner(node.value)
        if isinstance(node, ast.BinOp):
            return union([self._read_syntax(node.left), self._read_syntax(node.right)])
        if isinstance(node, ast.Subscript):
            head = syntax.dotted(node.value) or ""
            items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
            if last_part(head) == "Literal":
                return self._generic("Literal", None, [ast.literal_eval(item) for item in items])
            dims = getattr(items[-1], "value", None)
            if isinstance(dims, str) and len(items) == 2 and self._inner(items[0]).admits("tensor"):
                return _jaxtyped(head, dims)
            unpacked = [item.elts if isinstance(item, ast.List) else item for item in items]
            return self._generic(last_part(head), self._look_up(head), unpacked)
        name = syntax.dotted(node) or ""
        found = self._look_up(name)
        known = Type() if found is None else self._inner(found)
        return union([known if known.is_known else _of_name(last_part(name))], name)

    def _look_up(self, name: str) -> Any:
        first, *rest = name.split(".")
        found = self._namespace.get(first, attribute_of(builtins, first))
        if found is None and rest:  # pybind11 writes full names
            found = sys.modules.get(first)
        for part in rest:
            found = attribute_of(found, part)
        return found

    def _generic(self, name: str, origin: Any, arguments: Sequence[Any]) -> Type:
        if name == "Literal":
            return Type("choice", detail=list(arguments))
        if name in ("Annotated", "Final", "Required", "NotRequired"):
            return self._inner(arguments[0])
        plain = _of_name(name)
        if plain.kind == "callable":
            given = arguments[0] if arguments and isinstance(arguments[0], list) else None
            taken = tuple(map(self._inner, given or ()))
            return Type("callable", taken, detail=given is not None)
        items = [self._inner(argument) for argument in arguments]
        if name in ("Union", "Optional"):
            return union(items + [Type("none")] * (name == "Optional"))
        if plain.kind in ("list", "tuple", "dict", "class"):
            return Type(plain.kind, tuple(items), name)
        return self._inner(origin) if origin is not None else plain


def _jaxtyped(dtype: str, dims: str) -> Type:
    """`Float[Array, "batch 3"]`, in the words that a docstring would use."""
    symbols = (re.sub(r"^#|\w+=", "", symbol) for symbol in dims.split())
    return Type("tensor", detail=f"dtype {dtype}, shape ({', '.join(symbols)},)")


def _of_class(cls: type) -> Type:
    word = last_part(cls.__name__)  # jax.Array is named "jaxlib._jax.Array"
    name = f"{cls.__module__}.{word}"
    if issubclass(cls, enum.Enum):
        return Type("instance", name=name, detail=cls)
    by_name = _of_name(word)
    is_standard = root_of(cls.__module__) in ("builtins", "typing", "collections", "numbers", "os")
    is_tensor = by_name.kind == "tensor" and (hasattr(cls, "shape") or word == "Array")
    if is_standard or is_tensor or by_name.kind in ("dtype", "int", "float", "bool", "str"):
        return Type(by_name.kind, name=name)
    return Type("instance", name=name, detail=cls)


def _of_name(name: str) -> Type:
    folded = name.lower().lstrip("_")
    if folded in ("size", "shape", "symsize", "shapelike", "shapetype"):
        return _INTEGERS
    return Type(next((k for k, p in _NAMES if re.fullmatch(p, folded)), "any"), name=name)
