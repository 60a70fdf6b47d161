"""Snapshots, which compilers give, and the hierarchy that is kept: run, model, change, graph."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import msgspec

Role = Literal["created", "eliminated", "marked", "context"]

COLOURS: dict[Role, str] = {"created": "green", "eliminated": "orange"}
_ROLES: dict[str, Role] = {"": "context", **{colour: role for role, colour in COLOURS.items()}}


class Node(msgspec.Struct, frozen=True):
    """An operation in a snapshot. `inputs` are the names of its operands, in order.

    Another `type` or other `attrs` make it another node. `shape` is only shown, because compilers
    refine shapes without touching the graph.
    """

    type: str
    inputs: Sequence[str] = ()
    attrs: Mapping[str, object] = {}
    shape: str | None = None


Snapshot = Mapping[str, Node]
"""A whole graph at one moment, by node name."""


class Vertex(msgspec.Struct, frozen=True, gc=False):
    """A node as a dump holds it."""

    attrs: dict[str, Any] = {}
    dot_attrs: dict[str, Any] = {}

    @classmethod
    def of(cls, name: str, node: Node, role: Role) -> "Vertex":
        # PassViz puts `type` into DOT unquoted, where only an identifier can stand.
        plain = re.sub(r"\W", "_", node.type, flags=re.ASCII)
        if re.fullmatch(r"(?i)|\d.*|node|edge|strict|(di|sub)?graph", plain):
            plain = f"_{plain}"
        attrs = {"type": plain, "name": name}
        if plain != node.type:
            attrs["full_type"] = node.type
        if node.shape is not None:
            attrs["shape"] = node.shape
        for key, value in node.attrs.items():
            attrs[f"attr_{key}" if key in attrs or key == "full_type" else key] = str(value)
        return cls(attrs, {"color": COLOURS[role]} if role in COLOURS else {})

    @property
    def type(self) -> str:
        return str(self.attrs.get("full_type") or self.attrs.get("type", ""))

    @property
    def name(self) -> str:
        return str(self.attrs.get("name", ""))

    @property
    def role(self) -> Role:
        """`marked` is any colour that a backend gives a meaning of its own."""
        return _ROLES.get(str(self.dot_attrs.get("color") or "").strip().lower(), "marked")

    @property
    def details(self) -> dict[str, str]:
        """Every attribute but the type and the name, as text."""
        return {
            key: value if isinstance(value, str) else msgspec.json.encode(value).decode()
            for key, value in self.attrs.items()
            if key not in ("type", "full_type", "name")
        }


class Graph(msgspec.Struct, frozen=True):
    """Nodes by key, and for each key those that use it."""

    nodes: dict[str, Vertex]
    edges: dict[str, list[str]]


class Change(msgspec.Struct, frozen=True):
    """One sub-graph: what a pass did once, as a graph of each type. `index` orders a pipeline."""

    pass_name: str
    index: str
    graphs: dict[str, Graph]

    def compared_nodes(self) -> dict[str, dict[str, Vertex]]:
        """The nodes of each graph type, without context unless there is nothing else."""
        nodes = {kind: graph.nodes for kind, graph in self.graphs.items()}
        changed = {
            kind: {key: node for key, node in own.items() if node.role != "context"}
            for kind, own in nodes.items()
        }
        return changed if any(changed.values()) else nodes


class About(msgspec.Struct, frozen=True):
    """What our recordings add to PassViz's format.

    `pipeline` names every pass that ran, with or without effect. A change's index is its place
    there, counted from 1.
    """

    format: Literal[1]
    pipeline: list[str]
    note: str = ""


class Model(msgspec.Struct):
    """One compilation: its changes in pipeline order and, if we recorded it, the whole graphs."""

    changes: list[Change] = []
    whole: Change | None = None
    about: About | None = None

    @property
    def all_changes(self) -> list[Change]:
        return [self.whole, *self.changes] if self.whole else self.changes


Run = dict[str, Model]
