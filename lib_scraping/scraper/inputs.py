"""The files that a user hands to a scrape: a list of names, and hints."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lib_scraping.calls import syntax
from lib_scraping.calls.names import is_within
from lib_scraping.catalog.select import full_name
from lib_scraping.errors import InputError
from lib_scraping.files import read_text

_NAME = r"[^\W\d]\w*(?:\.[^\W\d]\w*)+"


@dataclass(frozen=True)
class Hint:
    name: str
    """The callable that it is for, or a factory of that class."""
    code: str
    place: str


def read_names(file: Path, library: str) -> list[str]:
    """One dotted name a line."""
    names = []
    for place, line in _lines(file):
        name = full_name(line.partition("#")[0].strip(" \t,;\"'"))
        if not re.fullmatch(_NAME, name):
            raise InputError(f"{place}: {line[:80]!r} is not a dotted name such as {library}.f.")
        if not is_within(name, library):
            raise InputError(f"{place}: {name} is not in {library}.")
        names.append(name)
    if not names:
        raise InputError(f"{file} holds no name. Write one a line, such as {library}.f.")
    return list(dict.fromkeys(names))


def read_hints(file: Path) -> list[Hint]:
    """One expression a line, after `name:` unless it starts with the callable's full name."""
    hints = []
    for place, line in _lines(file):
        labelled = re.fullmatch(rf"({_NAME})\s*:\s*(.+)", line)
        code = labelled[2] if labelled else line
        try:
            _, links = syntax.links(syntax.parse(code))
        except SyntaxError as error:
            raise InputError(f"{place}: this is not one Python expression ({error.msg}).") from None
        callees = [syntax.dotted(link.func) for link in links if isinstance(link, ast.Call)]
        name = labelled[1] if labelled else callees[0] if callees else None
        if not name or not callees or "." not in name:
            raise InputError(
                f"{place}: a hint is a call under its full name, such as optax.sgd(0.1)."
            )
        hints.append(Hint(full_name(name), code, place))
    return hints


def _lines(file: Path) -> Iterator[tuple[str, str]]:
    for number, raw in enumerate(read_text(file).split("\n"), 1):
        line = raw.replace("\ufeff", "").strip()
        if line and not line.startswith("#"):
            yield f"{file}, line {number}", line
