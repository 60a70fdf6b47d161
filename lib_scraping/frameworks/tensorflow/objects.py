"""Code for the objects, tensors and files that only TensorFlow and Keras have."""

from collections.abc import Mapping, Sequence

from everycall.lib_scraping.calls.values import Code, Value
from everycall.lib_scraping.frameworks.base import BUILDS_A_LAYER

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
_TABLE = "tf.raw_ops.AnonymousMutableHashTable(key_dtype=tf.int32, value_dtype=tf.float32)"
_ARRAY = (
    "[handle := tf.raw_ops.TensorArrayV3(size=1, dtype=tf.float32)[0], tf.raw_ops."
    "TensorArrayWriteV3(handle=handle, index=0, value=tf.random.normal((2, 3)), flow_in=0.0)][0]"
)
_QUEUE = (
    "[queue := tf.queue.FIFOQueue(8, [tf.float32, tf.float32], [(3,), (3,)]), "
    "queue.enqueue_many([tf.random.normal((4, 3)), tf.random.normal((4, 3))]), queue.queue_ref][-1]"
)
"""The operator that makes a queue gives every caller the same one, which any of them may close."""
_TRACED = "tf.function(lambda x: x * 2).get_concrete_function(tf.TensorSpec((2, 3)))"
_VARIABLE = "tf.Variable(tf.random.uniform((2, 3)))"
_PIXELS = "tf.cast(tf.random.uniform((8, 8, 3), 0, 255), tf.uint8)"

VALUES: Mapping[str, Sequence[Value]] = {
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
        Code(
            "tf.raw_ops.TensorMapInsert(input_handle=tf.raw_ops.EmptyTensorMap(), key=1, value=0.5)"
        ),
        Code("tf.raw_ops.OptionalFromValue(components=[tf.constant(1, tf.int64)])"),
        Code("tf.raw_ops.DenseToCSRSparseMatrix(dense_input=tf.eye(1), indices=[[0, 0]])"),
        Code("tf.data.experimental.to_variant(tf.data.Dataset.range(1))"),
        Code("tf.data.experimental.to_variant(tf.data.Dataset.from_tensors('a'))"),
    ],
    # These describe the elements of the dataset above.
    r"^op output_types$": [[Code("tf.int64")]],
    r"^op output_shapes$": [[()]],
    r"^iterator resource$": [Code(_ITERATOR)],
    r"^writer resource$": [Code(_WRITER)],
    r"^queue resource$": [Code(_QUEUE)],
    r"^table resource$": [Code(_TABLE)],
    r"^tensorarray resource$": [Code(_ARRAY)],
    r"^contents$": [Code(f"tf.io.encode_{form}({_PIXELS})") for form in ("jpeg", "png")],
    r"^op function$": [Code("tf.function(lambda: 1.0).get_concrete_function()"), Code(_TRACED)],
    r"concrete_?function$": [Code(_TRACED)],
    r"graph_?def$|^input_graph$": [Code(f"{_TRACED}.graph.as_graph_def()")],
    r"ops\.operation$": [Code(f"{_TRACED}.graph.get_operations()[0]")],
    r"variables\.variable$": [Code(_VARIABLE)],
    r"^(var_list|(trainable_)?variables)$": [[Code(_VARIABLE)]],
    r"^grads_and_vars$": [Code(f"[(tf.random.normal((2, 3)), {_VARIABLE})]")],
    r"^(context_)?features$": [Code("{'a': tf.io.FixedLenFeature((), tf.float32, 0.5)}")],
    r"^feature_columns$": [[Code("tf.feature_column.numeric_column('a')")]],
    r"^model_content$": [
        Code(f"tf.lite.TFLiteConverter.from_concrete_functions([{_TRACED}]).convert()")
    ],
    r"(^|_)operator$": [Code("tf.linalg.LinearOperatorFullMatrix(tf.eye(3))")],
    r"(^|_)operators$": [[Code("tf.linalg.LinearOperatorFullMatrix(tf.eye(3))")]],
    r"(^|_)spec$|signature$": [Code("tf.TensorSpec((2, 3))")],
    r"(^|_)device(_name)?$": ["CPU:0", Code("tf.config.list_physical_devices()[0]")],
    BUILDS_A_LAYER: [Code("lambda *sizes: tf.keras.layers.Dense(3)")],
    r"^seed$": [0, (1, 2)],
}

TENSORS = {
    r"(?<!string) ref$|mutable tensor": [
        "tf.raw_ops.Assign(value=(value := {}), "
        "ref=tf.raw_ops.TemporaryVariable(shape=value.shape, dtype=value.dtype))"
    ],
    r"kerastensor|attribute 'sparse'": ["tf.keras.KerasTensor(tuple(({}).shape))"],
    r"sparse|^sp_|'indices'|dense_shape": ["tf.sparse.from_dense({})"],
    r"ragged": ["tf.RaggedTensor.from_tensor({})"],
    r"variable|'assign|^(ref|var)$": ["tf.Variable({})"],
    r"resource": ["tf.Variable({}).handle"],
    r"indexedslices": ["tf.IndexedSlices({}, tf.constant([0, 1]))"],
}


FILES = {
    r"saved_?model": ("_dir", f"tf.saved_model.save(tf.Module(), {{}}, {_TRACED})"),
    r"checkpoint|tensorslicereader": (
        "_checkpoint",
        f"tf.train.Checkpoint(a={_VARIABLE}).write({{}})",
    ),
    r"\.h5|synchronously open": (".weights.h5", f"{_MODEL}.save_weights({{}})"),
    r"snapshot|metadata file": ("_dir", f"{_DATASET}.save({{}})"),
}
