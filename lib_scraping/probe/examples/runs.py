"""Runs one example, which uses up its worker."""

from __future__ import annotations

import ast
import contextlib
import re
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import last_part, resolve, root_of
from everycall.lib_scraping.probe import sandbox
from everycall.lib_scraping.probe.examples.instruments import Instruments
from everycall.lib_scraping.probe.examples.naming import Names
from everycall.lib_scraping.probe.examples.reduce import statements_of
from everycall.lib_scraping.probe.examples.spelling import Knowledge
from everycall.lib_scraping.probe.examples.suites import run_tests, without_ceremony

_TEST = re.compile(r"^(def test_|class \w*Test|[ \t]+def test\w*\(self)", re.MULTILINE)


class Watched(NamedTuple):
    calls: dict[str, list[str]]
    """For each of the library's callables that an example calls, scripts that do the same."""
    error: str
    """The first that it ran into."""


def watch(
    *,
    cells: list[str],
    place: str,
    root: str | None,
    is_file: bool,
    library: str,
    public: list[str],
    lent: dict[str, str],
    fatal: list[str],
    seconds: float,
    most: int,
) -> Watched:
    """`most` is how many cases of a test are run, and how many calls of a kind are kept.

    `seconds` is the processor time after which one statement or test is interrupted.
    """
    sandbox.forbid_processes()
    folder = Path(root or ".").resolve()
    file = folder / place.lstrip("/")
    instruments = Instruments(Knowledge(Names(public, f"{folder}/"), {}, {}), fatal, seconds, most)
    if root:
        _move_in(folder, file, instruments)
    if is_file and _TEST.search(cells[0]):
        run_tests(file, folder, instruments, lent)
    else:
        main = sys.modules["__main__"] = ModuleType("__main__")
        main.__file__, sys.argv = str(file), [str(file)]
        implied = {} if is_file else _implied_names(library, public)
        for number, cell in enumerate(cells):
            _run_cell(cell, f"<cell {number}>", vars(main), implied, instruments)
    instruments.rest()
    return Watched(instruments.watcher.sightings(), "".join(instruments.errors[:1])[:200])


def _move_in(root: Path, file: Path, instruments: Instruments) -> None:
    """Let the example find its data and its neighbouring modules, which are watched too."""
    for folder in (file.parent, root):
        sys.path.append(str(folder))
        for entry in folder.iterdir():
            with contextlib.suppress(OSError):
                Path(entry.name).symlink_to(entry)
    usual = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, data: Any, path: Any, *more: Any, **options: Any) -> CodeType:
        if Path(path).is_relative_to(root):
            return instruments.compile(without_ceremony(ast.parse(data).body), str(path))
        return usual(loader, data, path, *more, **options)

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment, method-assign]


def _run_cell(
    cell: str, label: str, scope: dict[str, Any], implied: dict[str, str], instruments: Instruments
) -> None:
    instruments.rest()
    statements = statements_of(cell)
    for name in sorted(syntax.free_names(ast.Module(statements, [])) & implied.keys()):
        if name not in scope and not syntax.is_builtin(name):
            with contextlib.suppress(Exception):
                scope[name] = resolve(implied[name])
    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        exec(instruments.compile(statements, label), scope)


def _implied_names(library: str, public: list[str]) -> dict[str, str]:
    """What documentation uses without importing it."""
    names = {last_part(name): name for name in sorted(public, key=len, reverse=True)}
    for framework in reversed(frameworks.loaded()):
        names |= {framework.name: framework.name, **framework.customary_names, **framework.aliases}
    return {**names, "np": "numpy", root_of(library): root_of(library)}
