"""TensorFlow, with Keras's layers."""

import sys
from typing import Any

from lib_scraping.calls.names import attribute_of
from lib_scraping.calls.signature import Signature
from lib_scraping.calls.values import Code, Shape
from lib_scraping.frameworks.base import BUILDS_A_LAYER, Abilities, Framework
from lib_scraping.frameworks.tensorflow import op_definitions
from lib_scraping.frameworks.tensorflow.spelling import TensorFlowSpelling

_MODEL = "tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(3)])"
_DATASET = "tf.data.Dataset.range(4)"
_VARIANT = f"tf.data.experimental.to_variant({_DATASET})"
_ITERATOR = (
    "[handle := tf.raw_ops.AnonymousIteratorV3(output_types=[tf.int64], output_shapes=[()]), "
    f"tf.raw_ops.MakeIterator(dataset={_VARIANT}, iterator=handle)][0]"
)
_WRITER = (
    "[handle := tf.raw_ops.SummaryWriter(shared_name='logs'), tf.raw_ops.CreateSummaryFileWriter("
    "writer=handle, logdir='logs', max_queue=1, flush_millis=1, filename_suffix='')][0]"
)
_PIXELS = "tf.cast(tf.random.uniform((8, 8, 3), 0, 255), tf.uint8)"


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
    compiler = "tensorflow"
    operator_prefixes = ("tf.raw_ops.", "tensorflow.raw_ops.")
    special_values = {
        r"(^|_|\.)(layer|module)$": [
            Code("tf.keras.layers.Dense(3)"),
            Code("tf.keras.layers.LSTM(3)"),
        ],
        r"^layers$": [[Code("tf.keras.layers.Dense(3)")]],
        r"(^|_)cells?$": [Code("tf.keras.layers.LSTMCell(3)")],
        r"(^|(?<!^d)_|\.)model$": [Code(_MODEL)],
        r"optimizer$": [Code("tf.keras.optimizers.SGD()")],
        r"dataset$": [Code(_DATASET)],
        r"^variant$": [
            Code(_VARIANT),
            Code("tf.raw_ops.TensorListFromTensor(tensor=tf.eye(3), element_shape=(3,))"),
            Code("tf.raw_ops.DenseToCSRSparseMatrix(dense_input=tf.eye(1), indices=[[0, 0]])"),
        ],
        # These describe the elements of the dataset above.
        r"^op output_types$": [[Code("tf.int64")]],
        r"^op output_shapes$": [[()]],
        r"^iterator resource$": [Code(_ITERATOR)],
        r"^writer resource$": [Code(_WRITER)],
        r"^contents$": [Code(f"tf.io.encode_{form}({_PIXELS})") for form in ("jpeg", "png")],
        r"^op function$": [Code("tf.function(lambda: 1.0).get_concrete_function()")],
        r"(^|_)operator$": [Code("tf.linalg.LinearOperatorFullMatrix(tf.eye(3))")],
        r"(^|_)operators$": [[Code("tf.linalg.LinearOperatorFullMatrix(tf.eye(3))")]],
        r"(^|_)spec$|signature$": [Code("tf.TensorSpec((2, 3))")],
        r"(^|_)device(_name)?$": ["CPU:0"],
        BUILDS_A_LAYER: [Code("lambda *sizes: tf.keras.layers.Dense(3)")],
        r"^seed$": [0, (1, 2)],
    }
    special_tensors = {
        r"sparse|^sp_|'indices'|dense_shape": ["tf.sparse.from_dense({})"],
        r"ragged": ["tf.RaggedTensor.from_tensor({})"],
        r"variable|'assign|^(ref|var)$": ["tf.Variable({})"],
        r"resource": ["tf.Variable({}).handle"],
        r"indexedslices": ["tf.IndexedSlices({}, tf.constant([0, 1]))"],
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
