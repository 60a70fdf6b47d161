"""What the tool asks of a probe that checks, and what it is told."""

from __future__ import annotations

from typing import NamedTuple

from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.lib_scraping.frameworks.base import Abilities
from everycall.lib_scraping.probe.run.subjects import EntryCall

UNDER_BACKEND = "under the backend"
"""The step that a death is blamed on the backend in."""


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


class NotComparable(Exception):
    def __init__(self, cause: str, detail: str | None = None) -> None:
        self.comparison = Comparison("not comparable", cause, detail)
