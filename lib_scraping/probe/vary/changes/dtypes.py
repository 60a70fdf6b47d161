"""Other dtypes for a call's data, and for a module's weights with it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.values import Numbers, Tensor
from everycall.lib_scraping.probe.vary.variant import Change, Variant, is_inexact

_GROUPS = {"float16": "half", "complex": "complex", "int": "integer"}


def improvement(variant: Variant) -> list[Variant]:
    """Only floats can hold the special values, and an example may use any dtype for short."""
    return [variant.with_data(converted("float32"))]


def changes(variant: Variant, dtypes: Iterable[str], can_cast_module: bool) -> Iterator[Change]:
    for dtype in dtypes if variant.tensors else ():
        if dtype != variant.dtype:
            group = next((_GROUPS[word] for word in _GROUPS if word in dtype), "")
            yield Change("dtype", dtype, partial(_ways, dtype, can_cast_module), group)


def _ways(dtype: str, can_cast_module: bool, variant: Variant) -> Iterator[Variant]:
    yield (cast := variant.with_data(converted(dtype)))
    if can_cast_module and is_inexact(dtype):
        yield replace(cast, weights=dtype)
    if variant.tensors[1:] and not is_inexact(variant.dtype):
        yield variant.with_data(converted(dtype), variant.first_slot)


def converted(dtype: str, keeps_signs: bool = True) -> edits.Edit:
    """Fractions would all round to zero, so integers are drawn anew."""

    def convert(tensor: Tensor) -> Tensor:
        if is_inexact(tensor.dtype) and not is_inexact(dtype) and tensor.fill != "identity":
            is_signed = tensor.fill == "signed" or isinstance(tensor.fill, Numbers)
            return tensor.but(dtype=dtype, fill="signed" if is_signed and keeps_signs else "random")
        if "complex" in tensor.dtype and "complex" not in dtype:
            return tensor.but(dtype=dtype, fill="signed")
        return tensor.but(dtype=dtype)

    return edits.of_tensors(dtype, convert)
