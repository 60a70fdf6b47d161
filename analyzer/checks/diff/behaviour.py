"""Replays an entry's calls in two versions of a library, and says what changed."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from everycall.analyzer.checks.model import NO_CALL, Change, ChangeKind, by_severity
from everycall.analyzer.checks.probe import replay as probe
from everycall.analyzer.checks.probe.replay import Found, Judged, Run
from everycall.analyzer.checks.shrinking import shrink
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.probe.vary.files import Lines
from everycall.lib_scraping.workers import CallError, DiedError, Worker

_SEEDS_TO_CONFIRM = (1, 2, 3)
_SEEDS_FOR_CHANCE = (4, 5, 6, 7, 8)
"""A coin shows the same side in the first run and in all of these once in 256 times."""
_EARLIER_CALLS = 3
_SLOWER = 10
"""A call hangs only if the other version took less than this share of the time that it had."""
OVER_THE_LIMIT = "over the time or memory limit"


class Replay(msgspec.Struct, frozen=True):
    changes: list[Change] = []
    """One of each kind, the worst first."""
    not_compared: str | None = None
    """Why it cannot be called the same, if it has no changes."""
    lines: tuple[Lines, Lines] = ({}, {})
    """The watched ones that ran, in the old version and in the new."""
    seconds: float = 0
    """Of CPU, in both."""

    @property
    def is_compared(self) -> bool:
        return bool(self.changes) or not self.not_compared


@dataclass(frozen=True)
class _Stuck:
    """In place of a run that passed the time or memory limit."""

    how: str
    seconds: float


@dataclass(frozen=True)
class Replayer:
    old: Worker
    new: Worker
    deep: bool = False
    """Whether gradients count."""
    watched: tuple[Sequence[str], Sequence[str]] = ((), ())
    rtol: float | None = None
    are_guesses: bool = False
    """Whether many calls are bound to fail, so that a failure is not worth a fresh process."""
    _confirmed_changes: dict[str, list[Change]] = field(default_factory=dict)

    def replay(self, jobs: Sequence[Job]) -> list[Replay]:
        """Of the calls that change in one way by running the same lines, only one is confirmed."""
        replays, confirmed = {}, self._confirmed_changes
        is_stuck = False
        for number, job in sorted(enumerate(jobs), key=lambda each: len(each[1].source.code)):
            if is_stuck:  # each of them might take the whole limit
                replays[number] = Replay(not_compared="another call of it hangs")
                continue
            replay = self._replayed(job)
            if replay.changes:
                kinds = [(change.kind, change.non_finite) for change in replay.changes]
                if (key := str((kinds, replay.lines))) in confirmed:
                    own = {change.kind: change for change in replay.changes if change.summary}
                    changes = [own.get(change.kind, change) for change in confirmed[key]]
                    replay = replace(replay, changes=changes)
                else:
                    earlier = [jobs[each] for each in replays]
                    if (replay := self._doubted(job, replay, earlier)).changes:
                        confirmed[key] = replay.changes
            replays[number] = replay
            is_stuck = any(change.kind == "hangs" for change in replay.changes)
        return [replays[number] for number in range(len(jobs))]

    def shrunk(self, job: Job, change: Change) -> Change:
        def attempt(source: EntryCall) -> Change | None:
            found = self._replayed(job, source).changes
            alike = (c for c in found if (c.kind, c.non_finite) == (change.kind, change.non_finite))
            return next(alike, None)

        # One that needs a call before it shows both.
        is_alone = change.code == _snippet(job, job.source)
        if not job.framework or job.raises or not is_alone or change.kind in ("hangs", "random"):
            return change
        return shrink(job.source, job.framework, self.old, change, attempt)[1]

    def _doubted(self, job: Job, first: Replay, earlier: Sequence[Job]) -> Replay:
        """A change that is gone in a fresh process may need a call first, as a stale cache does."""
        fresh = self._replayed(job, confirm=True)
        is_slight = all(change.kind in ("random", "warnings") for change in first.changes)
        if fresh.changes or fresh.not_compared or is_slight:
            return fresh
        for before in [*earlier[:1], *earlier[1:][-_EARLIER_CALLS:], job]:
            self._afresh()
            self._replayed(before)
            if changes := self._replayed(job).changes:
                both = [replace(c, code=f"{before.call.snippet}\n{c.code}") for c in changes]
                return Replay(both, None, fresh.lines)
        return Replay([], "it differs only after other calls", fresh.lines)

    def _afresh(self) -> None:
        self.old.close()
        self.new.close()

    def _replayed(self, job: Job, source: EntryCall | None = None, confirm: bool = False) -> Replay:
        """To confirm is to begin afresh, and to hold each version against itself as well."""
        source, workers = source or job.source, (self.old, self.new)
        if confirm:
            self._afresh()
        was_used = any(worker.calls for worker in workers)
        try:
            old, new = (
                self._run(job, source, worker, watched=files)
                for worker, files in zip(workers, self.watched, strict=True)
            )
            if isinstance(old, _Stuck) or isinstance(new, _Stuck):
                judged = _of_a_hang(old, new)
            elif confirm:
                judged = self._confirmed(job, old, new)
            else:
                judged = self._judged(job, [old], [new])
        except (CallError, DiedError) as error:
            return Replay(not_compared=f"the comparison failed: {error}")
        # An earlier call may be to blame.
        if was_used and judged.not_compared == "fails in both" and not self.are_guesses:
            self._afresh()
            return self._replayed(job, source)
        lines = [{} if isinstance(run, _Stuck) else run.lines for run in (old, new)]
        changes = worst_of_each_kind(_change(job, source, found) for found in judged.found)
        return Replay(changes, judged.not_compared, (lines[0], lines[1]), old.seconds + new.seconds)

    def _confirmed(self, job: Job, old: Run, new: Run) -> Judged:
        """Each further run has an interpreter that is no relative of the first."""
        runs = [old], [new]
        for seeds in (_SEEDS_TO_CONFIRM, _SEEDS_FOR_CHANCE):
            # The versions take turns, so that a clock cannot tick between the two alone.
            for seed in seeds:
                for own, worker in zip(runs, (self.old, self.new), strict=True):
                    with worker.twin() as twin:
                        run = self._run(job, job.source, twin, seed, filler=seed)
                    if isinstance(run, _Stuck):
                        return Judged(not_compared=OVER_THE_LIMIT)
                    own.append(run)
            judged = self._judged(job, *runs)
            if all(found.kind != "random" for found in judged.found):
                break
        return judged

    def _judged(self, job: Job, old: list[Run], new: list[Run]) -> Judged:
        return self.new.call(probe.judge, old, new, bool(job.raises), self.rtol)

    def _run(
        self,
        job: Job,
        source: EntryCall,
        worker: Worker,
        seed: int = 1,
        filler: int = 0,
        watched: Sequence[str] = (),
    ) -> Run | _Stuck:
        began, framework = time.monotonic(), job.framework if self.deep else None
        try:
            return worker.call(probe.run, source, framework, seed, filler, watched)
        except DiedError as death:
            if death.reason in ("hung", "out of memory"):
                return _Stuck(str(death), time.monotonic() - began)
            return probe.failed(f"the process {death}")


def _of_a_hang(old: Run | _Stuck, new: Run | _Stuck) -> Judged:
    match old, new:
        case Run(), _Stuck() if old.seconds * _SLOWER < new.seconds:
            return Judged([Found("hangs", f"the process {new.how}", "", "")])
        case _Stuck(), Run() if new.seconds * _SLOWER < old.seconds:
            return Judged([Found("no longer raises", f"the process {old.how}", "", "")])
    return Judged(not_compared=OVER_THE_LIMIT)


def _change(job: Job, source: EntryCall, found: Found) -> Change:
    return Change(
        name=job.name,
        kind=cast(ChangeKind, found.kind),
        summary=found.summary.partition("\n")[0],
        old=found.old or None,
        new=found.new or None,
        code=_snippet(job, source),
        non_finite=found.non_finite,
    )


def _snippet(job: Job, source: EntryCall) -> str:
    return "\n".join([*job.call.preamble, "", source.code])


def worst_of_each_kind(changes: Iterable[Change]) -> list[Change]:
    """For each name. A value that became NaN or infinite goes first, and then the shortest call."""
    ranked = sorted(changes, key=lambda change: (not change.non_finite, len(change.code or "")))
    kept = {(change.name, change.kind): change for change in reversed(ranked)}
    return sorted(kept.values(), key=by_severity)


@dataclass(frozen=True)
class Calls:
    """Those of one entry."""

    name: str
    jobs: Sequence[Job]


def by_entry(jobs: Sequence[Job]) -> list[Calls]:
    own: dict[str, dict[str, Job]] = {}
    for job in jobs:
        own.setdefault(job.name, {}).setdefault(job.call.id, job)
    return [Calls(name, list(own[name].values())) for name in sorted(own)]


def coverage(
    tasks: Sequence[Calls], replays: Sequence[Sequence[Replay]], uncalled: Iterable[str] = ()
) -> dict[str, Any]:
    """The fields of a `Diff` that say how much was compared. `uncalled` names APIs with no call."""
    reasons = [[each.not_compared for each in own if each.not_compared] for own in replays]
    counts = Counter(reason for own in reasons for reason in own)
    return {
        "replayed": sum(map(len, replays)),
        "compared": sum(map(len, replays)) - counts.total(),
        "reasons": dict(counts.most_common()),
        "not_compared": {task.name: own[0] for task, own in zip(tasks, reasons, strict=True) if own}
        | dict.fromkeys(uncalled, NO_CALL),
    }
