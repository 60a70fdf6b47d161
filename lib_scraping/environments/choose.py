"""Decides which interpreter a library runs in."""

import importlib.util
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.environments import cache, known
from everycall.lib_scraping.environments.freeze import (
    Environment,
    Frozen,
    freeze,
    parse_frozen,
    read_frozen,
)
from everycall.lib_scraping.environments.libraries import Library, find_library
from everycall.lib_scraping.environments.requirements import parse_line
from everycall.lib_scraping.environments.typos import refuse_a_typo
from everycall.lib_scraping.errors import InputError

Say = Callable[[str], None]


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def environment_for(
    library: Library,
    *,
    python: Path | None = None,
    latest: bool = False,
    frozen: Path | None = None,
    out: Path | None = None,
    say: Say = _to_stderr,
) -> Environment:
    """Where to scrape: the library's cached environment, else this one if it has it, else a new.

    `out` holds the user's catalogs, whose names a typo may be close to.
    """
    if sum(map(bool, (python, latest, frozen))) > 1:
        raise InputError("--python, --latest and --frozen each choose the environment: give one.")
    if python:
        chosen = _checked(python)
    elif frozen:
        return _rebuilt(library, read_frozen(frozen), say)
    elif latest:
        refuse_a_typo(library, out)
        chosen = cache.build(_recipe(library, pinned=False), say, upgrade=True)
    else:
        chosen = _cached_or_current(library) or _new(library, out, say)
    return freeze(chosen, library)


def interpreter_for(
    name: str, *, out: Path, python: Path | None = None, say: Say = _to_stderr
) -> Path:
    """Where to run a library's catalog, or anything else that needs the library.

    `python` as it is; else the one that its catalog in `out` was made with, or its cached one;
    else this interpreter if it has the library; else a new environment. `name` may be dotted.
    """
    if python:
        return _checked(python)
    library = find_library(name)
    files = (out / folder / "requirements.txt" for folder in (name, root_of(name)))
    file = next((file for file in files if file.is_file()), None)
    if file is None:
        return _cached_or_current(library) or _new(library, out, say)
    if python := known.remembered(file.parent, say):
        return python
    frozen = read_frozen(file)
    for folder in cache.cached(library.name):
        if frozen.matches(parse_frozen(freeze(cache.python_in(folder), library).requirements)):
            return cache.use(folder)
    ours = Path(sys.executable)
    if _current(library) or frozen.matches(parse_frozen(freeze(ours, library).requirements)):
        return ours
    say(f"No interpreter here has the packages of {file}. --python names one that will do.")
    return cache.build(_frozen_recipe(library, frozen), say)


def _recipe(library: Library, pinned: bool = True) -> cache.Recipe:
    return cache.Recipe(library.name, library.requirements or (root_of(library.name),), pinned)


def _frozen_recipe(library: Library, frozen: Frozen) -> cache.Recipe:
    lines = [line.for_uv for line in frozen.lines]
    return cache.Recipe(library.name, lines, pinned=False, exact=True, python=frozen.python)


def _rebuilt(library: Library, frozen: Frozen, say: Say) -> Environment:
    """A whole freeze is handed on as it is, with the sources and relative paths that it names."""
    built = freeze(cache.build(_frozen_recipe(library, frozen), say), library)
    is_whole = frozen.python and frozen.matches(parse_frozen(built.requirements))
    return Environment(built.python, frozen.text) if is_whole else built


def _cached_or_current(library: Library) -> Path | None:
    folder = _recipe(library).folder
    return cache.use(folder) if folder in cache.cached(library.name) else _current(library)


def _current(library: Library) -> Path | None:
    spec = importlib.util.find_spec(root_of(library.name))
    # A mere folder of that name, such as a catalog's, is found too, and has no origin.
    if not spec or not spec.origin:
        return None
    # An editable install also shows our top-level folders, whose names a user's package may have.
    is_ours = Path(spec.origin).resolve().parents[1] == Path(__file__).resolve().parents[2]
    return None if is_ours else Path(sys.executable)


def _new(library: Library, out: Path | None, say: Say) -> Path:
    root = root_of(library.name)
    is_from_index = not any(parse_line(line).location for line in library.requirements[:1])
    if is_from_index and (Path(root, "__init__.py").is_file() or Path(f"{root}.py").is_file()):
        raise InputError(
            f"{root} is in this folder but is not installed, and a package of that name on an "
            f"index may be someone else's. `everycall scrape .` takes yours."
        )
    refuse_a_typo(library, out)
    return cache.build(_recipe(library), say)


def _checked(python: Path) -> Path:
    # Not resolved: a virtual environment's interpreter is a link, and its place is what counts.
    found = python if os.path.lexists(python) else shutil.which(python)
    if not found or not os.access(found, os.X_OK):
        raise InputError(f"{python} is not a Python interpreter. Pass one such as venv/bin/python.")
    return Path(found).absolute()
