"""Reads a backend's list of operators: lines of text, a table, JSON or YAML.

Such a file often lists what is missing too. Where it is unclear whether an operator is supported,
the file is refused, since a guess would send someone to implement the wrong operator.
"""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from everycall.analyzer.checks.ops.tables import (
    HEADING,
    QUALIFIED,
    SUPPORT_COLUMN,
    UnclearError,
    Verdicts,
    flag,
    from_rows,
    from_table,
    from_text,
    name_column,
    named,
    under,
)
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text

MAX_VALUES = 1_000_000

_DTYPE = re.compile(
    r"(torch\.|tf\.)?((b?f|fp|b?float|u?i|u?int|complex)\d+|float|double|half|bool)"
)
_YAML_LINE = re.compile(r"""(?m)^(---\s*$|[ -]*["']?[\w*.:]*[\w*]["']?: +[^\s#])""")


def read_supported(path: Path) -> list[str]:
    """Names and patterns. One that the file marks as unsupported begins with `!`."""
    text = read_text(path).replace("\N{NO-BREAK SPACE}", " ")
    if "\0" in text:
        raise InputError(f"{path} is not text. It should name one operator a line.")
    verdicts: dict[str, bool] = {}
    try:
        for name, is_supported in _read(text, path.suffix.lower()):
            if verdicts.setdefault(name, is_supported) != is_supported:
                raise UnclearError(f"{name} is listed both as supported and as unsupported")
    except (UnclearError, csv.Error) as error:
        raise InputError(f"{path}: {error}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid JSON or YAML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a list of operators.") from None
    return [name if is_supported else f"!{name}" for name, is_supported in verdicts.items()]


def _read(text: str, suffix: str) -> Verdicts:
    text = re.sub(r"(?m)^ *(//.*|```\w*)$", "", text)  # pasted from a program or from a page
    is_text = suffix in (".csv", ".tsv", ".md")
    is_document = suffix in (".json", ".jsonl", ".yaml", ".yml") or (
        not is_text and (text.lstrip().startswith(("[", "{")) or _YAML_LINE.search(text))
    )
    if not is_document:
        return from_text(text, is_markdown=suffix == ".md")
    try:
        document = [json.loads(part) for part in _json_parts(text, suffix)]
    except ValueError:
        # With every scalar left as text, `on` or `null` stays what was written.
        document = list(yaml.load_all(text, yaml.BaseLoader))
    return _Document().read(document)


def _json_parts(text: str, suffix: str) -> Iterable[str]:
    return filter(str.strip, text.split("\n")) if suffix == ".jsonl" else [text]


class _Document:
    def __init__(self) -> None:
        self._values = 0

    def read(self, value: object) -> Verdicts:
        self._values += 1  # YAML's aliases can make a short file endless
        if self._values > MAX_VALUES:
            raise UnclearError(f"it holds more than the limit of {MAX_VALUES:,} values")
        if isinstance(value, dict):
            yield from self._mapping({str(key): value[key] for key in value})
        elif isinstance(value, list) and value and all(map(_is_flat_list, value)):
            yield from from_rows([(f"row {n}", [*map(_text, r)]) for n, r in enumerate(value, 1)])
        elif isinstance(value, list):
            for item in value:
                yield from self.read(item)
        else:
            yield from from_text(_text(value))

    def _mapping(self, fields: Mapping[str, object]) -> Verdicts:
        plain = {key: _text(v) for key, v in fields.items() if not isinstance(v, dict | list)}
        groups = {key: value for key, value in fields.items() if key not in plain}
        has_lists = any(HEADING.search(key) or name_column([key]) is not None for key in groups)
        name = name_column([*plain])
        if name is not None and not has_lists:
            yield from from_table([*plain], [(repr([*plain.values()][name]), [*plain.values()])])
            return
        # Beside a list of operators, plain fields such as `version` describe the file.
        for key, cell in plain.items():
            if QUALIFIED.match(key) or not (has_lists or HEADING.search(key)):
                yield from named(key, flag(cell, key))
            elif HEADING.search(key) and not has_lists:
                yield from under(key, self.read(cell))
        for key, group in groups.items():
            yield from self._group(key, group)

    def _group(self, key: str, group: object) -> Verdicts:
        """`key` is an operator and its details, or a heading over operators."""
        details = group if isinstance(group, dict) else {}
        plain = {key: _text(v) for key, v in details.items() if not isinstance(v, dict | list)}
        has_dtypes = _is_flat_list(group) and any(_DTYPE.fullmatch(_text(v)) for v in _items(group))
        if QUALIFIED.match(key) or has_dtypes or any(map(SUPPORT_COLUMN.fullmatch, plain)):
            if not group:
                raise UnclearError(f"{key} has nothing under it. Write true or false")
            yield from from_table(["operator", *plain], [(key, [key, *plain.values()])])
        else:
            yield from under(key, self.read(group))


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else []


def _is_flat_list(value: object) -> bool:
    return isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()
