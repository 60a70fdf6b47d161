"""Small expressions for the tensors that an example passes."""

from __future__ import annotations

import math
import re
from typing import Any

from everycall.lib_scraping.calls.values import Fill, Shape, Tensor
from everycall.lib_scraping.frameworks.base import Framework

_WRITTEN_OUT, _INSPECTED = 64, 4096
_SMALL, _LONGEST_SIDE = 2000, 16


def by_shape(tensor: Any, framework: Framework, shrink: bool) -> str | None:
    """A tensor like this one. With `shrink`, a large one gets shorter sides."""
    shape, dtype = _described(tensor, framework)
    if shape is None or not re.fullmatch(r"(u?int|b?float|complex)\d+|bool", dtype):
        return None
    # Indices, labels and scalars rarely work with other values.
    if ("float" not in dtype or not shape) and (written := by_value(tensor, framework)):
        return written
    fill = _fill(_numbers(tensor, shape), shape)
    if shrink and math.prod(shape) > _SMALL:
        shape = tuple(min(side, _LONGEST_SIDE) for side in shape)
    return framework.spell(Tensor(shape, dtype, fill))


def by_value(tensor: Any, framework: Framework) -> str | None:
    """This very tensor, if it is small enough to write out."""
    shape, dtype = _described(tensor, framework)
    if shape is None or not 0 < math.prod(shape) <= _WRITTEN_OUT:
        return None
    numbers = _numbers(tensor, shape)
    if numbers is None or any(isinstance(n, float) and not math.isfinite(n) for n in numbers):
        return None
    digits = 15 if dtype == "float64" else 7
    items: Any = [float(f"{n:.{digits}g}") if isinstance(n, float) else n for n in numbers]
    for side in reversed(shape):
        items = [items[start : start + side] for start in range(0, len(items), side)]
    is_implied = not dtype.isidentifier()  # NumPy calls its strings `<U3`
    return framework.constant(repr(items[0]), "float32" if is_implied else dtype)


def _described(tensor: Any, framework: Framework) -> tuple[Shape | None, str]:
    sides, dtype = framework.describe(tensor)
    shape = tuple(side for side in sides if isinstance(side, int))
    return shape if len(shape) == len(sides) else None, dtype


def _numbers(tensor: Any, shape: Shape) -> list[Any] | None:
    if math.prod(shape) > _INSPECTED:
        return None
    try:
        items = [(tensor if hasattr(tensor, "tolist") else tensor.numpy()).tolist()]
    except Exception:  # it is being traced, or is sparse
        return None
    for _ in shape:
        items = [item for row in items for item in row]
    return items if all(type(item) in (bool, int, float, str, bytes) for item in items) else None


def _fill(numbers: list[Any] | None, shape: Shape) -> Fill:
    if not numbers or len(numbers) < 2:
        return "random"
    if len(shape) > 1 and min(shape[-2:]) > 1:
        rows, columns = shape[-2:]
        if numbers == [n // columns % rows == n % columns for n in range(len(numbers))]:
            return "identity"
    return "above one" if min(numbers) >= 1 else "random"
