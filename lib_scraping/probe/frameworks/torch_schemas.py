"""Signatures from PyTorch's operator schemas, for the builtins that `inspect` cannot read."""

import inspect
import re
from typing import Any

from lib_scraping.probe.names import text_of
from lib_scraping.probe.signatures.model import Parameter, Signature

_TYPES = {"ScalarType": "dtype", "number": "float", "Scalar": "float", "SymInt": "int"}


def signatures(torch: Any, target: Any) -> list[Signature]:
    """One signature for each overload of the operator behind a builtin. A method's has `self`."""
    owner = text_of(getattr(target, "__objclass__", target), "__module__")
    if (
        not (inspect.isbuiltin(target) or inspect.ismethoddescriptor(target))
        or "torch" not in owner
    ):
        return []
    schemas = torch._C._jit_get_schemas_for_operator(f"aten::{target.__name__}")
    found = [
        Signature(tuple(map(_parameter, schema.arguments)))
        for schema in schemas
        if not any(argument.is_out for argument in schema.arguments)
    ]
    # TorchScript adds overloads on plain numbers and lists, which the Python function lacks.
    on_tensors = [s for s in found if any("Tensor" in p.type for p in s.parameters)]
    return on_tensors or found


def _parameter(argument: Any) -> Parameter:
    text = re.sub(r"\w+", lambda word: _TYPES.get(word[0], word[0]), str(argument.real_type))
    name = "input" if argument.name == "self" else argument.name
    return Parameter(
        name,
        "keyword" if argument.kwarg_only else "either",
        required=not argument.has_default_value()
        and not (argument.kwarg_only and "Optional" in text),
        default=argument.default_value,
        type=f"{text} of {argument.N}" if argument.N else text,
    )
