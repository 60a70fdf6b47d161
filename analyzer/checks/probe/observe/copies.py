"""Copies our own definitions into code that must run without everycall."""

from __future__ import annotations

import ast
import functools
import importlib.util
from pathlib import Path
from typing import Any, NamedTuple

from everycall.lib_scraping.calls.names import root_of


class Copy(NamedTuple):
    imports: list[str]
    """They include `from __future__ import annotations`, which must come first in a file."""
    definitions: list[str]
    """Each after those that it uses."""

    def __str__(self) -> str:
        return "\n\n\n".join(["\n".join(self.imports), *self.definitions]) + "\n"


def copy_of(*wanted: Any, bare: bool = False, unused: tuple[str, ...] = ()) -> Copy:
    """Functions and classes as they are written, with all of ours that they use.

    A pair of a module's name and a name in it does as well, and does not import that module.
    `bare` leaves out comments, docstrings, types, the layout, and the
    methods that are named as `unused`.
    """
    imports: set[str] = set()
    definitions: dict[tuple[str, int], str] = {}
    entered = set()

    def take(module: str, name: str) -> None:
        text, bound = _top_level(module, bare, unused)
        if name not in bound or (module, name) in entered:
            return
        entered.add((module, name))
        node = bound[name]
        if isinstance(node, ast.ImportFrom) and root_of(node.module or "") == "everycall":
            take(node.module or "", name)
        elif isinstance(node, (ast.Import, ast.ImportFrom)):
            imports.add(ast.unparse(node))
        else:
            for used in ast.walk(node):
                if isinstance(used, ast.Name):
                    take(module, used.id)
            first = min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])
            definitions[module, first] = "\n".join(text[first - 1 : node.end_lineno])

    for each in wanted:
        take(*(each if isinstance(each, tuple) else (each.__module__, each.__name__)))
    ordered = sorted(imports, key=lambda line: (line.startswith("from"), line))
    return Copy(["from __future__ import annotations", *ordered], list(definitions.values()))


@functools.cache
def _top_level(
    module: str, bare: bool, unused: tuple[str, ...]
) -> tuple[list[str], dict[str, ast.stmt]]:
    """A module's lines, and the statement that binds each of its names."""
    spec = importlib.util.find_spec(module)
    assert spec and spec.origin
    text = Path(spec.origin).read_text(encoding="utf-8")
    text = _bare(text, unused) if bare else text
    bound: dict[str, ast.stmt] = {}
    for node in ast.parse(text).body:
        if isinstance(node, ast.Import):
            bound |= {x.asname or root_of(x.name): ast.Import([x]) for x in node.names}
        elif isinstance(node, ast.ImportFrom):
            bound |= {x.asname or x.name: ast.ImportFrom(node.module, [x], 0) for x in node.names}
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            bound[node.name] = node
        elif isinstance(node, (ast.Assign, ast.AnnAssign)):
            names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            bound |= {each.id: node for each in names if isinstance(each.ctx, ast.Store)}
    return text.splitlines(), bound


def _bare(text: str, unused: tuple[str, ...]) -> str:
    def is_needed(node: ast.stmt) -> bool:
        is_prose = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        return not is_prose and getattr(node, "name", None) not in unused

    tree = ast.parse(text)
    for node in ast.walk(tree):
        if isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            node.body = list(filter(is_needed, node.body)) or node.body
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.AnnAssign):  # a field of a class needs one
            node.annotation = ast.Name("object")
    return ast.unparse(tree)
