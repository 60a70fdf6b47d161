"""Finds the simplest call that still shows what a larger one does."""

from collections.abc import Callable
from typing import TypeVar

from everycall.analyzer.checks.probe.simpler import simpler
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.workers import CallError, DiedError, Worker

Shown = TypeVar("Shown")

_TRIES, _BISECTIONS = 16, 40
"""Each may cost a compilation. An axis of 100,000 takes 17 bisections."""


def shrink(
    source: EntryCall,
    framework: str,
    worker: Worker,
    found: Shown,
    attempt: Callable[[EntryCall], Shown | None],
    position: Callable[[Shown], int | None] = lambda _: None,
    *,
    must_run: bool = False,
) -> tuple[EntryCall, Shown]:
    """`attempt` gives None for a call that does not show it. `position` is of the wrong element.

    With `must_run`, no attempt is spent on a call that raises when it is run plainly.
    """
    tried, spent = list[str](), {False: 0, True: 0}
    while spent[False] < _TRIES and spent[True] < _BISECTIONS:
        try:
            step = worker.call(simpler, source, framework, position(found), tried, must_run)
        except (CallError, DiedError):
            break
        if step is None:
            break
        tried = step.tried
        spent[step.is_bisecting] += 1
        if shown := attempt(candidate := source._replace(code=step.code)):
            source, found = candidate, shown
    return source, found
