"""Holds each call and sample against the properties, and keeps a finding for each cause."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from everycall.analyzer.checks.audit.choice import NAMES, AuditSettings, choose_rules, suits
from everycall.analyzer.checks.audit.entry import Auditor, is_minor_crash
from everycall.analyzer.checks.backends import choice, rows
from everycall.analyzer.checks.backends.confirmation import Checked
from everycall.analyzer.checks.backends.plan import Task
from everycall.analyzer.checks.backends.preparation import Prepared
from everycall.analyzer.checks.findings import grouping
from everycall.analyzer.checks.findings.baseline import Baseline, BaselineFile
from everycall.analyzer.checks.findings.verdict import Verdict, conclude
from everycall.analyzer.checks.probe.backends.messages import Way
from everycall.analyzer.checks.probe.backends.tasks import try_out, versions
from everycall.analyzer.checks.probe.properties import grad, tasks
from everycall.analyzer.checks.probe.properties.tasks import EAGER, Call, Rule
from everycall.lib_scraping import locks
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.catalog import Sample, samples
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.errors import InputError, StoppedError
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.frameworks import BY_NAME
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.on_demand import provide
from everycall.lib_scraping.scraper.run import SEARCH_VARIABLES
from everycall.lib_scraping.workers import CallError, DiedError, Worker
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Session


@dataclass(frozen=True)
class _Entry:
    """An entry's calls under one framework, and a task for each property that suits it."""

    name: str
    jobs: Sequence[Job]
    rules: Sequence[Rule]
    listed: dict[str, Sequence[int]]


def audit(settings: AuditSettings, observer: Observer) -> Verdict:
    """The stored results keep those of other entries and properties, and those of `check`."""
    rules = choose_rules(settings)
    known = BaselineFile(settings.baseline, settings.update_baseline, {*NAMES, *choice.NAMES})
    baseline = known.read()
    settings = provide(settings, observer, with_samples=True)
    is_named = bool(settings.only or settings.properties or settings.against)
    with Session("audit", settings, observer) as session, locks.owning(session.folder, "check"):
        rules = _suitable(rules, session, is_named)
        parts = [BY_NAME[name].part_name("backends") for name in session.frameworks]
        runtime = session.start([tasks.__name__, *parts], SEARCH_VARIABLES)
        _warm_up(runtime, session)
        used = _try_out(rules, runtime)
        entries, planned = _plan(session.jobs, rules, baseline)
        done: dict[Task, Checked] = {}

        def work(entry: _Entry, worker: Worker) -> dict[str, Checked]:
            auditor = Auditor(entry.jobs, worker, settings.all, not (is_named or settings.all))
            return auditor.audit(entry.rules, entry.listed)

        def keep(entry: _Entry, found: dict[str, Checked]) -> None:
            done.update({planned[entry.name, entry.jobs[0].framework, x]: found[x] for x in found})
            for symptom in (x.evidence.symptom for own in found.values() for x in own.failures):
                if symptom not in told:
                    told.add(symptom)
                    observer.note(f"Found in {entry.name}: {symptom}")

        stopped, options, told = None, (settings.all, is_named), set[str]()
        try:
            session.run(entries, work, dict[str, Checked], [runtime], options, keep)
        except StoppedError as stop:
            stopped = str(stop)
        results = rows.collect(list(planned.values()), done)
        results.stopped, results.versions = stopped, used
        results.runs = {rule.name: (options, rule) for rule in rules}
        results.must_compare_each = is_named
        results.left_out["entries with no call"] = sum(not x.calls for x in session.entries)
        if EAGER in results.runs and (varied := samples.load(session.folder)):
            crashes, minor = _sorted_out(varied.crashes, session, runtime, settings.all)
            results.failures += grouping.of_crashes(crashes)[0]
            results.left_out["crashes of far-fetched calls, which --all shows"] = minor
        return conclude(results, session, runtime, known, is_whole=True)


def _sorted_out(
    crashes: Sequence[Sample], session: Session, runtime: Runtime, shows_all: bool
) -> tuple[list[Sample], int]:
    """Of the calls that died as samples were made, those to report, and how many are minor."""
    plain = {job.name: job for job in session.jobs if not job.is_sample}
    calls = [
        (x, Call(x.for_probe(job.name, job.kind), job.source, job.framework or "", shows_all))
        for x in crashes
        if (job := plain.get(x.name))
    ]
    with Worker(runtime.probe) as worker:
        kept = [crash for crash, call in calls if not is_minor_crash(call, worker)]
    return kept, len(calls) - len(kept)


def _suitable(rules: Sequence[Rule], session: Session, is_named: bool) -> list[Rule]:
    frameworks = session.frameworks or [""]
    found = [rule for rule in rules if any(suits(rule, each) for each in frameworks)]
    if is_named and (others := [rule.name for rule in rules if rule not in found]):
        used = " or ".join(session.frameworks) or "calls without tensors"
        raise InputError(f"There is no {' or '.join(others)} for {used}.")
    return found


def _warm_up(runtime: Runtime, session: Session) -> None:
    """Each failure is confirmed in a new worker, which would load all this again."""
    functions = (entry for entry in session.entries if entry.calls and entry.kind == "function")
    homes = {name.rpartition(".")[0] for entry in functions for name in entry.aliases}
    for module in sorted(x for x in homes if root_of(x) == root_of(session.library)):
        with contextlib.suppress(InputError):  # it is an object, and no module
            if runtime.probe.forks_ready:
                runtime.probe.preload(module)  # which a lazy library has not
    for adapter in (BY_NAME[name] for name in session.frameworks if runtime.probe.forks_ready):
        for module in adapter.slow_imports:
            runtime.probe.preload(module)
        if adapter.forks_after_compiling:
            runtime.probe.prepare(try_out, Way(adapter.name, grad.NAME))


def _try_out(rules: Sequence[Rule], runtime: Runtime) -> dict[str, str]:
    """Gives the versions that a bug report must state."""
    with Worker(runtime.probe) as worker:
        for rule in (rule for rule in rules if rule.name not in NAMES):
            try:
                worker.call(tasks.try_out, rule)
            except (CallError, DiedError) as error:
                raise InputError(
                    f"{rule.name} does not work with {runtime.python}: {error}"
                ) from None
        return worker.call(versions, ())


def _plan(
    jobs: Sequence[Job], rules: Sequence[Rule], baseline: Baseline
) -> tuple[list[_Entry], dict[tuple[str, str | None, str], Task]]:
    grouped, entries, planned = defaultdict(list), [], {}
    for job in jobs:
        grouped[job.name, job.framework].append(job)
    for (name, framework), own in grouped.items():
        entries.append(entry := _Entry(name, own, [x for x in rules if suits(x, framework)], {}))
        for rule in entry.rules:
            code = digest(rule.written) if rule.written else None
            backend = Prepared(rule.name, None, Way(framework or "", rule.name), code, (), False)
            task = planned[name, framework, rule.name] = Task(name, backend, own)
            entry.listed[rule.name] = [
                at for at, x in enumerate(own) if baseline.lists(task.row(x))
            ]
    return [entry for entry in entries if entry.rules], planned
