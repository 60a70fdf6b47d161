"""Reads the statement at which a try failed."""

from __future__ import annotations

import linecache
import re
from types import TracebackType


def statement_at(frame: TracebackType) -> str:
    """A frame's current statement, after the conditions that led to it if it raises."""
    lines = linecache.getlines(frame.tb_frame.f_code.co_filename)
    at = (frame.tb_lineno or 0) - 1
    if not 0 <= at < len(lines):
        return ""
    end = at + 1
    while end < min(at + 6, len(lines)) and _is_open("".join(lines[at:end])):
        end += 1
    statement = lines[at:end]
    if statement[0].lstrip().startswith("raise"):
        statement[:0] = _conditions(lines[max(0, at - 30) : at], _indent(lines[at]))
    return "".join(statement)[:800]


def _conditions(above: list[str], indent: int) -> list[str]:
    found: list[str] = []
    for position in reversed(range(len(above))):
        line = above[position]
        if line.strip() and _indent(line) < indent:
            word = re.split(r"\W", line.strip())[0]
            if word in ("if", "elif"):
                found += above[position : position + (4 if _is_open(line) else 1)]
            if word not in ("elif", "else", ""):
                break
    return found


def _is_open(text: str) -> bool:
    return text.count("(") + text.count("[") > text.count(")") + text.count("]")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
