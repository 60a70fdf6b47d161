"""Runs a catalog's calls eagerly and under backends, and keeps a reproducer of each failure."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from analyzer.checks import stored
from analyzer.checks.check import reproducers
from analyzer.checks.check.backends import WARM_UPS, Backend, choose_backends
from analyzer.checks.check.baseline import Baseline, Verdict
from analyzer.checks.model import Check, Checks
from analyzer.checks.probe.check import UNDER_BACKEND
from analyzer.checks.replay.jobs import Job
from analyzer.checks.replay.runtime import Runtime
from analyzer.checks.replay.session import Observer, Session, Settings
from lib_scraping.errors import InputError
from lib_scraping.workers import CallError, DiedError, Seat
from lib_scraping.workers.probe import IMPORT_SECONDS

_PROBE = "analyzer.checks.probe"
# Inductor's pool of compiling processes would not survive a fork.
_VARIABLES = {"TORCHINDUCTOR_COMPILE_THREADS": "1"}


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
        adapters = [f"{_PROBE}.frameworks.{name}" for name in session.frameworks]
        runtime = session.start([f"{_PROBE}.check", *adapters], _VARIABLES | _search_path(backends))
        checker = _Checker(settings, backends)
        checker.prepare(runtime, session.frameworks)
        jobs = [job for job in session.jobs if any(b.takes(job.framework) for b in backends)]
        options = (checker.fingerprint, settings.rtol, settings.atol)
        found = session.run(jobs, checker.check, list[_Finding], [runtime], options)

        findings = [finding for own in found for finding in own]
        checks = [finding.check for finding in findings]
        everything = Checks(
            **session.header(runtime), checks=_with_earlier(checks, session, runtime)
        )
        scripts = {f.check: f.script for f in findings if f.script}
        reproducers.write(scripts, everything, session.folder)
        stored.save(everything, session.folder)
        run = Checks(**session.header(runtime), checks=checks)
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
    earlier = session.earlier(Checks, runtime)
    names = {entry.name for entry in session.catalog.verified}
    kept = [check for check in earlier.checks if check.name in names] if earlier else []
    latest = {(c.name, c.framework or "", c.backend): c for c in [*kept, *checks]}
    return [latest[key] for key in sorted(latest)]


class _Checker:
    def __init__(self, settings: CheckSettings, backends: Sequence[Backend]) -> None:
        self._settings, self._backends = settings, backends
        self._definitions: dict[Backend, dict[str, str]] = {}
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
            request = {**vars(compiler), "folder": compiler.folder and str(compiler.folder)}
            with runtime.probe.worker() as worker:
                function = f"{_PROBE}.compilers:describe"
                self._definitions[backend] = worker.call(function, request, IMPORT_SECONDS)
            return
        for framework in filter(backend.takes, frameworks):
            if framework in WARM_UPS and runtime.probe.forks_ready:
                code = WARM_UPS[framework]
                request = {"framework": framework, "backend": backend.name, "code": code}
                runtime.probe.prepare(f"{_PROBE}.check:warm_up", request)
                self._warm.add((framework, backend))

    def check(self, job: Job, seat: Seat) -> list[_Finding]:
        return [self._finding(job, b, seat) for b in self._backends if b.takes(job.framework)]

    def _finding(self, job: Job, backend: Backend, seat: Seat) -> _Finding:
        # A tracer can leave its stand-ins in a library's caches, so a failure counts only in a
        # process that has run nothing else. Where those are cheap, every check has one.
        if (job.framework, backend) in self._warm:
            seat.vacate()
        verdict = self._verdict(job, backend, seat)
        if seat.calls > 1 and (verdict.get("script") or verdict.get("cause") == "fails eagerly"):
            seat.vacate()
            verdict = self._verdict(job, backend, seat)
        script = verdict.pop("script", None)
        place = reproducers.path_for(job.name, job.framework, backend.name) if script else None
        about = {"name": job.name, "framework": job.framework, "backend": backend.name}
        return _Finding(msgspec.convert({**verdict, **about, "reproducer": place}, Check), script)

    def _verdict(self, job: Job, backend: Backend, seat: Seat) -> dict[str, Any]:
        if not job.framework or not (job.call.framework or job.call.outputs):
            return {"outcome": "not comparable", "cause": "no tensors"}
        request = {
            "source": job.source,
            "framework": job.framework,
            "backend": "compiler" if backend.compiler else backend.name,
            "definition": self._definitions.get(backend, {}).get("source"),
        }
        tolerance = {"rtol": self._settings.rtol, "atol": self._settings.atol}
        try:
            return dict(seat.call(f"{_PROBE}.check:check", **request, **tolerance))
        except CallError as error:
            return {"outcome": "not comparable", "cause": "unreadable result", "detail": str(error)}
        except DiedError as death:
            if death.step != UNDER_BACKEND:
                return {"outcome": "not comparable", "cause": "fails eagerly", "detail": str(death)}
            verdict = {"outcome": "crashed", "cause": death.reason, "detail": death.detail}
        try:
            return verdict | {"script": seat.call(f"{_PROBE}.check:script", **request)}
        except (CallError, DiedError) as error:
            return {"outcome": "not comparable", "cause": "fails eagerly", "detail": str(error)}
