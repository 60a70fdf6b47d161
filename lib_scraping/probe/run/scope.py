"""The names that a catalog's code can use, as its readers bind them."""

import importlib
import sys
from collections import ChainMap
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import found_at, last_part, resolve, root_of

ALIASES = {short: full for f in frameworks.ADAPTERS for short, full in f.aliases.items()}


def loaded_at(path: str) -> Any:
    """The object at a path such as `np.linalg.inv`, if its package is imported already."""
    root, dot, rest = path.partition(".")
    full = ALIASES.get(root, root) + dot + rest
    return found_at(full) if root_of(full) in sys.modules else None


def reader_scope(name: str, kind: str, imports: Iterable[str]) -> Mapping[str, Any]:
    """Star-import each module, the target's library last; bind the short names and the target."""
    modules = list(imports)
    scope = star_imports(name, modules).new_child()
    for root in {root_of(name), *map(root_of, modules)}:
        scope[root] = importlib.import_module(root)
    for short, module in ALIASES.items():
        if root_of(module) in sys.modules:
            scope[short] = resolve(module)
            scope[root_of(module)] = sys.modules[root_of(module)]
    if kind != "method":
        scope[last_part(name)] = resolve(name)
    return scope


def star_imports(name: str, imports: Iterable[str]) -> ChainMap[str, Any]:
    """What the star imports bind by themselves. The reader in Ivy's scraper adds no target."""
    modules = sorted(imports, key=lambda module: root_of(module) == root_of(name))
    return ChainMap(*map(star_import, reversed(modules)))


@cache
def star_import(module: str) -> dict[str, Any]:
    if not all(part.isidentifier() for part in module.split(".")):
        raise ImportError(f"{module!r} is not a module name")
    names: dict[str, Any] = {}
    exec(f"from {module} import *", names)
    del names["__builtins__"]
    return names
