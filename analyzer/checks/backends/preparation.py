"""Starts the library's interpreter with all that the chosen backends need, and tries each out."""

import contextlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from everycall.analyzer.checks import compiled
from everycall.analyzer.checks.backends.choice import Backend, Compiler
from everycall.analyzer.checks.backends.settings import CheckSettings
from everycall.analyzer.checks.model import EAGER, PROGRAMS, Check
from everycall.analyzer.checks.probe.backends import adapters, tasks
from everycall.analyzer.checks.probe.backends.messages import Way
from everycall.lib_scraping.environments import extras
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.frameworks import BY_NAME
from everycall.lib_scraping.workers import CallError, DiedError, Worker
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Session


@dataclass(frozen=True, eq=False)
class Prepared:
    """One backend, for the calls of one framework."""

    name: str
    mode: str | None
    way: Way
    code: str | None
    """For a user's own backend, a digest of all that it imports."""
    packages: Sequence[str]
    """Those that a bug report must name."""
    is_warm: bool
    """Whether a fresh worker has the backend loaded, and so costs next to nothing."""

    @property
    def under(self) -> str:
        return f"{self.name} ({self.mode})" if self.mode else self.name

    @property
    def for_calls(self) -> "Prepared":
        """As it is without `--programs`."""
        mode = (self.mode or "").removesuffix(PROGRAMS).removesuffix(", ")
        return replace(self, mode=mode or None, way=self.way._replace(programs=False))

    def row(self, name: str, id_: str) -> Check:
        """A call's check, before it has run."""
        return Check(
            name=name,
            id=id_,
            framework=self.way.framework,
            backend=self.name,
            mode=self.mode,
            backend_code=self.code,
            outcome="not comparable",
        )


def start(
    session: Session, backends: Sequence[Backend], settings: CheckSettings
) -> tuple[Runtime, list[Prepared], dict[str, str]]:
    """Also the versions that a bug report must state. Raises `InputError` if one cannot work."""
    pairs = [(b, name) for b in backends for name in session.frameworks if b.takes(name)]
    for backend, framework in pairs:
        _require_abilities(backend, framework, settings)
    packages = sorted({each for b, name in pairs for each in b.abilities(name).packages})
    folders = [b.compiler.folder for b in backends if b.compiler and b.compiler.folder]
    added = extras.beside(session.python, packages, session.observer.note)
    kept, variables = compiled.kept_for(session.library, session.python)
    runtime = session.start(
        [tasks.__name__, *(BY_NAME[name].part_name("backends") for name in session.frameworks)],
        variables | _variables(folders),
        readable=added,
        writable=[kept],
        device=settings.device,
    )
    # Only now, so that they do not count as part of the library's environment.
    runtime.probe.prepare(tasks.add_to_path, list(map(str, added)))
    prepared = []
    for backend, framework in pairs:
        try:
            prepared.append(_prepare(backend, framework, runtime, settings))
        except (CallError, DiedError) as error:
            what = backend.name + f" on {settings.device}" * bool(settings.device)
            raise InputError(f"{what} does not work with {runtime.python}: {error}") from None
    with Worker(runtime.probe) as worker:
        return (
            runtime,
            prepared,
            worker.call(tasks.versions, [x for each in prepared for x in each.packages]),
        )


def _require_abilities(backend: Backend, framework: str, settings: CheckSettings) -> None:
    own = BY_NAME[framework].backends
    for flag in ("dynamic", "gradients"):
        if getattr(settings, flag) and not getattr(backend.abilities(framework), flag):
            able = [name for name, abilities in own.items() if getattr(abilities, flag)]
            choice = f"Choose from {', '.join(able)}." if able else f"None of {framework}'s does."
            raise InputError(f"{backend.name} does not take --{flag}. {choice}")
    if settings.programs and (backend.name == "grad" or (backend.compiler or Compiler).operator):
        raise InputError(f"{backend.name} compiles nothing, and does not take --programs.")
    if settings.device and not re.fullmatch(r"\w+(:\d+)?", settings.device):
        raise InputError(f"{settings.device!r} is not a device, such as cuda or cuda:1.")
    if settings.device and not backend.abilities(framework).devices:
        raise InputError(f"{backend.name} runs on the CPU only, and does not take --device.")
    if settings.device and backend.name == "grad":
        raise InputError("grad does not take --device. `--gradients` holds two devices' together.")


def _variables(folders: Sequence[Path]) -> dict[str, str]:
    variables: dict[str, str] = {}
    if folders:  # on the probe's path, a folder's code can be read and its other files cannot
        inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        entries = (*map(Path, inherited), *folders)
        variables["PYTHONPATH"] = os.pathsep.join(str(entry.absolute()) for entry in entries)
    return variables


def _prepare(backend: Backend, framework: str, runtime: Runtime, asked: CheckSettings) -> Prepared:
    own, adapter = backend.compiler, BY_NAME[framework]
    way = Way(
        framework, backend.name, backend.abilities(framework), rtol=asked.rtol, atol=asked.atol
    )
    way = way._replace(dynamic=asked.dynamic, gradients=asked.gradients, device=asked.device or "")
    way = way._replace(allow_fallback=asked.allow_fallback, programs=bool(asked.programs))
    if own:
        runtime.probe.preload(own.module)
    with Worker(runtime.probe) as worker:
        for what, part, is_wanted in (
            ("replace an operator", "with_kernel", own and own.operator),
            ("choose a device", "on_device", way.device),
            ("take gradients", "gradients_of", way.gradients),
        ):
            if is_wanted and not worker.call(tasks.has_part, framework, part):
                raise InputError(f"everycall cannot {what} for {framework}.")
        if way.device:  # here, because a fork cannot use a GPU that its parent has touched
            worker.call(tasks.try_out, way._replace(backend=EAGER, dynamic=False))
        if own:
            folder = str(own.folder) if own.folder else None
            found = worker.call(adapters.describe, own.module, own.function, folder, own.operator)
            way = way._replace(
                definition=found.source, adapter=found.adapter, operator=own.operator
            )
    if own:
        _preload_compiler(way, runtime, asked.try_limit)
        return Prepared(backend.name, asked.mode, way, digest(found.code), found.packages, False)
    is_warm = adapter.forks_after_compiling and runtime.probe.forks_ready and not way.device
    if is_warm:
        runtime.probe.prepare(tasks.try_out, way)
    return Prepared(backend.name, asked.mode, way, None, way.abilities.packages, is_warm)


def _preload_compiler(way: Way, runtime: Runtime, seconds: float) -> None:
    if "graphs" in BY_NAME[way.framework].parts:
        modules: Sequence[str] = ()
        # A backend that dies here will die in the checks too, which then say so.
        with contextlib.suppress(CallError, DiedError), Worker(runtime.probe, seconds) as worker:
            modules = worker.call(tasks.compiler_modules, way)
        for module in modules:
            runtime.probe.preload(module)
