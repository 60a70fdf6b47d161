"""Takes any value apart: containers, iterators, and the attributes of objects."""

from __future__ import annotations

import collections
import contextlib
import enum
import inspect
import io
import itertools
import logging
import re
import sys
from collections.abc import Iterator, Mapping, Set
from pathlib import Path
from typing import Any, NamedTuple

MOST_PARTS, MOST_ITEMS, _DEEPEST = 20_000, 1_000, 40
PLAIN = (bool, int, float, complex, str, bytes, bytearray, type(None))
_SHORT_LIST = 64


class Part(NamedTuple):
    path: str
    """What reaches it from the whole, as Python where that can be written: `[0].boxes`."""
    value: Any
    is_private: bool = False
    is_whole: bool = True
    """False for a container or an object, whose own parts follow."""


class Unread(NamedTuple):
    """Stands for what was not looked at."""

    reason: str


class Raised(NamedTuple):
    """Stands for an item or a property that raised."""

    error: str


def parts(value: Any, *, properties: bool = False, consume: bool = False) -> Iterator[Part]:
    """A value and all that is inside it, the public parts of each object first.

    Two options run the value's own code: `properties` reads public properties, and `consume`
    takes the items of iterators, which are then gone.
    """
    seen: dict[int, Any] = {}

    def walk(part: Part, around: tuple[int, ...], properties: bool) -> Iterator[Part]:
        path, value, is_private, _ = part
        if id(value) in around or (is_private and id(value) in seen):
            return
        try:
            inside = _inside(value, consume and not is_private)
        except Exception as error:
            part, inside = part._replace(value=Unread(type(error).__name__)), None
        if inside is None or len(around) > _DEEPEST:
            yield part if inside is None else part._replace(value=Unread("nested too deeply"))
            return
        yield part._replace(is_whole=False)
        if type(value) is not tuple:  # equal constants may or may not be one object
            seen[id(value)] = value
        around = (*around, id(value))
        for step, item in inside:
            hidden = is_private or (step.startswith(".") and "._" in step)
            yield from walk(Part(path + step, item, hidden), around, properties and not hidden)
        # A property may make a new object of its own class, and so on for ever.
        is_composite = hasattr(type(value), "_type_spec")
        for step, item in _properties(value) if properties and not is_composite else ():
            yield from walk(Part(path + step, item), around, False)

    found = walk(Part("", value), (), properties)
    yield from itertools.islice(found, MOST_PARTS)
    if beyond := next(found, None):
        yield beyond._replace(value=Unread(f"more than {MOST_PARTS:,} parts"), is_whole=True)


def is_tensor(value: Any) -> bool:
    """Of any framework: it has a shape and a dtype, and a way to get at its elements."""
    kind = type(value)
    if kind in PLAIN or not any(hasattr(kind, way) for way in ("__array__", "tolist", "toarray")):
        return False
    try:
        return hasattr(value, "dtype") and hasattr(value, "shape")
    except Exception:  # such as a nested tensor, which has no one shape
        return True


def is_long_list(value: Any) -> bool:
    """Of plain values of one type, and so read like a tensor."""
    if type(value) not in (list, tuple) or len(value) <= _SHORT_LIST:
        return False
    return type(value[0]) in (bool, int, float, str) and len(set(map(type, value))) == 1


def portable(text: str) -> str:
    """Without what differs between two installations, or two runs, of the same code."""
    if "/" in text:
        for folder in sorted({*sys.path, str(Path.cwd()), str(Path.home())}, reverse=True):
            text = text.replace(folder, "...") if folder.count("/") > 1 else text
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)


