"""The ways to run a TensorFlow call other than eagerly."""

from typing import Any

import numpy as np
import tensorflow as tf


def elements(value: Any) -> Any:
    if isinstance(value, tf.SparseTensor):
        return elements(value.indices) + elements(value.values)
    if isinstance(value, tf.RaggedTensor):
        return elements(value.row_splits) + elements(value.values)
    if isinstance(value, tf.Tensor) and value.dtype in (tf.resource, tf.variant):
        return []
    return np.asarray(value).reshape(-1).tolist()


def under_function(call: Any, inputs: Any) -> Any:
    return tf.function(call)(*inputs)


def under_xla(call: Any, inputs: Any) -> Any:
    return tf.function(call, jit_compile=True)(*inputs)
