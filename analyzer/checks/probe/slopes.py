"""The derivative that a gradient is held against."""

import math
from typing import Any

TOLERANCE = (5e-2, 2e-2)
"""Relative and absolute. Differences of float32 results are good to about a fifth of this."""
NEARBY = 0.01
"""How far to step to leave ties, such as those of `max` over a tensor of ones."""


def slope_by_differences(height: Any, at: float = 0.0) -> float | None:
    """The slope of a function at a point, or None at a kink, a jump or a steep bend."""
    step = 1e-3
    heights = [float(height(at + n * step)) for n in (-2, -1, 0, 1, 2)]
    slopes = [(heights[n + 1] - heights[n]) / step for n in range(4)]
    mean = sum(slopes) / 4
    # Along a smooth curve, the slopes of such short steps lie on a line.
    bends = [abs(slopes[n] - 2 * slopes[n + 1] + slopes[n + 2]) for n in range(2)]
    return mean if math.isfinite(mean) and max(bends) < 1e-2 * max(1, abs(mean)) else None
