"""Replays one call in two releases, and says what changed."""

import msgspec

from analyzer.checks.model import Change, ChangeKind
from analyzer.checks.probe.values import Leaf, compare, tolerance_for
from analyzer.checks.replay.jobs import Job
from lib_scraping.workers import CallError, DiedError, Seat


class Replay(msgspec.Struct, frozen=True):
    change: Change | None = None
    not_compared: str | None = None
    """Why nothing can be said."""


class _Seen(msgspec.Struct, frozen=True):
    error: str | None = None
    setup: dict[str, object] = {}
    """The state of the random generators once the inputs and weights were made."""
    inputs: list[Leaf] = []
    outputs: list[Leaf] = []
    drew: bool = False


class _Inconclusive(Exception):
    pass


def replay(job: Job, old: Seat, new: Seat) -> Replay:
    """A change counts only if both releases agree with themselves, in fresh processes."""
    try:
        before, after = _observe(job, old, 1), _observe(job, new, 1)
        if not _change(job, before, after):
            return Replay(not_compared="fails in both" if before.error else None)
        before, after = _steady(job, old), _steady(job, new)
        change = _change(job, before, after)
        if change and change.kind in ("shapes", "values"):
            _require_same_chances(before, after, change.kind)
    except _Inconclusive as reason:
        return Replay(not_compared=str(reason))
    return Replay(change)


def _observe(job: Job, seat: Seat, seed: int) -> _Seen:
    try:
        seen = seat.call("analyzer.checks.probe.diff:observe", source=job.source, seed=seed)
    except CallError:
        raise _Inconclusive("unreadable result") from None
    except DiedError as death:
        if death.reason in ("hung", "out of memory"):
            raise _Inconclusive("over the time or memory limit") from None
        return _Seen(error=f"the process {death}")
    return msgspec.convert(seen, _Seen)


def _steady(job: Job, seat: Seat) -> _Seen:
    seen = []
    for seed in (1, 2):
        seat.vacate()
        seen.append(_observe(job, seat, seed))
    unsteady = _change(job, *seen)
    if unsteady and unsteady.kind != "values":
        raise _Inconclusive("random")
    # Its values are left to chance, but its shapes, and whether it raises, still tell.
    return msgspec.structs.replace(seen[0], drew=seen[0].drew or bool(unsteady))


def _require_same_chances(before: _Seen, after: _Seen, kind: ChangeKind) -> None:
    tolerance = tolerance_for(before.inputs)
    if compare(before.inputs, after.inputs, tolerance, exact_form=True):
        raise _Inconclusive("the releases make different inputs")
    if kind == "values":
        if before.drew or after.drew:
            raise _Inconclusive("random")
        if any(after.setup.get(name, state) != state for name, state in before.setup.items()):
            raise _Inconclusive("the releases draw different weights")


def _change(job: Job, before: _Seen, after: _Seen) -> Change | None:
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
