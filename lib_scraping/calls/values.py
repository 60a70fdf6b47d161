"""The values that arguments can take, in a form that rules can change and adapters can spell."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Protocol

Shape = tuple[int, ...]

Layout = Literal["contiguous", "transposed", "sliced", "expanded", "channels last"]


@dataclass(frozen=True)
class Numbers:
    """A tensor's elements, which repeat until it is full."""

    items: tuple[complex, ...]
    about: str = ""
    """What they were chosen for, such as `halves`."""


@dataclass(frozen=True)
class Written:
    """Someone's code for a tensor, which is kept for as long as the tensor has this shape."""

    code: str
    shape: Shape
    dtype: str


Pattern = Literal[
    "random", "signed", "zeros", "ones", "twos", "range", "above one", "identity",
    "small", "big", "offset", "tied",
]  # fmt: skip
"""Random floats lie in [0, 1), and random integers in {0, 1}. `signed` ones lie around zero.

The last four are random floats of other scales, and `tied` ones take only a few values.
"""
Fill = Pattern | Numbers | Written


@dataclass(frozen=True)
class Tensor:
    shape: Shape
    dtype: str = "float32"
    fill: Fill = "random"
    wrap: str = "{}"
    """Code around the dense tensor, for a sparse, quantized or otherwise special one."""
    layout: Layout = "contiguous"
    device: str = ""
    is_exact: bool = False
    """Whether float32 means just that, and not whichever float the framework makes unasked."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @cached_property
    def spellings(self) -> dict[Speller, str]:
        """Its code so far. Equal tensors cannot share this, since `0.0 == -0.0`."""
        return {}

    @property
    def is_laid_out(self) -> bool:
        """Whether it has a layout other than the usual, and the axes that this layout needs."""
        least = {"sliced": 1, "channels last": 4}.get(self.layout, 2)
        return self.layout != "contiguous" and self.size > 1 and least <= len(self.shape) <= 5

    def but(self, **changes: Any) -> Tensor:
        return dataclasses.replace(self, **changes)


@dataclass(frozen=True)
class Code:
    """An expression that is used as it stands, after any statements on the lines before it."""

    text: str


Value = Any
"""A `Tensor`, a `Code`, a Python literal, or a list, tuple or dict of values."""


class Speller(Protocol):
    def spell(self, value: Value) -> str:
        """An expression for a value."""


def leaves_of(value: Value) -> list[Value]:
    if isinstance(value, (list, tuple, dict)):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves_of(item)]
    return [value]


def tensors_of(value: Value) -> list[Tensor]:
    return [leaf for leaf in leaves_of(value) if isinstance(leaf, Tensor)]


def map_leaves(value: Value, change: Any) -> Value:
    """The same structure, with `change` applied to everything in it that is not a container."""
    if isinstance(value, dict):
        return {key: map_leaves(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(map_leaves(item, change) for item in value)
    return change(value)


def map_tensors(value: Value, change: Any) -> Value:
    return map_leaves(value, lambda leaf: change(leaf) if isinstance(leaf, Tensor) else leaf)
