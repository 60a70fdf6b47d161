"""Inputs that only a library's source asks for: one above a size, and one that needs a gradient."""

from __future__ import annotations

import math
from collections.abc import Iterator

from everycall.lib_scraping.calls.values import Tensor
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.vary.changes.shapes import resized
from everycall.lib_scraping.probe.vary.source import Source
from everycall.lib_scraping.probe.vary.variant import Change, Variant

LARGEST = 600_000


def large(variant: Variant, source: Source) -> Iterator[Change]:
    """Fast paths often begin at some number of elements, of the whole input or of one image."""
    shape = variant.first.shape if variant.first else ()
    leading = math.prod(shape[:-2])
    for least in source.size_limits() if len(shape) > 1 and leading else ():
        for side in dict.fromkeys(math.isqrt(least // each) + 1 for each in (leading, 1)):
            wide = resized(variant, -1, side)[:1] if leading * side**2 <= LARGEST else []
            yield Change([way for each in wide for way in resized(each, -2, side)[:1]])


def tracked(variant: Variant, source: Source, framework: Framework) -> Iterator[Change]:
    """Code may take another way while a gradient is being recorded."""

    def track(tensor: Tensor) -> Tensor:
        is_free = "float" in tensor.dtype and tensor.wrap == "{}"
        return tensor.but(wrap=framework.tracked) if is_free else tensor

    if framework.tracked and source.mentions(framework.tracked.strip("{}._()")):
        yield Change([variant.each(track)], may_start=True)
