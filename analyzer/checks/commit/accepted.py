"""The changes that are intended. A line is `NAME [EDIT [KIND]]`, and `#` starts a comment."""

import ast
import copy
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import get_args

from everycall.analyzer.checks.commit.causes import short
from everycall.analyzer.checks.commit.edits import Edit
from everycall.analyzer.checks.commit.modules import Definition, Function
from everycall.analyzer.checks.findings.baseline import fields_of, text_at
from everycall.analyzer.checks.model import Change, ChangeKind
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import replace_files

_HEADING = "# Intended changes for `everycall diff --base`: where, a digest of the edit, and what."
_KINDS = get_args(ChangeKind)
_LINE = re.compile(
    rf"([\w.*?\[\]!]+)(?: ([0-9a-f]{{6}})(?: ({'|'.join(_KINDS)}))?)?", re.IGNORECASE
)


@dataclass(frozen=True)
class _Line:
    name: str
    edit: str
    kind: str
    row: str


class Accepted:
    def __init__(self, path: Path | None, is_updated: bool) -> None:
        self._path, self._rows = path, text_at(path, is_updated).splitlines()
        self._lines, self._is_updated = list[_Line](), is_updated
        for number, row in enumerate(self._rows, 1):
            if not (fields := fields_of(row)):
                continue
            if not (found := _LINE.fullmatch(" ".join(fields))):
                raise InputError(
                    f"{path}, line {number}: expected a name, and perhaps the six digits of an "
                    "edit and a kind of change, with # before any comment."
                )
            name, edit, kind = found.groups("")
            if not edit and (noted := row.partition("  # ")[2]) in _KINDS and "*" not in name:
                kind = noted  # as earlier releases wrote a change that no function was blamed for
            self._lines.append(_Line(name, edit.lower(), kind.lower(), row))

    def may_accept(self, name: str) -> bool:
        """Whether any change of this function or API could pass."""
        return self._is_updated or any(fnmatchcase(name, line.name) for line in self._lines)

    def accepts(self, change: Change, edits: Sequence[Edit], merged: Collection[str]) -> bool:
        """A line names the function to blame, or lines name every API in which the change shows.

        `merged` holds the rows that the base's own copy of the file has.
        """
        own = [edit for edit in edits if edit.name == change.function]

        def fits(line: _Line) -> bool:
            if line.kind and line.edit:
                return (line.edit, line.kind) == (change.edit, change.kind)
            if line.kind:  # with no digest, all that tells its edit is that it came with it
                is_direct = change.code and any(edit.is_direct for edit in own)
                return line.kind == change.kind and line.row not in merged and not is_direct
            return line.edit in ("", change.edit, *map(_earlier_digest, own))

        patterns = [line.name for line in self._lines if fits(line)]

        def is_listed(name: str) -> bool:
            return any(fnmatchcase(name, pattern) for pattern in patterns)

        return is_listed(change.cause) or all(map(is_listed, change.names or [change.name]))

    def add(self, changes: Sequence[Change]) -> None:
        """No line is ever dropped: a run sees too little to know that one has had its use."""
        assert self._path is not None
        rows = [f"{change.cause} {change.edit} {change.kind}" for change in changes]
        text = "".join(f"{row}\n" for row in [*(self._rows or [_HEADING]), *dict.fromkeys(rows)])
        replace_files({self._path: text.encode()})


def _earlier_digest(edit: Edit) -> str:
    """As in the lines that earlier releases wrote, which have no kind."""
    return short([side and _dump_without_annotations(side) for side in edit.sides])


def _dump_without_annotations(definition: Definition) -> str:
    for node in ast.walk(tree := copy.deepcopy(definition.node)):
        if isinstance(node, Function):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return ast.dump(tree)
