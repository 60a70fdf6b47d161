"""Small expressions for the tensors that an example passes."""

from __future__ import annotations

from typing import Any

from everycall.lib_scraping.calls.trees import flat
from everycall.lib_scraping.calls.values import Numbers
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.run.tensors import resembling, written_out

_WRITTEN_OUT, _SMALL, _LONGEST_SIDE = 64, 2000, 16


def by_shape(live: Any, framework: Framework, shrink: bool) -> str | None:
    """A tensor like this one. With `shrink`, a large one gets shorter sides."""
    if not (tensor := resembling(live, framework)):
        return None
    # Indices, labels and scalars rarely work with other values.
    if ("float" not in tensor.dtype or not tensor.shape) and (code := by_value(live, framework)):
        return code
    if shrink and tensor.size > _SMALL:
        tensor = tensor.but(shape=tuple(min(side, _LONGEST_SIDE) for side in tensor.shape))
    return framework.spell(tensor)


def by_value(live: Any, framework: Framework) -> str | None:
    """This very tensor, if it is small enough to write out."""
    if tensor := resembling(live, framework):
        tensor = written_out(tensor, live, framework)
        is_short = isinstance(tensor.fill, Numbers) and tensor.size <= _WRITTEN_OUT
        return framework.spell(tensor) if is_short else None
    items = (live if hasattr(live, "tolist") else live.numpy()).tolist()
    is_text = all(isinstance(item, (str, bytes)) for item in flat(items))
    is_short = 0 < len(flat(items)) <= _WRITTEN_OUT
    return framework.constant(repr(items), "float32") if is_text and is_short else None
