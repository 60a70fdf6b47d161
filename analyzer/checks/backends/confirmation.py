"""Does one task: screens its calls together, confirms each failure alone, and shrinks it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from everycall.analyzer.checks.backends.plan import Task
from everycall.analyzer.checks.backends.preparation import Prepared
from everycall.analyzer.checks.backends.stages import Stages
from everycall.analyzer.checks.model import FAILURES
from everycall.analyzer.checks.probe.backends import tasks
from everycall.analyzer.checks.probe.backends.messages import (
    ACCEPTS,
    EAGERLY,
    FAILS_EAGERLY,
    UNDER_BACKEND,
    Case,
)
from everycall.analyzer.checks.probe.outcomes import Comparison, Evidence, Outcome
from everycall.analyzer.checks.shrinking import shrink
from everycall.analyzer.passes.probe.stages import Attempt
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.workers import CallError, DiedError, Worker

_MOST_SHRUNK = 3
"""Of one task's wrong results. Further ones are taken for the same fault."""
_INSIDE = Comparison("not comparable", "inside a block")
"""Such a call does not end in its target, and so has no last step to give to a backend."""


class Failed(msgspec.Struct, frozen=True):
    """A failure that a fresh process has confirmed."""

    job: int
    """Its place in the task."""
    found: Comparison
    is_shrunk: bool = False
    alike: list[int] = []
    """The places of the further calls that it explains."""
    stage: Attempt | None = None
    """The compiler's stage or pass at which the result goes wrong."""

    @property
    def evidence(self) -> Evidence:
        assert self.found.evidence is not None
        return self.found.evidence

    @property
    def rewrite(self) -> str | None:
        """Its stage, if that does so little that it tells the cause."""
        return self.stage.stage if self.stage and self.stage.is_one_rewrite else None


class Checked(msgspec.Struct, frozen=True):
    outcomes: list[tuple[Outcome, str | None, str | None]] = []
    """For each call, with its cause and its detail."""
    operators: Sequence[str] = ()
    """Those that the catalog's call runs, if the task has it."""
    failures: list[Failed] = []


