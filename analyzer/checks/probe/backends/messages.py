"""What the tool asks of a probe that checks."""

from __future__ import annotations

from typing import NamedTuple

from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.lib_scraping.frameworks.base import Abilities
from everycall.lib_scraping.probe.run.subjects import EntryCall

EAGERLY, UNDER_BACKEND = "running eagerly", "under the backend"
REPEATING = "under the backend, with other values"
"""The steps that tell whom a death is blamed on."""
FAILS_EAGERLY, ACCEPTS, ANOTHER_CALL = "fails eagerly", "does not raise", "another call"


class Way(NamedTuple):
    """How calls are run, to be held against running them eagerly."""

    framework: str
    backend: str
    abilities: Abilities = Abilities()
    definition: str = ""
    """For a backend of the user's, the source of `under_compiler`."""
    adapter: str = ""
    """The source with which a reproducer finds that backend on another machine."""
    operator: str = ""
    """For a kernel, the operator that it replaces."""
    dynamic: bool = False
    gradients: bool = False
    device: str = ""
    rtol: float | None = None
    atol: float | None = None
    allow_fallback: bool = False
    programs: bool = False
    """Whether the calls are composed programs."""


class Case(NamedTuple):
    source: EntryCall
    is_refusal: bool = False
    first: EntryCall | None = None
    """Another call that is compiled in its place, and made before it."""
    dtype: str = ""
    """The least precise one that it passes through, where its inputs and results may not tell."""


class NotComparable(Exception):
    def __init__(self, cause: str, detail: str | None = None) -> None:
        self.comparison = Comparison("not comparable", cause, detail)
