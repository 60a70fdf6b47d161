"""Runs a catalog's calls eagerly and under backends, and keeps a reproducer of each failure."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from analyzer.checks import stored
from analyzer.checks.check import reproducers
from analyzer.checks.check.backends import Backend, choose_backends
from analyzer.checks.check.baseline import Baseline, Verdict
from analyzer.checks.model import Check, Checks
from analyzer.checks.probe import check as probe
from analyzer.checks.probe import compilers
from analyzer.checks.probe.check import Comparison
from lib_scraping.catalog.jobs import Job
from lib_scraping.errors import InputError
from lib_scraping.fingerprints import digest
from lib_scraping.frameworks import BY_NAME
from lib_scraping.observer import Observer
from lib_scraping.workers import CallError, DiedError, Worker
from lib_scraping.workers.runtime import Runtime
from lib_scraping.workers.session import Session, Settings

_VARIABLES = {k: v for f in BY_NAME.values() for k, v in f.backend_variables.items()}


@dataclass(frozen=True, kw_only=True)
class CheckSettings(Settings):
    under: Sequence[str] = ()
    rtol: float | None = None
    atol: float | None = None
    baseline: Path | None = None
    update_baseline: bool = False


class _Finding(msgspec.Struct, frozen=True):
    check: Check
    script: str | None = None


def check(settings: CheckSettings, observer: Observer) -> Verdict:
    """The chosen calls' checks. The stored ones keep those of other calls and backends too."""
    baseline = _read_baseline(settings)
    with Session("check", settings, observer) as session:
        backends = choose_backends(settings.under, session.frameworks)
        adapters = [BY_NAME[name].part_name("backends") for name in session.frameworks]
        runtime = session.start([probe.__name__, *adapters], _VARIABLES | _search_path(backends))
        checker = _Checker(settings, backends)
        checker.prepare(runtime, session.frameworks)
        jobs = [job for job in session.jobs if any(b.takes(job.framework) for b in backends)]
        options = (checker.fingerprint, settings.rtol, settings.atol)
        found = session.run(jobs, checker.check, list[_Finding], [runtime], options)

        findings = [finding for own in found for finding in own]
        checks = [finding.check for finding in findings]
        everything = Checks(**runtime.header, checks=_with_earlier(checks, session, runtime))
        scripts = {f.check: f.script for f in findings if f.script}
        reproducers.write(scripts, everything, session.folder)
        stored.save(everything, session.folder)
        run = Checks(**runtime.header, checks=checks)
        names = {entry.name for entry in session.catalog.verified}
        if settings.baseline and settings.update_baseline:
            baseline.update(baseline.judge(run, names), settings.baseline)
            baseline = Baseline.read(settings.baseline)
        return baseline.judge(run, names)


def _read_baseline(settings: CheckSettings) -> Baseline:
    path = settings.baseline
    if settings.update_baseline and not path:
        raise InputError("--update-baseline needs --baseline FILE.")
    if path and not path.exists() and not settings.update_baseline:
        raise InputError(f"There is no baseline {path}. Add --update-baseline to write one.")
    return Baseline.read(path) if path and path.exists() else Baseline()


def _search_path(backends: Sequence[Backend]) -> dict[str, str]:
    """On the probe's path, a folder's code can be read and its other files cannot."""
    own = [b.compiler.folder for b in backends if b.compiler and b.compiler.folder]
    inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    folders = map(os.path.abspath, [*inherited, *map(str, own)])
    return {"PYTHONPATH": os.pathsep.join(folders)} if own else {}


def _with_earlier(checks: list[Check], session: Session, runtime: Runtime) -> list[Check]:
    earlier = stored.earlier(Checks, session, runtime)
    ids = {(e.name, id_) for e in session.catalog.verified for c in e.calls for id_ in (c.id, None)}
    codes = {check.backend: check.backend_code for check in checks}
    kept = [
        check
        for check in (earlier.checks if earlier else ())
        if (check.name, check.id) in ids
        and check.backend_code == codes.get(check.backend, check.backend_code)
    ]
    latest = {(c.name, c.framework or "", c.backend): c for c in [*kept, *checks]}
    return [latest[key] for key in sorted(latest)]


class _Checker:
    def __init__(self, settings: CheckSettings, backends: Sequence[Backend]) -> None:
        self._settings, self._backends = settings, backends
        self._definitions: dict[Backend, compilers.Definition] = {}
        self._warm: set[tuple[str | None, Backend]] = set()

    @property
    def fingerprint(self) -> object:
        return self._backends, self._definitions

    def prepare(self, runtime: Runtime, frameworks: Sequence[str]) -> None:
        """Raises `InputError` if a backend cannot work in this environment at all."""
        for backend in self._backends:
            try:
                self._prepare(backend, runtime, frameworks)
            except (CallError, DiedError) as error:
                raise InputError(
                    f"{backend.name} does not work with {runtime.python}: {error}"
                ) from None

    def _prepare(self, backend: Backend, runtime: Runtime, frameworks: Sequence[str]) -> None:
        if compiler := backend.compiler:
            runtime.probe.preload(compiler.module)
            folder = str(compiler.folder) if compiler.folder else None
            with Worker(runtime.probe) as worker:
                self._definitions[backend] = worker.call(
                    compilers.describe, compiler.module, compiler.function, folder
                )
            return
        for framework in filter(backend.takes, frameworks):
            if (code := BY_NAME[framework].warm_up) and runtime.probe.forks_ready:
                runtime.probe.prepare(probe.warm_up, framework, backend.name, code)
                self._warm.add((framework, backend))

    def check(self, job: Job, worker: Worker) -> list[_Finding]:
        return [self._finding(job, b, worker) for b in self._backends if b.takes(job.framework)]

    def _finding(self, job: Job, backend: Backend, worker: Worker) -> _Finding:
        # A tracer can leave its stand-ins in a library's caches, so a failure counts only in a
        # process that has run nothing else. Where those are cheap, every check has one.
        if (job.framework, backend) in self._warm:
            worker.close()
        outcome, cause, detail, script = worker.confirmed(
            lambda: self._compare(job, backend, worker),
            failed=lambda found: found.script or found.cause == "fails eagerly",
        )
        place = reproducers.path_for(job.name, job.framework, backend.name) if script else None
        check = Check(
            name=job.name,
            id=job.call.id,
            framework=job.framework,
            backend=backend.name,
            backend_code=digest(own.code) if (own := self._definitions.get(backend)) else None,
            outcome=outcome,
            cause=cause,
            detail=detail,
            reproducer=place,
        )
        return _Finding(check, script)

    def _compare(self, job: Job, backend: Backend, worker: Worker) -> Comparison:
        if not job.framework or not (job.call.framework or job.call.outputs):
            return Comparison("not comparable", "no tensors")
        name, own = backend.name, self._definitions.get(backend)
        request = (
            job.source,
            job.framework,
            "compiler" if own else name,
            own.source if own else None,
        )
        try:
            return worker.call(probe.check, *request, self._settings.rtol, self._settings.atol)
        except CallError as error:
            return Comparison("not comparable", "unreadable result", str(error))
        except DiedError as death:
            if death.step != probe.UNDER_BACKEND:
                return Comparison("not comparable", "fails eagerly", str(death))
            crash = Comparison("crashed", death.reason, death.detail)
        try:
            return crash._replace(script=worker.call(probe.script, *request))
        except (CallError, DiedError) as error:
            return Comparison("not comparable", "fails eagerly", str(error))
