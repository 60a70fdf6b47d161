"""Signatures from TensorFlow's op definitions, for the wrappers that are generated from them."""

import importlib
import inspect
import re
from functools import cache
from typing import Any

from everycall.lib_scraping.calls.introspection import inspect_signature
from everycall.lib_scraping.calls.names import text_of
from everycall.lib_scraping.calls.signature import Parameter, Signature, Type, union

_PREFERRED = ("float32", "int32", "int64", "float64", "complex64", "bool", "string", "quint8")
_ATTRIBUTES = {
    "int": Type("int"),
    "float": Type("float"),
    "bool": Type("bool"),
    "string": Type("str"),
    "type": Type("dtype"),
    "shape": Type("tuple", (Type("int"), Type(name="..."))),
    "tensor": Type("tensor"),
    "func": Type("callable"),
}


def signatures(target: Any) -> list[Signature]:
    if not re.match(r"tensorflow\..*\.gen_\w+$", text_of(target, "__module__")):
        return []
    op = _definition(target)
    if op is None:
        return []
    attributes = {attribute.name: attribute for attribute in op.attr}
    dtypes = _dtypes_by_attribute(op)
    types = {name: _attribute_type(each, dtypes[name]) for name, each in attributes.items()}
    types.update({each.name: _input_type(each, dtypes) for each in op.input_arg})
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


def _dtypes_by_attribute(op: Any) -> dict[str, list[str]]:
    """Those that the op's CPU kernels take, which may be fewer than its definition allows."""
    registry = importlib.import_module("tensorflow.python.framework.kernels")
    kernels = registry.get_registered_kernels_for_op(op.name).kernel
    limits = [limit for k in kernels if k.device_type == "CPU" for limit in k.constraint]
    found = {}
    for attribute in op.attr:
        lists = [limit for limit in limits if limit.name == attribute.name] or [attribute]
        names = {_dtype_name(n): None for each in lists for n in each.allowed_values.list.type}
        found[attribute.name] = list({name: None for name in _PREFERRED if name in names} | names)
    return found


def _input_type(argument: Any, dtypes: dict[str, list[str]]) -> Type:
    attribute = argument.type_attr or argument.type_list_attr
    allowed = (*dtypes[attribute],) if attribute else (_dtype_name(argument.type),)
    name = " ".join(allowed[:1])
    tensor = Type("tensor", name=name, detail=f"dtype {name}")
    if argument.number_attr or argument.type_list_attr:
        return Type("list", (tensor,))
    return union([tensor, Type()], name)  # an op converts whatever it is given


def _attribute_type(attribute: Any, dtypes: list[str]) -> Type:
    inner = re.fullmatch(r"list\((\w+)\)", attribute.type)
    element = _ATTRIBUTES.get(inner[1] if inner else attribute.type, Type())
    if choices := attribute.allowed_values.list.s:
        element = Type("choice", detail=[choice.decode() for choice in choices])
    elif dtypes:
        element = Type("dtype", detail=dtypes)
    if inner and attribute.minimum > 1:
        return Type("tuple", (element,) * attribute.minimum)
    return Type("list", (element,)) if inner else element
