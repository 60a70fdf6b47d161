"""What is known of a callable's parameters, whichever reader found it out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal[
    "any", "tensor", "int", "float", "complex", "bool", "str", "bytes", "none", "dtype", "callable",
    "list", "tuple", "dict", "union", "choice", "instance", "class",
]  # fmt: skip


@dataclass(frozen=True)
class Type:
    kind: Kind = "any"
    items: tuple[Type, ...] = ()
    """A union's members, a tuple's fields, a list's element, or a callable's parameters."""
    name: str = ""
    """What the annotation calls it."""
    detail: Any = field(default=None, compare=False)
    """A choice's values, an instance's class, or a tensor's shape and dtype in words."""

    @property
    def members(self) -> tuple[Type, ...]:
        return self.items if self.kind == "union" else (self,)

    def admits(self, *kinds: Kind) -> bool:
        return any(member.kind in kinds for member in self.members)

    @property
    def is_known(self) -> bool:
        return any(member.kind not in ("any", "none") for member in self.members)


def union(members: list[Type], name: str = "") -> Type:
    flat = [part for member in members for part in member.members]
    return flat[0] if len(flat) == 1 and not name else Type("union", tuple(flat), name)


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: Literal["positional", "either", "keyword", "variadic"] = "either"
    required: bool = True
    default: object = field(default=None, compare=False)
    type: Type = Type()
    doc: str = ""


@dataclass(frozen=True)
class Signature:
    parameters: tuple[Parameter, ...]
    takes_any_keyword: bool = False
    names_are_real: bool = False
    """Whether every parameter can surely be passed under its name."""
    doc: str = ""

    @property
    def is_opaque(self) -> bool:
        """`(*args, **kwargs)` says nothing, unlike `(*layers: Layer, **kwargs)`."""
        kinds = [(parameter.kind, parameter.type.is_known) for parameter in self.parameters]
        return kinds == [("variadic", False)] and self.takes_any_keyword
