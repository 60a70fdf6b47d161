"""Compiles catalog entries or a user's models in the sandbox, and stores what each pass did."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from everycall.analyzer.passes.compilers import COMPILERS
from everycall.analyzer.passes.dumps import remove_model
from everycall.analyzer.passes.model import Node, Snapshot
from everycall.analyzer.passes.probe.timeline import Snapshots, record_passes
from everycall.analyzer.passes.snapshots.changes import diff
from everycall.analyzer.passes.snapshots.recorder import Recorder
from everycall.analyzer.workloads import MEMORY_BYTES, Workload, find_workloads
from everycall.lib_scraping.environments import interpreter_for
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.workers import CallError, DiedError, Probe, Worker, in_workers

PASS_SECONDS = 600

_PROBE = "everycall.analyzer.passes.probe"


@dataclass(frozen=True)
class Settings:
    """How to compile, and where the dumps go. `disable` holds pass names or shell-style patterns.

    An option that the compiler lacks is an `InputError`.
    """

    compiler: str
    run: str
    dump_dir: Path
    dynamic: bool = False
    freezing: bool = False
    disable: Sequence[str] = ()

    def __post_init__(self) -> None:
        for option in ("dynamic", "freezing", "disable"):
            able = [name for name, compiler in COMPILERS.items() if option in compiler.options]
            if getattr(self, option) and self.compiler not in able:
                raise InputError(f"--{option} works with {', '.join(able)}, not {self.compiler}.")

    @property
    def adapter(self) -> str:
        return f"{_PROBE}.{COMPILERS[self.compiler].module}"


class Compilation(msgspec.Struct, frozen=True):
    """`changes` counts the sub-graphs of each pass that had an effect, in pipeline order.

    `disabled` has the patterns that met a pass. With an `error`, nothing was written.
    """

    model: str
    steps: int = 0
    changes: dict[str, int] = {}
    disabled: list[str] = []
    error: str | None = None


def plan(given: Iterable[str], compiler: str, out: Path) -> list[Workload]:
    """What to compile. An entry with calls in several frameworks gives the first."""
    by_name: dict[str, Workload] = {}
    for target in find_workloads(given, COMPILERS[compiler].frameworks, out):
        by_name.setdefault(target.name, target)
    return list(by_name.values())


def record(
    targets: Iterable[Workload],
    settings: Settings,
    *,
    out: Path,
    python: Path | None = None,
    processes: int = 1,
) -> Iterator[Compilation]:
    """Record each, and yield its outcome once it is stored. A failure costs only its target."""
    by_library = defaultdict(list)
    for target in targets:
        by_library[target.library or settings.compiler].append(target)
    for library, own in by_library.items():
        with start_probe(interpreter_for(library, out=out, python=python), settings, own) as probe:
            work = partial(record_in, settings=settings)
            yield from in_workers(work, own, probe, PASS_SECONDS, processes)


def start_probe(python: Path, settings: Settings, targets: Iterable[Workload]) -> Probe:
    """A probe that has the compiler imported, and can read the targets' files."""
    folders = [target.file.parent for target in targets if target.file]
    probe = Probe(python, readable=folders, memory=MEMORY_BYTES)
    try:
        probe.preload(settings.adapter)
    except InputError as error:
        probe.close()
        cause = str(error).replace(settings.adapter, settings.compiler)
        raise InputError(f"{cause}. Install {settings.compiler} there, or pass --python.") from None
    return probe


def record_in(target: Workload, worker: Worker, settings: Settings) -> Compilation:
    options = {name: True for name in ("dynamic", "freezing") if getattr(settings, name)}
    try:
        answer = worker.call(
            record_passes, settings.adapter, target.source, settings.disable, options
        )
    except CallError as error:
        return Compilation(target.name, error=str(error))
    except DiedError as death:
        return Compilation(target.name, error=f"the process {death}")
    return _store(target.name, answer, settings)


def _store(model: str, timeline: Snapshots, settings: Settings) -> Compilation:
    if not timeline.graphs:
        return Compilation(model, error="the compiler made no graph of it")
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
    return Compilation(model, steps, dict(changes), timeline.disabled)
