"""TensorFlow: Grappler's optimizers, replayed one at a time on the frozen function.

A stock wheel cannot report on its own pipeline, so the passes are real and their order is ours.
"""

import zlib
from typing import Any

import tensorflow as tf
from google.protobuf import text_format
from tensorflow.python.framework import convert_to_constants, op_def_registry
from tensorflow.python.grappler import tf_optimizer

from everycall.analyzer.passes.probe.timeline import Node, Timeline
from everycall.lib_scraping.probe.run.subjects import Subject

# The meta optimizer's default order. It makes two rounds, and rewrites for memory in the first.
_ROUND = (
    *("pruning", "function", "common_subgraph_elimination", "constfold", "shape"),
    *("arithmetic", "layout", "remap", "loop", "dependency"),
)
_OPTIMIZERS = (*_ROUND, "memory", *_ROUND)
_SHOWN_ELEMENTS = 8


def compile_subject(subject: Subject, timeline: Timeline, dynamic: bool = False) -> None:
    timeline.note = f"TensorFlow {tf.__version__}, Grappler (a replay, one optimizer at a time)"
    frozen = convert_to_constants.convert_variables_to_constants_v2(trace(subject, dynamic))
    meta = tf.compat.v1.train.export_meta_graph(
        graph_def=frozen.graph.as_graph_def(), graph=frozen.graph
    )
    # Grappler keeps what this collection names, and fuses only nodes that have a device.
    kept = (tensor.name for tensor in (*frozen.inputs, *frozen.outputs))
    meta.collection_def["train_op"].node_list.value.extend(kept)
    for node in meta.graph_def.node:
        node.device = "/device:CPU:0"

    # Grappler reports no shapes, but a node that keeps its name keeps its value.
    shapes = {
        operation.name: ", ".join(_shape(output.shape.as_proto()) for output in operation.outputs)
        for operation in frozen.graph.get_operations()
    }

    def snapshot() -> list[Node]:
        return [_node(node, shapes.get(node.name) or None) for node in meta.graph_def.node]

    timeline.start(snapshot())
    for optimizer in _OPTIMIZERS:
        if not timeline.is_disabled(optimizer):
            settings = tf.compat.v1.ConfigProto()
            options = settings.graph_options.rewrite_options
            options.optimizers.append(optimizer)
            options.min_graph_nodes = -1
            options.meta_optimizer_iterations = options.ONE
            meta.graph_def.CopyFrom(tf_optimizer.OptimizeGraph(settings, meta))
            timeline.add(optimizer, snapshot())


def trace(subject: Subject, dynamic: bool) -> Any:
    """The subject as a concrete function. `dynamic` leaves each input's first dimension open."""

    def spec(value: Any) -> Any:
        if dynamic and isinstance(value, tf.Tensor) and value.shape.rank:
            return tf.TensorSpec([None, *value.shape[1:]], value.dtype)
        return value

    function = tf.function(lambda *inputs: subject.function(*inputs))
    return function.get_concrete_function(*tf.nest.map_structure(spec, subject.inputs))


def _node(node: Any, shape: str | None) -> Node:
    definition = op_def_registry.get(node.op)
    # Grappler writes defaults out and strips them again, which changes nothing.
    defaults = {attr.name: attr.default_value for attr in definition.attr} if definition else {}
    attrs = [
        (key, _text(value))
        for key, value in sorted(node.attr.items())
        if not key.startswith("_") and (key not in defaults or value != defaults[key])
    ]
    inputs = tuple(name.lstrip("^").partition(":")[0] for name in node.input)
    return Node(node.name, node.op, inputs, tuple(attrs), shape)


def _text(attribute: Any) -> str:
    kind = attribute.WhichOneof("value")
    if kind == "tensor":
        array = tf.make_ndarray(attribute.tensor)
        if array.size <= _SHOWN_ELEMENTS or array.dtype == object:
            return str(array.tolist())[:200]
        return f"{list(array.shape)} values, checksum {zlib.crc32(array.tobytes()):08x}"
    if kind == "list":
        fields = attribute.list.ListFields()
        return (
            f"[{', '.join(_item(field.name, item) for field, items in fields for item in items)}]"
        )
    return _item(kind, getattr(attribute, kind)) if kind else ""


def _item(kind: str, value: Any) -> str:
    if kind == "type":
        return str(tf.as_dtype(value).name)
    if kind == "shape":
        return _shape(value)
    if kind in ("func", "tensor"):
        return str(text_format.MessageToString(value, as_one_line=True))
    return str(value.decode(errors="replace") if kind == "s" else value)


def _shape(shape: Any) -> str:
    sizes = ("?" if dimension.size < 0 else str(dimension.size) for dimension in shape.dim)
    return "?" if shape.unknown_rank else f"[{', '.join(sizes)}]"
