"""Replays one call in two releases, and says what changed."""

from dataclasses import replace

import msgspec

from analyzer.checks.model import Change, ChangeKind
from analyzer.checks.probe.diff import Seen, observe
from analyzer.checks.probe.values import compare, tolerance_for
from lib_scraping.catalog.jobs import Job
from lib_scraping.workers import CallError, DiedError, Worker

_SEEDS_TO_CONFIRM = (2, 3, 4)


class Replay(msgspec.Struct, frozen=True):
    change: Change | None = None
    not_compared: str | None = None
    """Why nothing can be said."""


class _Inconclusive(Exception):
    pass


def replay(job: Job, old: Worker, new: Worker) -> Replay:
    """A change counts only if each release agrees with itself in two separate interpreters."""
    try:
        before, after = _observe(job, old, 1), _observe(job, new, 1)
        if not _change(job, before, after):
            return Replay(not_compared="fails in both" if before.error else None)
        old.close()
        new.close()
        # The releases take turns, so that a clock cannot tick between the two alone.
        before, after = _observe(job, old, 1), _observe(job, new, 1)
        for seed in _SEEDS_TO_CONFIRM:
            before, after = _steady(job, before, old, seed), _steady(job, after, new, seed)
        change = _change(job, before, after)
        if change and change.kind in ("shapes", "values"):
            _require_same_chances(before, after, change.kind)
    except _Inconclusive as reason:
        return Replay(not_compared=str(reason))
    return Replay(change)


def _observe(job: Job, worker: Worker, seed: int) -> Seen:
    try:
        return worker.call(observe, job.source, seed)
    except CallError:
        raise _Inconclusive("unreadable result") from None
    except DiedError as death:
        if death.reason in ("hung", "out of memory"):
            raise _Inconclusive("over the time or memory limit") from None
        return Seen(error=f"the process {death}")


def _steady(job: Job, first: Seen, worker: Worker, seed: int) -> Seen:
    with worker.twin() as twin:
        unsteady = _change(job, first, _observe(job, twin, seed))
    if unsteady and unsteady.kind != "values":
        raise _Inconclusive("random")
    # Its values are left to chance, but its shapes, and whether it raises, still tell.
    return replace(first, drew=first.drew or bool(unsteady))


def _require_same_chances(before: Seen, after: Seen, kind: ChangeKind) -> None:
    tolerance = tolerance_for(before.inputs)
    if compare(before.inputs, after.inputs, tolerance, exact_form=True):
        raise _Inconclusive("the releases make different inputs")
    if kind == "values":
        if before.drew or after.drew:
            raise _Inconclusive("random")
        if any(after.setup.get(name, state) != state for name, state in before.setup.items()):
            raise _Inconclusive("the releases draw different weights")


def _change(job: Job, before: Seen, after: Seen) -> Change | None:
    def change(kind: ChangeKind, summary: str) -> Change:
        old, new = (seen.error or ", ".join(map(str, seen.outputs[:6])) for seen in (before, after))
        line = summary.partition("\n")[0]
        return Change(
            name=job.name, kind=kind, summary=line, old=old, new=new, code=job.call.snippet
        )

    if before.error and after.error:
        return None
    if error := before.error or after.error:
        return change("raises" if after.error else "no longer raises", error)
    tolerance = tolerance_for([*before.inputs, *before.outputs])
    found = compare(before.outputs, after.outputs, tolerance, exact_form=True)
    return found and change("values" if found.aspect == "values" else "shapes", found.detail)
