"""A module's test file and its records. Tests are added and removed, and all else in it stays."""

import ast
import json
import re
from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import msgspec

from everycall.analyzer.checks.export import layout
from everycall.analyzer.checks.export.cases import Case
from everycall.analyzer.checks.export.statements import bound_by, edited, needed, single, used_by
from everycall.analyzer.checks.probe.export.records import Record
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.catalog.folder import MAX_FILE_BYTES
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text

Stored = TypeVar("Stored")
_ByApi = dict[str, dict[str, Record]]

MARK = "Written by `everycall tests`"
SUPPORT = "_recorded.py"
SUFFIX = "_recorded"
"""Keeps a file's name apart from those of a project's own tests."""

_HEAD = f'''\
"""{MARK}, which keeps what you add or change here."""

import runpy
from pathlib import Path

SUPPORT = Path(__file__).with_name("{SUPPORT}")
recorded, raises = runpy.run_path(str(SUPPORT))["DECORATORS"]
'''
_COLLECTED = re.compile(r"test|Test|pytest|setup|teardown")
"""pytest would take a name that begins so for a part of the file's tests."""


def stem_of(module: str) -> str:
    return f"test_{module.replace('.', '_')}"


def is_ours(path: Path) -> bool:
    return path.is_file() and MARK in read_text(path, MAX_FILE_BYTES)


def parsed(path: Path) -> tuple[str, ast.Module]:
    text = read_text(path, MAX_FILE_BYTES)
    try:
        return text, ast.parse(text)
    except (SyntaxError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid Python: {error}. Mend it, or restore it.") from None


def records_path(tests: Path) -> Path:
    return tests.parent / "expected" / f"{tests.stem}.json"


def read_records(tests: Path, form: type[Stored]) -> Stored:
    path = records_path(tests)
    try:
        text = read_text(path, MAX_FILE_BYTES) if path.exists() else "{}"
        return msgspec.json.decode(text, type=form)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged: {error}. Restore it, or delete it to record anew."
        ) from None


class TestFile:
    def __init__(self, path: Path, library: str) -> None:
        if path.exists() and not is_ours(path):
            raise InputError(f"{path} was not written by everycall. Move it, or choose another -o.")
        self.path, self._library = path, library
        self._text, self._tree = parsed(path) if path.exists() else (_HEAD, ast.parse(_HEAD))
        stored = read_records(path, _ByApi) if path.exists() else {}
        self.apis = {name: api for api, own in stored.items() for name in own}
        self.records = {name: record for own in stored.values() for name, record in own.items()}
        """By a test's name. That of a test which the user has deleted keeps it from coming back."""
        self._stored = dict(self.records)
        statements = [(node, bound_by(node)) for node in single(self._tree.body)]
        self._bound = {name: ast.unparse(node) for node, own in statements for name in own}
        self._names = {*self._bound, *self.records}
        self._bound.pop("*", None)
        self.cases = list(self._cases(statements))
        """The tests that it had when it was read."""

    @property
    def paths(self) -> tuple[Path, Path]:
        return self.path, records_path(self.path)

    def _cases(self, statements: Sequence[tuple[ast.stmt, set[str]]]) -> Iterator[Case]:
        """A test with a mark or a fixture of the user's is the user's."""
        for node in self._tree.body:
            match node:
                case ast.FunctionDef(
                    args=ast.arguments(args=[]),
                    decorator_list=[
                        ast.Name("recorded") | ast.Call(ast.Name("raises"), [_]) as mark
                    ],
                ):
                    errors, record = getattr(mark, "args", []), self.records.get(node.name, {})
                    imports = (x for x in node.body if isinstance(x, ast.Import | ast.ImportFrom))
                    local = set[str]().union(*map(bound_by, imports)) - used_by(*errors)
                    yield Case(
                        name=node.name,
                        api=self.apis.get(node.name, self._library),
                        setup=needed(statements, used_by(*node.body, *errors) - local),
                        body=tuple(map(ast.unparse, node.body)),
                        raises=next(map(ast.unparse, errors), None),
                        framework=record.get("framework"),
                        call=record.get("call", ""),
                    )

    def fitted(self, case: Case, warning: Container[str]) -> Case:
        """With a name of its own, and inside its function the imports that cannot be at the top."""
        names = (case.name + f"_{n}" * (n > 1) for n in range(1, len(self._names) + 2))
        case = replace(case, name=next(name for name in names if name not in self._names))
        self._names.add(case.name)
        local = []
        for line in case.setup:
            node = ast.parse(line).body[0]
            name = min(bound_by(node), default="")
            other = self._bound.get(name, line)
            is_shared = other == line or all(re.fullmatch(r"import \S+", x) for x in (line, other))
            fits = isinstance(node, ast.Import | ast.ImportFrom) and not _COLLECTED.match(name)
            if name == "*" or (fits and is_shared and line not in warning):
                self._bound[name] = line
            else:
                local.append(line)
        return case.with_local(local)

    def contents(
        self, added: Sequence[Case], removed: Collection[str], length: int
    ) -> dict[Path, str]:
        """The files that must be written anew."""
        texts = {}
        if added or removed:
            text = self._adding(self._removing(removed), added, length)
            texts[self.path] = layout.with_sorted_imports(text, length, root_of(self._library))
        if self.records != self._stored:
            texts[records_path(self.path)] = self._as_json()
        return texts

    def _removing(self, names: Collection[str]) -> str:
        """With the imports that only these tests used, for what they name may be gone."""
        gone = [node for node in self._tree.body if getattr(node, "name", None) in names]
        unused = used_by(*gone) - used_by(*(node for node in self._tree.body if node not in gone))
        imports: dict[ast.stmt, str] = {
            node: "\n".join(ast.unparse(x) for x in single([node]) if not bound_by(x) & unused)
            for node in self._tree.body
            if isinstance(node, ast.Import | ast.ImportFrom) and bound_by(node) & unused
        }
        return edited(self._text, {**dict.fromkeys(gone, ""), **imports})

    def _adding(self, text: str, cases: Sequence[Case], length: int) -> str:
        body = ast.parse(text).body
        known = set(map(ast.unparse, single(body)))
        imports = dict.fromkeys(line for x in cases for line in x.setup if line not in known)
        end = next((node.lineno for node in body if "SUPPORT" in bound_by(node)), len(text))
        above = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
        lines = text.rstrip("\n").split("\n")
        at = max((node.end_lineno or 0 for node in above if node.lineno < end), default=0)
        lines[at:at] = imports
        tests = "\n".join(
            f"@{f'raises({case.raises})' if case.raises else 'recorded'}\n{case.function}"
            for case in cases
        )
        return "\n\n".join(filter(None, ["\n".join(lines) + "\n", layout.formatted(tests, length)]))

    def _as_json(self) -> str:
        """A line for each leaf, so that a review of an update shows what has changed."""
        by_api: _ByApi = {}
        for name, record in self.records.items():
            by_api.setdefault(self.apis[name], {})[name] = record
        return _json(by_api) + "\n"


def _json(value: object) -> str:
    if not isinstance(value, dict) or value.keys() <= {"call"}:
        return json.dumps(value, separators=(",", ":"))
    lines = (f"{_json(key)}:{_json(item)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + "}"
