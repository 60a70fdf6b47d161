"""Parameters that mean something only together, whatever each means alone."""

from __future__ import annotations

from dataclasses import replace

from lib_scraping.calls.signature import Signature, Type
from lib_scraping.calls.values import Numbers, Tensor, Value
from lib_scraping.probe.search.guess.shapes import WIDTH

_ATTENTION = ({"q", "k", "v"}, {"query", "key", "value"})


def with_attention_inputs(signature: Signature) -> Signature:
    """Alone, `q` is a quantile and `k` a count. Together with `v`, they are tensors."""
    names = {parameter.name for parameter in signature.parameters if not parameter.type.is_known}
    inputs = next((each for each in _ATTENTION if each <= names), set())
    typed = (
        replace(p, type=Type("tensor")) if p.name in inputs else p for p in signature.parameters
    )
    return replace(signature, parameters=tuple(typed)) if inputs else signature


def sparse_parts(signature: Signature) -> dict[str, Value]:
    """`a_indices`, `a_values` and `a_shape` are one sparse matrix."""
    tensors = {p.name for p in signature.parameters if p.required and p.type.admits("tensor")}
    parts: dict[str, Value] = {}
    for prefix in (name.removesuffix("indices") for name in tensors if name.endswith("indices")):
        shapes = {f"{prefix}shape", f"{prefix}dense_shape"} & tensors
        if shapes and f"{prefix}values" in tensors:
            parts[f"{prefix}indices"] = Tensor((2, 2), "int64", Numbers((0, 0, 1, 2)))
            parts[f"{prefix}values"] = Tensor((2,))
            parts |= dict.fromkeys(shapes, (2, WIDTH))
    return parts
