"""Finds which public callables mention which others, in their own code or in their helpers'."""

from __future__ import annotations

import inspect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType
from typing import Any

from everycall.lib_scraping.calls.names import root_of, text_of

_HELPER_DEPTH = 2


def users_of(public: Mapping[str, Any]) -> dict[str, list[str]]:
    """By a function's or a class's `__name__`, the public names whose code has that word."""
    words = {text_of(thing, "__name__") for thing in public.values()}
    reader = _Reader({id(thing) for thing in public.values()})
    users: dict[str, list[str]] = defaultdict(list)
    for name, thing in public.items():
        for word in sorted(reader.words_in(thing, _HELPER_DEPTH) & words):
            users[word].append(name)
    return dict(users)


class _Reader:
    def __init__(self, public: set[int]) -> None:
        self._public = public
        self._read: dict[tuple[int, int], set[str]] = {}

    def words_in(self, thing: object, depth: int) -> set[str]:
        if (key := (id(thing), depth)) not in self._read:
            self._read[key] = found = set()
            for function in _functions(thing):
                found |= (own := set(_names(function.__code__)))
                for helper in map(function.__globals__.get, own if depth else ()):
                    if self._is_helper(helper, function):
                        found |= self.words_in(helper, depth - 1)
        return self._read[key]

    def _is_helper(self, thing: object, user: FunctionType) -> bool:
        if not issubclass(type(thing), (type, FunctionType)) or id(thing) in self._public:
            return False
        return root_of(text_of(thing, "__module__")) == root_of(text_of(user, "__module__"))


def _functions(thing: object) -> Iterator[FunctionType]:
    """A function under its decorators, or a class's methods."""
    for member in list(vars(thing).values()) if isinstance(thing, type) else [thing]:
        try:
            function = inspect.unwrap(member) if callable(member) else None
        except Exception:  # a proxy may claim to wrap itself, or raise
            continue
        if type(function) is FunctionType:
            yield function


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
