"""Runs a hint or a model's answer as it is written, and then in shorter forms."""

from __future__ import annotations

from collections.abc import Callable
from types import CodeType
from typing import NamedTuple

from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.examples.reduce import statements_of
from everycall.lib_scraping.probe.examples.written import Script
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.messages import Candidate
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.verify.proof import SEEDS, witnessed
from everycall.lib_scraping.probe.verify.publish import publish


class Trial(NamedTuple):
    code: str
    """With every name in full."""
    candidate: Candidate
    outcome: Outcome


def run_as_written(
    script: str, name: str, kind: str, framework: Framework, look_up: Callable[[str], str | None]
) -> Trial:
    """The shortest form that works and runs all the library code that a longer one does.

    If none works, the longest. Raises `ValueError` if there is nothing that could be run.
    """
    forms = Script(statements_of(script), name, kind, look_up).whole()
    if not forms:
        raise ValueError(f"the code does not call {name}")
    best: Trial | None = None
    seen: set[CodeType] = set()
    # The shortest goes first, since a cache may hide from a later run what an earlier one did.
    for code in forms:
        candidate = publish(name, kind, code, framework)
        mark(candidate.code)
        outcome, functions = witnessed(name, kind, candidate, SEEDS[0], traces=len(forms) > 1)
        if not best or best.outcome.error or outcome.error or not functions <= seen:
            best = Trial(code, candidate, outcome)
        seen |= functions
    assert best is not None
    return best
