"""What a variable may hold. Each value stands for all the run-time objects of one origin."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from msgspec import Struct

from everycall.analyzer.callgraph.engine.cells import NOTHING, Cell, Cells, Value, Values, new_cells
from everycall.analyzer.callgraph.engine.syntax.ir import Code, TypeHint
from everycall.analyzer.callgraph.engine.syntax.outline import Outline
from everycall.analyzer.callgraph.engine.syntax.statements import Unit
from everycall.analyzer.callgraph.sources import Extent, Source

V = TypeVar("V", bound=Value)
DescriptorKind = Literal["static", "class", "getter", "setter", "deleter"]


class Scope:
    """The variables of a module, of a class, or of a function in one context."""

    __slots__ = (
        "cls",
        "code",
        "copies",
        "current",
        "made",
        "module",
        "parent",
        "runs",
        "variables",
    )

    def __init__(self, code: Code, module: Module, parent: Scope | None) -> None:
        self.code, self.module, self.parent = code, module, parent
        #: For the body of a class, that class.
        self.cls: Class | None = None
        #: The variables that others can see: globals, class members, or what closures capture.
        self.variables = new_cells()
        #: The variables as they are now, while the body runs.
        self.current: dict[str, Values] | None = None
        #: What the body has allocated, so that each run meets the same values.
        self.made: dict[Hashable, Any] = {}
        #: How many of the calls that led here were given a context of their own.
        self.copies = 0
        self.runs = 0

    def once(self, key: Hashable, make: Callable[[], V]) -> V:
        found: V | None = self.made.get(key)
        if found is None:
            found = self.made[key] = make()
        return found


@dataclass(slots=True, eq=False, repr=False)
class External(Value):
    """Something without source, known only by its dotted name."""

    name: str
    is_instance: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Module(Value):
    source: Source
    extent: Extent
    top: Scope = field(init=False)
    unit: Unit = field(init=False)
    #: Set for a module that is not read whole.
    outline: Outline | None = None
    #: The values that each annotation admits, and whether they say all.
    meanings: dict[TypeHint, tuple[Values, bool]] = field(default_factory=dict)
    is_whole: bool = field(init=False)
    is_outline: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_whole, self.is_outline = self.extent is Extent.WHOLE, self.extent is Extent.OUTLINE


@dataclass(slots=True, eq=False, repr=False)
class Link(Value):
    """An import at the top of a module. It is followed only if the name is read."""

    is_behaviour = True
    module: str
    name: str | None


@dataclass(slots=True, eq=False, repr=False)
class Alias(Value):
    """A type alias or a bounded type variable."""

    module: Module
    hint: TypeHint


@dataclass(slots=True, eq=False, repr=False)
class Function(Value):
    """A definition together with the scope that it closes over."""

    is_behaviour = True
    code: Code
    parent: Scope
    defaults: Cells | None = None
    is_called: bool = False


@dataclass(slots=True, eq=False, repr=False)
class Descriptor(Value):
    is_behaviour = True
    kind: DescriptorKind
    wrapped: Cell


class Owners(dict[str, "Class | None"]):
    """For each name, the first of these classes whose body binds it."""

    __slots__ = ("order",)

    def __init__(self, order: tuple[Class, ...]) -> None:
        self.order = order

    def __missing__(self, name: str) -> Class | None:
        self[name] = None
        for cls in self.order:
            if name in cls.code.body.locals:
                self[name] = cls
                break
        return self[name]


@dataclass(slots=True, eq=False, repr=False)
class Class(Value):
    is_behaviour = True
    code: Code
    scope: Scope
    bases: tuple[Class, ...] = ()
    mro: tuple[Class, ...] = ()
    #: Bases without source, and the metaclass, inherited ones included.
    foreign_bases: tuple[str, ...] = ()
    metaclass: Class | None = None
    #: Wakes its readers when the bases change.
    shape: Cell = field(default_factory=Cell)
    #: What is assigned to attributes of this class's instances.
    assigned: Cells = field(default_factory=new_cells)
    #: The same with what its bases assign, for the names that are read; and what subclasses assign.
    fields: dict[str, Cell] = field(default_factory=dict)
    fields_below: Cells = field(default_factory=new_cells)
    #: The fields that its constructor puts straight into `__dict__`, past `__setattr__`.
    stored: set[str] = field(default_factory=set)
    #: The classes that supply a member in some subclass, in place of this class's own.
    overriders: Cells = field(default_factory=new_cells)
    #: The classes whose instances may have this one's fields: its bases, and their mixins.
    seen_by: dict[Class, None] = field(default_factory=dict)
    #: The subclasses that have several bases.
    mixed: Cell = field(default_factory=Cell)
    #: For a metaclass, the classes that name it.
    users: Cell = field(default_factory=Cell)
    descendants: dict[Class, None] = field(default_factory=dict)
    owners: Owners = field(init=False)
    instance: Instance = field(init=False)
    any_instance: Instance = field(init=False)
    #: `self`, kept apart from `any_instance` so that `return self` gives a caller its own receiver.
    receiver: Instance = field(init=False)

    def __post_init__(self) -> None:
        self.mro = (self,)
        self.owners = Owners(self.mro)
        is_foreign = self.scope.module.is_outline
        self.instance = Instance(self, is_exact=True, is_foreign=is_foreign)
        self.any_instance = Instance(self, is_exact=False, is_foreign=is_foreign)
        self.receiver = Instance(self, is_exact=False)


@dataclass(slots=True, eq=False, repr=False)
class Instance(Value):
    """An instance of `cls` or, unless it is exact, of a subclass."""

    cls: Class
    is_exact: bool
    #: The fields of an object that holds functions, and so is told apart by where it was made.
    own: Cells | None = None
    #: Whether all that is known of it is a class of a dependency that is not followed.
    is_foreign: bool = False
    is_behaviour: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_behaviour = self.own is not None

    def generalizations(self) -> list[Value]:
        return [cls.any_instance for cls in self.cls.mro]


@dataclass(slots=True, eq=False, repr=False)
class TypeOf(Value):
    """The class of an instance that is not exact: `cls`, `type(self)` or `type[C]`."""

    instance: Instance


@dataclass(slots=True, eq=False, repr=False)
class Super(Value):
    receiver: Instance
    after: Class


@dataclass(slots=True, eq=False, repr=False)
class Method(Value):
    """A member that is looked up when it is called, so that one value covers every override."""

    is_behaviour = True
    receiver: Instance
    name: str
    after: Class | None
    through_class: bool


@dataclass(slots=True, eq=False, repr=False)
class Partial(Value):
    is_behaviour = True
    callees: Cell = field(default_factory=Cell)
    #: By position or keyword.
    arguments: Cells = field(default_factory=new_cells)


@dataclass(slots=True, eq=False, repr=False)
class Container(Value):
    """A built-in collection or iterator."""

    is_mapping: bool = False
    #: Set while every element has a known position.
    length: int | None = None
    #: One made from an annotation is shared by all who use that annotation, so it takes no writes.
    is_frozen: bool = False
    generator: Function | None = None
    #: Set if it is the `__dict__` of this instance's class.
    members_of: Instance | None = None
    #: Elements by constant key, and under the names in `containers`.
    cells: Cells = field(default_factory=new_cells)


@dataclass(slots=True, eq=False, repr=False)
class NativeMethod(Value):
    """A method that the engine models itself, such as `list.append` or `property.setter`."""

    receiver: Value
    name: str


CALLABLES = frozenset({Function, Method, Class, Partial})


def callables(values: Values) -> Values:
    return frozenset([value for value in values if type(value) in CALLABLES])


class Arguments(Struct):
    positional: list[Values]
    keywords: dict[str, Values] = {}
    #: Spread with `*` at positions that are not known.
    rest: Values = NOTHING

    def at(self, index: int) -> Values:
        return self.positional[index] if index < len(self.positional) else NOTHING

    def after(self, *first: Values) -> Arguments:
        return Arguments([*first, *self.positional], self.keywords, self.rest)

    def everything(self) -> Values:
        return self.rest.union(*self.positional, *self.keywords.values())
