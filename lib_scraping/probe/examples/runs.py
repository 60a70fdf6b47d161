"""Runs one example, which uses up its worker."""

from __future__ import annotations

import ast
import contextlib
import importlib.util
import re
import sys
from importlib.machinery import ModuleSpec, SourceFileLoader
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
    package: str,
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
        _move_in(folder, package, file, instruments)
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


def _move_in(root: Path, package: str, file: Path, instruments: Instruments) -> None:
    """Let the example find its data and its neighbouring modules, which are watched too."""
    for folder in (file.parent, root):
        sys.path.append(str(folder))
        for entry in folder.iterdir():
            with contextlib.suppress(OSError):
                Path(entry.name).symlink_to(entry)
    # Some wheels install a `tests` of their own. Any other name may be that of a real package.
    is_usual = root_of(package) in ("test", "tests", "examples")
    sys.meta_path.insert(0 if is_usual else len(sys.meta_path), _Root(package, root))
    usual = SourceFileLoader.source_to_code

    def source_to_code(loader: Any, data: Any, path: Any, *more: Any, **options: Any) -> CodeType:
        if Path(path).is_relative_to(root):
            statements = without_ceremony(ast.parse(data).body)
            around = ".".join([package, *Path(path).relative_to(root).parent.parts])
            _make_imports_absolute(statements, around)
            return instruments.compile(statements, str(path))
        return usual(loader, data, path, *more, **options)

    SourceFileLoader.source_to_code = source_to_code  # type: ignore[assignment, method-assign]


class _Root(NamedTuple):
    """Finds our copy of the examples' folder under the name that it has in its project."""

    package: str
    folder: Path

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if name != self.package:
            return None
        if (file := self.folder / "__init__.py").is_file():
            return importlib.util.spec_from_file_location(name, file)
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [str(self.folder)]
        return spec


def _make_imports_absolute(statements: list[ast.stmt], package: str) -> None:
    """pytest names a copy's modules after the copy, which has none of the packages around it."""
    for node in ast.walk(ast.Module(statements, [])):
        if isinstance(node, ast.ImportFrom) and node.level:
            with contextlib.suppress(ImportError):
                relative = "." * node.level + (node.module or "")
                node.module, node.level = importlib.util.resolve_name(relative, package), 0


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
