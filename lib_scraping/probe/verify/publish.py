"""Turns code that names everything in full into a catalog's short code and its imports."""

from __future__ import annotations

import ast
import contextlib
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import (
    attribute_of,
    found_at,
    last_part,
    resolve,
    root_of,
    text_of,
)
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.messages import Candidate
from everycall.lib_scraping.probe.run.scope import (
    ALIASES,
    loaded_at,
    reader_scope,
    star_import,
    star_imports,
)
from everycall.lib_scraping.probe.verify.star_imports import is_exported

_files_at_start: set[object] = {None}


def note_loaded_modules() -> None:
    """Record what a reader has without asking, once it has imported the library."""
    _files_at_start.update(_file_of(module) for module in list(sys.modules.values()))


def publish(name: str, kind: str, code: str, framework: Framework, source: str = "") -> Candidate:
    """Raises `ValueError` if the code uses a name that nothing defines.

    The names are short where star imports can bind them all, and otherwise stay in full.
    """
    tree = syntax.module(code)
    paths = _paths_in(tree)
    for root in sorted(set(map(root_of, paths.values())) - ALIASES.keys()):
        if found_at(root) is None:
            raise ValueError(f"name {root!r} is not defined")
    modules = [ALIASES.get(root_of(path)) or _split(path)[0] for path in paths.values()]
    if all(map(_can_be_star_imported, {_module_of(name, kind), *modules})):
        with contextlib.suppress(_HiddenError):
            short, imports = _with_short_names(name, kind, code, framework)
            text = ast.unparse(short)
            preamble = _explicit_imports(name, kind, text, syntax.free_names(short), imports)
            return Candidate(text, tuple(preamble), tuple(imports), source)
    aliases = sorted(ALIASES.keys() & set(map(root_of, paths.values())))
    preamble = [f"import {_split(p)[0]}" for p in paths.values() if root_of(p) not in ALIASES]
    preamble = [*sorted(set(preamble)), *(f"import {ALIASES[each]} as {each}" for each in aliases)]
    roots = dict.fromkeys(map(root_of, [name, *modules]))
    return Candidate(code, tuple(preamble), tuple(filter(_can_be_star_imported, roots)), source)


class _HiddenError(Exception):
    """A star import would give one of the names another meaning."""


def _paths_in(tree: ast.AST) -> dict[ast.expr, str]:
    outer = {word for word in syntax.free_names(tree) if not syntax.is_builtin(word)}
    paths = {node: syntax.dotted(node) or "" for node in syntax.dotted_names(tree)}
    return {node: path for node, path in paths.items() if root_of(path) in outer}


def _with_short_names(
    name: str, kind: str, code: str, framework: Framework, avoided: frozenset[str] = frozenset()
) -> tuple[ast.Module, list[str]]:
    """The `avoided` words keep their modules' names before them."""
    tree, owner = syntax.module(code), _module_of(name, kind)
    imports = [owner]
    short = {} if kind == "method" else {last_part(name): resolve(name)}
    if short.keys() & syntax.bound_names(tree):
        raise _HiddenError
    taken = syntax.free_names(tree) | syntax.all_bound_names(tree) | ALIASES.keys() | avoided
    starts = [syntax.opening(n.value) for n in tree.body if isinstance(n, (ast.Expr, ast.Assign))]
    callees = [start.func for start in starts if start]
    spellings = {}
    for node, path in _paths_in(tree).items():
        if kind != "method" and node in callees and (spelled := _as_target(name, path)):
            spellings[node] = spelled
        else:
            spellings[node] = _shortened(path, short, taken, imports)
    tree = _Respell(spellings).visit(tree)
    if framework.name != "numpy":  # every reader binds np
        imports = [module for module in imports if module != "numpy" or module == owner]
    imports = list(dict.fromkeys(imports))
    scope = reader_scope(name, kind, imports)
    for word in sorted(syntax.free_names(tree) - {*short, last_part(name)}):
        if word in scope and syntax.is_builtin(word):  # as `from torch import *` hides `int`
            tree = syntax.replace_names(tree, {word: syntax.parse(f"builtins.{word}")})
            imports += ["builtins"] * ("builtins" not in imports)
    used = sorted(syntax.free_names(tree))

    def hidden(imports: list[str]) -> list[str]:
        scope = reader_scope(name, kind, imports)
        return [
            word
            for word in used
            if word != last_part(name)
            and (scope.get(word) is not short[word] if word in short else word in scope)
            and (word in short or syntax.is_builtin(word))
        ]

    if words := set(hidden(imports)):
        if words <= avoided:
            raise _HiddenError
        return _with_short_names(name, kind, code, framework, avoided | words)
    if kind != "method" and not is_exported(name, imports):
        options = ([*(m for m in imports if m != other), other] for other in _exporters(name))
        imports = next((o for o in options if is_exported(name, o) and not hidden(o)), imports)
    return tree, imports


