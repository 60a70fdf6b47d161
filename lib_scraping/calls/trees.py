"""Live values in nested lists, tuples and dicts. Reproducers hold copies of these functions.

A container that can be called is a layer that keeps its weights as items, and stays whole.
"""

import copy
from typing import Any


def flat(value: Any) -> list[Any]:
    if callable(value) or not isinstance(value, (list, tuple, dict)):
        return [value]
    items = value.values() if isinstance(value, dict) else value
    return [leaf for item in items for leaf in flat(item)]


def mapped(change: Any, value: Any) -> Any:
    if callable(value) or not isinstance(value, (list, tuple, dict)):
        return change(value)
    if isinstance(value, dict):
        return {key: mapped(change, item) for key, item in value.items()}
    return getattr(value, "_make", type(value))([mapped(change, item) for item in value])


def replaced(inputs: Any, position: int, value: Any) -> Any:
    """Copies of the inputs, which a call may change, with `value` for one of `flat(inputs)`."""
    leaves = iter([value if at == position else x for at, x in enumerate(flat(inputs))])
    return mapped(lambda _: x if (x := next(leaves)) is value else copied(x), inputs)


def copied(x: Any) -> Any:
    """torch refuses to copy a tensor that a layer has made, until it is detached."""
    return copy.deepcopy(x.detach() if getattr(x, "grad_fn", None) else x)
