"""What comes of holding one call against a backend, or against anything else."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from everycall.lib_scraping.probe.run.subjects import EntryCall

Outcome = Literal["matches", "differs", "unsupported", "crashed", "fell back", "not comparable"]
Side = Literal["eager", "backend", "gradient", "unclear", "library"]
"""What is probably wrong."""


@dataclass(frozen=True)
class SourceLine:
    """One of the library's."""

    file: str
    """As a path that begins with the package's folder."""
    number: int
    text: str


@dataclass(frozen=True)
class Comparison:
    outcome: Outcome
    cause: str | None = None
    detail: str | None = None
    evidence: Evidence | None = None
    """Of a failure."""
    first: EntryCall | None = None
    """The call that the backend had been compiled for, if that was another."""
    patterns: Sequence[str] = ()
    """Those of the compiler that have fired, if this is a program."""
    nodes: int = 0
    """How many the compiler has generated code for. That stands for time, and never varies."""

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
    symptom: str = ""
    """What has gone wrong, if that is one fault in whichever operator it shows."""
    line: SourceLine | None = None
    """The one that causes it, or else the API's first."""
    is_extreme: bool = False
    """Whether a property has failed on inputs that everyday data does not have."""
