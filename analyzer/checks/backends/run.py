"""Runs a catalog's calls eagerly and under backends, and keeps a finding for each cause."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from everycall.analyzer.checks.backends import preparation, rows
from everycall.analyzer.checks.backends.choice import NAMES, choose_backends
from everycall.analyzer.checks.backends.confirmation import Checked, Checker, Failed
from everycall.analyzer.checks.backends.plan import Task, plan
from everycall.analyzer.checks.backends.preparation import Prepared
from everycall.analyzer.checks.backends.settings import CheckSettings
from everycall.analyzer.checks.findings import grouping, passes
from everycall.analyzer.checks.findings.baseline import BaselineFile
from everycall.analyzer.checks.findings.results import Results
from everycall.analyzer.checks.findings.verdict import Verdict, conclude
from everycall.analyzer.checks.programs.run import check_programs
from everycall.lib_scraping.catalog import samples
from everycall.lib_scraping.errors import InputError, StoppedError
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.on_demand import provide
from everycall.lib_scraping.workers import Worker
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Session


def check(settings: CheckSettings, observer: Observer) -> Verdict:
    """The chosen calls' checks. The stored ones keep those of other calls and backends too."""
    known = BaselineFile(settings.baseline, settings.update_baseline, NAMES)
    baseline = known.read()
    if settings.programs:
        settings = dataclasses.replace(settings, samples=True)
    settings = provide(settings, observer, with_samples=settings.samples)
    with Session("check", settings, observer) as session:
        chosen = choose_backends(settings.under, session.frameworks, bool(settings.device))
        runtime, backends, versions = preparation.start(session, chosen, settings)
        if settings.programs:
            results = check_programs(backends, session, runtime, settings)
        else:
            results = _check_calls(plan(session.jobs, backends, baseline), session, runtime)
            _note_scope(results, backends, session, settings)
        shared = (settings.samples, settings.rtol, settings.atol, settings.allow_fallback)
        about = (*shared, settings.labels, settings.programs, settings.seed)
        results.runs = {backend.under: (about, backend.code) for backend in backends}
        results.versions = versions
        is_whole = settings.samples and not settings.labels and not settings.programs
        require = partial(_require_operators_reached, backends=backends)
        verdict = conclude(results, session, runtime, known, is_whole, require)
        if staged := [finding.id for finding in verdict.findings if finding.stage]:
            observer.note(f"Recording the passes of {len(staged):,} findings")
            passes.record_all(staged, session.folder, runtime.probe, observer.note)
        return verdict


def _check_calls(tasks: Sequence[Task], session: Session, runtime: Runtime) -> Results:
    done, has_samples = dict[Task, Checked](), session.settings.samples

    def work(task: Task, worker: Worker) -> Checked:
        return Checker(task.backend, worker).check(task, has_samples)

    def keep(task: Task, checked: Checked) -> None:
        done[task] = checked
        for found in (failed.found for failed in checked.failures):
            symptom = found.evidence and found.evidence.symptom
            is_own = found.outcome != "unsupported" and not symptom
            what = symptom or f"{found.outcome}: {found.cause}"
            if (key := (task.backend, what, is_own and task.name)) not in told:
                told.add(key)
                session.observer.note(f"Found in {task.name} under {task.backend.under}: {what}")

    stopped, told = None, set[object]()
    try:
        session.run(tasks, work, Checked, [runtime], has_samples, keep)
        done = {task: done[task] for task in tasks}
        _shrink_errors(done, session, runtime)
    except StoppedError as stop:
        stopped = str(stop)
    results = rows.collect(tasks, done)
    results.stopped = stopped
    return results


def _note_scope(
    results: Results, backends: Sequence[Prepared], session: Session, settings: CheckSettings
) -> None:
    taken = {backend.way.framework for backend in backends}
    results.left_out["entries with no call"] = sum(not entry.calls for entry in session.entries)
    results.left_out["calls for none of these backends"] = sum(
        job.framework not in taken for job in session.jobs
    )
    if settings.samples and (varied := samples.load(session.folder)):
        names = {entry.name for entry in session.entries if entry.calls}
        own = [sample for sample in varied.samples if sample.name in names]
        results.left_out["entries with no samples"] = len(names - {each.name for each in own})
        results.left_out["samples, by their labels"] = sum(
            not settings.labels.takes(x) for x in own
        )
        results.failures += grouping.of_crashes(c for c in varied.crashes if c.name in names)[0]


@dataclass(frozen=True)
class _Shrinking:
    name: str
    task: Task
    failed: Failed


def _shrink_errors(done: dict[Task, Checked], session: Session, runtime: Runtime) -> None:
    """Of the calls that end in one error, only the shortest is worth the time."""
    errors = [
        _Shrinking(task.name, task, failed)
        for task, checked in done.items()
        for failed in checked.failures
        if failed.found.outcome != "differs" and not task.jobs[failed.job].raises
    ]
    errors.sort(key=lambda each: len(each.failed.evidence.code), reverse=True)
    shortest = {(each.task.backend.name, each.failed.found.cause): each for each in errors}

    def work(each: _Shrinking, worker: Worker) -> Checked:
        source = each.task.jobs[each.failed.job].source
        return Checked(failures=[Checker(each.task.backend, worker).shrunk(source, each.failed)])

    def keep(each: _Shrinking, shrunk: Checked) -> None:
        old = done[each.task]
        failures = [shrunk.failures[0] if x is each.failed else x for x in old.failures]
        done[each.task] = replace(old, failures=failures)

    if shortest:
        session.observer.note(f"Shrinking the calls of {len(shortest):,} errors")
        session.run(list(shortest.values()), work, Checked, [runtime], tell=keep)


def _require_operators_reached(verdict: Verdict, backends: Sequence[Prepared]) -> None:
    for backend in backends:
        if backend.way.operator and backend.under in verdict.untested:
            raise InputError(
                f"No call that can be compared reaches {backend.way.operator}. "
                "`everycall ops LIBRARY --samples` lists the operators that are reached."
            )
