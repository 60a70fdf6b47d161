"""Turns what an argument's code made into a value that rules can change."""

from __future__ import annotations

import math
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.program import has_statements
from everycall.lib_scraping.calls.values import Code, Value, leaves_of, tensors_of
from everycall.lib_scraping.probe.run.tensors import resembling


def changeable(value: Value, live: Any) -> Value:
    """Code from an example as the tensors and numbers that it makes, which rules can change."""
    if not isinstance(value, Code) or has_statements(value):  # its earlier steps would be lost
        return value
    try:
        plain = _abstracted(live)
    except ValueError:
        return value
    # Computed text, such as the path of a temporary folder, would differ in the next process.
    texts = (leaf for leaf in leaves_of(plain) if isinstance(leaf, str))
    return plain if all(text in value.text for text in texts) else value


def _abstracted(live: Any) -> Value:
    """A value like a live one. Raises `ValueError` unless that is made of tensors and literals."""
    if (framework := frameworks.of_tensor(live)) and (tensor := resembling(live, framework)):
        return tensor.but(dtype=tensor.dtype.replace("float64", "float32"), is_exact=False)
    if type(live) in (list, tuple) and len(live) <= 64:
        items = [_abstracted(item) for item in live]
        return type(live)(items[:2] if len(items) > 8 and tensors_of(items) else items)
    if type(live) is dict and all(type(key) is str for key in live):
        return {key: _abstracted(item) for key, item in live.items()}
    if live is None or type(live) in (bool, int, str):
        return live
    if type(live) is float and math.isfinite(live):
        return live
    raise ValueError("not made of tensors and literals")
