"""Signatures from TensorFlow's op definitions, for the wrappers that are generated from them."""

import importlib
import inspect
import re
from functools import cache
from typing import Any

from lib_scraping.calls.introspection import inspect_signature
from lib_scraping.calls.names import text_of
from lib_scraping.calls.signature import Parameter, Signature, Type, union

_PREFERRED = ("float32", "int32", "int64", "float64", "complex64", "bool", "string", "quint8")
_ATTRIBUTES = {
    "int": Type("int"),
    "float": Type("float"),
    "bool": Type("bool"),
    "string": Type("str"),
    "type": Type("dtype"),
    "shape": Type("tuple", (Type("int"), Type(name="..."))),
    "tensor": Type("tensor"),
    "func": Type("callable", name="op function"),
}


def signatures(target: Any) -> list[Signature]:
    if not re.match(r"tensorflow\..*\.gen_\w+$", text_of(target, "__module__")):
        return []
    op = _definition(target)
    if op is None:
        return []
    attributes = {attribute.name: attribute for attribute in op.attr}
    types = {name: _attribute_type(attribute) for name, attribute in attributes.items()}
    types.update({argument.name: _input_type(argument, attributes) for argument in op.input_arg})
    kind: Any = "keyword" if _takes_only_keywords(target) else "either"
    parameters = [
        Parameter(
            name,
            kind,
            required=found.default is found.empty,
            default=None if found.default is found.empty else found.default,
            type=types.get(name, types.get(name.rstrip("_"), Type())),
        )
        for name, found in inspect_signature(target).parameters.items()
        if name != "name"
    ]
    return [Signature(tuple(parameters))]


def _takes_only_keywords(target: Any) -> bool:
    return bool(target.__code__.co_filename.endswith("tf_export.py"))


def _definition(target: Any) -> Any:
    """The op that a wrapper runs: its name is among the constants of the wrapper's code."""
    registry = importlib.import_module("tensorflow.python.framework.op_def_registry")
    folded = target.__name__.replace("_", "").lower()
    for constant in inspect.unwrap(target).__code__.co_consts:
        if isinstance(constant, str) and constant.replace("_", "").lower() == folded:
            return registry.get(constant)
    return None


@cache
def _dtype_name(number: int) -> str:
    return str(importlib.import_module("tensorflow").as_dtype(number).name)


def _allowed_dtypes(attribute: Any) -> list[str]:
    allowed = [_dtype_name(number) for number in attribute.allowed_values.list.type]
    return [name for name in _PREFERRED if name in allowed] or allowed


def _input_type(argument: Any, attributes: dict[str, Any]) -> Type:
    if argument.type:
        dtypes = [_dtype_name(argument.type)]
    else:
        dtypes = _allowed_dtypes(attributes[argument.type_attr or argument.type_list_attr])
    tensor = Type("tensor", name=" ".join(dtypes[:1]), detail=f"dtype {' '.join(dtypes[:1])}")
    if argument.number_attr or argument.type_list_attr:
        return Type("list", (tensor,))
    return union([tensor, Type()], tensor.name)  # an op converts whatever it is given


def _attribute_type(attribute: Any) -> Type:
    inner = re.fullmatch(r"list\((\w+)\)", attribute.type)
    element = _ATTRIBUTES.get(inner[1] if inner else attribute.type, Type())
    if choices := attribute.allowed_values.list.s:
        element = Type("choice", detail=[choice.decode() for choice in choices])
    elif dtypes := _allowed_dtypes(attribute):
        element = Type("dtype", detail=dtypes)
    if inner and attribute.minimum > 1:
        return Type("tuple", (element,) * attribute.minimum)
    return Type("list", (element,), f"op {attribute.name}") if inner else element
