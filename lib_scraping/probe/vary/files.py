"""Which of a library's files are watched, and which of their lines no sample reaches."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import inspect
import itertools
import linecache
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import CodeType

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import attribute_of, found_at, root_of
from everycall.lib_scraping.probe import tasks
from everycall.lib_scraping.probe.vary.source import functions_in, lines_of

Lines = dict[str, list[int]]
"""By file, as a path that starts at the library's top folder."""
_MAX_FILES, _MAX_SHOWN = 400, 5000


@dataclass(frozen=True)
class Unreached:
    """Of one file."""

    lines: int
    """How many lines of code its functions have."""
    missed: list[tuple[int, str]]
    """The number and text of each that no call reaches."""
    functions: list[list[tuple[int, str]]] = field(default_factory=list)
    """The numbered lines of each function that has such a line, without its docstring."""


def watched_by(name: str) -> Callable[[str], bool]:
    """All of a library. Every call of a framework runs its machinery, so only an entry's files."""
    if root_of(name) in frameworks.BY_NAME:
        return _defining(name).__contains__
    top = tuple(str(place) + "/" * place.is_dir() for place in _places(root_of(name)))
    return lambda file: file.startswith(top)


def by_file(reached: Iterable[Hashable]) -> Lines:
    lines = defaultdict(set)
    for arc in reached:
        if isinstance(arc, tuple) and arc[2]:
            lines[arc[0]].add(arc[2])
    return {_short(file): sorted(lines[file]) for file in sorted(lines)}


def sources_of(name: str, ran: Iterable[CodeType]) -> dict[str, str]:
    """As `digests`, for the files that define an entry or hold code that it ran."""
    files = {*_defining(name), *(code.co_filename for code in ran)}
    return digests(sorted(map(_short, files)))


def digests(files: Iterable[str]) -> dict[str, str]:
    """Of the contents of these files of the library. Those that are gone are left out."""
    found = {}
    for file, top in itertools.product(files, _places(root_of(tasks.context().library))):
        with contextlib.suppress(OSError):
            found[file] = hashlib.sha256((top.parent / file).read_bytes()).hexdigest()[:16]
    return found


def unreached(library: str, names: Sequence[str], reached: Lines) -> dict[str, Unreached]:
    """In the files that define these entries, and in all of the library's unless they are many."""
    own = [
        f
        for place in _places(library)
        for f in (place.rglob("*.py") if place.is_dir() else [place])
    ]
    own = [
        f for f in own if f.suffix == ".py" and not {"test", "tests"} & {*_short(str(f)).split("/")}
    ]
    files = {
        str(file) for file in own if len(own) <= _MAX_FILES and not file.stem.endswith("_test")
    }
    found = {}
    defining = [_defining(name) for name in names]
    # A package that only publishes names has its code elsewhere. A few borrowed ones do not count.
    if 2 * sum(not each <= files for each in defining) > sum(map(bool, defining)):
        files.update(*defining)
    for file in sorted(files):
        lines = {line for code in functions_in(file) for line in lines_of(code)}
        missed = sorted(lines.difference(reached.get(_short(file), ())))
        if lines:
            texts = [(line, linecache.getline(file, line).strip()[:160]) for line in missed]
            found[_short(file)] = Unreached(len(lines), texts, _around(file, set(missed)))
    return found


def _around(file: str, missed: set[int]) -> list[list[tuple[int, str]]]:
    """The outermost functions that hold any of these lines."""
    source, found = linecache.getlines(file), []
    pending: list[ast.AST] = [ast.parse("".join(source))] if missed else []
    for node in pending:
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            pending += (
                each for each in ast.iter_child_nodes(node) if not isinstance(each, ast.expr)
            )
        elif missed.intersection(_span(node)):
            docstring = _span(node.body[0]) if ast.get_docstring(node) else range(0)
            shown = (line for line in _span(node) if line not in docstring or line == node.lineno)
            found.append([(line, source[line - 1].rstrip()[:160]) for line in shown])
    return sorted(found)


def _span(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


def marked_source(name: str, reached: Lines) -> str:
    """The entry's functions that ran only in part, with a comment on each line that did not."""
    blocks = []
    for file in sorted(_defining(name)):
        ran = set(reached.get(_short(file), ()))
        for code in functions_in(file):
            lines = lines_of(code)
            if ran.intersection(lines) and not ran.issuperset(lines):
                shown = (
                    linecache.getline(file, line).rstrip()
                    + "  # NOT REACHED" * (line in lines and line not in ran)
                    for line in (code.co_firstlineno, *range(lines[0], lines[-1] + 1))
                )
                blocks.append("\n".join(shown))
    return "\n\n".join(blocks)[:_MAX_SHOWN]


def _defining(name: str) -> set[str]:
    thing, files = found_at(name), set()
    parts = (
        thing.__mro__ if isinstance(thing, type) and not frameworks.of_module(thing) else [thing]
    )
    for part in parts:
        with contextlib.suppress(Exception):  # written in C, or anything inside `__wrapped__`
            files.add(inspect.getfile(inspect.unwrap(part)))
    files.add(
        attribute_of(sys.modules.get(attribute_of(thing, "__module__") or ""), "__file__")
        if files
        else ""
    )
    top = tuple(map(str, _places(root_of(name))))
    return {file for file in files if file and file.endswith(".py") and file.startswith(top)}


def _places(module: str) -> list[Path]:
    names = getattr(sys.modules.get(module), "__dict__", {})
    return [Path(place) for place in names.get("__path__") or [names.get("__file__")] if place]


@cache
def _short(file: str) -> str:
    places = _places(root_of(tasks.context().library))
    top = next((place for place in places if Path(file).is_relative_to(place)), Path(file))
    return Path(file).relative_to(top.parent).as_posix()
