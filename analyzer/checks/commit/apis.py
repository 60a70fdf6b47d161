"""Which of the listed names are the library's API."""

import ast
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from everycall.analyzer.checks.commit.edits import Edit
from everycall.analyzer.checks.commit.modules import Function, module_of
from everycall.analyzer.checks.commit.sides import Side
from everycall.analyzer.checks.diff.surface import Surface
from everycall.analyzer.checks.model import Change
from everycall.lib_scraping.calls.names import is_within
from everycall.lib_scraping.catalog.jobs import choose


class Apis:
    """Those that were asked for. A name that a module imports for its own use is none."""

    def __init__(
        self, surface: Surface, sides: Sequence[Side], library: str, patterns: Sequence[str]
    ) -> None:
        self.surface = surface
        self._modules = [
            {module_of(name): file for name, file in side.files.items() if name.endswith(".py")}
            for side in sides
        ]
        self.entries = [
            entry
            for entry in choose(surface.catalog, library, patterns)
            if any(is_within(p, library) and self._is_api(p) for p in (entry.name, *entry.aliases))
        ]
        self.shared = [
            entry.name
            for entry in self.entries
            if entry.name in surface.old and entry.name in surface.new and not entry.incidental
        ]
        """Those whose calls can be replayed."""

    def changes(self) -> list[Change]:
        found = self.surface.changes(self.entries)
        return [each for each in found if each.kind == "signature" or self._is_api(each.name)]

    def definition(self, name: str) -> str:
        return (self.surface.new.get(name) or self.surface.old[name]).definition

    def made_of(self, edit: Edit) -> list[str]:
        """The API that is this function, and the class that has it."""
        return [name for name in self.shared if is_within(edit.name, self.definition(name))]

    def _is_api(self, path: str) -> bool:
        """On either side: a function that moves to a private module must still be there."""
        roles = {_role(path, modules) for modules in self._modules}
        return "own" in roles or "imported" not in roles


def _role(path: str, modules: Mapping[str, Path]) -> str | None:
    parts = path.split(".")
    for end in range(len(parts) - 1, 0, -1):
        if file := modules.get(".".join(parts[:end])):
            return _roles(file.read_bytes(), file.stem == "__init__").get(parts[end])
    return None


@cache
def _roles(source: bytes, is_package: bool) -> dict[str, str]:
    """Whether each name is a module's `own`, or `imported` with no sign of being published."""
    nodes = list(ast.walk(tree := ast.parse(source)))
    used = {each.id for each in nodes if isinstance(each, ast.Name)}
    exported = {
        each.value
        for statement in tree.body
        if "__all__" in ast.unparse(statement).partition("\n")[0]
        for each in ast.walk(statement)
        if isinstance(each, ast.Constant)
    }
    defined = {each.name for each in tree.body if isinstance(each, Function | ast.ClassDef)}
    roles = {}
    for node in (each for each in nodes if isinstance(each, ast.ImportFrom)):
        is_private = "._" in f".{node.module}"
        for alias in node.names:
            name = alias.asname or alias.name
            # A package publishes what it imports, as does a module that has no other use for it.
            is_front = is_package or not defined or (is_private and name not in used)
            is_marked = name in exported or alias.asname == alias.name
            is_published = is_marked or (is_front and not (exported and name in used))
            roles[name] = "own" if is_published else "imported"
    return roles | dict.fromkeys(defined, "own")
