"""The language that is interpreted: Python, less everything that cannot affect a call.

It takes a fifth of the memory of a syntax tree.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from msgspec import Struct

from everycall.analyzer.callgraph.engine.cells import Values
from everycall.analyzer.callgraph.model import NodeKind


class TypeHint(NamedTuple):
    """An annotation: `dict[str, a.B]` has the name `dict` and two arguments."""

    name: str
    arguments: tuple[TypeHint, ...] = ()


class Term(Struct, eq=False, gc=False):
    """A statement or an expression."""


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
    #: Whether a nested function is returned, alone or in a record or container.
    returns_closure: bool = False
    #: Whether it does little else than return what a parameter names, as `getattr` does.
    is_lookup: bool = False
    calls_setattr: bool = False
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


class Code(Struct, eq=False):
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
    hints: dict[str, TypeHint] = {}
    decorators: tuple[str, ...] = ()
    #: The parameter that is `self` or `cls`.
    receiver: str | None = None
    is_abstract: bool = False
    #: Whether all that it does is raise.
    refuses: bool = False
    #: Whether its result is annotated as its first parameter is, as in `(obj: T) -> T`.
    echoes: bool = False


class Literal(Term):
    values: Values


class Joined(Term):
    """A name that is put together from strings; `otherwise` if a part is not known."""

    parts: Block
    otherwise: Term


class Name(Term):
    name: str


class Outer(Term):
    """A name declared `global` or `nonlocal`."""

    name: str
    is_global: bool


class Attribute(Term):
    owner: Term
    name: str
    line: int


class Subscript(Term):
    owner: Term
    key: Term
    line: int


class Slice(Term):
    """A key; `bounds` is known if it is written with plain numbers."""

    parts: Block
    bounds: slice | None


class Starred(Term):
    value: Term


class Call(Term):
    callee: Term
    arguments: Block
    keywords: tuple[tuple[str | None, Term], ...]
    line: int
    is_decorator: bool = False


class Operator(Term):
    """Syntax that calls the first of `methods` that `left` has, or else `reflected` on `right`."""

    methods: tuple[str, ...]
    reflected: str | None
    left: Term
    right: Term | None
    line: int


class Either(Term):
    """Any of `options`, after `effects` have been evaluated for the calls in them."""

    options: Block
    effects: Block = ()


class Display(Term):
    """A list, set or tuple; as a target, an unpacking."""

    items: Block
    is_tuple: bool
    line: int


class Dictionary(Term):
    items: tuple[tuple[Term | None, Term], ...]


class Comprehension(Term):
    steps: Block
    variables: tuple[str, ...]
    key: Term | None
    element: Term


class Next(Term):
    """An element of an iterable."""

    iterable: Term
    line: int
    is_async: bool = False


class Enter(Term):
    manager: Term
    line: int
    is_async: bool


class Import(Term):
    """A module, or one name in it."""

    module: str
    name: str | None


class Typed(Term):
    """Whatever an annotation admits; as an alias, the annotation itself."""

    hint: TypeHint
    is_alias: bool = False


class DefineFunction(Term):
    code: Code
    defaults: tuple[tuple[str, Term], ...]


class DefineClass(Term):
    code: Code
    bases: Block
    metaclass: Term | None


class Assign(Term):
    targets: Block
    value: Term


class Declare(Term):
    """`self.size: int`, which tells what a field holds but assigns nothing."""

    target: Attribute
    hint: TypeHint


class Delete(Term):
    target: Attribute


class Narrow(Term):
    """From here on the variable is known to be, or not to be, an instance of `classes`."""

    name: str
    classes: Term
    is_instance: bool = True


class Yield(Term):
    value: Term


class Return(Term):
    value: Term


class Raise(Term):
    exception: Term
    line: int


class Jump(Term):
    """`break` or `continue`."""


class Branch(Term):
    """Exactly one of the blocks runs."""

    blocks: tuple[Block, ...]


class Loop(Term):
    body: Block
    #: The loop's own variables, which carry nothing from one turn to the next.
    variables: frozenset[str]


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
