"""Profiles catalog entries and users' own models in the sandbox, into a log folder."""

import base64
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from analyzer.traces.probe.profilers import PROFILERS
from lib_scraping.catalog import select
from lib_scraping.environments import interpreter_for
from lib_scraping.errors import InputError
from lib_scraping.files import read_text, replace_files
from lib_scraping.workers import CallError, DiedError, Probe, in_parallel

STEP_SECONDS = 300
# A user's model is far larger than any call of a catalog.
_MEMORY_BYTES = 16 << 30

_IMPORT = re.compile(r"^\s*(?:import|from)\s+(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Job:
    name: str
    """The name of its run."""
    library: str | None
    """What decides its interpreter, and is imported first."""
    source: Mapping[str, object]
    framework: str | None
    folder: Path | None = None
    """A user's folder, which the sandbox may read."""


@dataclass(frozen=True)
class Recording:
    """A trace file, or why there is none."""

    name: str
    file: Path | None = None
    error: str | None = None


def plan(targets: Sequence[str], out: Path, framework: str | None = None) -> list[Job]:
    """A job for each `model.py:function`, and for each call that a name or pattern selects."""
    if framework and framework not in PROFILERS:
        raise InputError(f"There is no profiler for {framework}. Choose {', '.join(PROFILERS)}.")
    files = [target for target in targets if re.search(r"\.py(:|$)", target, re.IGNORECASE)]
    patterns = [target for target in targets if target not in files]
    wanted = [framework] if framework else list(PROFILERS)
    from_catalogs = [
        Job(
            entry.name,
            catalog.library,
            {"name": entry.name, "kind": entry.kind, "code": call.code, "imports": call.imports},
            call.framework,
        )
        for catalog, entry in select(out, patterns)
        for call in entry.calls
        if call.framework in wanted
    ]
    if patterns and not from_catalogs:
        raise InputError(
            f"No entry that matches {', '.join(patterns)} has a call on the tensors of "
            f"{' or '.join(wanted)}. `everycall show` prints what they have."
        )
    from_files: dict[str, Job] = {}
    for job in (_file_job(target, framework) for target in files):
        if from_files.setdefault(job.name, job) != job:
            raise InputError(f"Two models are named {job.name}. Record each with its own -o.")
    return [*from_files.values(), *from_catalogs]


def run(
    jobs: Iterable[Job],
    logdir: Path,
    *,
    out: Path,
    python: Path | None = None,
    steps: int = 3,
    processes: int = 1,
) -> Iterator[Recording]:
    """Write `logdir/NAME/FRAMEWORK.trace.json.gz` for each job, replacing any that was there."""
    together: dict[tuple[str | None, Path | None], list[Job]] = defaultdict(list)
    for job in jobs:
        together[job.library, job.folder].append(job)
    for (library, folder), group in together.items():
        interpreter = Path(sys.executable)
        if library or python:
            interpreter = interpreter_for(library or "", out=out, python=python)
        preload = [library] if library else []
        readable = [folder] if folder else []
        with Probe(interpreter, preload, readable=readable, memory=_MEMORY_BYTES) as probe:
            lane = partial(_lane, probe, logdir, steps)
            yield from in_parallel(group, min(processes, len(group)), lane)


def _file_job(target: str, framework: str | None) -> Job:
    name, _, function = target.rpartition(":")
    if not name or not function.isidentifier():
        raise InputError(
            f"{target} names no function. Write FILE.py:FUNCTION, for a function that takes no "
            "arguments and returns (model, inputs)."
        )
    imported = _IMPORT.findall(read_text(Path(name)))
    library = framework or next((module for module in imported if module in PROFILERS), None)
    path = Path(name).resolve()
    source = {"file": str(path), "function": function}
    return Job(f"{Path(name).stem}.{function}", library, source, framework, path.parent)


@contextmanager
def _lane(probe: Probe, logdir: Path, steps: int) -> Iterator[Callable[[Job], Recording]]:
    worker = probe.worker()

    def record(job: Job) -> Recording:
        nonlocal worker
        if not worker.alive:
            worker.close()
            worker = probe.worker()
        arguments = {"source": job.source, "framework": job.framework, "steps": steps}
        try:
            answer = worker.call("analyzer.traces.probe.recording:record", arguments, STEP_SECONDS)
        except (CallError, DiedError) as error:
            return Recording(job.name, error=str(error))
        file = logdir / _file_name(job.name) / _file_name(f"{answer['framework']}.trace.json.gz")
        replace_files({file: base64.b64decode(answer["gzip"])})
        return Recording(job.name, file)

    try:
        yield record
    finally:
        worker.close()


def _file_name(name: str) -> str:
    return re.sub(r"^\.|[^\w.-]", "_", name)