def _as_target(name: str, path: str) -> str | None:
    """Under its entry's name, a path that leads to the target or to an attribute of it."""
    for head, tail in ((path, ""), (path.rpartition(".")[0], f".{last_part(path)}")):
        if head == name or ("." in head and loaded_at(head) is resolve(name)):
            return last_part(name) + tail
    return None


def _exporters(name: str) -> Iterator[str]:
    """The library's modules that hold the target under its name, public and near ones first."""
    target, word = resolve(name), last_part(name)
    homes = (name.rpartition(".")[0], text_of(target, "__module__"))
    near = {".".join(home.split(".")[:n]) for home in homes for n in range(1, home.count(".") + 2)}
    # What else is loaded by now depends on the calls before this one.
    loaded = {
        key for key, module in sys.modules.copy().items() if _file_of(module) in _files_at_start
    }
    for module in sorted(near | loaded, key=lambda m: ("._" in m, m not in near, len(m), m)):
        holds = getattr(sys.modules.get(module), "__dict__", {}).get(word) is target
        if holds and root_of(module) == root_of(name) and _can_be_star_imported(module):
            yield module


def _can_be_star_imported(module: str) -> bool:
    try:
        star_import(module)
    except Exception:  # its `__all__` is wrong, or names what needs another package
        return False
    return True


def _module_of(name: str, kind: str) -> str:
    return _split(name)[0] if kind == "method" else name.rpartition(".")[0]


def _shortened(path: str, short: dict[str, Any], taken: set[str], imports: list[str]) -> str:
    root = root_of(path)
    if root in ALIASES:
        imports.append(root_of(ALIASES[root]))
        return path
    module, rest = _split(path)
    is_framework = root in frameworks.BY_NAME
    if is_framework and _file_of(resolve(module)) in _files_at_start:
        imports.append(frameworks.BY_NAME[root].home)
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
        return node if isinstance(node, ast.Constant) else self.generic_visit(node)


def _explicit_imports(
    name: str, kind: str, code: str, names: set[str], imports: list[str]
) -> list[str]:
    """Import statements that bind the code's names as a reader's star imports do.

    Apart from the target, a name that the star imports alone would leave unbound, or bind to
    something else, is bound by `import` or by an assignment. The `.dil` writer goes by that.
    """
    scope, starred = reader_scope(name, kind, imports), star_imports(name, imports)
    lines = []
    for used in sorted(names):
        if used not in scope:
            continue
        if kind != "method" and used == last_part(name):
            lines += _import_of(name.rpartition(".")[0], used)
        elif used in ALIASES and starred.get(used, scope[used]) is not scope[used]:
            lines += [f"import {ALIASES[used]}", f"{used} = {ALIASES[used]}"]
        elif used in ALIASES:
            lines.append(f"import {ALIASES[used]} as {used}")
        elif scope[used] is sys.modules.get(used):
            below = [m for m in imports if root_of(m) == used and f"{m}." in code]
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
