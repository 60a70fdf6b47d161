"""The ways to run a TensorFlow call other than eagerly."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from everycall.lib_scraping.calls.trees import flat, mapped

# The docs promise the first index of `argmax` and `top_k`.
TRAITS = {
    "breaks ties freely": r"MaxPoolWithArgmax|ApproxTopK",
    "decomposes": r"(Svd|Eig|SelfAdjointEig\w*|Qr) ",
    "solves": r"(Svd|Eig|SelfAdjointEig\w*|Qr|Lu|Cholesky|\w*(Solve(Ls)?|FFT\w*|Determinant)"
    r"|Matrix(Inverse|SquareRoot|Logarithm)) ",
    "accumulates": r"(\w*(Sum|Prod|Mean|SqrtN|MatMul|Norm|Loss)(V\d)?|Cum(sum|prod)|AddN|Einsum) "
    r"|\w*(Conv\dD|Conv2d|AvgPool|Resize)",
    "scatters": r"\w*Scatter\w*Update |(Parallel)?DynamicStitch ",
    "casts": r"Cast ",
    "has a gradient of its own choice": r"(Svd|Qr) .*full_matrices=True",
}


def elements(value: Any) -> Any:
    if isinstance(value, tf.SparseTensor):
        return elements(value.indices) + elements(value.values)
    if isinstance(value, tf.RaggedTensor):
        return elements(value.row_splits) + elements(value.values)
    if isinstance(value, tf.Tensor) and value.dtype in (tf.resource, tf.variant):
        return []
    return np.asarray(value).reshape(-1).tolist()


def like(x: Any, numbers: Any) -> Any:
    return tf.constant(np.array(numbers, x.dtype.as_numpy_dtype).reshape(x.shape))


def under_function(call: Any, examples: Any, dynamic: bool = False) -> Any:
    return tf.function(call, of_any_size(examples) if dynamic else None)


def under_xla(call: Any, examples: Any, dynamic: bool = False) -> Any:
    return tf.function(call, of_any_size(examples) if dynamic else None, jit_compile=True)


def of_any_size(examples: Any) -> Any:
    def signature(x: Any) -> Any:
        is_dense = isinstance(x, tf.Tensor)
        return tf.TensorSpec([None] * x.ndim, x.dtype) if is_dense else tf.type_spec_from_value(x)

    return mapped(signature, examples)


def on_device(call: Any, inputs: Any, device: str) -> Any:
    """An operator fetches its inputs to where it runs."""
    return call, inputs


def computing_on(device: str) -> Any:
    """A context in which operators run there, and float32 is not rounded to TF32."""
    tf.config.set_soft_device_placement(False)  # or a missing device would pass for the CPU
    tf.config.experimental.enable_tensor_float_32_execution(False)
    return tf.device(device.replace("cuda", "gpu"))


def is_on(x: Any, device: str) -> bool:
    kind = device.replace("cuda", "gpu").partition(":")[0].upper()
    return bool(tf.DeviceSpec.from_string(getattr(x, "device", "")).device_type == kind)


@contextlib.contextmanager
def in_float64(call: Any, inputs: Any) -> Iterator[Any]:
    def widened(x: Any) -> Any:
        if not isinstance(x, tf.Tensor) or not (x.dtype.is_floating or x.dtype.is_complex):
            return x
        return tf.cast(x, tf.complex128 if x.dtype.is_complex else tf.float64)

    yield call, mapped(widened, inputs)


def is_smooth(x: Any) -> bool:
    """Whether it is a tensor that can be moved by a small step."""
    return isinstance(x, tf.Tensor) and x.dtype in (tf.float32, tf.float64)


def weighted_sum(result: Any) -> Any:
    """Of the finite floats in a result, with weights that all differ."""
    total = tf.zeros((), tf.float64)
    for y in filter(is_smooth, flat(result)):
        weights = np.cos(1.7 * np.arange(np.prod(y.shape, dtype=int))).reshape(y.shape)
        total += tf.reduce_sum(tf.cast(tf.where(tf.math.is_finite(y), y, 0), tf.float64) * weights)
    return total


def gradients_of(function: Any) -> Any:
    """A function that gives the gradient of `weighted_sum` for each float input."""

    def gradients(*inputs: Any) -> Any:
        points = list(filter(is_smooth, flat(inputs)))
        with tf.GradientTape() as tape:
            tape.watch(points)
            height = weighted_sum(function(*inputs))
        found = tape.gradient(height, points, unconnected_gradients="zero")
        return list(map(tf.convert_to_tensor, found))

    return gradients


def parameter_gradients(call: Any, holders: Any) -> Any:
    """Of `weighted_sum(call())`, in order, for the layers among `holders`."""
    if not (layers := [each for each in holders if hasattr(each, "trainable_variables")]):
        return {}
    with tf.GradientTape() as tape:
        height = weighted_sum(call())
    weights = [weight for layer in layers for weight in layer.trainable_variables]
    found = tape.gradient(height, weights, unconnected_gradients="zero")
    return {str(number): tf.convert_to_tensor(slope) for number, slope in enumerate(found)}


def weights_as_inputs(call: Any, inputs: Any) -> Any:
    """`weighted_sum` of the call as a function of its trainable weights, and those."""
    with tf.GradientTape() as tape:
        call(*inputs)
    variables = tape.watched_variables()

    def function(*weights: Any) -> Any:
        for variable, weight in zip(variables, weights, strict=True):
            variable.assign(weight)
        with tf.GradientTape() as tape:
            height = weighted_sum(call(*inputs))
        slopes = tape.gradient(height, variables, unconnected_gradients="zero")
        # No gradient passes an assignment, so each of these zeros carries that of a variable.
        height = tf.stop_gradient(height)
        for slope, weight in zip(slopes, weights, strict=True):
            zeros = tf.stop_gradient(tf.convert_to_tensor(slope)) * (
                weight - tf.stop_gradient(weight)
            )
            height += tf.cast(tf.reduce_sum(zeros), tf.float64)
        return height

    return function, tuple(map(tf.convert_to_tensor, variables))


def forward_slope(function: Any, x: Any, direction: Any) -> float:
    """TensorFlow derives its forward mode from its reverse mode, so that is no second opinion."""
    raise NotImplementedError
