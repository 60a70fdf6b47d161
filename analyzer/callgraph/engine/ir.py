"""The language that is interpreted: Python, less everything that cannot affect a call.

It takes a fifth of the memory of a syntax tree. Statements and expressions are both `Node`s.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, NamedTuple

from analyzer.callgraph.model import NodeKind

if TYPE_CHECKING:
    from analyzer.callgraph.engine.values import Values


class Hint(NamedTuple):
    """An annotation: `dict[str, a.B]` has the name `dict` and two arguments."""

    name: str
    arguments: tuple[Hint, ...] = ()


class Node:
    __slots__ = ()


Block = tuple[Node, ...]


@dataclass(slots=True, eq=False, repr=False)
class Body:
    statements: Block = ()
    locals: set[str] = field(default_factory=set)
    #: Names that nested scopes read, and those of them that they also assign.
    captured: set[str] = field(default_factory=set)
    shared: set[str] = field(default_factory=set)
    #: Names used as a key or an attribute's name. Only such parameters are given constants.
    keys: set[str] = field(default_factory=set)
    #: Parameters that are returned as they came, so that each caller gets back only its own.
    relayed: set[str] = field(default_factory=set)
    is_generator: bool = False
    returns_closure: bool = False
    has_closures: bool = False


class DeferredBody(Body):
    """Lowered on first use, because most functions of a dependency are never entered."""

    __slots__ = ("_lower",)

    def __init__(self, lower: Callable[[], Body]) -> None:
        self._lower = lower

    def __getattr__(self, name: str) -> object:
        lowered = self._lower()
        for each in fields(Body):
            setattr(self, each.name, getattr(lowered, each.name))
        del self._lower  # lets go of the syntax tree
        return getattr(lowered, name)


@dataclass(slots=True, eq=False)
class Code:
    """The definition of a module, class or function."""

    name: str
    kind: NodeKind
    line: int
    body: Body
    positional: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    star: str | None = None
    double_star: str | None = None
    #: Of parameters and "return", or of a class's fields in their order.
    hints: dict[str, Hint] = field(default_factory=dict)
    decorators: tuple[str, ...] = ()
    #: The parameter that is `self` or `cls`.
    receiver: str | None = None
    is_abstract: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Literal(Node):
    values: Values


@dataclass(slots=True, eq=False, repr=False)
class Name(Node):
    name: str


@dataclass(slots=True, eq=False, repr=False)
class Outer(Node):
    """A name declared `global` or `nonlocal`."""

    name: str
    is_global: bool


@dataclass(slots=True, eq=False, repr=False)
class Attribute(Node):
    owner: Node
    name: str
    line: int


@dataclass(slots=True, eq=False, repr=False)
class Subscript(Node):
    owner: Node
    key: Node
    line: int


@dataclass(slots=True, eq=False, repr=False)
class Slice(Node):
    """A key; `bounds` is known if it is written with plain numbers."""

    parts: Block
    bounds: slice | None


@dataclass(slots=True, eq=False, repr=False)
class Starred(Node):
    value: Node


@dataclass(slots=True, eq=False, repr=False)
class Call(Node):
    callee: Node
    arguments: Block
    keywords: tuple[tuple[str | None, Node], ...]
    line: int
    is_decorator: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Operator(Node):
    """Syntax that calls the first of `methods` that `left` has, or else `reflected` on `right`."""

    methods: tuple[str, ...]
    reflected: str | None
    left: Node
    right: Node | None
    line: int


@dataclass(slots=True, eq=False, repr=False)
class Either(Node):
    """Any of `options`, after `effects` have been evaluated for the calls in them."""

    options: Block
    effects: Block = ()


@dataclass(slots=True, eq=False, repr=False)
class Display(Node):
    """A list, set or tuple; as a target, an unpacking."""

    items: Block
    is_tuple: bool
    line: int


@dataclass(slots=True, eq=False, repr=False)
class Dictionary(Node):
    items: tuple[tuple[Node | None, Node], ...]


@dataclass(slots=True, eq=False, repr=False)
class Comprehension(Node):
    steps: Block
    variables: tuple[str, ...]
    key: Node | None
    element: Node


@dataclass(slots=True, eq=False, repr=False)
class Next(Node):
    """An element of an iterable."""

    iterable: Node
    line: int
    is_async: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Enter(Node):
    manager: Node
    line: int
    is_async: bool


@dataclass(slots=True, eq=False, repr=False)
class Import(Node):
    """A module, or one name in it."""

    module: str
    name: str | None


@dataclass(slots=True, eq=False, repr=False)
class Typed(Node):
    """Whatever an annotation admits; as an alias, the annotation itself."""

    hint: Hint
    is_alias: bool = False


@dataclass(slots=True, eq=False, repr=False)
class DefineFunction(Node):
    code: Code
    defaults: tuple[tuple[str, Node], ...]


@dataclass(slots=True, eq=False, repr=False)
class DefineClass(Node):
    code: Code
    bases: Block
    metaclass: Node | None


@dataclass(slots=True, eq=False, repr=False)
class Assign(Node):
    targets: Block
    value: Node


@dataclass(slots=True, eq=False, repr=False)
class Narrow(Node):
    """From here on the variable is known to be an instance of `classes`."""

    name: str
    classes: Node


@dataclass(slots=True, eq=False, repr=False)
class Yield(Node):
    value: Node


@dataclass(slots=True, eq=False, repr=False)
class Return(Node):
    value: Node


@dataclass(slots=True, eq=False, repr=False)
class Raise(Node):
    exception: Node
    line: int


@dataclass(slots=True, eq=False, repr=False)
class Jump(Node):
    """`break` or `continue`."""


@dataclass(slots=True, eq=False, repr=False)
class Branch(Node):
    """Exactly one of the blocks runs."""

    blocks: tuple[Block, ...]


@dataclass(slots=True, eq=False, repr=False)
class Loop(Node):
    body: Block
    #: The loop's own variables, which carry nothing from one turn to the next.
    variables: frozenset[str]


@dataclass(slots=True, eq=False, repr=False)
class Try(Node):
    body: Block
    handlers: tuple[Block, ...]


def describe(node: Node) -> str:
    """A short spelling of a callee, for the list of unresolved calls."""
    match node:
        case Name() | Outer():
            return node.name
        case Attribute():
            return f"{describe(node.owner)}.{node.name}"
        case Subscript():
            return f"{describe(node.owner)}[...]"
        case Call():
            return f"{describe(node.callee)}(...)"
    return "(...)"
