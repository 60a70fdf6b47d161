"""What a search knows about the whole library: its names, and what its classes are and have."""

from __future__ import annotations

import opcode
import re
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from types import CodeType
from typing import Any

from everycall.lib_scraping.calls.introspection import annotations_of
from everycall.lib_scraping.calls.names import attribute_of, definition_of, last_part, text_of
from everycall.lib_scraping.probe.discover.users import users_of

_SUBCLASSES_KEPT = 24
_STORE = opcode.opmap["STORE_ATTR"]


def build_index(public: Mapping[str, Any]) -> Index:
    """From each public object under its name."""
    public = {name: public[name] for name in sorted(public, key=_plainest)}
    classes = {name: thing for name, thing in public.items() if isinstance(thing, type)}
    subclasses: dict[str, list[str]] = defaultdict(list)
    attributes: dict[str, list[str]] = defaultdict(list)
    for name, cls in classes.items():
        for base in cls.__mro__[1:-1]:
            subclasses[definition_of(base)].append(name)
        for attribute in {*vars(cls), *annotations_of(cls), *_set_by_init(cls)}:
            attributes[str(attribute)].append(name)
    return Index(
        names=sorted(public),
        paths={definition_of(cls): name for name, cls in classes.items()},
        subclasses={base: names[:_SUBCLASSES_KEPT] for base, names in subclasses.items()},
        attributes={a: n for a, n in attributes.items() if not a.startswith("__")},
        users=users_of(public),
    )


def _plainest(name: str) -> tuple[int, int, str]:
    """The short names near the top of a library tend to be its simplest members."""
    return name.count("."), len(name), name


def nearest(names: list[str], name: str) -> list[str]:
    """Those first that share the most packages with `name`."""
    packages = [name[: dot.end()] for dot in re.finditer(r"\.", name)]
    return sorted(names, key=lambda other: -sum(map(other.startswith, packages)))


def _set_by_init(cls: type) -> set[str]:
    """`dis` would take seconds over a framework's classes."""
    code = attribute_of(vars(cls).get("__init__"), "__code__")
    if not isinstance(code, CodeType):
        return set()
    steps = zip(code.co_code[::2], code.co_code[1::2], strict=True)
    return {code.co_names[argument] for operation, argument in steps if operation == _STORE}


@dataclass
class Index:
    names: list[str]
    paths: dict[str, str]
    """The public name of each class, by its definition."""
    subclasses: dict[str, list[str]]
    attributes: dict[str, list[str]]
    """The classes that define each attribute."""
    users: dict[str, list[str]] = field(default_factory=dict)
    """The names whose code mentions each `__name__`."""

    def path_of(self, cls: type) -> str | None:
        """The public name of a class, also one from a package that the library builds on."""
        if known := self.paths.get(definition_of(cls)):
            return known
        parts = text_of(cls, "__module__").split(".")
        for end in range(1, len(parts) + 1):
            owner = ".".join(parts[:end])
            if getattr(sys.modules.get(owner), "__dict__", {}).get(cls.__name__) is cls:
                path = f"{owner}.{cls.__name__}"
                return None if re.search(r"(^|\.)_", path) else path
        return None

    def called(self, word: str) -> list[str]:
        """The names that end in this word, whatever their case and underscores, plainest first."""
        return self._by_word.get(_folded(word), [])

    def beside(self, name: str) -> tuple[str, ...]:
        """The names in the same namespace."""
        return self._by_owner.get(name.rpartition(".")[0], ())

    @cached_property
    def _by_owner(self) -> dict[str, tuple[str, ...]]:
        table: dict[str, list[str]] = defaultdict(list)
        for name in self.names:
            table[name.rpartition(".")[0]].append(name)
        return {owner: tuple(names) for owner, names in table.items()}

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        table: dict[str, list[str]] = {}
        for name in sorted(self.names, key=_plainest):
            table.setdefault(_folded(last_part(name)), []).append(name)
        return table


def _folded(word: str) -> str:
    return word.lower().replace("_", "")
