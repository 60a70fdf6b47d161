"""What a search knows about the whole library: its names, and what makes each of its classes."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lib_scraping.calls.introspection import annotations_of
from lib_scraping.calls.names import definition_of, last_part, text_of
from lib_scraping.probe.signatures.annotations import from_annotation, namespace_of

_MAKERS_KEPT, _SUBCLASSES_KEPT = 6, 24


def build_index(public: Mapping[str, Any]) -> Index:
    """From each public object under its name."""
    classes = {name: thing for name, thing in public.items() if isinstance(thing, type)}
    subclasses: dict[str, list[str]] = defaultdict(list)
    attributes: dict[str, list[str]] = defaultdict(list)
    for name, cls in sorted(classes.items(), key=lambda item: _plainest(item[0])):
        for base in cls.__mro__[1:-1]:
            subclasses[definition_of(base)].append(name)
        for attribute in {*vars(cls), *annotations_of(cls)}:
            attributes[str(attribute)].append(name)
    factories: dict[str, list[str]] = defaultdict(list)
    for name in sorted(public.keys() - classes.keys(), key=_plainest):
        if returned := class_returned_by(public[name]):
            factories[definition_of(returned)].append(name)
    return Index(
        names=sorted(public),
        paths={definition_of(cls): name for name, cls in classes.items()},
        subclasses=_trimmed(subclasses, _SUBCLASSES_KEPT),
        factories=_trimmed(factories),
        attributes=_trimmed({a: n for a, n in attributes.items() if not a.startswith("_")}),
    )


def _plainest(name: str) -> tuple[int, int, str]:
    """The short names near the top of a library tend to be its simplest members."""
    return name.count("."), len(name), name


def _trimmed(table: Mapping[str, list[str]], kept: int = _MAKERS_KEPT) -> dict[str, list[str]]:
    return {key: names[:kept] for key, names in table.items()}


def class_returned_by(function: object) -> type | None:
    """The class that a function is annotated to return."""
    annotations = annotations_of(function)
    if "return" not in annotations:
        return None
    members = from_annotation(annotations["return"], namespace_of(function)).members
    return members[0].detail if len(members) == 1 and members[0].kind == "instance" else None


@dataclass
class Index:
    names: list[str]
    paths: dict[str, str]
    """The public name of each class, by its definition."""
    subclasses: dict[str, list[str]]
    factories: dict[str, list[str]]
    """The functions that are annotated to return each class."""
    attributes: dict[str, list[str]]
    """The classes that define each attribute."""

    def path_of(self, cls: type) -> str | None:
        """The public name of a class, also one from a package that the library builds on."""
        if known := self.paths.get(definition_of(cls)):
            return known
        parts = text_of(cls, "__module__").split(".")
        for end in range(1, len(parts) + 1):
            owner = ".".join(parts[:end])
            if getattr(sys.modules.get(owner), "__dict__", {}).get(cls.__name__) is cls:
                return (
                    None
                    if re.search(r"(^|\.)_", f"{owner}.{cls.__name__}")
                    else f"{owner}.{cls.__name__}"
                )
        return None

    def called(self, word: str) -> list[str]:
        """The names that end in this word, whatever their case and underscores, plainest first."""
        return self._by_word.get(_folded(word), [])

    def beside(self, name: str) -> tuple[str, ...]:
        """The names in the same namespace."""
        return self._by_owner.get(name.rpartition(".")[0], ())

    def ending_in(self, ending: str) -> list[str]:
        """The plainest classes whose names end like this."""
        names = (name for name in self.paths.values() if name.endswith(ending))
        return sorted(names, key=_plainest)[:_SUBCLASSES_KEPT]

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
