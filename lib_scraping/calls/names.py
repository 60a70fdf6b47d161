"""Dotted names, and the objects behind them."""

import contextlib
import importlib
import sys
from typing import Any, TypeGuard


def resolve(name: str) -> Any:
    """The object at a dotted path, as a reader finds it: by attribute, else by import."""
    try:
        return _follow(name)
    except ImportError:
        # A reader imports the owner first, which may replace a stand-in that its package holds.
        with contextlib.suppress(ImportError, ValueError):
            importlib.import_module(name.rpartition(".")[0])
    return _follow(name)


def _follow(name: str) -> Any:
    parts = name.split(".")
    found = importlib.import_module(parts[0])
    for end, part in enumerate(parts[1:], 2):
        try:
            found = getattr(found, part)
        except AttributeError:
            found = importlib.import_module(".".join(parts[:end]))
    return found


def found_at(name: str) -> Any:
    """The object at a dotted path, or None if anything on the way to it raises."""
    try:
        return resolve(name)
    except (Exception, SystemExit):
        return None


def already_loaded(name: str) -> Any:
    """The object at `module.attribute` if that module is imported, else None."""
    module, _, attribute = name.rpartition(".")
    return attribute_of(sys.modules.get(module), attribute)


def attribute_of(owner: object, name: str) -> Any:
    """An attribute or None. Lazy modules and proxies raise all kinds of things from `getattr`."""
    try:
        return getattr(owner, name, None)
    except (Exception, SystemExit):
        return None


def text_of(owner: object, name: str) -> str:
    value = attribute_of(owner, name)
    return value if isinstance(value, str) else ""


def root_of(name: str) -> str:
    return name.partition(".")[0]


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


def is_within(name: str, namespace: str) -> bool:
    return name == namespace or name.startswith(f"{namespace}.")


def definition_of(cls: object) -> str:
    """Where a class is defined, which identifies it across processes."""
    return f"{text_of(cls, '__module__')}.{text_of(cls, '__qualname__')}"


def is_dict(thing: object) -> TypeGuard[dict[Any, Any]]:
    """Whether `dict`'s own methods work on it. A proxy may only claim to be one."""
    return issubclass(type(thing), dict)
