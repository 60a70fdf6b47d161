"""Runs a catalog's calls eagerly and under backends, and keeps a finding for each cause."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from everycall.analyzer.checks.backends import preparation, results
from everycall.analyzer.checks.backends.choice import choose_backends
from everycall.analyzer.checks.backends.confirmation import Checked, Checker, Failed
from everycall.analyzer.checks.backends.plan import Task, plan
from everycall.analyzer.checks.backends.settings import CheckSettings
from everycall.analyzer.checks.findings import grouping
from everycall.analyzer.checks.findings.baseline import Baseline, Verdict, text_at
from everycall.analyzer.checks.model import Check, Checks
from everycall.lib_scraping.catalog import samples
from everycall.lib_scraping.errors import InputError, StoppedError
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workers import Worker
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Session

Done = list[tuple[Task, Checked]]


def check(settings: CheckSettings, observer: Observer) -> Verdict:
    """The chosen calls' checks. The stored ones keep those of other calls and backends too."""
    baseline = Baseline(
        text_at(settings.baseline, settings.update_baseline), str(settings.baseline)
    )
    with Session("check", settings, observer) as session:
        chosen = choose_backends(settings.under, session.frameworks, bool(settings.device))
        runtime, backends, versions = preparation.start(session, chosen, settings)
        tasks, so_far = plan(session.jobs, backends), Done()

        def work(task: Task, worker: Worker) -> Checked:
            return Checker(task.backend, worker).check(task, settings.samples)

        try:
            found = session.run(
                tasks,
                work,
                Checked,
                [runtime],
                (settings.samples, versions),
                lambda *done: so_far.append(done),
            )
            done = _with_errors_shrunk(list(zip(tasks, found, strict=True)), session, runtime)
        except StoppedError as stop:
            run = results.collect(so_far, settings.mode)
            results.store(run, versions, session, runtime)
            count, file = len(grouping.group(run.failures)), session.folder / "findings.json"
            raise StoppedError(f"{stop} Findings so far: {count:,}, in {file}") from None
        run = results.collect(done, settings.mode)
        results.store(run, versions, session, runtime)
        _require_operators_reached(run, backends)
        if settings.samples and (varied := samples.load(session.folder)):
            names = {entry.name for entry in session.entries}
            run.failures += grouping.of_crashes(c for c in varied.crashes if c.name in names)
        verdict = _judge(run, baseline, session, runtime)
        if settings.baseline and settings.update_baseline:
            baseline.update(verdict, settings.baseline)
            verdict = _judge(run, Baseline.read(settings.baseline), session, runtime)
        return verdict


@dataclass(frozen=True)
class _Shrinking:
    name: str
    task: Task
    failed: Failed


def _with_errors_shrunk(done: Done, session: Session, runtime: Runtime) -> Done:
    """Of the calls that end in one error, only the shortest is worth the time."""
    errors = [
        _Shrinking(task.name, task, failed)
        for task, checked in done
        for failed in checked.failures
        if failed.found.outcome != "differs"
    ]
    errors.sort(key=lambda each: len(each.failed.evidence.code), reverse=True)
    shortest = {(each.task.backend.name, each.failed.found.cause): each for each in errors}
    if not (chosen := list(shortest.values())):
        return done

    def work(each: _Shrinking, worker: Worker) -> Checked:
        job = each.task.jobs[each.failed.job]
        return Checked(failures=[Checker(each.task.backend, worker).shrunk(job, each.failed)])

    session.observer.note(f"Shrinking the calls of {len(chosen):,} errors")
    shrunk = session.run(chosen, work, Checked, [runtime])
    better = {id(each.failed): own.failures[0] for each, own in zip(chosen, shrunk, strict=True)}
    return [
        (task, replace(checked, failures=[better.get(id(each), each) for each in checked.failures]))
        for task, checked in done
    ]


def _require_operators_reached(
    run: results.Results, backends: Sequence[preparation.Prepared]
) -> None:
    """A kernel that nothing has run must not pass for a right one."""
    for backend in backends:
        outcomes = [check.outcome for check in run.checks if check.backend == backend.name]
        outcomes += [o for name, own in run.samples.items() if backend.name in name for o in own]
        if backend.way.operator and set(outcomes) <= {"not comparable"}:
            raise InputError(
                f"No call that can be compared reaches {backend.way.operator}. "
                "`everycall ops LIBRARY --samples` lists the operators that are reached."
            )


def _judge(run: results.Results, baseline: Baseline, session: Session, runtime: Runtime) -> Verdict:
    names = {entry.name for entry in session.catalog.verified}
    rows = set(map(_identity, run.checks))
    further = [each for each in run.failures if _identity(each) not in rows]
    checks = Checks(**runtime.header, checks=run.checks)
    verdict = baseline.judge(checks, names, further, with_samples=session.settings.samples)
    new = set(map(_identity, verdict.new_failures))
    unexcused = grouping.group(each for each in run.failures if _identity(each) in new)
    return replace(verdict, samples=run.samples, findings=unexcused)


def _identity(check: Check) -> object:
    return check.name, check.id, check.backend
