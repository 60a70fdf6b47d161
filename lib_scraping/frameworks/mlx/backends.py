"""The ways to run an MLX call other than eagerly."""

from typing import Any

import mlx.core as mx


def elements(value: Any) -> Any:
    return mx.array(value).reshape(-1).tolist()


def under_compile(call: Any, inputs: Any) -> Any:
    result = mx.compile(lambda *arrays: call(*arrays))(*inputs)
    mx.eval(result)  # which is when its kernels are built
    return result


def under_grad(call: Any, inputs: Any, at: float = 0.0) -> Any:
    return float(mx.grad(along_a_line(call, inputs))(mx.array(at)))


def along_a_line(call: Any, inputs: Any) -> Any:
    """A weighted sum of the outputs, as a function of how far the inputs are moved."""
    from mlx.utils import tree_flatten, tree_map

    def wave(x: Any) -> Any:
        return mx.cos(1.7 * mx.arange(x.size, dtype=x.dtype)).reshape(x.shape)

    def height(distance: Any) -> Any:
        moved = tree_map(lambda x: x + distance * wave(x) if is_smooth(x) else x, inputs)
        outputs = [y for _, y in tree_flatten(call(*moved)) if is_smooth(y)]
        return sum(((y * wave(y)).sum() for y in outputs), mx.array(0.0))

    return height


def is_smooth(x: Any) -> bool:
    """Whether it is an array that can be moved by a small step."""
    return isinstance(x, mx.array) and x.dtype in (mx.float32, mx.float64)
