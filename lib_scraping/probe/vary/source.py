"""Reads a library's source: what it compares an argument with, and which lines could run."""

from __future__ import annotations

import contextlib
import functools
import inspect
import linecache
import math
import re
from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from types import CodeType, MappingProxyType, ModuleType
from typing import Any

from everycall.lib_scraping.calls.names import attribute_of
from everycall.lib_scraping.probe.search.guess.values import quoted_words

_NUMBER = r"-?\d+(?:\.\d*)?(?:e-?\d+)?"
_COMPARES = r"(?:[=!<>]=|[<>]| in )"
_MAX_CHOICES, _MAX_TABLE, _LEAST_LIMIT = 16, 200, 200
_TABLES = (dict, OrderedDict, defaultdict, MappingProxyType, list, tuple, set, frozenset)


def lines_of(code: CodeType) -> list[int]:
    """The lines of a function's body that hold code."""
    numbers = {line for *_, line in code.co_lines() if line}
    return sorted(numbers - {code.co_firstlineno})


def functions_in(file: str) -> Iterator[CodeType]:
    with contextlib.suppress(SyntaxError, ValueError):
        codes = [compile("".join(linecache.getlines(file)), file, "exec", dont_inherit=True)]
        for code in codes:
            codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
        yield from (code for code in codes if code.co_flags & inspect.CO_OPTIMIZED)


def words_in(reached: Iterable[Hashable]) -> set[str]:
    """The names in the lines that these branches lead to."""
    lines = (linecache.getline(arc[0], arc[2]) for arc in reached if isinstance(arc, tuple))
    return {word.strip("_") for line in lines for word in re.findall(r"\w+", line)}


class Source:
    """The functions that have run, each with its globals. More may be added at any time."""

    def __init__(self, functions: Mapping[CodeType, Mapping[str, Any]]) -> None:
        self._functions = functions

    def words(self, name: str, now: object) -> list[str]:
        """As in `mode == "fast"` and `MODES[mode]`, and in any table that holds the word `now`."""
        tables = map(_words_in, self._tables()) if isinstance(now, str) else ()
        found = [word for words in tables if {now, str(now).upper()} & {*words} for word in words]
        for line, names in self._mentioning(name):
            if test := re.search(
                rf"\b_?{name}\b[\w.()]* (?:not )?{_COMPARES.replace(' ', '')}(.*)", line
            ):
                found += quoted_words(test[1].partition(" and ")[0].partition(', f"')[0])
            for table in re.findall(
                rf"\b{name}\b\S* (?:not )?in ([\w.]+)|([\w.]+)(?:\[|\.get\()[\w.]*{name}\b", line
            ):
                found += _words_in(self._named("".join(table), names))
        return list(dict.fromkeys(found))[:_MAX_CHOICES]

    def numbers(self, name: str) -> list[float]:
        """As in `x > 0.04045` and `0 <= p <= 1`."""
        before, after = rf"\b{name}\b(?:\[.*?\])?\)?", rf"[\w.]*{name}\b"
        pattern = rf"{before} *{_COMPARES} *({_NUMBER})|({_NUMBER}) *{_COMPARES} *{after}"
        pairs = (pair for line, _ in self._mentioning(name) for pair in re.findall(pattern, line))
        return list(dict.fromkeys(float("".join(pair)) for pair in pairs))[:3]

    def size_limits(self) -> list[int]:
        """As in `x.numel() >= 128 * 1024` and `x.size > _LARGE`."""
        found = set()
        for word in ("numel", "size", "shape"):
            for line, names in self._mentioning(word):
                for limit in re.findall(
                    r"(?:numel\(\)|\.size|\]) *[<>]=? *(\w+(?: \* \w+)*)", line
                ):
                    factors = (int(f) if f.isdigit() else names.get(f) for f in limit.split(" * "))
                    found.add(math.prod(f if type(f) is int else 0 for f in factors))
        return sorted(limit for limit in found if limit >= _LEAST_LIMIT)

    def mentions(self, name: str) -> bool:
        return any(self._mentioning(name))

    def compares_devices(self) -> bool:
        return any(re.search(r"\.device *[=!]=", line) for line, _ in self._mentioning("device"))

    def _tables(self) -> Iterator[object]:
        """What the code reads: its constants, its globals, and those of its modules and classes."""
        for code, names in list(self._functions.items()):
            read = [names[name] for name in code.co_names if name in names]
            holders = [vars(each) for each in read if isinstance(each, (ModuleType, type))]
            yield from (each for each in code.co_consts if isinstance(each, frozenset))
            yield from read
            yield from (holder.get(name) for holder in holders for name in code.co_names)

    def _named(self, path: str, names: Mapping[str, Any]) -> object:
        root, *attributes = path.split(".")
        return functools.reduce(attribute_of, attributes, names.get(root))

    def _mentioning(self, name: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
        for code, names in list(self._functions.items()) if name.isidentifier() else ():
            if name in code.co_varnames or name in code.co_names or name in code.co_freevars:
                lines = (linecache.getline(code.co_filename, line) for line in lines_of(code))
                yield from ((line, names) for line in lines if name in line)


def _words_in(table: Any) -> list[str]:
    is_table = type(table) in _TABLES and len(table) <= _MAX_TABLE
    return sorted(item for item in table if type(item) is str) if is_table else []
