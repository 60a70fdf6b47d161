"""What the tool asks of a probe that checks, and what it is told."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from everycall.analyzer.checks.probe.values import Agreement
from everycall.lib_scraping.frameworks.base import Abilities
from everycall.lib_scraping.probe.run.subjects import EntryCall

UNDER_BACKEND = "under the backend"
"""The step that a death is blamed on the backend in."""

Side = Literal["eager", "backend", "unclear"]


class Way(NamedTuple):
    """How calls are run, to be held against running them eagerly."""

    framework: str
    backend: str
    abilities: Abilities = Abilities()
    definition: str = ""
    """For a backend of the user's, the source of `under_compiler`."""
    operator: str = ""
    """For a kernel, the operator that it replaces."""
    dynamic: bool = False
    gradients: bool = False
    device: str = ""
    rtol: float | None = None
    atol: float | None = None


class Case(NamedTuple):
    source: EntryCall
    is_refusal: bool = False
    first: EntryCall | None = None
    """With `dynamic`, the call of other sizes that is compiled in its place."""


@dataclass(frozen=True)
class Comparison:
    outcome: Agreement
    cause: str | None = None
    detail: str | None = None
    evidence: Evidence | None = None
    """Of a failure."""
    first: EntryCall | None = None
    """See `Case`."""

    def is_like(self, other: Comparison) -> bool:
        return (self.outcome, self.cause) == (other.outcome, other.cause)


@dataclass(frozen=True)
class Evidence:
    code: str
    setup: Sequence[str]
    script: str
    traits: Sequence[str]
    """What is unusual about the inputs, such as `NaN` or `strided`."""
    operators: Sequence[str]
    expected: str
    got: str
    wrong_side: Side
    position: int | None = None
    """That of the element that is furthest off."""


class NotComparable(Exception):
    def __init__(self, cause: str, detail: str | None = None) -> None:
        self.comparison = Comparison("not comparable", cause, detail)
