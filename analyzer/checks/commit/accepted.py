"""The changes that are intended. A line is `NAME [EDIT]`, and `#` starts a comment."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from everycall.analyzer.checks.findings.baseline import fields_of, text_at
from everycall.analyzer.checks.model import Change
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import replace_files

_HEADING = "# Intended changes for `everycall diff --base`: the function, and a digest of its edit."


class Accepted:
    def __init__(self, path: Path | None, is_updated: bool) -> None:
        self._path, self._rows = path, text_at(path, is_updated).splitlines()
        self._lines = []
        for number, row in enumerate(self._rows, 1):
            if fields := fields_of(row):
                if not re.fullmatch(r"[\w.*?\[\]!]+( [0-9a-fA-F]{6})?", " ".join(fields)):
                    raise InputError(
                        f"{path}, line {number}: expected a name and perhaps the six digits of an "
                        "edit, with # before any comment."
                    )
                self._lines.append((fields[0], fields[1].lower() if fields[1:] else None))

    def accepts(self, change: Change) -> bool:
        """A line names the function to blame. Or lines name every API that it has changed."""
        patterns = [name for name, edit in self._lines if edit in (None, change.edit)]

        def is_listed(name: str) -> bool:
            return any(fnmatchcase(name, pattern) for pattern in patterns)

        return is_listed(change.function or change.name) or all(map(is_listed, change.names))

    def add(self, changes: Sequence[Change]) -> None:
        assert self._path is not None
        rows = [
            f"{' '.join(filter(None, (c.function or c.name, c.edit)))}  # {c.kind}" for c in changes
        ]
        text = "".join(f"{row}\n" for row in [*(self._rows or [_HEADING]), *dict.fromkeys(rows)])
        replace_files({self._path: text.encode()})
