"""Runs calls in the base and in the working tree, each call once, and keeps what they show."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from everycall.analyzer.checks.commit.aim.rounds import Target, aim
from everycall.analyzer.checks.commit.causes import Replayed
from everycall.analyzer.checks.commit.edits import Edits
from everycall.analyzer.checks.commit.novelty import Goal
from everycall.analyzer.checks.diff.behaviour import Calls, Replay, Replayer, by_entry, coverage
from everycall.analyzer.checks.probe.conditions import is_ever_true
from everycall.analyzer.checks.probe.surface import Api
from everycall.lib_scraping.catalog import Sample
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.workers import CallError, DiedError, Worker
from everycall.lib_scraping.workers.runner import Runner
from everycall.lib_scraping.workers.runtime import Runtime

_SECONDS_FOR_A_TRY = 10
"""An aimed try may be far slower than the call that it was made from, and can be done without."""


class Replays:
    """`files` are each side's, where its runtime imports them, by the names that both share."""

    def __init__(
        self,
        runner: Runner,
        runtimes: Sequence[Runtime],
        files: Sequence[Mapping[str, Path]],
        edits: Edits,
        rtol: float | None,
    ) -> None:
        self._runner, self._runtimes, self._rtol = runner, runtimes, rtol
        edited = {side.file for edit in edits.functions for side in edit.sides if side}
        self._watched = [{str(own[f]): f for f in sorted(edited & own.keys())} for own in files]
        self._done: dict[tuple[str, str], tuple[Job, Replay]] = {}
        self._told: set[tuple[str, str]] = set()

    @property
    def done(self) -> Replayed:
        return [self._done[key] for key in sorted(self._done)]

    def coverage(self, uncalled: Sequence[str]) -> dict[str, Any]:
        tasks = by_entry([job for job, _ in self.done])
        replays = [[self._done[job.name, job.call.id][1] for job in task.jobs] for task in tasks]
        return coverage(tasks, replays, uncalled)

    def add(self, jobs: Sequence[Job]) -> None:
        def work(task: Calls, *workers: Worker) -> list[Replay]:
            return self._replay(self._watching(workers, are_guesses=False), task.jobs)

        def keep(task: Calls, replays: list[Replay]) -> None:
            for job, replay in zip(task.jobs, replays, strict=True):
                self._keep(job, replay)

        if tasks := by_entry([job for job in jobs if (job.name, job.call.id) not in self._done]):
            options = self._rtol, self._watched
            self._runner.run(tasks, work, list[Replay], self._runtimes, options, keep)

    def add_aimed(self, targets: Sequence[Target], apis: Mapping[str, Api]) -> None:
        def work(target: Target, *_: Worker) -> list[tuple[Sample, Replay]]:
            with self._workers(_SECONDS_FOR_A_TRY) as workers:
                return aim(
                    target, apis, partial(self._replay, self._watching(workers, are_guesses=True))
                )

        def keep(target: Target, found: list[tuple[Sample, Replay]]) -> None:
            for call, replay in found:
                like = target.replayed[0][0]
                self._keep(Job(like.name, like.kind, call, like.framework), replay)

        if targets:
            options, result = (self._rtol, self._watched), list[tuple[Sample, Replay]]
            self._runner.run(targets, work, result, self._runtimes, options, keep)

    def _keep(self, job: Job, replay: Replay) -> None:
        self._done[job.name, job.call.id] = job, replay
        for change in replay.changes:
            if (job.name, change.kind) not in self._told:
                self._told.add((job.name, change.kind))
                self._runner.observer.note(f"Found in {job.name}: {change.kind}: {change.summary}")

    def is_met(self, goal: Goal) -> bool:
        """By a call that was compared."""
        sources = [
            job.source
            for job, replay in self.done
            if replay.is_compared
            if any(line in goal.lines for line in replay.lines[goal.side].get(goal.file, ()))
        ]
        if not sources or not goal.holds:
            return bool(sources)
        path = next(path for path, file in self._watched[goal.side].items() if file == goal.file)
        with Worker(self._runtimes[goal.side].probe, self._runner.settings.try_limit) as worker:
            try:
                return worker.call(is_ever_true, goal.condition(path), sources)
            except (CallError, DiedError):
                return False

    @contextlib.contextmanager
    def replayer(self) -> Iterator[Replayer]:
        with self._workers(self._runner.settings.try_limit) as (old, new):
            yield Replayer(old, new, deep=True, rtol=self._rtol)

    @contextlib.contextmanager
    def _workers(self, seconds: float) -> Iterator[Sequence[Worker]]:
        limit = min(seconds, self._runner.settings.try_limit)
        old, new = (Worker(runtime.probe, limit) for runtime in self._runtimes)
        with old, new:
            yield old, new

    def _watching(self, workers: Sequence[Worker], are_guesses: bool) -> Replayer:
        (old, new), (before, after) = workers, self._watched
        return Replayer(old, new, True, ([*before], [*after]), self._rtol, are_guesses)

    def _replay(self, replayer: Replayer, jobs: Sequence[Job]) -> list[Replay]:
        before, after = self._watched
        return [
            replace(
                replay,
                lines=(
                    {before[path]: lines for path, lines in replay.lines[0].items()},
                    {after[path]: lines for path, lines in replay.lines[1].items()},
                ),
            )
            for replay in replayer.replay(jobs)
        ]
