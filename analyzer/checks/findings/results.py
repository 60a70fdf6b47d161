"""What one run has found, and how that is added to the stored results."""

from collections import Counter
from dataclasses import dataclass, field

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.findings import grouping
from everycall.analyzer.checks.model import EAGER, Check, Checks, Failure, Findings
from everycall.lib_scraping.catalog import samples
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Session

NOT_REACHED = "the run was stopped"


@dataclass
class Results:
    """A backend here is whatever a call was held against."""

    runs: dict[str, object] = field(default_factory=dict)
    """Each backend, as `Check.under`, with the settings that all its shards must share."""
    checks: list[Check] = field(default_factory=list)
    """One for each of the catalog's calls and each backend, also if it was `NOT_REACHED`."""
    samples: list[Check] = field(default_factory=list)
    """Likewise for the samples, or the programs. These are counted, and not stored."""
    failures: list[Failure] = field(default_factory=list)
    scripts: dict[str, str] = field(default_factory=dict)
    """By the path of the reproducer."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How much was given to no backend, by the reason."""
    patterns: dict[str, Counter[str]] = field(default_factory=dict)
    """For each backend, in how many programs each of its compiler's patterns has fired."""
    is_by_entry: bool = True
    """Whether shards divide the entries. With programs, each shard has all of them."""
    is_idle: bool = False
    """Whether this is a shard to which no work has fallen."""
    must_compare_each: bool = True
    """False if it is enough that something was compared under any of `runs`."""
    versions: dict[str, str] = field(default_factory=dict)
    stopped: str | None = None
    """Why the run is unfinished."""


def task_of(under: str) -> str:
    """What messages about shards call a backend's run."""
    return f"the check under {under}"


def store(results: Results, session: Session, runtime: Runtime) -> None:
    """Stored results stay if they are about a call that is still there, and was not run again."""
    varied = samples.load(session.folder)
    crashes = varied.crashes if varied and varied.environment == runtime.environment else []
    calls = [(e.name, call) for e in session.catalog.verified for call in e.calls]
    calls += [(each.name, each) for each in (varied.samples if varied else ())]
    ids = {(name, call.id) for name, call in calls}
    ran = [row for row in (*results.checks, *results.samples) if row.cause != NOT_REACHED]
    codes = {row.backend: row.backend_code for row in ran}
    again = {(row.name, row.id, each) for row in ran for each in (row.under, EAGER)}
    again |= {(each.name, each.id, each.under) for each in results.failures}

    def stays(row: Check) -> bool:
        is_same_backend = row.backend_code == codes.get(row.backend, row.backend_code)
        is_there = (row.name, row.id) in ids or bool(getattr(row, "steps", ()))
        return is_there and is_same_backend and (row.name, row.id, row.under) not in again

    checks, found = (
        stored.earlier(Checks, session, runtime),
        stored.earlier(Findings, session, runtime),
    )
    rows = [*filter(stays, checks.checks if checks else ())]
    rows += [row for row in results.checks if row.cause != NOT_REACHED]
    parts = checks.parts if checks else []
    for under, about in results.runs.items():
        parts = session.parts(
            parts, task_of(under), about, not results.stopped, results.is_by_entry
        )
    deaths, scripts = grouping.of_crashes(crashes)
    failures = [*filter(stays, found.failures if found else ()), *results.failures, *deaths]
    versions = (found.versions if found else {}) | results.versions
    grouping.save(
        Findings(**stored.header(runtime), versions=versions, findings=grouping.group(failures)),
        Checks(**stored.header(runtime), checks=grouping.latest(rows), parts=parts),
        scripts | results.scripts,
        session.folder,
    )
