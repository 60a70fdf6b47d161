"""Finds the `.pyi` definitions of a compiled function or method, overloads included."""

from __future__ import annotations

import ast
import re
import sys
from functools import cache
from pathlib import Path

from everycall.lib_scraping.calls.names import already_loaded, attribute_of, text_of


def definitions(target: object) -> list[ast.arguments]:
    name = text_of(target, "__name__")
    owner = attribute_of(target, "__objclass__")
    if type(target).__name__ == "pybind11_type":
        return []  # its docstring names real classes, where a stub may make up its own
    if isinstance(target, type):
        owner, name = target, "__init__"
    if owner is None and already_loaded(f"{text_of(target, '__module__')}.{name}") is not target:
        return []  # a pybind11 method, which does not know its class
    for file in _stub_files(text_of(owner or target, "__module__")):
        if found := _definitions_in(file).get((text_of(owner, "__name__"), name)):
            return [arguments for text in found for arguments in _parse(text)]
    return []


def _stub_files(module: str) -> list[Path]:
    root, *below = module.split(".")
    folders = getattr(sys.modules.get(root), "__dict__", {}).get("__path__") or ()
    places = [Path(folder, *below) for folder in folders]
    files = [file for place in places for file in (place / "__init__.pyi", Path(f"{place}.pyi"))]
    return [file for file in files if file.is_file()]


@cache
def _definitions_in(file: Path) -> dict[tuple[str, str], list[str]]:
    """The text of each parameter list by class and name. Parsing a whole stub can take a second."""
    table: dict[tuple[str, str], list[str]] = {}
    owner = ""
    pattern = r"^class (\w+)|^( {4})?def (\w+)(\(.*?\))(?: *->[^\n]*?)?:(?= *\.\.\.| *\n| *#)"
    text = file.read_text(encoding="utf-8", errors="replace")
    for match in re.finditer(pattern, text, re.MULTILINE | re.DOTALL):
        cls, indent, name, parameters = match.groups()
        if cls:
            owner = cls
        else:
            table.setdefault((owner if indent else "", name), []).append(parameters)
    return table


def _parse(parameters: str) -> list[ast.arguments]:
    try:
        tree = ast.parse(f"def f{parameters}: ...")
    except SyntaxError:
        return []
    return [node.args for node in tree.body if isinstance(node, ast.FunctionDef)]
