"""The files that a user hands to a scrape: a list of names, and hints."""

import ast
import copy
import itertools
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import is_within
from everycall.lib_scraping.catalog.select import full_name
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text

_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)+"
_FORM = "a hint ends in a call under its full name, such as optax.sgd(0.1)."


@dataclass(frozen=True)
class Hint:
    name: str
    """The callable that it is for, or a factory of that class."""
    code: str
    """Statements, as they are written."""
    place: str


def read_names(file: Path, library: str) -> list[str]:
    """One dotted name a line."""
    names = []
    for place, line in _lines(file):
        name = full_name(line.partition("#")[0].strip(" \t,;\"'"))
        if not re.fullmatch(_NAME, name):
            raise InputError(
                f"{place}: {line.strip()[:80]!r} is not a dotted name such as {library}.f."
            )
        if not is_within(name, library):
            raise InputError(f"{place}: {name} is not in {library}.")
        names.append(name)
    if not names:
        raise InputError(f"{file} holds no name. Write one a line, such as {library}.f.")
    return list(dict.fromkeys(names))


def read_hints(file: Path) -> list[Hint]:
    """One a line, after `name:` unless it starts with the callable's full name.

    Several statements are joined by `;`, or are indented below `name:`.
    """
    hints = []
    for place, label, text in _hint_texts(file):
        statements = _statements(place, text)
        name = label or _name_of(statements)
        if not name or "." not in name:
            raise InputError(f"{place}: {_FORM}")
        hints.append(Hint(full_name(name), "\n".join(map(ast.unparse, statements)), place))
    return hints


def _hint_texts(file: Path) -> Iterator[tuple[str, str | None, str]]:
    lines = list(_lines(file))
    while lines:
        place, raw = lines.pop(0)
        labelled = re.fullmatch(rf"({_NAME})\s*:\s*(.*)", raw.strip())
        if not labelled:
            yield place, None, raw.strip()
        elif labelled[2].partition("#")[0]:
            yield place, labelled[1], labelled[2]
        else:
            block = list(itertools.takewhile(lambda line: line[1][0].isspace(), lines))
            del lines[: len(block)]
            yield place, labelled[1], textwrap.dedent("\n".join(line for _, line in block))


def _statements(place: str, text: str) -> list[ast.stmt]:
    try:
        statements = syntax.module(text).body
    except SyntaxError as error:
        if gap := re.search(r"(?<![\w)\]])<\w+>", text):
            raise InputError(f"{place}: write a value in place of {gap[0]}.") from None
        raise InputError(f"{place}: this is not Python ({error.msg}).") from None
    if not statements or not any(isinstance(n, ast.Call) for n in ast.walk(statements[-1])):
        raise InputError(f"{place}: {_FORM}")
    return statements


def _name_of(statements: list[ast.stmt]) -> str | None:
    """`m = lib.C(); m.fit(x); m.predict(x)` is a hint for `lib.C.predict`."""
    known: dict[str, ast.expr] = {}
    for statement in statements[:-1]:
        match statement:
            case ast.Import() | ast.ImportFrom():
                known.update(syntax.imported_names(statement))
            case ast.Assign([ast.Name(name)], value) if made := syntax.opening(value):
                known[name] = syntax.replace_names(copy.deepcopy(made.func), known)
    last = getattr(statements[-1], "value", None)
    first = last and syntax.opening(last)
    return syntax.dotted(syntax.replace_names(copy.deepcopy(first.func), known)) if first else None


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    for number, raw in enumerate(read_text(file).split("\n"), 1):
        line = raw.replace("\ufeff", "").rstrip()
        if line and not line.lstrip().startswith("#"):
            yield f"{file}, line {number}", line
