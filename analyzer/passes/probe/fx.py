"""Snapshots of FX graphs, and the steps in which their operators were decomposed."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import fx

from everycall.analyzer.passes.probe.timeline import Node

DECOMPOSED_FROM = "everycall_decomposed_from"
"""A key of a node's `meta`: the number of a decomposition, and the operator that it replaced."""


class Snapshots:
    """Takes snapshots, describing anew only the nodes that changed since the last."""

    def __init__(self) -> None:
        self._known: dict[fx.Node, tuple[tuple[object, ...], Node]] = {}

    def __call__(self, module: fx.GraphModule, graph: fx.Graph | None = None) -> list[Node]:
        """The module's graph, or `graph` in its place, with the bodies of `cond` and the like."""
        return list(self._nodes(module, graph or module.graph, ""))

    def _nodes(self, module: fx.GraphModule, graph: fx.Graph, prefix: str) -> Iterator[Node]:
        for node in graph.nodes:
            body = getattr(module, node.target, None) if node.op == "get_attr" else None
            if isinstance(body, fx.GraphModule):
                inner = list(self._nodes(body, body.graph, f"{prefix}{node.name}/"))
                yield from inner
                yield Node(prefix + node.name, "subgraph", (inner[-1].name,))
                continue
            value = node.meta.get("val", node.meta.get("example_value"))
            state = (node.name, node.target, node.args, node.kwargs, value)
            was, described = self._known.get(node, ((), None))
            if described is None or any(a is not b for a, b in zip(was, state, strict=True)):
                described = _describe(node, value, prefix)
                self._known[node] = state, described
            yield described


def decomposition_steps(
    graph: fx.Graph, nodes: Sequence[Node]
) -> Iterator[tuple[str | None, list[Node]]]:
    """The snapshot with nothing decomposed, and then again after each operator's decomposition.

    torch decomposes while it traces, so the graphs in between never exist. They are made by
    folding the nodes of each decomposition back into one.
    """
    tags = {node.name: node.meta.get(DECOMPOSED_FROM) for node in graph.nodes}
    pending = sorted({tag for tag in tags.values() if tag})
    yield None, _folded(nodes, tags)
    for done in pending:
        tags = {name: tag for name, tag in tags.items() if tag != done}
        yield done[1], _folded(nodes, tags)


def name_of(target: object) -> str:
    """What to call an operator, a method or a function."""
    if isinstance(target, (str, torch._ops.OpOverload)):
        return str(target)
    name = getattr(target, "__name__", type(target).__name__)
    # Many of Inductor's handlers are a closure named `fn`, in a function that says what it is for.
    return getattr(target, "__qualname__", name).partition(".")[0] if name == "fn" else name


def _folded(nodes: Sequence[Node], tags: dict[str, Any]) -> list[Node]:
    # A decomposition takes the name and shape of its last node, which is usually its result.
    last = {tags[node.name]: node.name for node in nodes if tags.get(node.name)}
    names = {name: last[tag] for name, tag in tags.items() if tag}
    operands: dict[str, dict[str, None]] = {}
    folded = []
    for node in nodes:
        inputs = tuple(names.get(name, name) for name in node.inputs)
        if (whole := names.get(node.name)) is None:
            folded.append(node if inputs == node.inputs else node._replace(inputs=inputs))
            continue
        operands.setdefault(whole, {}).update((name, None) for name in inputs if name != whole)
        if whole == node.name:
            folded.append(Node(whole, tags[whole][1], tuple(operands[whole]), (), node.shape))
    return folded


def _describe(node: fx.Node, value: object, prefix: str) -> Node:
    inputs: list[str] = []

    def note_input(operand: fx.Node) -> "_Operand":
        inputs.append(prefix + operand.name)
        return _Operand()

    schema = getattr(node.target, "_schema", None)
    names = dict(enumerate(argument.name for argument in schema.arguments)) if schema else {}
    arguments = {names.get(at, f"arg{at}"): item for at, item in enumerate(node.args)} | node.kwargs
    attrs = [
        (name, re.sub(r" at 0x\w+", "", repr(fx.map_arg(item, note_input))))
        for name, item in arguments.items()
    ]
    attrs = [(name, text) for name, text in attrs if text.strip("_[](), ") or text == "[]"]
    if node.op in ("get_attr", "call_module"):
        attrs.append(("target", node.target))
    kind = name_of(node.target) if node.op in ("call_function", "call_method") else node.op
    return Node(prefix + node.name, kind, tuple(inputs), tuple(attrs), _shape(value))


class _Operand:
    def __repr__(self) -> str:
        return "_"


def _shape(value: object) -> str | None:
    if isinstance(value, torch.Tensor) and not value.is_nested:
        return f"{str(value.dtype).removeprefix('torch.')}[{', '.join(map(str, value.shape))}]"
    if isinstance(value, (tuple, list)) and value:
        return f"({', '.join(_shape(item) or '_' for item in value)})"
    return str(value) if isinstance(value, torch.SymInt) else None
