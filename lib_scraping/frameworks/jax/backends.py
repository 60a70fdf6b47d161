"""The ways to run a JAX call other than eagerly."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from everycall.lib_scraping.calls.trees import flat, mapped

# The docs promise the first index of `argmax` and `top_k`.
TRAITS = {
    "breaks ties freely": r"sort .*is_stable=False|approx_top_k ",
    "decomposes": r"(svd|eigh?|qr|geqp3|geqrf|schur|hessenberg|tridiagonal) ",
    "solves": r"(svd|eigh?|qr|geq\w+|schur|hessenberg|tridiagonal|lu|cholesky\w*|\w+_solve|fft) ",
    "accumulates": r"(reduce(_window)?_|cum)(sum|prod)|dot_general|conv_general|scatter.(add|mul)",
    "scatters": r"scatter ",
    "draws": r"(random_bits|random_gamma|threefry2x32) ",
    "casts": r"convert_element_type ",
    "has a gradient of its own choice": r"(svd|qr) .*full_matrices=True",
}


def elements(value: Any) -> Any:
    if isinstance(value, jax.Array) and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        value = jax.random.key_data(value)
    return np.asarray(value).reshape(-1).tolist()


def like(x: Any, numbers: Any) -> Any:
    return jax.device_put(np.array(numbers, x.dtype).reshape(x.shape))


def under_jit(call: Any, examples: Any) -> Any:
    compiled = jax.jit(call)
    return lambda *inputs: jax.block_until_ready(compiled(*inputs))


def under_vmap(call: Any, examples: Any) -> Any:
    def run(*inputs: Any) -> Any:
        batch = jax.tree.map(lambda x: jax.numpy.stack([x, x]), inputs)
        return jax.tree.map(lambda y: y[1], jax.vmap(call, axis_size=2)(*batch))

    return run


def with_kernel(call: Any, operator: str, kernel: Any) -> Any:
    """The kernel takes a primitive's operands, and its parameters by name."""
    primitives = (each for name, each in vars(jax.lax).items() if name.endswith("_p"))
    primitive = {each.name: each for each in primitives}[operator]
    own = primitive.impl

    def replacement(*operands: Any, **parameters: Any) -> Any:
        primitive.def_impl(own)  # which the kernel may use
        try:
            return kernel(*operands, **parameters)
        finally:
            primitive.def_impl(replacement)

    def run(*inputs: Any) -> Any:
        primitive.def_impl(replacement)
        try:
            with jax.disable_jit():
                return call(*inputs)
        finally:
            primitive.def_impl(own)

    return run


def on_device(call: Any, inputs: Any, device: str) -> Any:
    return call, jax.device_put(inputs, device_named(device))


def device_named(device: str) -> Any:
    platform, _, number = device.partition(":")
    return jax.devices(platform)[int(number or 0)]


@contextlib.contextmanager
def computing_on(device: str) -> Iterator[None]:
    """New arrays are made there, and float32 is not rounded to TF32."""
    with jax.default_device(device_named(device)), jax.default_matmul_precision("highest"):
        yield


def is_on(x: Any, device: str) -> bool:
    return device_named(device) in x.devices()


@contextlib.contextmanager
def in_float64(call: Any, inputs: Any) -> Iterator[Any]:
    def widened(x: Any) -> Any:
        if not isinstance(x, jax.Array) or not jax.dtypes.issubdtype(x.dtype, np.inexact):
            return x
        return jax.device_put(np.asarray(x).astype(complex if np.iscomplexobj(x) else float))

    was_on = jax.config.jax_enable_x64
    jax.config.update("jax_enable_x64", True)
    try:
        yield call, mapped(widened, inputs)
    finally:
        jax.config.update("jax_enable_x64", was_on)


def is_smooth(x: Any) -> bool:
    """Whether it is an array that can be moved by a small step."""
    return isinstance(x, jax.Array) and str(x.dtype) in ("float32", "float64")


def weighted_sum(result: Any) -> Any:
    """Of the finite floats in a result, with weights that all differ."""
    total = 0.0
    for y in filter(is_smooth, jax.tree.leaves(result)):
        weights = np.cos(1.7 * np.arange(y.size)).reshape(y.shape).astype(y.dtype)
        total += (jax.numpy.where(jax.numpy.isfinite(y), y, 0) * weights).sum()
    return total


def gradients_of(function: Any) -> Any:
    """A function that gives the gradient of `weighted_sum` for each float input."""

    def gradients(*inputs: Any) -> Any:
        def height(points: Any) -> Any:
            moved = iter(points)
            return weighted_sum(
                function(*mapped(lambda x: next(moved) if is_smooth(x) else x, inputs))
            )

        return jax.grad(height)(list(filter(is_smooth, flat(inputs))))

    return gradients


def parameter_gradients(call: Any, holders: Any) -> Any:
    """Parameters are among a call's inputs in jax."""
    return {}


def forward_slope(function: Any, x: Any, direction: Any) -> float:
    return float(jax.jvp(lambda x: weighted_sum(function(x)), (x,), (direction,))[1])
