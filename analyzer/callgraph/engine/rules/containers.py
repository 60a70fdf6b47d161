"""Lists, tuples, sets, dictionaries and iterators: what goes in, and what comes out where."""

import enum
from collections.abc import Hashable

from everycall.analyzer.callgraph.engine.cells import DATA, NOTHING, Constant, Values, objects
from everycall.analyzer.callgraph.engine.program import Activation
from everycall.analyzer.callgraph.engine.values import Arguments, Container, Method


class _Part(enum.IntEnum):
    """Cells that are not one element's. The numbers are too large to be an index."""

    ALL = 1 << 70
    UNPLACED = enum.auto()
    KEYS = enum.auto()


ALL, UNPLACED, KEYS = _Part

_MOST_ARGUMENTS = 32
_APPENDS = frozenset({"append", "appendleft", "add", "insert", "put"})
_EXTENDS = frozenset({"extend", "extendleft", "update", "union", "__iadd__", "__ior__"})
_REMOVES = frozenset({"pop", "popleft", "remove", "sort", "reverse"})


def new(at: Activation, site: Hashable, *, is_mapping: bool = False) -> Container:
    return at.once(site, lambda: Container(is_mapping))


def holding(at: Activation, site: Hashable, elements: Values) -> Values:
    """A collection of these elements, in no known order."""
    made = new(at, site)
    fill(made, None, elements)
    return frozenset({made})


def row(at: Activation, site: Hashable, elements: list[Values]) -> Values:
    """A sequence of exactly these elements."""
    made = at.once(site, lambda: Container(length=len(elements)))
    if made.length != len(elements):
        _lose_order(made)
    for index, values in enumerate(elements):
        fill(made, index, values)
    return frozenset({made})


def fill(container: Container, key: object, values: Values) -> None:
    """Put values under a key, or with None under any."""
    if values and values is not DATA:
        container.cells[UNPLACED if key is None else key].add(values)
        container.cells[ALL].add(values)


def constant_keys(keys: Values) -> list[str | int] | None:
    """None unless every key is known."""
    known = [key.value for key in keys if type(key) is Constant and key.value is not None]
    return known if known and len(known) == len(keys) else None


def store(container: Container, keys: Values, values: Values) -> None:
    if container.is_frozen:
        return
    known = constant_keys(keys)
    if container.is_mapping:
        container.cells[KEYS].add(objects(keys))
    if known is None:
        fill(container, None, values)
    for key in known or ():
        fill(container, None if isinstance(key, int) and key < 0 else key, values)


def everything(at: Activation, container: Container) -> Values:
    return container.cells[ALL].read(at)


def item(at: Activation, container: Container, key: str | int) -> Values:
    if container.members_of and isinstance(key, str):
        return frozenset({at.program.intern(Method, container.members_of, key, None, True)})
    if isinstance(key, int) and key < 0 and not container.is_mapping:
        if container.length is None:
            return everything(at, container)
        key += container.length
    return container.cells[key].read(at) | container.cells[UNPLACED].read(at)


def load(at: Activation, container: Container, keys: Values) -> Values:
    known = constant_keys(keys)
    if known is None:
        return everything(at, container)
    return NOTHING.union(*[item(at, container, key) for key in known])


def elements(at: Activation, container: Container) -> Values:
    """What iteration gives."""
    return container.cells[KEYS if container.is_mapping else ALL].read(at)


def by_position(at: Activation, container: Container) -> tuple[list[Values], Values]:
    """The elements at each known position, and those that may be anywhere."""
    everything(at, container)
    cells = container.cells
    known = [key for key in cells if type(key) is int and 0 <= key < _MOST_ARGUMENTS]
    length = max([container.length or 0] + [key + 1 for key in known if cells[key].values])
    return [item(at, container, index) for index in range(length)], cells[UNPLACED].read(at)


def keywords(at: Activation, mappings: Values) -> dict[str, Values]:
    """The arguments that `**mappings` gives under known names."""
    found: dict[str, Values] = {}
    for mapping in mappings:
        if type(mapping) is Container and everything(at, mapping):
            for key, cell in mapping.cells.items():
                if isinstance(key, str) and cell.read(at):
                    found[key] = found.get(key, NOTHING) | cell.values
    return found


def sliced(at: Activation, site: Hashable, container: Container, bounds: slice | None) -> Values:
    if container.length is None or bounds is None:
        return holding(at, (site, None), everything(at, container))
    indices = range(container.length)[bounds]
    return row(at, (site, len(indices)), [item(at, container, index) for index in indices])


def merge(at: Activation, target: Container, sources: Values) -> None:
    """Add the contents of other containers, as `update` and `extend` do."""
    for source in sources:
        if type(source) is not Container or source is target:
            continue
        if not target.is_mapping:
            fill(target, None, elements(at, source))
        elif source.is_mapping:
            everything(at, source)
            for key, cell in list(source.cells.items()):
                if key is KEYS:
                    target.cells[KEYS].add(cell.read(at))
                elif key is not ALL:
                    fill(target, None if key is UNPLACED else key, cell.read(at))
        else:
            for pair in elements(at, source):
                if type(pair) is Container:
                    store(target, item(at, pair, 0), item(at, pair, 1))


def _lose_order(container: Container) -> None:
    container.length = None
    fill(container, None, container.cells[ALL].values)


def call_method(
    at: Activation, site: Hashable, container: Container, name: str, arguments: Arguments
) -> Values:
    """The effect and result of a method of `list`, `set`, `dict` or `deque`."""
    if not container.is_frozen:
        _mutate(at, container, name, arguments)
    if name in ("get", "pop", "setdefault") and container.is_mapping:
        return load(at, container, arguments.at(0)) | objects(arguments.at(1))
    if name in ("get", "pop", "popleft", "send", "__next__"):
        return everything(at, container)
    if name == "values":
        return holding(at, site, everything(at, container))
    if name == "keys":
        return holding(at, site, elements(at, container))
    if name in ("items", "popitem"):
        pair = row(at, (site, name), [elements(at, container), everything(at, container)])
        return holding(at, site, pair) if name == "items" else pair
    return frozenset({container}) if name in ("copy", "union") else NOTHING


def _mutate(at: Activation, container: Container, name: str, arguments: Arguments) -> None:
    if name in _APPENDS and arguments.positional:
        fill(container, None, objects(arguments.positional[-1]))
    elif name in _EXTENDS:
        merge(at, container, arguments.at(0))
        for key, values in arguments.keywords.items():
            fill(container, key, objects(values))
    elif name == "setdefault":
        store(container, arguments.at(0), objects(arguments.at(1)))
    if container.length is not None and (name in _APPENDS or name in _EXTENDS or name in _REMOVES):
        _lose_order(container)
