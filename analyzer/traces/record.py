"""Profiles catalog entries and users' own models in the sandbox, into a log folder."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from everycall.analyzer.traces.probe.recording import profile
from everycall.analyzer.workloads import MEMORY_BYTES, Workload, find_workloads
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.environments import interpreter_for
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text, replace_files
from everycall.lib_scraping.workers import CallError, DiedError, Probe, Worker, in_workers

STEP_SECONDS = 300
PROFILERS = frameworks.having("profiler")

_IMPORT = re.compile(r"^\s*(?:import|from)\s+(\w+)", re.MULTILINE)


@dataclass(frozen=True)
class Recording:
    """A trace file, or why there is none."""

    name: str
    file: Path | None = None
    error: str | None = None


def plan(given: Sequence[str], out: Path, framework: str | None = None) -> list[Workload]:
    """What to profile, each under the name of its run."""
    if framework and (lack := frameworks.lack(framework, "profiler")):
        raise InputError(lack)
    targets = find_workloads(given, [framework] if framework else PROFILERS, out)
    return [_as_run(each, each.file, framework) if each.file else each for each in targets]


def run(
    targets: Iterable[Workload],
    logdir: Path,
    *,
    out: Path,
    python: Path | None = None,
    steps: int = 3,
    processes: int = 1,
) -> Iterator[Recording]:
    """Write `logdir/NAME/FRAMEWORK.trace.json.gz` for each, replacing any that was there."""
    together: dict[tuple[str | None, Path | None], list[Workload]] = defaultdict(list)
    for target in targets:
        together[target.library, target.file and target.file.parent].append(target)
    record = partial(_record, logdir=logdir, steps=steps)
    for (library, folder), group in together.items():
        interpreter = Path(sys.executable)
        if library or python:
            interpreter = interpreter_for(library or "", out=out, python=python)
        preload = [library] if library else []
        readable = [folder] if folder else []
        with Probe(interpreter, preload, readable=readable, memory=MEMORY_BYTES) as probe:
            yield from in_workers(record, group, probe, STEP_SECONDS, processes)


def _as_run(model: Workload, file: Path, framework: str | None) -> Workload:
    imported = _IMPORT.findall(read_text(file))
    library = framework or next((module for module in imported if module in PROFILERS), None)
    return replace(model, name=model.name.replace(":", "."), library=library, framework=framework)


def _record(target: Workload, worker: Worker, logdir: Path, steps: int) -> Recording:
    try:
        trace = worker.call(profile, target.source, target.framework, steps)
    except (CallError, DiedError) as error:
        return Recording(target.name, error=str(error))
    file = logdir / _file_name(target.name) / _file_name(f"{trace.framework}.trace.json.gz")
    replace_files({file: trace.gzip})
    return Recording(target.name, file)


def _file_name(name: str) -> str:
    return re.sub(r"^\.|[^\w.-]", "_", name)
