"""The ways to run a JAX call other than eagerly."""

from typing import Any

import jax
import numpy as np


def elements(value: Any) -> Any:
    if isinstance(value, jax.Array) and jax.dtypes.issubdtype(value.dtype, jax.dtypes.prng_key):
        value = jax.random.key_data(value)
    return np.asarray(value).reshape(-1).tolist()


def under_jit(call: Any, inputs: Any) -> Any:
    return jax.block_until_ready(jax.jit(call)(*inputs))


def under_vmap(call: Any, inputs: Any) -> Any:
    batch = jax.tree.map(lambda x: jax.numpy.stack([x, x]), inputs)
    return jax.tree.map(lambda y: y[1], jax.vmap(call, axis_size=2)(*batch))


def under_grad(call: Any, inputs: Any, at: float = 0.0) -> Any:
    return float(jax.grad(along_a_line(call, inputs))(at))


def along_a_line(call: Any, inputs: Any) -> Any:
    """A weighted sum of the outputs, as a function of how far the inputs are moved."""

    def wave(x: Any) -> Any:
        return np.cos(1.7 * np.arange(x.size)).reshape(x.shape).astype(x.dtype)

    def height(distance: Any) -> Any:
        moved = jax.tree.map(lambda x: x + distance * wave(x) if is_smooth(x) else x, inputs)
        outputs = filter(is_smooth, jax.tree.leaves(call(*moved)))
        return sum(((y * wave(y)).sum() for y in outputs), 0.0)

    return height


def is_smooth(x: Any) -> bool:
    """Whether it is an array that can be moved by a small step."""
    return isinstance(x, jax.Array) and str(x.dtype) in ("float32", "float64")
