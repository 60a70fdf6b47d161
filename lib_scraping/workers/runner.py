"""The one resumable runner: it holds a library's folder, journals each result, and keeps time."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec

from everycall.lib_scraping import frameworks, locks
from everycall.lib_scraping.catalog.journal import JOURNAL
from everycall.lib_scraping.environments import environment_for, find_library
from everycall.lib_scraping.errors import StoppedError
from everycall.lib_scraping.files import remove_drafts, replace_files
from everycall.lib_scraping.fingerprints import digest, own_code
from everycall.lib_scraping.journal import Journal, Line
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.probe.run.state import prepare_watching
from everycall.lib_scraping.workers.command import Import, one_command
from everycall.lib_scraping.workers.parallel import Pool, in_parallel, worker_count
from everycall.lib_scraping.workers.probe import Probe
from everycall.lib_scraping.workers.process import Result
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.worker import Worker

# A compiler holds several copies of a model's weights.
_MEMORY_BYTES = 8 << 30
_HOW_TO_RESUME = "Run the same command again to resume."


class _Named(Protocol):
    @property
    def name(self) -> str: ...


Item = TypeVar("Item", bound=_Named)


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """Each field is the flag or argument with the same name."""

    library: str
    out: Path = Path("result")
    python: Path | None = None
    processes: int = 1
    shard: tuple[int, int] | None = None
    time_limit: float | None = None
    try_limit: float = 60
    """The seconds allowed for each step that a probe function marks."""
    search_path: Sequence[Path] = ()
    """Folders to import from before the interpreter's own. No flag sets it."""

    @property
    def is_partial(self) -> bool:
        """Whether the run leaves out some of the library."""
        return bool(self.shard)


