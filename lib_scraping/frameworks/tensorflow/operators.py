"""TensorFlow: op types such as `AddV2`."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_callbacks


def record(call: Callable[[], Any], ran: Counter[str], options: set[str]) -> Any:
    def count(
        op_type: str | bytes, _inputs: object, attributes: Any, *_: object, **__: object
    ) -> None:
        name = tf.compat.as_str(op_type)
        # A traced function runs as one op, and its own ops were seen when it was traced.
        if not name.startswith("__"):
            ran[name] += 1
            pairs = zip(*[iter(attributes or ())] * 2, strict=False)
            options.update(f"{name} {k}={v!r}" for k, v in pairs if type(v) in (bool, str, bytes))

    # A `tf.function` that an earlier call has traced would show none of its ops.
    were_eager = tf.config.functions_run_eagerly()
    tf.config.run_functions_eagerly(True)
    op_callbacks.add_op_callback(count)
    try:
        return call()
    finally:
        op_callbacks.remove_op_callback(count)
        tf.config.run_functions_eagerly(were_eager)


def names() -> list[str]:
    return dir(tf.raw_ops)
