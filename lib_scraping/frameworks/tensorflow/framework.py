"""TensorFlow, with Keras's layers."""

import sys
from typing import Any

from everycall.lib_scraping.calls.names import attribute_of
from everycall.lib_scraping.calls.signature import Signature
from everycall.lib_scraping.calls.values import Code, Shape
from everycall.lib_scraping.frameworks.base import Abilities, Framework
from everycall.lib_scraping.frameworks.tensorflow import op_definitions
from everycall.lib_scraping.frameworks.tensorflow.spelling import TensorFlowSpelling

_DENSE = Code("tf.keras.layers.Dense(3)")
_OPERATOR = Code("tf.linalg.LinearOperatorFullMatrix(tf.eye(3))")
_VARIABLE = Code("tf.Variable(tf.random.uniform((2, 3)))")


class TensorFlow(TensorFlowSpelling, Framework):
    name = "tensorflow"
    oldest_version = (2, 15)
    tensor_types = tuple(
        f"tensorflow.{name}" for name in ("Tensor", "Variable", "SparseTensor", "RaggedTensor")
    )
    module_types = ("keras.Layer",)
    forward_methods = ("call",)
    aliases = {"tf": "tensorflow"}
    customary_names = {"layers": "keras.layers"}
    variables = {
        "TF_CPP_MIN_LOG_LEVEL": "2",
        "TF_NUM_INTEROP_THREADS": "1",
        "TF_NUM_INTRAOP_THREADS": "1",
    }
    channels_last = True
    tries = 200
    sample_tries = 150
    slow_to_start = True
    slow_imports = ("keras",)
    parts = ("backends", "operators", "profiler")
    backends = {
        "function": Abilities(dynamic=True),
        "xla": Abilities(batches=True, dynamic=True),
        "grad": Abilities(gradients=False),
    }
    device_variables = {"TF_FORCE_GPU_ALLOW_GROWTH": "true"}
    import_line, seed_line = "import tensorflow as tf", "tf.random.set_seed(seed)"
    rows, vmap = "tf.gather({0}, {1})", "tf.vectorized_map(lambda items: ({0})(*items), [{1}])"
    compiler = "tensorflow"
    operator_prefixes = ("tf.raw_ops.", "tensorflow.raw_ops.")
    special_values = {
        r"(^|_|\.)(layer|module)$": [_DENSE, Code("tf.keras.layers.LSTM(3)")],
        r"^layers$": [[_DENSE]],
        r"(^|_)cells?$": [Code("tf.keras.layers.LSTMCell(3)")],
        r"(^|(?<!^d)_|\.)model$": [
            Code(f"tf.keras.Sequential([tf.keras.Input((3,)), {_DENSE.text}])")
        ],
        r"optimizer$": [Code("tf.keras.optimizers.SGD()")],
        r"dataset$": [Code("tf.data.Dataset.range(4)")],
        r"variables\.variable$": [_VARIABLE],
        r"^(var_list|(trainable_)?variables)$": [[_VARIABLE]],
        r"(^|_)operator$": [_OPERATOR],
        r"(^|_)operators$": [[_OPERATOR]],
        r"(^|_)spec$|signature$": [Code("tf.TensorSpec((2, 3))")],
        r"(^|_)device(_name)?$": ["CPU:0"],
        r"^seed$": [0, (1, 2)],
    }
    special_tensors = {
        r"sparse|'indices'|dense_shape": ["tf.sparse.from_dense({})"],
        r"ragged": ["tf.RaggedTensor.from_tensor({})"],
        r"variable|'assign": ["tf.Variable({})"],
        r"resource": ["tf.Variable({}).handle"],
    }

    def describe(self, tensor: Any) -> tuple[list[int | None], str]:
        return [None] if tensor.shape.rank is None else tensor.shape.as_list(), tensor.dtype.name

    def is_finite(self, tensor: Any) -> bool:
        values = getattr(tensor, "flat_values", getattr(tensor, "values", tensor))
        is_number = values.dtype.is_floating or values.dtype.is_complex
        return not is_number or not hasattr(values, "numpy") or super().is_finite(values.numpy())

    def weight_count(self, module: Any) -> int:
        return int(module.count_params()) if getattr(module, "built", False) else 0

    def input_shape(self, module: Any) -> Shape | None:
        shape = attribute_of(module, "input_shape")
        is_plain = isinstance(shape, tuple) and len(shape) > 1
        return (1, *(size or 32 for size in shape[1:])) if is_plain else None

    def signatures(self, target: Any) -> list[Signature]:
        return op_definitions.signatures(target)

    def seed(self, seed: int) -> None:
        self.module.random.set_seed(seed)

    def settings(self) -> dict[str, object]:
        tf = self.module
        return {
            "eager execution": tf.executing_eagerly(),
            "eager functions": tf.config.functions_run_eagerly(),
            "strategy": tf.distribute.has_strategy(),
            "name scope": tf.get_current_name_scope(),
            "op callbacks": len(_context().op_callbacks),
            "synchronous execution": tf.config.experimental.get_synchronous_execution(),
            "tensor equality": tf.Tensor._USE_EQUALITY,
            "tensor methods": len(vars(tf.Tensor)),
        }

    def has_computed(self) -> bool:
        return bool(_context()._initialized)


def _context() -> Any:
    return sys.modules["tensorflow.python.eager.context"].context()


ADAPTER = TensorFlow()
