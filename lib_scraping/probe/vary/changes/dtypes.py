"""Other dtypes for a call's data, for a module's weights with it, and for one tensor of several."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from everycall.lib_scraping.calls.values import Numbers, Tensor
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.vary.variant import Change, Variant, is_inexact


def improvement(variant: Variant) -> list[Variant]:
    """Only floats can hold the special values, and an example may use any dtype for short."""
    if variant.dtype in ("", "float32"):
        return []
    return [variant.each(partial(_as, dtype="float32", only=variant.dtype))]


def whole_call(variant: Variant, dtypes: Iterable[str], can_cast_module: bool) -> Iterator[Change]:
    for dtype in dtypes if variant.tensors else ():
        if dtype != variant.dtype:
            cast = variant.each(partial(_as, dtype=dtype, only=variant.dtype))
            ways = [cast]
            if can_cast_module and is_inexact(dtype):
                ways.append(replace(cast, weights=dtype))
            if len(variant.tensors) > 1 and not is_inexact(variant.dtype):
                ways.append(
                    variant.each(
                        partial(_as, dtype=dtype, only=variant.dtype), [variant.tensors[0][0]]
                    )
                )
            yield Change(ways)


def mixed(variant: Variant, framework: Framework) -> Iterator[Change]:
    """Pairs that take type promotion, and indices and masks of another dtype."""
    if len(variant.tensors) < 2 or not framework.dtypes:
        return
    integer, other_float = framework.default_integer, framework.dtypes[1]
    (first_slot, first), *others = variant.tensors
    pairs = [(first_slot, integer if is_inexact(first.dtype) else "uint8")]
    for slot, tensor in others[:2]:
        if is_inexact(tensor.dtype):
            pairs += [(slot, other_float), (slot, integer), (slot, "bool")]
        else:
            pairs += [
                (slot, "int32" if tensor.dtype == "int64" else integer),
                (slot, variant.dtype),
            ]
    for slot, dtype in pairs:
        yield Change([variant.each(partial(_as, dtype=dtype), [slot])])


def _as(tensor: Tensor, dtype: str, only: str = "") -> Tensor:
    """Fractions would all round to zero, so integers are drawn anew: signed, if they are data."""
    if only and tensor.dtype != only:
        return tensor
    if is_inexact(tensor.dtype) and not is_inexact(dtype) and tensor.fill != "identity":
        is_signed = tensor.fill == "signed" or isinstance(tensor.fill, Numbers)
        return tensor.but(dtype=dtype, fill="signed" if is_signed and only else "random")
    if "complex" in tensor.dtype and "complex" not in dtype:
        return tensor.but(dtype=dtype, fill="signed")
    return tensor.but(dtype=dtype)