class Runner(contextlib.ExitStack[Any]):
    """One run of a task, such as `check`. Only one run of it at a time can have a folder.

    The journal is deleted when the `with` block ends well, so results are saved inside it.
    """

    def __init__(self, task: str, folder: Path, settings: RunSettings, observer: Observer) -> None:
        super().__init__()
        self.folder, self.library = folder, folder.name
        self.settings, self.observer = settings, observer
        self._deadline = settings.time_limit and time.monotonic() + settings.time_limit
        is_scrape = task == "scrape"
        self._unit = "callables" if task in ("scrape", "vary") else "calls"
        self._journal = folder / (JOURNAL if is_scrape else f"{task}.{JOURNAL}")
        self.enter_context(locks.owning(folder, "" if is_scrape else task))
        self._command = self.enter_context(one_command())
        self._left_over: Sequence[object] = ()
        self._used: set[str] = set()
        self._pools: dict[Probe, Pool[Worker]] = {}
        self._journals: dict[object, Journal[Any]] = {}
        """By the type of result. A task may `run` hundreds of times."""
        self.push(lambda failure, *_: None if failure else self._clear_journal())

    @property
    def seconds_left(self) -> float | None:
        return self._deadline and max(self._deadline - time.monotonic(), 1e-3)

    def open(
        self,
        python: Path,
        preload: Sequence[str] = (),
        variables: Mapping[str, str] | None = None,
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        device: str | None = None,
    ) -> Runtime:
        """The library in this interpreter, with `preload` imported too, until the task ends."""
        environment = environment_for(find_library(self.library), python=python)
        first = [module for module in preload if module in frameworks.BY_NAME]
        wanted = Import(
            environment, self.library, first, variables or {}, readable, writable, device
        )
        runtime = self.imported(wanted, _MEMORY_BYTES)
        for module in preload:
            runtime.probe.preload(module)
        return runtime

    def imported(self, wanted: Import, memory: int) -> Runtime:
        if self._command.has_advanced and self._deadline and time.monotonic() > self._deadline:
            raise StoppedError(f"The time limit is reached. {_HOW_TO_RESUME}")
        runtime = self._command.runtime(wanted, memory, self.observer.note)
        self.enter_context(runtime.probe)
        return runtime

    def run(
        self,
        jobs: Sequence[Item],
        work: Callable[..., Result],
        result: type[Result],
        runtimes: Sequence[Runtime],
        options: object = None,
        tell: Callable[[Item, Result], None] = lambda *_: None,
    ) -> list[Result]:
        """`work(job, *workers)` for each job, in order, with a `Worker` in each of the runtimes.

        A job that changes its process, as by setting a default dtype, is the last to use it.
        `result` is the type that `work` returns, which msgspec must be able to store. The `repr`
        of a job and of `options` holds whatever else decides a result. Raises `StoppedError` if
        the run must be resumed, and `tell` has then heard of all the results that there are.
        """
        limit, count = self.settings.try_limit, worker_count(self.settings.processes)
        state = digest([runtime.environment for runtime in runtimes], own_code(), limit, options)
        if result not in self._journals:
            self._journals[result] = Journal(self._journal, tuple[str, result])  # type: ignore[valid-type]
        journal: Journal[tuple[str, Result]] = self._journals[result]
        pools = [self._pool(runtime, count) for runtime in runtimes]

        def keyed(job: Item) -> tuple[str, Result]:
            with contextlib.ExitStack() as stack:
                workers = [stack.enter_context(pool.borrowed()) for pool in pools]
                for worker in workers:
                    stack.enter_context(worker.watched(self.library, job.name))
                return digest(state, job), work(job, *workers)

        known, by_key = dict(journal.lines), {digest(state, job): job for job in jobs}
        for key in filter(known.__contains__, by_key):
            tell(by_key[key], known[key])
        pending = [job for key, job in by_key.items() if key not in known]
        known |= self.finish(
            pending, keyed, journal, len(jobs), count, lambda line: tell(by_key[line[0]], line[1])
        )
        self._used.update(by_key)
        self.pass_on([(key, known[key]) for key in known.keys() - self._used])
        return [known[digest(state, job)] for job in jobs]

    def _pool(self, runtime: Runtime, count: int) -> Pool[Worker]:
        """One for all the runs of a task."""
        if (probe := runtime.probe) not in self._pools:
            probe.prepare(prepare_watching, self.library)
            self._pools[probe] = Pool(Worker(probe, self.settings.try_limit) for _ in range(count))
            self.callback(self._pools[probe].close)
        return self._pools[probe]

    def pass_on(self, lines: Sequence[object]) -> None:
        """Leave these lines in the journal if this run is partial: a stopped one may need them."""
        if self.settings.is_partial or self.settings.library not in ("", self.library):
            self._left_over = lines

    def finish(
        self,
        pending: Sequence[Item],
        work: Callable[[Item], Line],
        journal: Journal[Line],
        total: int,
        threads: int,
        tell: Callable[[Line], None] = lambda _: None,
    ) -> list[Line]:
        """Do what is left of `total` items, and `tell` of each result once it is journalled."""
        lines, done = list[Line](), total - len(pending)
        self.observer.begin(total, done)
        at_least = int(not self._command.has_advanced)  # so that every run gets somewhere
        results = in_parallel(work, pending, threads, self._deadline, at_least)
        try:
            with contextlib.closing(results):
                for item, line in results:
                    journal.add(line)
                    self._command.has_advanced = True
                    lines.append(line)
                    tell(line)
                    self.observer.advance(item.name)
        except (KeyboardInterrupt, TimeoutError) as stop:
            if len(lines) < len(pending):
                cause = "The time limit is reached" if isinstance(stop, TimeoutError) else "Stopped"
                raise StoppedError(
                    f"{cause} with {done + len(lines):,} of {total:,} {self._unit} done. "
                    + _HOW_TO_RESUME
                ) from None
        return lines

    def _clear_journal(self) -> None:
        remove_drafts(self._journal)
        if self._left_over:
            replace_files({self._journal: msgspec.json.Encoder().encode_lines(self._left_over)})
        else:
            self._journal.unlink(missing_ok=True)
