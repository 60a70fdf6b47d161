"""Cutting a module's text into top-level statements, so that only those in use are parsed.

A library names a few things each from a hundred large modules of its dependencies. Parsing those
whole would take several times as long as analyzing the library.
"""

import ast
import keyword
import re
from collections.abc import Iterator
from typing import NamedTuple

from everycall.analyzer.callgraph.engine.syntax import ir
from everycall.analyzer.callgraph.engine.syntax.statements import Unit, lower_module
from everycall.analyzer.callgraph.sources import SourceError, parse

# Strings and comments are matched only to be passed over. A match ends where a statement starts.
_UP_TO_STATEMENT = re.compile(
    r'''(?:
        [^"'\#\n\\]++
      | """(?:[^"\\]++|\\.|"(?!""))*+"""
      | \'\'\'(?:[^'\\]++|\\.|'(?!\'\'))*+\'\'\'
      | "(?:[^"\\\n]++|\\.)*+"
      | '(?:[^'\\\n]++|\\.)*+'
      | \#[^\n]*+
      | \\.
      | \n(?![\w@])
      | \n(?=(?:else|elif|except|finally)\b)
      | ["'\\]
    )*+\n?''',
    re.DOTALL | re.VERBOSE,
)
_DEFINITION = re.compile(r"(?:async\s+def|def|class)\s+(\w+)")
_ASSIGNMENT = re.compile(r"(\w+)\s*(?::|=(?!\s*\w+\s*=))")
_FROM_IMPORT = re.compile(r"from\s+[\w.]+\s+import\b(.*)", re.DOTALL)
_IMPORTED = re.compile(r"(\w+)[\s\\]*(?:[,)]|\Z)")
_COMMENT = re.compile(r"#.*")
_CALL = re.compile(r"([\w.]+)\(")


class Piece(NamedTuple):
    """Top-level statements, with the names that they bind or None if only parsing can tell."""

    names: tuple[str, ...] | None
    line: int
    text: str

    def parsed(self) -> ast.Module:
        """The syntax tree, numbered by the lines where the text stood."""
        if self.line > 4 * len(self.text):  # Then renumbering is cheaper than parsing empty lines.
            return ast.increment_lineno(parse(self.text), self.line - 1)
        return parse("\n" * (self.line - 1) + self.text)


class Outline:
    """The names that a module binds, and on request the statements that bind one."""

    def __init__(self, text: str, unit: Unit) -> None:
        self._text, self._unit = text, unit
        self._known: dict[Piece, list[ir.Assign]] = {}
        #: For each name that has not been taken yet, its statements in order.
        self.pending: dict[str, list[Piece | ir.Assign]] = {}
        try:
            self.pending = self._index(pieces(text))
        except SourceError:
            self.pending = self._index([Piece(None, 1, text)])
        self.names = set(self.pending)

    def take(self, name: str) -> ir.Block:
        try:
            statements = (each for part in self.pending.pop(name) for each in self._lowered(part))
            return tuple([each for each in statements if name in _bound(each.targets)])
        except SourceError:
            whole = self._index([Piece(None, 1, self._text)])
            self.pending = {each: whole.get(each, []) for each in (name, *self.pending)}
            return self.take(name)

    def _index(self, parts: list[Piece]) -> dict[str, list[Piece | ir.Assign]]:
        index: dict[str, list[Piece | ir.Assign]] = {}
        for piece in parts:
            if piece.names is not None:
                for name in piece.names:
                    if piece.text.startswith(("@", "def ")):  # It replaces its overloads.
                        index.pop(name, None)
                    index.setdefault(name, []).append(piece)
                continue
            for statement in self._lowered(piece):
                for name in _bound(statement.targets):
                    index.setdefault(name, []).append(statement)
        return index

    def _lowered(self, part: Piece | ir.Assign) -> list[ir.Assign]:
        if isinstance(part, ir.Assign):
            return [part]
        if part not in self._known:
            body = lower_module(part.parsed(), self._unit)
            self._known[part] = list(_assignments(body.statements))
        return self._known[part]


def pieces(text: str) -> list[Piece]:
    """The statements that may bind a name, in order.

    A line in brackets that is not indented is mistaken for a statement. Neither piece then parses.
    """
    found: list[Piece] = []
    line, decorators, follows_unnamed = 1, "", False
    for statement in _UP_TO_STATEMENT.findall(text):
        if statement.startswith("@"):
            decorators += statement
            continue
        names, statement, decorators = _bound_names(statement), decorators + statement, ""
        if names is None and follows_unnamed:
            found[-1] = found[-1]._replace(text=found[-1].text + statement)
        elif names != ():
            found.append(Piece(names, line, statement))
        line, follows_unnamed = line + statement.count("\n"), names is None
    return found


def _bound_names(statement: str) -> tuple[str, ...] | None:
    if found := _DEFINITION.match(statement):
        return (found[1],)
    if found := _FROM_IMPORT.match(statement):
        listed = _COMMENT.sub("", found[1])
        return None if "*" in listed or ";" in listed else tuple(_IMPORTED.findall(listed))
    found = _ASSIGNMENT.match(statement) or _CALL.match(statement)
    if not found or keyword.iskeyword(found[1]) or found[1].startswith("__all__"):
        return None
    return (found[1],) if found.re is _ASSIGNMENT else ()


def _assignments(block: ir.Block) -> Iterator[ir.Assign]:
    """The assignments of a block. Those of a fallback come first, and so are overwritten."""
    for node in block:
        if isinstance(node, ir.Assign):
            yield node
        elif isinstance(node, (ir.Branch, ir.Try)):
            blocks = node.blocks if isinstance(node, ir.Branch) else (node.body, *node.handlers)
            for inner in reversed(blocks):
                yield from _assignments(inner)


def _bound(targets: ir.Block) -> Iterator[str]:
    for target in targets:
        if isinstance(target, ir.Name):
            yield target.name
        elif isinstance(target, ir.Display):
            yield from _bound(target.items)
