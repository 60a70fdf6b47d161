"""Turns what an argument's code made into a value that rules can change."""

from __future__ import annotations

import dataclasses
import re
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import attribute_of
from everycall.lib_scraping.calls.program import has_statements
from everycall.lib_scraping.calls.values import Code, Record, Tensor, Value, map_leaves, tensors_of


def changeable(value: Value, live: Any) -> Value:
    """Code from an example as the tensors and numbers that it makes, which rules can change."""
    if not isinstance(value, Code) or has_statements(value):  # its earlier steps would be lost
        return value
    try:
        plain = _record(value.text, live) or _abstracted(live)
    except ValueError:
        return value
    # Computed text, such as the path of a temporary folder, would differ in the next process.
    texts: list[object] = []
    map_leaves(plain, texts.append)
    return plain if all(t in value.text for t in texts if isinstance(t, str)) else value


def _abstracted(live: Any) -> Value:
    """A value like a live one. Raises `ValueError` unless that is made of tensors and literals."""
    if framework := frameworks.of_tensor(live):
        shape, dtype = framework.describe(live)
        if None not in shape and re.fullmatch(r"(u?int|float|complex)\d+|bool", dtype):
            plain = {"float64": "float32"}.get(dtype, dtype)
            return Tensor(tuple(size or 0 for size in shape), plain)
    elif type(live) in (list, tuple) and len(live) <= 64:
        items = [_abstracted(item) for item in live]
        return type(live)(items[:2] if len(items) > 8 and tensors_of(items) else items)
    elif type(live) is dict and all(type(key) is str for key in live):
        return {key: _abstracted(item) for key, item in live.items()}
    elif live is None or (
        type(live) in (bool, int, float, str) and repr(live) not in ("inf", "-inf", "nan")
    ):
        return live
    raise ValueError("not made of tensors and literals")


def _record(code: str, live: Any) -> Record | None:
    """Only where the code is the constructor itself: a factory fills the fields with sense."""
    maker = code.partition("(")[0]
    if not re.fullmatch(rf"[\w.]+\.{re.escape(type(live).__name__)}", maker):
        return None
    names = attribute_of(live, "_fields") if isinstance(live, tuple) else None
    if dataclasses.is_dataclass(live):
        names = [field.name for field in dataclasses.fields(live) if field.init]
    return Record(maker, {name: _abstracted(attribute_of(live, name)) for name in names or ()})
