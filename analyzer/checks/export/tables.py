"""Test files of earlier releases, which hold their calls in tables. `--update` converts them."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from everycall.analyzer.checks.export.cases import Case, name_for
from everycall.analyzer.checks.export.files import is_ours, parsed, read_records, records_path
from everycall.analyzer.checks.export.statements import bound_by, edited, needed, single, used_by
from everycall.analyzer.checks.probe.export.tasks import Script
from everycall.lib_scraping.catalog.folder import MAX_FILE_BYTES
from everycall.lib_scraping.files import read_text

_SUPPORT = "recorded.py"
_BOILERPLATE = {"recorded", "seed", "in_empty_folder"}


@dataclass(frozen=True)
class Row:
    id: str
    """As pytest shows it."""
    case: Case
    check: Script | None
    """It raises if its record no longer holds. None for a refusal, which has no record."""


class Tables:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._text, self._tree = parsed(path)
        self._statements = [(node, bound_by(node)) for node in single(self._tree.body)]
        self._apis = {key.split()[0] for key in read_records(path, dict[str, object])}
        self._generated: list[ast.stmt] = []
        self.rows: list[Row] = []
        tables = {min(bound): node for node, bound in self._statements if bound}
        for test in self._tree.body:
            match test:
                case ast.FunctionDef(decorator_list=[ast.Call(args=[_, ast.Name(name)])]) if (
                    re.search("_(CALLS|REFUSALS)$", name) and name in tables
                ):
                    self._read(test, tables[name])

    def _read(self, test: ast.FunctionDef, table: ast.stmt) -> None:
        """A table that the user has given another form stays where it is."""
        stem = test.name.removeprefix("test").removesuffix("_refuses")
        whole = self.path.stem.removeprefix("test_") + stem
        api = next((api for api in self._apis if re.sub(r"\W", "_", api) == whole), None)
        if not api or not isinstance(table, ast.Assign) or not isinstance(table.value, ast.Dict):
            return
        rows = []
        for key, value in zip(table.value.keys, table.value.values, strict=True):
            errors = []
            if isinstance(value, ast.Tuple) and value.elts:
                *errors, value = value.elts
            if not isinstance(key, ast.Constant) or not isinstance(value, ast.Lambda):
                return
            label, code = str(key.value), ast.unparse(value.body)
            raises = next(map(ast.unparse, errors), None)
            words = [part.rpartition(":")[2] for part in label.split("-") if part != "plain"]
            setup = needed(self._statements, used_by(value, *errors))
            case = Case(name_for(stem, words, raises), api, setup, (f"return {code}",), raises)
            check = [
                f"__file__ = {str(self.path.resolve())!r}",
                *needed(self._statements, used_by(value) | {"seed", "recorded"}),
                f"seed(); recorded(__file__, {api!r}, {label!r}, {code})",
            ]
            script = None if raises else Script(api, "\n".join(check))
            rows.append(Row(f"{self.path.name}::{test.name}[{label}]", case, script))
        self.rows += rows
        self._generated += [test, table]

    def leftover(self) -> dict[Path, str | None]:
        """What remains once the rows have moved: the user's additions, or else None."""
        own = (
            node
            for node in self._tree.body
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
            if node not in self._generated and node.name not in _BOILERPLATE
        )
        if any(own):
            return {self.path: edited(self._text, dict.fromkeys(self._generated, ""))}
        return {self.path: None, records_path(self.path): None}


def remove_support_if_unused(folder: Path) -> None:
    texts = (read_text(path, MAX_FILE_BYTES) for path in folder.glob("*.py"))
    if is_ours(folder / _SUPPORT) and not any(f'"{_SUPPORT}"' in text for text in texts):
        (folder / _SUPPORT).unlink()
