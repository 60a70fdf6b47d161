"""Tells the names that are listed only by accident from a library's own API."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Container, Mapping, Sequence
from functools import cache
from types import ModuleType

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import is_within, text_of

IMPORTED = "only imported by its module"
FORWARD = "same as calling its class"


def is_only_imported(member: object, attribute: str, module: ModuleType) -> bool:
    """Whether a module imports this, uses it itself, and gives no sign of publishing it."""
    home, exports = text_of(member, "__module__"), exports_of(module)
    if home == module.__name__ or attribute in exports:
        return False
    is_package = "__path__" in vars(module)
    package = module.__name__ if is_package else module.__name__.rpartition(".")[0]
    # Without `__all__`, this is how a package publishes its modules, and a module a private one.
    is_private = any(part.startswith("_") for part in home.split("."))
    if not exports and (is_package or is_private) and is_within(home, package or home):
        return False
    return attribute in _imported_and_used(module)


def why(name: str, things: Mapping[str, object], imported: Container[str]) -> str | None:
    """Why a listed name is incidental, if it is. `things` holds all that are listed."""
    owner, _, last = name.rpartition(".")
    if name in imported or owner in imported:
        return IMPORTED
    cls = things.get(owner)
    framework = frameworks.of_module(cls) if isinstance(cls, type) else None
    return FORWARD if framework and last in framework.forward_methods else None


def exports_of(module: ModuleType) -> Sequence[str]:
    exports = vars(module).get("__all__")
    return exports if isinstance(exports, (list, tuple)) else ()


@cache
def source_of(module: ModuleType) -> str:
    try:
        return inspect.getsource(module)
    except (OSError, TypeError):
        return ""


@cache
def _imported_and_used(module: ModuleType) -> set[str]:
    """`from m import x as x` is the typing convention for publishing `x`."""
    imported, used = set(), set()
    for node in ast.walk(ast.parse(source_of(module))):
        if isinstance(node, ast.ImportFrom):
            imported |= {a.asname or a.name for a in node.names if a.asname != a.name}
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            used.add(node.id)
    return imported & used
