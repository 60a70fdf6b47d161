"""Finds what gives an instance of each class, other than the class itself."""

from __future__ import annotations

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from everycall.lib_scraping.calls.introspection import annotations_of, is_class_level
from everycall.lib_scraping.calls.names import attribute_of, definition_of, last_part, text_of
from everycall.lib_scraping.probe.signatures.annotations import from_annotation, namespace_of

# `f(x) -> lib._C.Thing` from pybind11, "Returns: A `Thing`", and NumPy's "result : Thing".
_DOCUMENTED = re.compile(
    r"\A[^\n]*\) -> (?:[\w.:]+[.:])?(\w+)$"
    r"|^ *:?(?:Returns?|rtype):?\s+(?:-+\s+)?(?:\w+ ?: )?(?:An? |The )?(?:new |instance of )?"
    r"(?::class:)?[`~]*(?:[\w.]+\.)?([A-Z]\w+)",
    re.MULTILINE,
)


def makers_of(public: Mapping[str, Any]) -> dict[str, list[str]]:
    """By a class's definition, the functions that return it, and then the methods and properties.

    Each group keeps the order of `public`.
    """
    classes = {name: thing for name, thing in public.items() if isinstance(thing, type)}
    by_word = {last_part(name): cls for name, cls in reversed(classes.items())}
    functions = ((name, thing) for name, thing in public.items() if name not in classes)
    members = (member for name, cls in classes.items() for member in _members(name, cls))
    makers: dict[str, list[str]] = defaultdict(list)
    for name, function in (*functions, *members):
        made = class_returned_by(function) or by_word.get(_documented_result(function))
        if made and not _needs_one_already(name, made, classes):
            makers[definition_of(made)].append(name)
    return makers


def class_returned_by(function: object) -> type | None:
    """The class that a function is annotated to return."""
    annotations = annotations_of(function)
    if "return" not in annotations:
        return None
    returned = from_annotation(annotations["return"], namespace_of(function))
    members = [member for member in returned.members if member.kind != "none"]
    return members[0].detail if len(members) == 1 and members[0].kind == "instance" else None


def _documented_result(function: object) -> str:
    said = _DOCUMENTED.search(text_of(function, "__doc__"))
    return said[1] or said[2] if said else ""


def _members(name: str, cls: type) -> Iterator[tuple[str, object]]:
    for attribute, raw in vars(cls).items():
        if isinstance(attribute, str) and not attribute.startswith("_"):
            if isinstance(raw, property):
                yield f"{name}.{attribute}", raw.fget
            elif inspect.isroutine(raw):
                yield f"{name}.{attribute}", attribute_of(cls, attribute)


def _needs_one_already(name: str, made: type, classes: Mapping[str, type]) -> bool:
    owner, _, attribute = name.rpartition(".")
    cls = classes.get(owner)
    return cls is not None and made in cls.__mro__ and not is_class_level(cls, attribute)
