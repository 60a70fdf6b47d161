"""What an engine finds. No I/O happens here."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

NodeKind = Literal["module", "class", "function", "method", "external"]
EdgeKind = Literal["call", "override", "implicit"]


class Node(NamedTuple):
    """A definition, named by its module and qualified name. An external one has no source."""

    name: str
    kind: NodeKind
    module: str
    file: str | None = None
    line: int | None = None
    level: int | None = None


class Edge(NamedTuple):
    """One callee of one call site; `line` is in the caller's file."""

    caller: str
    callee: str
    line: int | None
    kind: EdgeKind


class Unresolved(NamedTuple):
    """A call site for which no callee was found."""

    caller: str
    line: int
    expression: str


class Problem(NamedTuple):
    """A file that was left out, and why."""

    file: str
    reason: str


@dataclass(frozen=True)
class CallGraph:
    name: str
    nodes: dict[str, Node]
    edges: list[Edge]
    #: The modules that were read in full: the library's, or the script's own.
    modules: frozenset[str] = frozenset()
    #: (user, used) for what is named, inherited from or defined, whether or not it is called.
    uses: list[tuple[str, str]] = field(default_factory=list)
    #: (user, dotted name) for each attribute that is read, if they were asked for.
    attributes: list[tuple[str, str]] = field(default_factory=list)
    unresolved: list[Unresolved] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def is_hidden(name: str) -> bool:
    """Whether a part of the name starts with one underscore, or is a lambda."""
    return any(part.startswith(("_", "<")) and part[:2] != "__" for part in name.split("."))


def is_within(name: str, namespace: str) -> bool:
    return name == namespace or name.startswith(f"{namespace}.")
