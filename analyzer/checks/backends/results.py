"""Turns what the tasks gave into checks and failures, and adds those to the stored ones."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.backends.blame import Blame
from everycall.analyzer.checks.backends.choice import EAGER
from everycall.analyzer.checks.backends.confirmation import Checked, Failed
from everycall.analyzer.checks.backends.plan import Task
from everycall.analyzer.checks.findings import grouping, reproducers
from everycall.analyzer.checks.model import Check, Checks, Failure, Findings
from everycall.analyzer.checks.probe.values import Agreement
from everycall.lib_scraping.catalog import samples
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Session


@dataclass
class Results:
    """Those of one run."""

    checks: list[Check] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    scripts: dict[Check, str] = field(default_factory=dict)
    samples: dict[str, Counter[Agreement]] = field(default_factory=dict)
    checked: set[tuple[str | None, str, str | None]] = field(default_factory=set)
    """The call's id, the backend and the mode of all that has run."""


def collect(done: Sequence[tuple[Task, Checked]], mode: str | None) -> Results:
    results, blames = Results(), _blames(done)
    for task, checked in done:
        backend = task.backend
        shared: dict[str, Any] = {"name": task.name, "framework": backend.way.framework}
        shared |= {"backend": backend.name, "mode": mode, "backend_code": backend.code}
        results.checked.update((job.call.id, backend.name, mode) for job in task.jobs)
        if own := checked.own:
            script = own.evidence.script if own.evidence and own.outcome != "not comparable" else ""
            place = reproducers.path_for(task.name, backend.name, backend.way.framework, mode)
            row = Check(
                **shared,
                id=task.jobs[0].call.id,
                outcome=own.outcome,
                cause=own.cause,
                detail=own.detail,
                reproducer=place if script else None,
            )
            results.checks.append(row)
            results.scripts |= {row: script} if script else {}
        if checked.samples:
            under = f"{backend.name} ({mode})" if mode else backend.name
            results.samples.setdefault(under, Counter()).update(checked.samples)
        for failed in checked.failures:
            failure = _failure(task, failed, blames[backend.name], shared)
            results.failures.append(failure)
            results.scripts[failure] = failed.evidence.script
    return results


def _blames(done: Sequence[tuple[Task, Checked]]) -> dict[str, Blame]:
    failures = defaultdict[str, list[tuple[str, Failed]]](list)
    operators = defaultdict[str, dict[str, set[str]]](dict)
    for task, checked in done:
        failures[task.backend.name] += [(task.name, failed) for failed in checked.failures]
        operators[task.backend.name].setdefault(task.name, set()).update(checked.operators)
    return {backend: Blame(failures[backend], operators[backend]) for backend in failures}


def _failure(task: Task, failed: Failed, blame: Blame, shared: dict[str, Any]) -> Failure:
    job, found, evidence = task.jobs[failed.job], failed.found, failed.evidence
    is_eager = found.outcome == "not comparable"  # with evidence, so it has killed the process
    if is_eager:
        shared = shared | {"backend": EAGER, "mode": None, "backend_code": None}
    kind = "+".join(evidence.traits) if failed.is_shrunk and found.outcome == "differs" else ""
    return Failure(
        **shared,
        id=job.call.id,
        outcome="crashed" if is_eager else found.outcome,
        cause="crashed" if is_eager else found.cause,
        detail=found.detail,
        reproducer=reproducers.path_for(task.name, shared["backend"], shared["mode"], job.call.id),
        finding=blame.cause(task.name, failed),
        sample=(kind or _word(found.cause or "")) if job.is_sample else None,
        setup=tuple(evidence.setup),
        code=evidence.code,
        expected=evidence.expected,
        got=evidence.got,
        wrong_side=evidence.wrong_side,
        is_shrunk=failed.is_shrunk,
    )


def _word(cause: str) -> str:
    return "-".join(cause.partition(":")[0].split())


def store(results: Results, versions: dict[str, str], session: Session, runtime: Runtime) -> None:
    """Stored results stay if they are about a call that is still there, and was not run again."""
    varied = samples.load(session.folder)
    crashes = varied.crashes if varied and varied.environment == runtime.environment else []
    calls = [(e.name, call) for e in session.catalog.verified for call in e.calls]
    calls += [(each.name, each) for each in (varied.samples if varied else ())]
    ids = {(name, id_) for name, call in calls for id_ in (call.id, None)}
    codes = {check.backend: check.backend_code for check in results.checks}

    def still_holds(row: Check) -> bool:
        is_same_backend = row.backend_code == codes.get(row.backend, row.backend_code)
        return (row.name, row.id) in ids and is_same_backend

    checks, found = (
        stored.earlier(Checks, session, runtime),
        stored.earlier(Findings, session, runtime),
    )
    rows = [*filter(still_holds, checks.checks if checks else ()), *results.checks]
    rerun = {id_ for id_, _, _ in results.checked}
    kept = [
        failure
        for failure in filter(still_holds, found.failures if found else ())
        if (failure.id, failure.backend, failure.mode) not in results.checked
        and not (failure.backend == EAGER and not failure.mode and failure.id in rerun)
    ]
    scripts = grouping.of_crashes(crashes)
    grouped = grouping.group([*kept, *results.failures, *scripts])
    versions = (found.versions if found else {}) | versions
    grouping.save(
        Findings(**runtime.header, versions=versions, findings=grouped),
        Checks(**runtime.header, checks=grouping.latest(rows)),
        [*scripts.items(), *results.scripts.items()],
        session.folder,
    )
