"""Supplies arguments that are library objects, by searching for the calls that make them."""

from __future__ import annotations

import enum
import inspect
import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cache

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import (
    attribute_of,
    definition_of,
    found_at,
    last_part,
    resolve,
)
from everycall.lib_scraping.calls.values import Code, Value
from everycall.lib_scraping.probe.discover.index import Index, nearest
from everycall.lib_scraping.probe.signatures.read import signatures_of
from everycall.lib_scraping.probe.verify import forms

_MAKERS_TRIED = 6


class ObjectMaker:
    """`make` gives code that calls a function or class, or None. `near` is the target's name."""

    def __init__(self, index: Index, make: Callable[[str], str | None], near: str = "") -> None:
        self._index, self.make, self._near = index, make, near
        self.path_of = index.path_of

    def neighbours_called(self, words: Iterable[str]) -> list[str]:
        beside = self._index.beside(self._near)
        return [name for word in words for name in self._index.called(word) if name in beside]

    def packers(self) -> list[str]:
        """Neighbours such as `pack_matrix_fp16`, the most like the target in name first."""
        own = set(last_part(self._near).split("_"))
        words = {name: set(last_part(name).split("_")) for name in self._index.beside(self._near)}
        packers = [name for name in words if words[name] & {"pack", "prepack"}]
        return sorted(packers, key=lambda name: (-len(words[name] & own), len(words[name])))

    def instances(self, cls: type, method: str = "") -> Iterator[Value]:
        """`method` is the one that is to be called on them, which none may override."""
        path = self._index.path_of(cls)
        if issubclass(cls, enum.Enum):
            members = itertools.islice(cls.__members__, 6) if path else ()
            return (Code(f"{path}.{member}") for member in members)
        is_hollow = forms.is_abstract(cls) or (not method and _is_module_base(cls))
        itself = [path] if path and not is_hollow else []
        subclasses = (name for name in self._subclasses(cls) if not _overrides(name, cls, method))
        is_base = not method and _leaves_work_to_subclasses(cls)
        simplest = itertools.islice(subclasses, 2 if is_base else 0)
        return self._made(itertools.chain(simplest, itself, subclasses))

    def classes(self, cls: type) -> Iterator[Value]:
        names = [*self._index.subclasses.get(definition_of(cls), [])[:2], self._index.path_of(cls)]
        return (Code(name) for name in names if name) if cls is not object else iter([Code("int")])

    def named(self, word: str) -> Iterator[Value]:
        """Instances of the class that a parameter or an error seems to name."""
        classes = (found_at(name) for name in nearest(self._index.called(word), self._near)[:3])
        # The `linear` that a `Linear` is built from is not another one.
        own = attribute_of(found_at(self._near), "__mro__") or ()
        others = (cls for cls in classes if isinstance(cls, type) and cls not in own)
        return itertools.chain.from_iterable(map(self.instances, others))

    def having(self, attribute: str) -> Iterator[Value]:
        classes = map(resolve, nearest(self._index.attributes.get(attribute, []), self._near)[:2])
        return (made for cls in classes for made in itertools.islice(self.instances(cls), 1))

    def _subclasses(self, cls: type) -> Iterator[str]:
        yield from sorted(self._index.subclasses.get(definition_of(cls), []), key=_difficulty)

    def _made(self, makers: Iterable[str]) -> Iterator[Value]:
        for maker in itertools.islice(makers, _MAKERS_TRIED):
            if code := self.make(maker):
                yield Code(code)


def _is_module_base(cls: type) -> bool:
    framework = frameworks.of_module(cls)
    return bool(framework and framework.module_base(cls) is cls)


def _overrides(subclass: str, cls: type, method: str) -> bool:
    own, inherited = (inspect.getattr_static(c, method, None) for c in (found_at(subclass), cls))
    return own is not inherited


def _leaves_work_to_subclasses(cls: type) -> bool:
    """A base class need not be abstract: its methods may just raise `NotImplementedError`."""
    codes = (attribute_of(member, "__code__") for member in vars(cls).values())
    return any(attribute_of(code, "co_names") == ("NotImplementedError",) for code in codes)


@cache
def _difficulty(name: str) -> tuple[bool, int]:
    """A class that wraps other library objects is no way to a first one."""
    cls = found_at(name)
    needed = [p for p in signatures_of(cls)[0].parameters if p.required]
    objects = sum(p.type.admits("instance") and not p.type.admits("tensor") for p in needed)
    return cls is None or forms.is_abstract(cls), objects
