"""Sets of values, and the cells that hold them and wake their readers when they grow."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, Self

from msgspec import Struct

#: How many functions and classes one cell may hold, and how many other objects.
_MOST_CALLABLES, _MOST_OBJECTS = 150, 12

_serials = itertools.count(1)


class Value(float):
    """A serial number, so that sets of values hash at C speed and iterate alike in every run.

    It is a float because a subclass of `int` cannot have slots, which are much faster to read.
    """

    __slots__ = ()
    #: Whether it says which code runs, as a callable or a name does. A crowded cell keeps these.
    is_behaviour = False

    def __new__(cls, *_: object, **__: object) -> Self:
        return float.__new__(cls, next(_serials))

    def generalizations(self) -> list["Value"]:
        """The values that cover this one, from the narrowest to the widest."""
        return []


Values = frozenset[Value]
NOTHING: Values = frozenset()


class Watcher(Protocol):
    def schedule(self) -> None:
        """Told that something it read has changed."""


class Cell(Struct, eq=False):
    """A set of values that has its readers run again when it changes.

    A variable that meets too many unrelated objects, as in a generic `flatten(x)`, tells nothing
    about any one call and would spread them everywhere. It is *crowded*: it keeps only their
    common base class, if they have one, and takes no more.
    """

    values: Values = NOTHING
    readers: list[Watcher] = []
    is_crowded: bool = False

    def read(self, at: Watcher) -> Values:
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


#: Cells by name or key, made on first use so that a reader can wait for a later writer.
Cells = defaultdict[object, Cell]
new_cells: Callable[[], Cells] = functools.partial(defaultdict, Cell)


@dataclass(slots=True, eq=False, repr=False)
class Constant(Value):
    """Plain data. `value` is a key's or name's exact value, if that is known."""

    is_behaviour = True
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


def _behaviour(values: Values) -> Values:
    return frozenset([each for each in values if each.is_behaviour])


def _common_base(values: Values) -> Values:
    orders = list(filter(None, (each.generalizations() for each in sorted(values))))
    shared = (
        (base for base in orders[0] if all(base in order for order in orders)) if orders else ()
    )
    return frozenset(itertools.islice(shared, 1))


def constant_names(values: Values) -> list[str]:
    return sorted(v.value for v in values if type(v) is Constant and isinstance(v.value, str))
