"""A working call's arguments as values that can be changed, and what its result shows."""

from __future__ import annotations

import contextlib
import re
from dataclasses import dataclass
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.program import Slot
from everycall.lib_scraping.calls.signature import Parameter
from everycall.lib_scraping.calls.values import Code, Fill, Numbers, Tensor, Value, Written
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.search.abstraction import changeable

_LISTED, _LOOKED_AT = 32, 50_000
"""A literal of more elements is not written anew, and a larger tensor is taken on trust."""

_MAKER = re.compile(r"[\w.]+\.(array|asarray|tensor|constant|zeros|ones|full|a?range|eye|randn?)\(")
_DRAWN = re.compile(r"[\w.]+\.(randn?)\([\d, ()]*\)")


@dataclass(frozen=True)
class Input:
    parameter: Parameter
    value: Value
    is_shown: bool
    """Whether someone's example passes it, as opposed to the search."""

    @property
    def words(self) -> str:
        return f"{self.parameter.name} {self.parameter.doc[:240]}".lower()


Inputs = dict[Slot, Input]


def inputs_of(outcome: Outcome, framework: Framework) -> Inputs:
    inputs, parameters = {}, outcome.call.parameters()
    for slot in sorted(outcome.given, key=lambda slot: slot[0]):
        value, live = outcome.call[slot], outcome.given[slot]
        plain = changeable(value, live)
        if isinstance(value, Code) and isinstance(plain, Tensor):
            is_made = framework.is_tensor(live) and _MAKER.match(value.text)
            plain = plain.but(fill=_fill(value.text, plain, live)) if is_made else value
        elif isinstance(value, Code) and not (
            type(plain) in (int, float, bool) and "[" not in value.text
        ):
            plain = value
        inputs[slot] = Input(parameters[slot], plain, isinstance(value, Code))
    return inputs


def _fill(code: str, tensor: Tensor, live: Any) -> Fill:
    if drawn := _DRAWN.fullmatch(code):
        return "signed" if drawn[1] == "randn" else "random"
    if re.fullmatch(r"[\w.]+\.eye\(\d+\)(\[None\]|\.unsqueeze\(0\))*", code):
        return "identity"
    numbers = _elements(live)
    if numbers and not any(numbers):
        return "zeros"
    if len(numbers) > 1 and len(set(numbers)) == 1:
        return "ones"
    if "range(" in code and numbers == list(range(len(numbers))):
        return "range"
    if 0 < len(numbers) <= _LISTED and "rand" not in code:
        return Numbers(tuple(round(n, 6) if type(n) is float else n for n in numbers))
    return Written(code, tensor.shape, tensor.dtype)


def shows_nothing(outcome: Outcome) -> bool:
    """Whether the result is empty, all one number, or only a copy of an input."""
    result, inputs = outcome.results[-1], outcome.inputs
    if not outcome.outputs:
        return result is None or (type(result) in (int, float, list, tuple, dict) and not result)
    given = [_elements(tensor) for tensor in inputs[:3]]
    for tensor in outcome.outputs[:3]:
        numbers = _elements(tensor)
        is_copy = numbers in given and not (outcome.call.steps[-1].callee or "").endswith("_")
        is_flat = not any(numbers) or (len(numbers) > 1 and len(set(numbers)) == 1)
        if (numbers and not is_flat and not is_copy) or (not numbers and _size(tensor)):
            return False
    return True


def _size(tensor: Any) -> int:
    framework = frameworks.of_tensor(tensor)
    assert framework is not None
    return Tensor(tuple(1 if n is None else n for n in framework.describe(tensor)[0])).size


def _elements(tensor: Any) -> list[Any]:
    """Empty for what is too large or is not made of numbers."""
    framework = frameworks.of_tensor(tensor)
    with contextlib.suppress(Exception):
        if framework and _size(tensor) <= _LOOKED_AT:
            numbers: list[Any] = framework.part("backends").elements(tensor)
            if all(isinstance(number, (int, float, complex)) for number in numbers[:4]):
                return numbers
    return []
