"""Live values in nested lists, tuples and dicts. Reproducers hold copies of these functions."""

import copy
from typing import Any


def flat(value: Any) -> list[Any]:
    if not isinstance(value, (list, tuple, dict)):
        return [value]
    items = value.values() if isinstance(value, dict) else value
    return [leaf for item in items for leaf in flat(item)]


def mapped(change: Any, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: mapped(change, item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return getattr(value, "_make", type(value))([mapped(change, item) for item in value])
    return change(value)


def replaced(inputs: Any, position: int, value: Any) -> Any:
    """Copies of the inputs, which a call may change, with `value` for one of `flat(inputs)`."""
    leaves = iter([value if at == position else x for at, x in enumerate(flat(inputs))])
    return mapped(lambda _: x if (x := next(leaves)) is value else copy.deepcopy(x), inputs)
