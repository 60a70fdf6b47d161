"""Signatures from PyTorch's operator schemas, for the builtins that `inspect` cannot read."""

import inspect
import keyword
from typing import Any, Final

from everycall.lib_scraping.calls.names import attribute_of, root_of, text_of
from everycall.lib_scraping.calls.signature import Parameter, Signature, Type
from everycall.lib_scraping.probe.signatures.annotations import from_annotation


def signatures(torch: Any, target: Any) -> list[Signature]:
    """One signature for each overload of the operator behind a builtin. A method's has `self`."""
    home = text_of(attribute_of(target, "__objclass__") or target, "__module__")
    is_method = attribute_of(target, "__objclass__") in torch.Tensor.__mro__
    is_function = inspect.isbuiltin(target) or isinstance(target, torch._ops.OpOverloadPacket)
    is_bound_by_hand = "pybind11" in text_of(type(attribute_of(target, "__self__")), "__module__")
    if root_of(home) != "torch" or is_bound_by_hand or not (is_method or is_function):
        return []
    found = [
        Signature(tuple(map(_parameter, schema.arguments)))
        for schema in torch._C._jit_get_schemas_for_operator(f"aten::{target.__name__}")
        if not any(argument.is_out for argument in schema.arguments)
    ]
    # TorchScript adds overloads on plain numbers and lists, which the Python function lacks.
    on_tensors = [s for s in found if any(_holds_tensors(p.type) for p in s.parameters[:2])]
    chosen = [s for s in on_tensors if not is_method or s.parameters[0].type.admits("tensor")]
    return sorted(chosen or found, key=lambda s: sum(p.required for p in s.parameters))


def _holds_tensors(type_: Type) -> bool:
    return type_.kind == "tensor" or any(map(_holds_tensors, type_.items))


def _parameter(argument: Any) -> Parameter:
    written = str(argument.real_type).replace("List[int]", "Size")
    type_ = from_annotation(written.replace("number", "Union[float, int]"), {})
    if argument.N and type_.admits("tuple") and argument.N > 1:
        type_ = Type("tuple", (Type("int"),) * argument.N)
    optional = argument.has_default_value() or (argument.kwarg_only and type_.admits("none"))
    usual: Final = "positional" if keyword.iskeyword(argument.name) else "either"  # as `from` is
    return Parameter(
        "input" if argument.name == "self" else argument.name,
        "keyword" if argument.kwarg_only else usual,
        required=not optional,
        default=argument.default_value,
        type=type_,
    )
