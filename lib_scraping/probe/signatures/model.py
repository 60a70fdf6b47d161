"""What is known of a callable's parameters, whichever reader found it out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Literal["positional", "either", "keyword", "variadic"] = "either"
    required: bool = True
    default: object = field(default=None, compare=False)
    type: str = ""
    """Its type as text, such as `Tensor`, `list[int]` or `Literal['mean', 'sum']`."""
    classes: tuple[object, ...] = field(default=(), compare=False)
    """The classes that its annotation names, where they could be resolved."""
    doc: str = ""


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    takes_any_keyword: bool = False

    @property
    def is_opaque(self) -> bool:
        """`(*args, **kwargs)` says nothing."""
        kinds = [parameter.kind for parameter in self.parameters]
        return kinds == ["variadic"] and self.takes_any_keyword
