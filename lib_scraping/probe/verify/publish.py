"""Turns code that names everything in full into a catalog's short code and its imports."""

from __future__ import annotations

import ast
import sys
from types import ModuleType
from typing import Any

from lib_scraping import frameworks
from lib_scraping.calls import syntax
from lib_scraping.calls.names import attribute_of, last_part, resolve, root_of
from lib_scraping.frameworks.base import Framework
from lib_scraping.probe.run.scope import ALIASES, reader_scope, star_import

_files_at_start: set[object] = {None}


def note_loaded_modules() -> None:
    """Record what a reader has without asking, once it has imported the library."""
    _files_at_start.update(_file_of(module) for module in list(sys.modules.values()))


def publish(name: str, kind: str, code: str, framework: Framework) -> tuple[str, list[str]]:
    """Raises `ValueError` if a reader's star imports would change what the code means."""
    tree = syntax.parse(code)
    owner = _module_of(name, kind)
    imports = [owner]
    short = {} if kind == "method" else {last_part(name): resolve(name)}
    free = syntax.free_names(tree)
    taken = free | ALIASES.keys() | {n.arg for n in ast.walk(tree) if isinstance(n, ast.arg)}
    spellings = {}
    for node in syntax.dotted_names(tree):
        path = syntax.dotted(node) or ""
        if root_of(path) not in free or syntax.is_builtin(root_of(path)):
            continue
        if kind != "method" and f"{path}.".startswith(f"{name}.") and node is _start_of(tree):
            spellings[node] = last_part(name) + path[len(name) :]
        else:
            spellings[node] = _shortened(path, short, taken, imports)
    published = ast.unparse(_Respell(spellings).visit(tree))
    if framework.name != "numpy":  # every reader binds np
        imports = [module for module in imports if module != "numpy" or module == owner]
    imports = list(dict.fromkeys(imports))
    scope = reader_scope(name, kind, imports)
    for used in sorted(syntax.free_names(syntax.parse(published))):
        hidden = scope.get(used) is not short[used] if used in short else used in scope
        if hidden and used != last_part(name) and (used in short or syntax.is_builtin(used)):
            raise ValueError(f"the star imports of a reader would hide {used}")
    return published, imports


def import_problem(name: str, kind: str) -> str | None:
    """Why no reader could run a call of this name, if none could."""
    try:
        star_import(_module_of(name, kind))
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def _module_of(name: str, kind: str) -> str:
    return _split(name)[0] if kind == "method" else name.rpartition(".")[0]


def _start_of(tree: ast.expr) -> ast.expr:
    """The dotted name with which a chain begins."""
    _, links = syntax.links(tree)
    return next(link.func for link in links if isinstance(link, ast.Call))


def _shortened(path: str, short: dict[str, Any], taken: set[str], imports: list[str]) -> str:
    root = root_of(path)
    if root in ALIASES:
        imports.append(root_of(ALIASES[root]))
        return path
    module, rest = _split(path)
    is_framework = root in frameworks.BY_NAME
    if is_framework and _file_of(resolve(module)) in _files_at_start:
        imports.append(root)
        return _with_alias(path)
    imports.append(module)
    first = root_of(rest)
    thing = star_import(module).get(first)
    if thing is None or first in taken or short.get(first, thing) is not thing:
        return path
    short[first] = thing
    return rest


def _with_alias(path: str) -> str:
    for alias, full in sorted(ALIASES.items(), key=lambda item: -len(item[1])):
        if path.startswith(f"{full}."):
            return alias + path[len(full) :]
    return path


def _split(path: str) -> tuple[str, str]:
    """The longest start of a path that can be imported, and the rest."""
    parts = path.split(".")
    end, found = 1, resolve(parts[0])
    while end < len(parts) and isinstance(below := attribute_of(found, parts[end]), ModuleType):
        try:
            __import__(".".join(parts[: end + 1]))
        except ImportError:
            break
        end, found = end + 1, below
    return ".".join(parts[:end]), ".".join(parts[end:])


def _file_of(module: object) -> object:
    return getattr(module, "__dict__", {}).get("__file__")


class _Respell(ast.NodeTransformer):
    def __init__(self, spellings: dict[ast.expr, str]) -> None:
        self._spellings = spellings

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr) and node in self._spellings:
            return syntax.parse(self._spellings[node])
        return self.generic_visit(node)


def explicit_imports(name: str, kind: str, tree: ast.expr, imports: list[str]) -> list[str]:
    """Import statements that bind the code's names as a reader's star imports do."""
    scope = reader_scope(name, kind, imports)
    lines = []
    for used in sorted(syntax.free_names(tree)):
        if used not in scope:
            continue
        if kind != "method" and used == last_part(name):
            lines += _import_of(name.rpartition(".")[0], used)
        elif used in ALIASES:
            lines.append(f"import {ALIASES[used]} as {used}")
        elif scope[used] is sys.modules.get(used):
            below = [m for m in imports if root_of(m) == used and f"{m}." in ast.unparse(tree)]
            lines += [f"import {module}" for module in below or [used]]
        else:
            module = next(m for m in imports if star_import(m).get(used) is scope[used])
            lines.append(f"from {module} import {used}")
    return sorted(set(lines), key=lambda line: (not line.startswith("import"), "=" in line, line))


def _import_of(module: str, attribute: str) -> list[str]:
    # `tensorflow.lite` as an attribute is one module, and as an import another.
    if hasattr(sys.modules.get(module), attribute):
        return [f"from {module} import {attribute}"]
    return [f"import {root_of(module)}", f"{attribute} = {module}.{attribute}"]