def _inside(value: Any, consume: bool) -> Iterator[tuple[str, Any]] | None:
    """None for a value that is read as a whole."""
    is_named = inspect.isroutine(value) or inspect.ismodule(value) or inspect.isclass(value)
    if is_named or isinstance(value, (*PLAIN, enum.Enum, logging.Logger, Unread, Raised)):
        return None
    if is_tensor(value):
        is_of_objects = str(value.dtype) == "object"
        return iter([(".tolist()", value.tolist())]) if is_of_objects else None
    if is_long_list(value):
        return None
    if hasattr(type(value), "_type_spec") and hasattr(type(value), "values"):  # TensorFlow's
        pieces = ("dense_shape", "indices", "row_splits", "values")  # sparse and ragged tensors
        return iter([(f".{name}", getattr(value, name)) for name in pieces if hasattr(value, name)])
    if isinstance(value, io.IOBase):
        return iter([(".getvalue()", value.getvalue())]) if hasattr(value, "getvalue") else None
    attributes = _attributes(value)
    items: Any = None
    if isinstance(value, Mapping):
        items = [(f"[{_key(key)}]", item) for key, item in value.items()]
    elif isinstance(value, Set):
        items = [(f"{{{key}}}", None) for key in sorted(map(_key, value))]
    elif isinstance(value, (list, tuple, collections.deque, type({}.values()))):
        items = ((f"[{at}]", item) for at, item in enumerate(list(value)))
    elif inspect.isawaitable(value) or inspect.isasyncgen(value):
        return _items(_awaited(value)) if consume else None
    elif isinstance(value, Iterator) and consume:
        items = _items(value)
    elif isinstance(value, BaseException):
        items = [(".args", value.args)]
    if items is not None:
        return itertools.chain(items, attributes)
    is_standard = str(type(value).__module__).partition(".")[0] in sys.stdlib_module_names
    is_compiled = not hasattr(value, "__dict__") and not hasattr(value, "__slots__")
    has_public = any(not step.startswith("._") for step, _ in attributes)
    is_kept_elsewhere = is_standard and "__setstate__" in vars(type(value))
    if (has_public and not is_kept_elsewhere) or not (is_standard or is_compiled):
        return iter(attributes)
    if " at 0x" not in repr(value):
        return None
    return iter([(" (as pickled)", value.__reduce_ex__(4)[1:3])])


def _key(key: Any) -> str:
    """The same under every hash seed."""
    if isinstance(key, frozenset):
        return f"{{{', '.join(sorted(map(_key, key)))}}}"
    if type(key) is tuple:
        return f"({', '.join(map(_key, key))}{',' * (len(key) == 1)})"
    if not isinstance(key, PLAIN) and " object at 0x" in repr(key):
        own = (f"{step[1:]}={portable(repr(item))}" for step, item in _attributes(key))
        return f"{type(key).__name__}({', '.join(own)})"
    return portable(repr(key))


def _attributes(value: Any) -> list[tuple[str, Any]]:
    found = dict(getattr(value, "__dict__", {}))
    for base in type(value).__mro__:
        for name, slot in vars(base).items() if "__slots__" in vars(base) else ():
            if inspect.ismemberdescriptor(slot) and hasattr(value, name):
                found[name] = getattr(value, name)
    # A layer keeps its weights in private tables, and shows them as attributes.
    for name, table in list(found.items()) if hasattr(type(value), "__getattr__") else ():
        is_table = str(name).startswith("_") and isinstance(table, dict)
        if is_table and all(getattr(value, str(key), table) is table[key] for key in table):
            found.update(found.pop(name))
    named = [(f".{name}", item) for name, item in found.items() if not str(name).startswith("__")]
    return sorted(named, key=lambda each: each[0].startswith("._"))


def _properties(value: Any) -> Iterator[tuple[str, Any]]:
    members = {
        name: each for base in type(value).__mro__[::-1] for name, each in vars(base).items()
    }
    for name, member in members.items():
        is_property = isinstance(member, property) or type(member).__name__ == "cached_property"
        if is_property and not name.startswith("_") and name not in getattr(value, "__dict__", ()):
            try:
                item = getattr(value, name)
            except Exception as error:
                item = Raised(type(error).__name__)
            yield f".{name}", item


def _items(iterator: Iterator[Any]) -> Iterator[tuple[str, Any]]:
    for at in range(MOST_ITEMS + 1):
        try:
            item = next(iterator)
        except StopIteration:
            return
        except Exception as error:
            yield f"[{at}]", Raised(type(error).__name__)
            return
        yield f"[{at}]", item if at < MOST_ITEMS else Unread(f"more than {MOST_ITEMS:,} items")


def _awaited(value: Any) -> Iterator[Any]:
    import asyncio  # slow to import, and few libraries need it

    def result_of(awaitable: Any) -> Any:
        # A loop that runs in this thread would refuse ours, and that error pass for the result.
        running = asyncio._get_running_loop()
        asyncio._set_running_loop(None)
        try:
            return loop.run_until_complete(awaitable)
        finally:
            asyncio._set_running_loop(running)

    with contextlib.closing(asyncio.new_event_loop()) as loop:
        if not inspect.isasyncgen(value):
            yield result_of(value)
            return
        with contextlib.suppress(StopAsyncIteration):
            while True:
                yield result_of(anext(value))
