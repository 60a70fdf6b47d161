"""What a docstring says about parameters, in Google, NumPy or Sphinx style, and its header."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

MAX_DOC_LENGTH = 20_000

_ENTRY = re.compile(
    r"(?P<indent> *)(?:[-*] +|:(?P<field>param|type|arg) +(?:\S+ +)?)?[`*\\]*"
    r"(?P<names>\w+(?:, ?\w+){0,5})[`*]*(?: ?\((?P<type>.{0,200}?)\))?"
    r"(?P<gap> ?):(?: +(?P<text>.*))?"
)
_RESULTS = re.compile(r" *(returns?|yields?|raises|examples?|outputs?):? *", re.IGNORECASE)
_INPUTS = re.compile(
    r" *((keyword |call )?arg(ument)?s|parameters|shape|inputs?.*):? *", re.IGNORECASE
)


class Entry(NamedTuple):
    type: str
    text: str


@lru_cache(maxsize=64)
def parameter_entries(doc: str) -> dict[str, Entry]:
    """The entries by their names in lower case. Several for one name are joined."""
    lines = doc[:MAX_DOC_LENGTH].expandtabs().splitlines()
    entries: dict[str, Entry] = {}
    in_results = False
    for number, line in enumerate(lines):
        in_results = bool(_RESULTS.fullmatch(line)) or (in_results and not _INPUTS.fullmatch(line))
        match = _ENTRY.fullmatch(line.rstrip())
        if in_results or not match:
            continue
        first, rest = match["text"] or "", " ".join(_indented(lines[number + 1 :], match["indent"]))
        if match["field"] == "type" or match["gap"]:  # `:type x: int`, or NumPy's `x : int`
            found = Entry(first, f"{first}. {rest}")
        else:
            found = Entry(match["type"] or "", f"{first} {rest}".strip())
        for name in re.split(", ?", match["names"].lower()):
            known = entries.get(name, Entry("", ""))
            entries[name] = Entry(known.type or found.type, f"{known.text} {found.text}".strip())
    return entries


def _indented(lines: list[str], indent: str) -> Iterator[str]:
    for line in lines[:20]:
        if line.strip() and not line.startswith(f"{indent} "):
            return
        yield line.strip()


def headers(doc: str, name: str) -> Iterator[ast.arguments]:
    """The `name(a, b=1)` lines with which C functions and pybind11 begin their docstrings."""
    start = rf"^ *(?:\d+\. +|\.\. function:: +)?(?:[\w.]+\.)?{re.escape(name)}\("
    for match in re.finditer(start, doc[:MAX_DOC_LENGTH], re.MULTILINE):
        is_first = not doc[: match.start()].strip()
        if is_first or match[0].lstrip()[0] in ".123456789":
            inside = _until_closed(doc[match.end() : match.end() + 2000])
            if arguments := _parse_arguments(inside):
                yield arguments


def _until_closed(text: str) -> str:
    depth = 1
    for position, character in enumerate(text):
        depth += {"(": 1, ")": -1}.get(character, 0)
        if depth == 0:
            return text[:position]
    return text


def _parse_arguments(text: str) -> ast.arguments | None:
    text = re.sub(r"<[^<>]*>", "None", text.replace("\\", "").replace("::", "."))
    without_optional = re.sub(r"(?:^|(?<=[ ,])|(?=\[,))\[.*\]", "", text).strip(", ")
    for spelling in (text, without_optional, re.sub(r":[^,=]*", "", without_optional)):
        try:
            definition = ast.parse(f"def f({spelling}): pass").body[0]
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        if isinstance(definition, ast.FunctionDef):
            return definition.args
    return None
