"""The language that is interpreted: Python, less everything that cannot affect a call.

It takes a fifth of the memory of a syntax tree. Statements and expressions are both `Term`s.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from analyzer.callgraph.engine.cells import Values
from analyzer.callgraph.model import NodeKind


class TypeHint(NamedTuple):
    """An annotation: `dict[str, a.B]` has the name `dict` and two arguments."""

    name: str
    arguments: tuple[TypeHint, ...] = ()


class Term:
    __slots__ = ()


Block = tuple[Term, ...]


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
    hints: dict[str, TypeHint] = field(default_factory=dict)
    decorators: tuple[str, ...] = ()
    #: The parameter that is `self` or `cls`.
    receiver: str | None = None
    is_abstract: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Literal(Term):
    values: Values


@dataclass(slots=True, eq=False, repr=False)
class Name(Term):
    name: str


@dataclass(slots=True, eq=False, repr=False)
class Outer(Term):
    """A name declared `global` or `nonlocal`."""

    name: str
    is_global: bool


@dataclass(slots=True, eq=False, repr=False)
class Attribute(Term):
    owner: Term
    name: str
    line: int


@dataclass(slots=True, eq=False, repr=False)
class Subscript(Term):
    owner: Term
    key: Term
    line: int


@dataclass(slots=True, eq=False, repr=False)
class Slice(Term):
    """A key; `bounds` is known if it is written with plain numbers."""

    parts: Block
    bounds: slice | None


@dataclass(slots=True, eq=False, repr=False)
class Starred(Term):
    value: Term


@dataclass(slots=True, eq=False, repr=False)
class Call(Term):
    callee: Term
    arguments: Block
    keywords: tuple[tuple[str | None, Term], ...]
    line: int
    is_decorator: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Operator(Term):
    """Syntax that calls the first of `methods` that `left` has, or else `reflected` on `right`."""

    methods: tuple[str, ...]
    reflected: str | None
    left: Term
    right: Term | None
    line: int


@dataclass(slots=True, eq=False, repr=False)
class Either(Term):
    """Any of `options`, after `effects` have been evaluated for the calls in them."""

    options: Block
    effects: Block = ()


@dataclass(slots=True, eq=False, repr=False)
class Display(Term):
    """A list, set or tuple; as a target, an unpacking."""

    items: Block
    is_tuple: bool
    line: int


@dataclass(slots=True, eq=False, repr=False)
class Dictionary(Term):
    items: tuple[tuple[Term | None, Term], ...]


@dataclass(slots=True, eq=False, repr=False)
class Comprehension(Term):
    steps: Block
    variables: tuple[str, ...]
    key: Term | None
    element: Term


@dataclass(slots=True, eq=False, repr=False)
class Next(Term):
    """An element of an iterable."""

    iterable: Term
    line: int
    is_async: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Enter(Term):
    manager: Term
    line: int
    is_async: bool


@dataclass(slots=True, eq=False, repr=False)
class Import(Term):
    """A module, or one name in it."""

    module: str
    name: str | None


@dataclass(slots=True, eq=False, repr=False)
class Typed(Term):
    """Whatever an annotation admits; as an alias, the annotation itself."""

    hint: TypeHint
    is_alias: bool = False


@dataclass(slots=True, eq=False, repr=False)
class DefineFunction(Term):
    code: Code
    defaults: tuple[tuple[str, Term], ...]


@dataclass(slots=True, eq=False, repr=False)
class DefineClass(Term):
    code: Code
    bases: Block
    metaclass: Term | None


@dataclass(slots=True, eq=False, repr=False)
class Assign(Term):
    targets: Block
    value: Term


@dataclass(slots=True, eq=False, repr=False)
class Narrow(Term):
    """From here on the variable is known to be an instance of `classes`."""

    name: str
    classes: Term


@dataclass(slots=True, eq=False, repr=False)
class Yield(Term):
    value: Term


@dataclass(slots=True, eq=False, repr=False)
class Return(Term):
    value: Term


@dataclass(slots=True, eq=False, repr=False)
class Raise(Term):
    exception: Term
    line: int


@dataclass(slots=True, eq=False, repr=False)
class Jump(Term):
    """`break` or `continue`."""


@dataclass(slots=True, eq=False, repr=False)
class Branch(Term):
    """Exactly one of the blocks runs."""

    blocks: tuple[Block, ...]


@dataclass(slots=True, eq=False, repr=False)
class Loop(Term):
    body: Block
    #: The loop's own variables, which carry nothing from one turn to the next.
    variables: frozenset[str]


@dataclass(slots=True, eq=False, repr=False)
class Try(Term):
    body: Block
    handlers: tuple[Block, ...]


def describe(node: Term) -> str:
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
