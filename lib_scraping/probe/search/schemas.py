"""Keeps tries within the types that an operator's schema enforces, so that none is wasted."""

from __future__ import annotations

import ast
import re

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.signature import Type
from everycall.lib_scraping.calls.values import Code, Tensor, Value, map_tensors

_LITERALS = {"int": (int,), "float": (int, float), "bool": (bool,), "str": (str,), "choice": (str,)}
_OPAQUE = {"resource", "variant"}
"""The dtypes of tensors that stand for an object, and hold no numbers."""


def conformed(call: Program) -> Program | None:
    """The call with a dtype that is allowed for each tensor, or None if it is refused anyway."""
    for slot, parameter in call.parameters().items():
        if slot in call and call.steps[slot[0]].signature.is_enforced:
            value = _with_allowed_dtypes(call[slot], parameter.type)
            if not _fits(value, parameter.type):
                return None
            call = call.set(slot, value)
    return call


def accepts(type_: Type, value: Value) -> bool:
    """Whether `conformed` lets a value through."""
    return _fits(_with_allowed_dtypes(value, type_), type_)


def _with_allowed_dtypes(value: Value, type_: Type) -> Value:
    return map_tensors(value, lambda tensor: _retyped(tensor, type_))


def _retyped(tensor: Tensor, type_: Type) -> Tensor:
    allowed = next((each.dtypes for each in (type_, *type_.items) if each.dtypes), ())
    if _is_opaque(allowed):
        return tensor
    return tensor.but(dtype=allowed[0] if allowed and tensor.dtype not in allowed else tensor.dtype)


def _is_opaque(dtypes: tuple[str, ...]) -> bool:
    """An operator such as `Transpose` takes these among all the others."""
    return bool(dtypes) and {*dtypes} <= _OPAQUE


def _fits(value: Value, type_: Type) -> bool:
    kind = type_.kind
    if kind == "union":
        return _fits(value, type_.items[0])
    if isinstance(value, Code):
        return _code_fits(value.text, kind)
    if kind == "tensor":
        is_reference = type_.name.endswith(" ref")  # which only another operator makes
        return isinstance(value, Tensor) if is_reference else _converts(value, type_.dtypes)
    if kind in ("list", "tuple"):
        is_long_enough = isinstance(value, (list, tuple)) and len(value) >= type_.shortest
        return is_long_enough and all(_fits(item, type_.items[0]) for item in value)
    return kind == "any" or type(value) in _LITERALS.get(kind, ())


def _code_fits(code: str, kind: str) -> bool:
    """What a sibling has lent is code, even if it is only a word or a number."""
    if re.fullmatch(r"'[^'\\]*'|-?\d+(\.\d+)?|True|False", code) and kind in _LITERALS:
        return type(ast.literal_eval(code)) in _LITERALS[kind]
    if re.fullmatch(r"[a-z]+\.[a-z]+\d*", code):  # such as `tf.int32`
        return kind in ("dtype", "any")
    return not code.startswith("lambda") and kind not in _LITERALS


def _converts(value: Value, dtypes: tuple[str, ...]) -> bool:
    """Whether an operator makes a tensor of one of these dtypes from it. None means any."""
    if isinstance(value, Tensor):
        return value.wrap.endswith("handle") if _is_opaque(dtypes) else value.wrap == "{}"
    if isinstance(value, (list, tuple)):
        return all(_converts(item, dtypes) and not isinstance(item, Tensor) for item in value)
    kinds = {str: "string", bytes: "string", bool: "bool", int: "int|float", float: "float"}
    words = kinds[type(value)].split("|") if type(value) in kinds else []
    return any(word in dtype for word in words for dtype in dtypes or words)
