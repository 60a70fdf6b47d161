"""What a variable may hold. Each value stands for all the run-time objects of one origin."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Protocol, Self

if TYPE_CHECKING:
    from analyzer.callgraph.engine.ir import Code, Hint
    from analyzer.callgraph.engine.lowering import Unit
    from analyzer.callgraph.engine.names import Lookup
    from analyzer.callgraph.engine.outline import Outline
    from analyzer.callgraph.engine.program import Activation
    from analyzer.callgraph.sources import Reach, Source

#: How many functions and classes one cell may hold, and how many other objects.
_MOST_CALLABLES, _MOST_OBJECTS = 150, 12

DescriptorKind = Literal["static", "class", "getter", "setter"]

_serials = itertools.count(1)


class Value(int):
    """A serial number, so that sets of values hash at C speed and iterate alike in every run."""

    def __new__(cls, *_: object, **__: object) -> Self:
        return int.__new__(cls, next(_serials))


Values = frozenset[Value]
NOTHING: Values = frozenset()


class Reader(Protocol):
    def schedule(self) -> None:
        """Told that something it read has changed."""


class Cell:
    """A set of values that has its readers run again when it changes.

    A variable that meets too many unrelated objects, as in a generic `flatten(x)`, tells nothing
    about any one call and would spread them everywhere. It is *crowded*: it keeps only their
    common base class, if they have one, and takes no more.
    """

    __slots__ = ("is_crowded", "readers", "values")

    def __init__(self) -> None:
        self.values = NOTHING
        self.readers: list[Reader] = []
        self.is_crowded = False

    def read(self, at: Reader) -> Values:
        # A list is a third the size of a set, and a reader that is in it twice does no harm.
        readers = self.readers
        if not readers or readers[-1] is not at:
            readers.append(at)
        return self.values

    def add(self, values: Values) -> None:
        known = self.values
        if values <= known or len(known) >= _MOST_CALLABLES:
            return
        if self.is_crowded and (values := _behaviour(values)) <= known:
            return
        self.values = values = known | values if known else values
        if len(values) > _MOST_OBJECTS and not self.is_crowded:
            kept = _behaviour(values)
            if len(values) - len(kept) > _MOST_OBJECTS:
                self.values, self.is_crowded = kept | _common_base(values - kept), True
        if self.readers:
            self.wake()

    def insist(self, value: Value) -> None:
        """Add a value however many there are."""
        if value not in self.values:
            self.values |= {value}
            self.wake()

    def wake(self) -> None:
        readers, self.readers = self.readers, []
        for reader in readers:
            reader.schedule()


class Cells(dict[object, Cell]):
    """Cells by name or key, made on first use so that a reader can wait for a later writer."""

    __slots__ = ()

    def __missing__(self, key: object) -> Cell:
        cell = self[key] = Cell()
        return cell


@dataclass(eq=False, repr=False)
class Constant(Value):
    """Plain data. `value` is a key's or name's exact value, if that is known."""

    value: str | int | None = None
    #: How a computed string starts, as in `"visit_" + kind`.
    prefix: str | None = None


DATA: Values = frozenset({Constant()})
#: Stands in a field for a value that is not known, or is data.
ASSIGNED: Values = frozenset({Constant()})


def objects(values: Values) -> Values:
    """The values less plain data, which is not worth carrying between functions."""
    for value in values:
        if type(value) is Constant:
            return frozenset([each for each in values if type(each) is not Constant])
    return values


@dataclass(eq=False, repr=False)
class External(Value):
    """Something without source, known only by its dotted name."""

    name: str
    is_instance: bool = False


@dataclass(eq=False, repr=False)
class Module(Value):
    source: Source
    reach: Reach
    top: Activation = field(init=False)
    unit: Unit = field(init=False)
    #: Set for a module that is not read whole.
    outline: Outline | None = None
    lookups: dict[str, Lookup] = field(default_factory=dict)


@dataclass(eq=False, repr=False)
class Link(Value):
    """An import at the top of a module. It is followed only if the name is read."""

    module: str
    name: str | None


@dataclass(eq=False, repr=False)
class Alias(Value):
    """A type alias or a bounded type variable."""

    module: Module
    hint: Hint


@dataclass(eq=False, repr=False)
class Function(Value):
    """A definition together with the scope that it closes over."""

    code: Code
    parent: Activation
    defaults: Cells | None = None
    activation: Activation | None = None
    is_called: bool = False


@dataclass(eq=False, repr=False)
class Descriptor(Value):
    kind: DescriptorKind
    wrapped: Cell


@dataclass(eq=False, repr=False)
class Class(Value):
    code: Code
    scope: Activation = field(init=False)
    bases: tuple[Class, ...] = ()
    mro: tuple[Class, ...] = ()
    #: Bases without source, and the metaclass, inherited ones included.
    foreign_bases: tuple[str, ...] = ()
    metaclass: Class | None = None
    #: Wakes its readers when the bases change.
    shape: Cell = field(default_factory=Cell)
    #: What is assigned to attributes of this class's instances.
    assigned: Cells = field(default_factory=Cells)
    #: The same with what its bases assign, for the names that are read; and what subclasses assign.
    fields: dict[str, Cell] = field(default_factory=dict)
    fields_below: Cells = field(default_factory=Cells)
    #: The classes that supply a member in some subclass, in place of this class's own.
    overriders: Cells = field(default_factory=Cells)
    #: The classes whose instances may have this one's fields: its bases, and their mixins.
    seen_by: dict[Class, None] = field(default_factory=dict)
    #: The subclasses that have several bases.
    mixed: Cell = field(default_factory=Cell)
    #: For a metaclass, the classes that name it.
    users: Cell = field(default_factory=Cell)
    descendants: dict[Class, None] = field(default_factory=dict)
    owners: dict[str, Class | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.mro = (self,)
        self.instance = Instance(self, is_exact=True)
        self.any_instance = Instance(self, is_exact=False)
        # Kept apart from `any_instance` so that `return self` can give a caller its own receiver.
        self.receiver = Instance(self, is_exact=False)


@dataclass(eq=False, repr=False)
class Instance(Value):
    """An instance of `cls` or, unless it is exact, of a subclass."""

    cls: Class
    is_exact: bool
    #: The fields of a record that is told apart by where it was made.
    own: Cells | None = None


@dataclass(eq=False, repr=False)
class TypeOf(Value):
    """The class of an instance that is not exact: `cls`, `type(self)` or `type[C]`."""

    instance: Instance


@dataclass(eq=False, repr=False)
class Super(Value):
    receiver: Instance
    after: Class


@dataclass(eq=False, repr=False)
class Method(Value):
    """A member that is looked up when it is called, so that one value covers every override."""

    receiver: Instance
    name: str
    after: Class | None
    through_class: bool


@dataclass(eq=False, repr=False)
class Partial(Value):
    callees: Cell = field(default_factory=Cell)
    #: By position or keyword.
    arguments: Cells = field(default_factory=Cells)


@dataclass(eq=False, repr=False)
class Container(Value):
    """A built-in collection or iterator."""

    is_mapping: bool = False
    #: Set while every element has a known position.
    length: int | None = None
    #: One made from an annotation is shared by all who use that annotation, so it takes no writes.
    is_frozen: bool = False
    generator: Function | None = None
    #: Elements by constant key, and under the names in `containers`.
    cells: Cells = field(default_factory=Cells)


@dataclass(eq=False, repr=False)
class NativeMethod(Value):
    """A method that the engine models itself, such as `list.append` or `property.setter`."""

    receiver: Value
    name: str


CALLABLES = frozenset({Function, Method, Class, Partial})


def callables(values: Values) -> Values:
    return frozenset([value for value in values if type(value) in CALLABLES])


def _behaviour(values: Values) -> Values:
    """The values that say which code runs: callables, records of them, and names."""
    return frozenset(
        [
            each
            for each in values
            if type(each) in CALLABLES
            or type(each) in (Constant, Link, Descriptor)
            or (type(each) is Instance and each.own is not None)
        ]
    )


def _common_base(values: Values) -> Values:
    orders = [each.cls.mro for each in sorted(values) if type(each) is Instance]
    shared = (cls for cls in orders[0] if all(cls in order for order in orders)) if orders else ()
    return frozenset([cls.any_instance for cls in shared][:1])


@dataclass(slots=True)
class Arguments:
    positional: list[Values]
    keywords: dict[str, Values] = field(default_factory=dict)
    #: Spread with `*` at positions that are not known.
    rest: Values = NOTHING

    def at(self, index: int) -> Values:
        return self.positional[index] if index < len(self.positional) else NOTHING

    def after(self, *first: Values) -> Arguments:
        return Arguments([*first, *self.positional], self.keywords, self.rest)

    def everything(self) -> Values:
        return self.rest.union(*self.positional, *self.keywords.values())
