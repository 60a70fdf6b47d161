"""Replays an entry's calls in two versions of a library, and says what changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from everycall.analyzer.checks.model import Change, ChangeKind
from everycall.analyzer.checks.probe import values
from everycall.analyzer.checks.probe.diff import Seen, observe
from everycall.analyzer.checks.shrinking import shrink
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.probe.vary.files import Lines
from everycall.lib_scraping.workers import CallError, DiedError, Worker

_SEEDS_TO_CONFIRM = (2, 3, 4)
_FLOAT64 = (1e-9, 1e-11)
"""For samples: fine enough to notice a detour through float32."""


class Replay(msgspec.Struct, frozen=True):
    change: Change | None = None
    not_compared: str | None = None
    """Why nothing can be said."""
    lines: tuple[Lines, Lines] = ({}, {})
    """The watched ones that ran, in the old version and in the new."""


class _Inconclusive(Exception):
    pass


@dataclass(frozen=True)
class Replayer:
    old: Worker
    new: Worker
    deep: bool = False
    """Whether gradients and the classes of exceptions count, and random numbers drawn alike."""
    watched: tuple[Sequence[str], Sequence[str]] = ((), ())

    def replay(self, jobs: Sequence[Job]) -> list[Replay]:
        """Of the calls that change in one way by running the same lines, only one is confirmed."""
        replays, confirmed = {}, dict[object, Change]()
        for number, job in sorted(enumerate(jobs), key=lambda each: len(each[1].call.code)):
            lines: tuple[Lines, Lines] = ({}, {})
            try:
                before, after = self._both(job.source)
                lines = before.lines, after.lines
                if change := self._change(job, before, after):
                    if (key := (change.kind, str(lines))) not in confirmed:
                        change = self._confirmed(job)
                        confirmed |= {key: change} if change else {}
                    change = confirmed.get(key)
                is_broken = before.error and not change and not job.raises
                replays[number] = Replay(change, "fails in both" if is_broken else None, lines)
            except _Inconclusive as reason:
                replays[number] = Replay(None, str(reason), lines)
        return [replays[number] for number in range(len(jobs))]

    def shrunk(self, job: Job, change: Change) -> Change:
        def attempt(source: EntryCall) -> Change | None:
            call = msgspec.structs.replace(job.call, code=source.code)
            try:
                found = self._change(replace(job, call=call), *self._both(source))
            except _Inconclusive:
                return None
            return found if found and found.kind == change.kind else None

        if not job.framework or job.raises:
            return change
        return shrink(job.source, job.framework, self.old, change, attempt)[1]

    def _both(self, source: EntryCall) -> tuple[Seen, Seen]:
        before = self._observe(source, self.old, 1, 0, self.watched[0])
        return before, self._observe(source, self.new, 1, 0, self.watched[1])

    def _confirmed(self, job: Job) -> Change | None:
        """A change counts only if each version agrees with itself in two separate interpreters."""
        self.old.close()
        self.new.close()
        # The versions take turns, so that a clock cannot tick between the two alone.
        (before, after), is_steady = self._both(job.source), True
        for seed in _SEEDS_TO_CONFIRM:
            for seen, worker in ((before, self.old), (after, self.new)):
                is_steady &= self._is_steady(job, seen, worker, seed)
        change = self._change(job, before, after)
        if change and change.kind in ("shapes", "values", "gradients"):
            tolerance = values.tolerance_for(before.inputs)
            if values.compare(before.inputs, after.inputs, tolerance, exact_form=True):
                raise _Inconclusive("the releases make different inputs")
        if change and change.kind in ("values", "gradients"):
            drew_alike = self.deep and before.generators == after.generators
            if not is_steady or ((before.drew or after.drew) and not drew_alike):
                raise _Inconclusive("random")
            if any(after.setup.get(name, state) != state for name, state in before.setup.items()):
                raise _Inconclusive("the releases draw different weights")
        return change

    def _is_steady(self, job: Job, first: Seen, worker: Worker, number: int) -> bool:
        """If its values are left to chance, its shapes and whether it raises still tell."""
        with worker.twin() as twin:
            again = self._observe(
                job.source, twin, 1 if self.deep and first.drew else number, number
            )
        unsteady = self._change(job, first, again)
        if unsteady and unsteady.kind not in ("values", "gradients"):
            raise _Inconclusive("random")
        return not unsteady

    def _observe(
        self, source: EntryCall, worker: Worker, seed: int, filler: int, watched: Sequence[str] = ()
    ) -> Seen:
        try:
            return worker.call(observe, source, seed, filler, self.deep, watched)
        except CallError:
            raise _Inconclusive("unreadable result") from None
        except DiedError as death:
            if death.reason in ("hung", "out of memory"):
                raise _Inconclusive("over the time or memory limit") from None
            return Seen(error=f"the process {death}")

    def _change(self, job: Job, before: Seen, after: Seen) -> Change | None:
        def change(kind: ChangeKind, summary: str) -> Change:
            old, new = (self._shown(seen, kind) for seen in (before, after))
            line = summary.partition("\n")[0]
            return Change(
                name=job.name, kind=kind, summary=line, old=old, new=new, code=job.call.snippet
            )

        if before.error and after.error:
            was, now = (error.partition(":")[0] for error in (before.error, after.error))
            is_meant = job.raises and was != now
            return change("raises", f"{was} became {after.error}") if is_meant else None
        if error := before.error or after.error:
            return change("raises" if after.error else "no longer raises", error)
        tolerance = values.tolerance_for([*before.inputs, *before.outputs])
        if self.deep and tolerance == values.TOLERANCES["float64"]:
            tolerance = _FLOAT64
        if found := values.compare(before.outputs, after.outputs, tolerance, exact_form=True):
            return change("values" if found.aspect == "values" else "shapes", found.detail)
        if before.gradients is None:
            return None
        if after.gradients is None:
            return change("gradients", "it can no longer be differentiated")
        wider = 10 * tolerance[0], 10 * tolerance[1]
        found = values.compare(before.gradients, after.gradients, wider, exact_form=True)
        return found and change("gradients", found.detail.replace("result", "gradient", 1))

    def _shown(self, seen: Seen, kind: ChangeKind) -> str:
        if seen.error or not self.deep:
            return seen.error or ", ".join(map(str, seen.outputs[:6]))
        return values.shown((seen.gradients or ()) if kind == "gradients" else seen.outputs)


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


def not_compared(tasks: Sequence[Calls], replays: Sequence[Sequence[Replay]]) -> dict[str, str]:
    """The entries that have a call of which nothing can be said, and no change."""
    return {
        task.name: reason
        for task, own in zip(tasks, replays, strict=True)
        if not any(replay.change for replay in own)
        if (reason := next(filter(None, (replay.not_compared for replay in own)), None))
    }
