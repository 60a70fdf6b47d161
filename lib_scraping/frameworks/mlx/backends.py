"""The ways to run an MLX call other than eagerly."""

import contextlib
from collections.abc import Iterator
from typing import Any

import mlx.core as mx

from everycall.lib_scraping.calls.trees import flat, mapped

TRAITS = {
    "breaks ties freely": r"ArgPartition ",
    "decomposes": r"(SVD|Eigh?|QRF) ",
    "solves": r"(SVD|Eigh?|QRF|LUF|Cholesky|Inverse|FFT) ",
    "accumulates": r"((Cum)?(Sum|Prod)|Matmul|AddMM|Convolution) ",
    "scatters": r"Scatter(Axis)? ",
    "casts": r"AsType ",
}


def elements(value: Any) -> Any:
    return mx.array(value).reshape(-1).tolist()


def like(x: Any, numbers: Any) -> Any:
    return mx.array(numbers, x.dtype).reshape(x.shape)


def under_compile(call: Any, examples: Any) -> Any:
    compiled = mx.compile(lambda *arrays: call(*arrays))

    def run(*inputs: Any) -> Any:
        mx.eval(result := compiled(*inputs))  # which is when its kernels are built
        return result

    return run


@contextlib.contextmanager
def in_float64(call: Any, inputs: Any) -> Iterator[Any]:
    def widened(x: Any) -> Any:
        is_float = isinstance(x, mx.array) and mx.issubdtype(x.dtype, mx.floating)
        return x.astype(mx.float64) if is_float else x

    yield call, mapped(widened, inputs)


def is_smooth(x: Any) -> bool:
    """Whether it is an array that can be moved by a small step."""
    return isinstance(x, mx.array) and x.dtype in (mx.float32, mx.float64)


def weighted_sum(result: Any) -> Any:
    """Of the finite floats in a result, with weights that all differ."""
    total = mx.array(0.0)
    for y in filter(is_smooth, flat(result)):
        weights = mx.cos(1.7 * mx.arange(y.size)).reshape(y.shape)
        total = total + (mx.where(mx.isfinite(y), y, 0) * weights).sum()
    return total


def gradients_of(function: Any) -> Any:
    """A function that gives the gradient of `weighted_sum` for each float input."""

    def gradients(*inputs: Any) -> Any:
        def height(points: Any) -> Any:
            moved = iter(points)
            return weighted_sum(
                function(*mapped(lambda x: next(moved) if is_smooth(x) else x, inputs))
            )

        mx.eval(found := mx.grad(height)(list(filter(is_smooth, flat(inputs)))))
        return found

    return gradients


def parameter_gradients(call: Any, holders: Any) -> Any:
    """Of `weighted_sum(call())`, by name, for the first module among `holders`."""
    if (module := next((x for x in holders if hasattr(x, "trainable_parameters")), None)) is None:
        return {}

    def height(weights: Any) -> Any:
        module.update(weights)
        return weighted_sum(call())

    return mx.grad(height)(module.trainable_parameters())


def weights_as_inputs(call: Any, inputs: Any) -> Any:
    """The call as a function of the trainable weights of the first module that it holds."""
    module = next(x for x in vars(call).values() if hasattr(x, "trainable_parameters"))

    def function(weights: Any) -> Any:
        module.update(weights)
        return call(*inputs)

    return function, (module.trainable_parameters(),)


def forward_slope(function: Any, x: Any, direction: Any) -> float:
    return float(mx.jvp(lambda x: weighted_sum(function(x)), [x], [direction])[1][0])
