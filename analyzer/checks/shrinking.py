"""Finds the simplest call that still shows what a larger one does."""

from collections.abc import Callable
from typing import TypeVar

from everycall.analyzer.checks.probe.simpler import simpler
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.workers import CallError, DiedError, Worker

Shown = TypeVar("Shown")

_TRIES = 12


def shrink(
    source: EntryCall,
    framework: str,
    worker: Worker,
    found: Shown,
    attempt: Callable[[EntryCall], Shown | None],
    position: Callable[[Shown], int | None] = lambda _: None,
) -> tuple[EntryCall, Shown]:
    """`attempt` gives None for a call that does not show it. `position` is of the wrong element."""
    tried, steps = set[str](), None
    while len(tried) < _TRIES:
        try:
            steps = steps or worker.call(simpler, source, framework, position(found))
        except (CallError, DiedError):
            break
        step = next(
            (s for s, code in steps.items() if s not in tried and code != source.code), None
        )
        if step is None:
            break
        tried.add(step)
        if shown := attempt(candidate := source._replace(code=steps[step])):
            source, found, steps = candidate, shown, None
    return source, found
