"""Parameters that mean something only together, whatever each means alone."""

from __future__ import annotations

import re
from dataclasses import replace

from everycall.lib_scraping.calls.signature import Signature, Type
from everycall.lib_scraping.calls.values import Numbers, Tensor, Value
from everycall.lib_scraping.probe.search.guess.shapes import WIDTH

_GATES = {"lstm": 4, "gru": 3}
_ATTENTION = ({"q", "k", "v"}, {"query", "key", "value"}, {"q", "k"})


def with_attention_inputs(signature: Signature) -> Signature:
    """Alone, `q` is a quantile and `k` a count. Together, they are tensors."""
    names = {parameter.name for parameter in signature.parameters if not parameter.type.is_known}
    inputs = next((each for each in _ATTENTION if each <= names), set())
    typed = (
        replace(p, type=Type("tensor")) if p.name in inputs else p for p in signature.parameters
    )
    return replace(signature, parameters=tuple(typed)) if inputs else signature


def agreeing_arguments(signature: Signature, subject: str) -> dict[str, Value]:
    """Tensors whose shapes fit each other, by parameter. `subject` is the callable's name."""
    tensors = {p.name for p in signature.parameters if p.required and p.type.admits("tensor")}
    parts = _sparse_parts(tensors) | _ragged_parts(tensors) | _scatter_parts(tensors, subject)
    return parts | _gates(signature, subject)


def _sparse_parts(tensors: set[str]) -> dict[str, Value]:
    """`a_indices`, `a_values` and `a_shape` are one sparse matrix."""
    parts: dict[str, Value] = {}
    for prefix in (name.removesuffix("indices") for name in tensors if name.endswith("indices")):
        shapes = {f"{prefix}shape", f"{prefix}dense_shape"} & tensors
        if shapes and f"{prefix}values" in tensors:
            parts[f"{prefix}indices"] = Tensor((2, 2), "int64", Numbers((0, 0, 1, 2)))
            parts[f"{prefix}values"] = Tensor((2,))
            parts |= dict.fromkeys(shapes, (2, WIDTH))
    return parts


def _ragged_parts(tensors: set[str]) -> dict[str, Value]:
    """`splits` cut `values` into rows, from the first value to the last."""
    if not {"splits", "values"} <= tensors:
        return {}
    parts = dict.fromkeys({"values", "weights"} & tensors, Tensor((WIDTH,)))
    return {**parts, "splits": Tensor((3,), "int64", Numbers((0, 1, WIDTH)))}


def _scatter_parts(tensors: set[str], subject: str) -> dict[str, Value]:
    """In the n-dimensional form, each index is a row of coordinates."""
    is_nd = re.search(r"scatter_?nd|tensor_?scatter", subject, re.IGNORECASE)
    if not is_nd or not {"indices", "updates"} <= tensors:
        return {}
    return {"indices": Tensor((2, 1), "int32", Numbers((1, 0))), "updates": Tensor((2, WIDTH))}


def _gates(signature: Signature, subject: str) -> dict[str, Value]:
    """A recurrent operator's weights hold one block of rows for each of its gates."""
    parameters = {p.name: p for p in signature.parameters if p.required}
    if "hx" not in parameters:
        return {}
    rows = WIDTH * next((n for word, n in _GATES.items() if word in subject.lower()), 1)
    weight, bias = Tensor((rows, WIDTH)), Tensor((rows,))
    parts: dict[str, Value] = {}
    for side in ("ih", "hh"):
        parts |= {f"w_{side}": weight, f"b_{side}": bias}
        parts[f"packed_{side}"] = weight.but(dtype="int8")
        parts[f"col_offsets_{side}"] = bias.but(dtype="int32")
    state = Tensor((2, WIDTH))
    if "params" in parameters:  # a whole layer, which takes a sequence
        state = Tensor((1, 2, WIDTH))
        parts |= {"params": [weight, weight], "input": Tensor((4, 2, WIDTH))}
    parts["hx"] = [state, state] if parameters["hx"].type.admits("list", "tuple") else state
    return {name: parts[name] for name in parts if name in parameters}
