"""Compiles catalog entries or a user's models in the sandbox, and stores what each pass did."""

import contextlib
import functools
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from analyzer.passes.changes import diff
from analyzer.passes.compilers import COMPILERS
from analyzer.passes.dumps import remove_model
from analyzer.passes.model import Node, Snapshot
from analyzer.passes.recorder import Recorder
from lib_scraping import catalog
from lib_scraping.environments import interpreter_for
from lib_scraping.errors import InputError
from lib_scraping.workers import CallError, DiedError, Probe, Worker, in_parallel

# A compiler holds several copies of a model's weights.
_MEMORY_BYTES = 16 << 30
_PROBE = "analyzer.passes.probe"


@dataclass(frozen=True)
class Settings:
    """How to compile, and where the dumps go. `disable` holds pass names or shell-style patterns.

    `seconds` is allowed for each pass. An option that the compiler lacks is an `InputError`.
    """

    compiler: str
    run: str
    dump_dir: Path
    dynamic: bool = False
    freezing: bool = False
    disable: Sequence[str] = ()
    seconds: float = 600

    def __post_init__(self) -> None:
        for option in ("dynamic", "freezing", "disable"):
            able = [name for name, compiler in COMPILERS.items() if option in compiler.options]
            if getattr(self, option) and self.compiler not in able:
                raise InputError(f"--{option} works with {', '.join(able)}, not {self.compiler}.")

    @property
    def adapter(self) -> str:
        return f"{_PROBE}.{COMPILERS[self.compiler].module}"


@dataclass(frozen=True)
class Job:
    """A model to record. `library` chooses the interpreter, and `source` is for `subjects`."""

    model: str
    library: str
    source: Mapping[str, object]


class Outcome(msgspec.Struct, frozen=True):
    """`changes` counts the sub-graphs of each pass that had an effect, in pipeline order.

    `disabled` has the patterns that met a pass. With an `error`, nothing was written.
    """

    model: str
    steps: int = 0
    changes: dict[str, int] = {}
    disabled: list[str] = []
    error: str | None = None


class _Pipeline(msgspec.Struct):
    start: list[int]
    steps: list[tuple[str, list[int] | None, bool]]


class _Timeline(msgspec.Struct):
    note: str
    nodes: list[tuple[str, str, tuple[str, ...], list[tuple[str, str]], str | None]]
    graphs: list[_Pipeline]
    disabled: list[str]


def find_jobs(targets: Iterable[str], compiler: str, out: Path) -> list[Job]:
    """A job for each `file.py:function`, and for each matching entry that the compiler can take."""
    jobs = []
    for target in targets:
        if ":" in target or target.lower().endswith(".py"):
            jobs.append(_file_job(target, compiler))
        elif found := entry_jobs(catalog.select(out, [target]), compiler):
            jobs += found
        else:
            wanted = " or ".join(COMPILERS[compiler].frameworks)
            raise InputError(f"No entry that matches {target} has a verified {wanted} call.")
    distinct: dict[str, Job] = {}
    for job in jobs:
        if distinct.setdefault(job.model, job) != job:
            raise InputError(f"Two models are named {job.model}. Record each with its own --model.")
    return list(distinct.values())


def entry_jobs(
    entries: Iterable[tuple[catalog.Catalog, catalog.Entry]], compiler: str
) -> list[Job]:
    """A job for each entry that has a call in one of the compiler's frameworks."""
    jobs = []
    for owner, entry in entries:
        for call in entry.calls:
            if call.framework in COMPILERS[compiler].frameworks:
                source = {"name": entry.name, "kind": entry.kind, "code": call.code}
                jobs.append(Job(entry.name, owner.library, {**source, "imports": call.imports}))
                break
    return jobs


def record(
    jobs: Sequence[Job],
    settings: Settings,
    *,
    out: Path,
    python: Path | None = None,
    processes: int = 1,
) -> Iterator[Outcome]:
    """Record each job, and yield its outcome once it is stored. A failure costs only its job."""
    for library in dict.fromkeys(job.library for job in jobs):
        own = [job for job in jobs if job.library == library]
        with start_probe(interpreter_for(library, out=out, python=python), settings, own) as probe:
            lane = functools.partial(_lane, probe, settings)
            yield from in_parallel(own, min(processes, len(own)), lane)


def start_probe(python: Path, settings: Settings, jobs: Iterable[Job]) -> Probe:
    """A probe that has the compiler imported, and can read the jobs' files."""
    folders = [Path(str(job.source["file"])).parent for job in jobs if "file" in job.source]
    probe = Probe(python, readable=folders, memory=_MEMORY_BYTES)
    try:
        probe.preload(settings.adapter)
    except InputError as error:
        probe.close()
        cause = str(error).replace(settings.adapter, settings.compiler)
        raise InputError(f"{cause}. Install {settings.compiler} there, or pass --python.") from None
    return probe


def record_in(worker: Worker, job: Job, settings: Settings) -> Outcome:
    """Record one job in a worker, which stays usable unless the compiler has killed it."""
    request = {
        "module": settings.adapter,
        "source": job.source,
        "disable": settings.disable,
        "options": {name: True for name in ("dynamic", "freezing") if getattr(settings, name)},
    }
    try:
        answer = worker.call(f"{_PROBE}.timeline:record", request, settings.seconds)
    except CallError as error:
        return Outcome(job.model, error=str(error))
    except DiedError as death:
        return Outcome(job.model, error=f"the process {death}")
    return _store(job.model, msgspec.convert(answer, _Timeline), settings)


def _file_job(target: str, compiler: str) -> Job:
    file, _, function = target.rpartition(":")
    if not file or not function.isidentifier():
        raise InputError(
            f"Name the function that returns (model, inputs), as in {file or target}:build."
        )
    path = Path(file).expanduser()
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    return Job(
        f"{path.stem}:{function}", compiler, {"file": str(path.resolve()), "function": function}
    )


@contextlib.contextmanager
def _lane(probe: Probe, settings: Settings) -> Iterator[Callable[[Job], Outcome]]:
    """One worker for job after job, since a compiler's first model costs the most."""
    worker = probe.worker()

    def run(job: Job) -> Outcome:
        nonlocal worker
        if not worker.alive:
            worker.close()
            worker = probe.worker()
        return record_in(worker, job, settings)

    try:
        yield run
    finally:
        worker.close()


def _store(model: str, timeline: _Timeline, settings: Settings) -> Outcome:
    if not timeline.graphs:
        return Outcome(model, error="the compiler made no graph of it")
    table = [
        (name, Node(kind, inputs, dict(attrs), shape))
        for name, kind, inputs, attrs, shape in timeline.nodes
    ]
    steps, changes = 0, Counter[str]()
    names = itertools.chain([model], (f"{model} (graph {n})" for n in itertools.count(2)))
    for graph, name in zip(timeline.graphs, names, strict=False):
        before: Snapshot = dict(table[row] for row in graph.start)
        with Recorder(
            settings.dump_dir, run=settings.run, model=name, note=timeline.note
        ) as recorder:
            for pass_name, rows, ran in graph.steps:
                after = before if rows is None else dict(table[row] for row in rows)
                if ran or diff(before, after):
                    recorder.record(pass_name, before, after)
                    steps += 1
                before = after
        changes.update(change.pass_name for change in recorder.changes)
    # An earlier recording may have broken into more graphs.
    while remove_model(settings.dump_dir, settings.run, next(names)):
        pass
    return Outcome(model, steps, dict(changes), timeline.disabled)