@dataclass(frozen=True)
class Checker:
    backend: Prepared
    worker: Worker

    def check(self, task: Task, has_samples: bool) -> Checked:
        jobs = task.jobs
        cases = [Case(job.source, bool(job.raises)) for job in jobs]
        if not (jobs[0].call.framework or jobs[0].call.outputs or jobs[0].is_sample or jobs[1:]):
            return Checked([("not comparable", "no tensors", None)])
        # A tracer can leave its stand-ins in a library's caches. Where fresh processes are cheap,
        # every task has one.
        if self.backend.is_warm:
            self.worker.close()
        plain = [case for job, case in zip(jobs, cases, strict=True) if not job.call.inside]
        screened = iter(self.screen(plain) if cases[1:] and plain else map(self.confirmed, plain))
        found = [_INSIDE if job.call.inside else next(screened) for job in jobs]
        if plain and not has_samples:  # with them, some sample has evaluation mode
            found[0] = self._also_evaluating(cases[0], found[0])
        failures: list[Failed] = []
        for number, case in enumerate(cases):
            if not _is_suspect(found[number]):
                continue
            peers = [x for x in failures if (x.job in task.listed) == (number in task.listed)]
            if cases[1:] and not _explaining(found[number], peers):
                found[number] = self.confirmed(case._replace(first=found[number].first), True)
            if known := _explaining(found[number], peers):
                known.alike.append(number)
            elif found[number].evidence:
                failed = Failed(number, found[number])
                # Errors are shrunk once for all entries. Only shrinking tells values' cause.
                is_wrong = failed.found.outcome == "differs"
                is_wrong &= not case.is_refusal
                failures.append(self.shrunk(case.source, failed) if is_wrong else failed)
        outcomes = [
            (each.outcome, each.cause, None if job.is_sample else each.detail)
            for job, each in zip(jobs, found, strict=True)
        ]
        return Checked(outcomes, [] if jobs[0].is_sample else self._operators(cases[0]), failures)

    def confirmed(self, case: Case, is_suspect: bool = False) -> Comparison:
        """A failure counts only in a process that has run nothing else."""
        if is_suspect:
            self.worker.close()
        return self.worker.confirmed(lambda: self._compare(case), failed=_is_suspect)

    def shrunk(self, source: EntryCall, failed: Failed) -> Failed:
        """With the simplest call that fails in the same way."""
        if failed.found.first or failed.found.cause == "hung":
            return failed

        def attempt(source: EntryCall) -> Comparison | None:
            found = self._compare(Case(source))
            return found if _is_same(found, failed.found) else None

        source, best = shrink(
            source._replace(code=failed.evidence.code),
            self.backend.way.framework,
            self.worker,
            failed.found,
            attempt,
            lambda found: found.evidence.position if found.evidence else None,
            must_run=failed.found.outcome != "not comparable",
        )
        if best is not failed.found:
            best = self.confirmed(Case(source), is_suspect=True)
        if not _is_same(best, failed.found):
            return failed
        stage = Stages(self.backend.way, self.worker).first_wrong(Case(source), best)
        return Failed(failed.job, best, True, failed.alike, stage)

    def screen(self, cases: Sequence[Case]) -> list[Comparison]:
        if not cases[1:]:
            return [self._compare(cases[0])]
        try:
            return self.worker.call_once(tasks.screen, cases, self.backend.way)
        except (CallError, DiedError):
            half = len(cases) // 2
            return [*self.screen(cases[:half]), *self.screen(cases[half:])]

    def _also_evaluating(self, case: Case, training: Comparison) -> Comparison:
        if training.outcome in FAILURES or case.source.kind != "class":
            return training
        try:
            other = self.worker.call(tasks.in_evaluation_mode, case.source, self.backend.way)
        except (CallError, DiedError):
            return training
        found = self.confirmed(Case(other)) if other else training
        is_no_news = found.outcome == "matches" and training.outcome == "fell back"
        return training if found.outcome == "not comparable" or is_no_news else found

    def _operators(self, case: Case) -> list[str]:
        try:
            return self.worker.call_once(tasks.operators, case.source, self.backend.way)
        except (CallError, DiedError):
            return []

    def _compare(self, case: Case) -> Comparison:
        try:
            return self.worker.call(tasks.check, case, self.backend.way)
        except CallError as error:
            return Comparison("not comparable", "unreadable result", str(error))
        except DiedError as death:
            is_eager = not death.step.startswith(UNDER_BACKEND)
            found = (
                Comparison("not comparable", FAILS_EAGERLY, str(death))
                if is_eager
                else Comparison("crashed", death.reason, death.detail)
            )
            if is_eager and (death.reason != "crashed" or death.step != EAGERLY):
                return found
            how, step = f"the process {death}", death.step
        try:
            evidence = self.worker.call(tasks.evidence_of_death, case, self.backend.way, how, step)
        except (CallError, DiedError) as error:
            return Comparison("not comparable", FAILS_EAGERLY, str(error))
        return replace(found, evidence=evidence)


def _is_same(one: Comparison, other: Comparison) -> bool:
    """Shrinking must not slip from one fault to another."""
    symptoms = {each.evidence.symptom if each.evidence else None for each in (one, other)}
    return one.is_like(other) and len(symptoms) == 1


def _is_suspect(found: Comparison) -> bool:
    return bool(found.evidence) or found.cause == FAILS_EAGERLY


def _explaining(found: Comparison, failures: Sequence[Failed]) -> Failed | None:
    """A confirmed failure with the same error, or with a simpler input of the same kind."""
    alike = [each for each in failures if found.evidence and each.found.is_like(found)]
    if found.outcome == "differs" and found.evidence and found.cause != ACCEPTS:
        traits = set(found.evidence.traits)
        alike = [each for each in alike if each.evidence.symptom == found.evidence.symptom]
        simpler = [x for x in alike if x.evidence.symptom or traits.issuperset(x.evidence.traits)]
        alike = simpler or alike[_MOST_SHRUNK - 1 :]
    return next(iter(alike), None)
