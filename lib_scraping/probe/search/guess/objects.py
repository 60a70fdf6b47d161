"""Supplies arguments that are library objects, by searching for the calls that make them."""

from __future__ import annotations

import enum
import inspect
import itertools
import re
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
from everycall.lib_scraping.calls.signature import Parameter
from everycall.lib_scraping.calls.values import Code, Value
from everycall.lib_scraping.probe.discover.index import Index, nearest
from everycall.lib_scraping.probe.search.guess import vocabulary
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

    def words(self, parameter: str) -> list[str]:
        return vocabulary.words_for(parameter, self._index.beside(self._near))

    def handles(self, words: Iterable[str]) -> Iterator[str]:
        """Calls of neighbours such as `FIFOQueueV2`, whose names end in one of the words."""
        ending = re.compile(rf"(?:{'|'.join(words)})(?:Handle)?(?:Op)?(?:V(\d))?$")
        named = ((ending.search(name), name) for name in self._index.beside(self._near))
        newest = -1 if re.search(r"V\d$", self._near) else 1  # handles of two versions do not mix
        makers = [(newest * int(match[1] or 1), len(name), name) for match, name in named if match]
        plain = (name for *_, name in sorted(makers) if not _takes_a_handle(name))
        return (made.text for made in self._made(plain))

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
        factories = self._index.factories.get(definition_of(cls), [])
        subclasses = (name for name in self._subclasses(cls) if not _overrides(name, cls, method))
        # A record's own constructor takes anything, and only a factory fills it with sense.
        is_record = issubclass(cls, (tuple, dict))
        first, second = (factories[:2], itself) if is_record else (itself, factories[:1])
        simplest = itertools.islice(subclasses, 2)
        if not method and _leaves_work_to_subclasses(cls):
            return self._made(itertools.chain(simplest, first, second))
        return self._made(itertools.chain(first, second, simplest, factories[1:4], subclasses))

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

    def of_family(self, word: str) -> Iterator[Value]:
        """For a parameter named `loss`, instances of classes such as `HingeLoss`."""
        ending = word.rpartition("_")[2].capitalize()
        names = self._index.ending_in(ending) if len(ending) > 3 else []
        return self._made(sorted(names, key=_difficulty)[:2])

    def classes_named(self, word: str) -> Iterator[Value]:
        for found in map(found_at, self._index.called(word)[:1]):
            yield from self.classes(found) if isinstance(found, type) else ()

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


def _takes_a_handle(name: str) -> bool:
    return any(is_handle(parameter) for parameter in signatures_of(found_at(name))[0].parameters)


def is_handle(parameter: Parameter) -> bool:
    return parameter.name.endswith("handle") or parameter.type.name == "resource"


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
