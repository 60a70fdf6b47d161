"""Turns what the tasks gave into checks and failures."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import asdict, replace

from everycall.analyzer.checks.backends.blame import Blame
from everycall.analyzer.checks.backends.confirmation import Checked, Failed
from everycall.analyzer.checks.backends.plan import Task
from everycall.analyzer.checks.findings import reproducers
from everycall.analyzer.checks.findings.results import NOT_REACHED, Results
from everycall.analyzer.checks.model import EAGER, Check, Failure


def collect(tasks: Sequence[Task], done: Mapping[Task, Checked]) -> Results:
    results, blames = Results(), _blames(done)
    for task in tasks:
        checked = done.get(task, Checked())
        rows = [replace(task.row(job), cause=NOT_REACHED) for job in task.jobs]
        for at, (outcome, cause, detail) in enumerate(checked.outcomes):
            rows[at] = replace(rows[at], outcome=outcome, cause=cause, detail=detail)
        for failed in checked.failures:
            failure = _failure(task, rows[failed.job], failed, blames[task.backend.name])
            results.failures.append(failure)
            results.scripts[failure.reproducer or ""] = failed.evidence.script
            if rows[failed.job].failed:
                own = rows[failed.job]
                rows[failed.job] = replace(own, alike=failure.alike, reproducer=failure.reproducer)
        for job, row in zip(task.jobs, rows, strict=True):
            (results.samples if job.is_sample else results.checks).append(row)
    return results


def _blames(done: Mapping[Task, Checked]) -> dict[str, Blame]:
    failures = defaultdict[str, list[tuple[str, Failed]]](list)
    operators = defaultdict[str, dict[str, set[str]]](dict)
    for task, checked in done.items():
        failures[task.backend.name] += [(task.name, failed) for failed in checked.failures]
        operators[task.backend.name].setdefault(task.name, set()).update(checked.operators)
    return {backend: Blame(failures[backend], operators[backend]) for backend in failures}


def _failure(task: Task, row: Check, failed: Failed, blame: Blame) -> Failure:
    if not row.failed:  # and yet has evidence, so it has killed the process eagerly
        row = replace(row, backend=EAGER, mode=None, backend_code=None)
        row = replace(row, outcome="crashed", cause="crashed")
    row = replace(row, alike=tuple(task.jobs[at].call.id for at in failed.alike))
    return as_failure(row, failed, blame.cause(task.name, failed), task.jobs[failed.job].is_sample)


def as_failure(row: Check, failed: Failed, cause: str, is_sample: bool) -> Failure:
    found, evidence = failed.found, failed.evidence
    kind = "+".join(evidence.traits) if failed.is_shrunk and found.outcome == "differs" else ""
    kind = kind or "-".join((found.cause or "").partition(":")[0].split())
    row = replace(
        row,
        detail=found.detail,
        reproducer=reproducers.path_for(row.name, row.backend, row.mode, row.id),
    )
    return Failure(
        **asdict(row),
        finding=cause,
        sample=kind if is_sample else None,
        setup=tuple(evidence.setup),
        code=evidence.code,
        expected=evidence.expected,
        got=evidence.got,
        wrong_side=evidence.wrong_side,
        is_shrunk=failed.is_shrunk,
        stage=failed.stage.stage if failed.stage else None,
        line=evidence.line,
        is_extreme=evidence.is_extreme,
    )
