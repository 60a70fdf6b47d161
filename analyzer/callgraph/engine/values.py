"""What a variable may hold. Each value stands for all the run-time objects of one origin."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, Self

if TYPE_CHECKING:
    from analyzer.callgraph.engine.ir import Code, Hint
    from analyzer.callgraph.engine.lowering import Unit
    from analyzer.callgraph.engine.outline import Outline
    from analyzer.callgraph.engine.program import Activation
    from analyzer.callgraph.sources import Reach, Source

#: A cell this full takes no more. What is lost is little, and the analysis stays near linear.
CELL_LIMIT = 200

DescriptorKind = Literal["static", "class", "getter", "setter"]

_serials = itertools.count(1)


class Value(int):
    """A serial number, so that sets of values hash at C speed and iterate alike in every run."""

    def __new__(cls, *_: object, **__: object) -> Self:
        return int.__new__(cls, next(_serials))


Values = frozenset[Value]
NOTHING: Values = frozenset()


class Cell:
    """A set of values that only grows, and has its readers run again when it does."""

    __slots__ = ("readers", "values")

    def __init__(self, values: Values = NOTHING) -> None:
        self.values = values
        self.readers: dict[Activation, None] = {}

    def read(self, at: Activation) -> Values:
        self.readers[at] = None
        return self.values

    def add(self, values: Values, limit: float = CELL_LIMIT) -> None:
        if len(self.values) < limit and not values <= self.values:
            self.values = self.values | values if self.values else values
            self.wake()

    def wake(self) -> None:
        for reader in self.readers:
            reader.schedule()
        self.readers.clear()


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
    #: What is assigned to attributes of this class's instances, and of its subclasses' instances.
    fields: Cells = field(default_factory=Cells)
    fields_below: Cells = field(default_factory=Cells)
    #: The classes that supply a member in some subclass, in place of this class's own.
    overriders: Cells = field(default_factory=Cells)
    #: The classes whose instances may have this one's fields: its bases, and their mixins.
    seen_by: dict[Class, None] = field(default_factory=dict)
    #: The subclasses that have several bases.
    mixed: Cell = field(default_factory=Cell)
    heirs: list[Class] = field(default_factory=list)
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
