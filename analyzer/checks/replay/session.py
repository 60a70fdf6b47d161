"""How every task here runs: over a catalog's chosen calls, in parallel, with a journal.

    with Session("ops", settings, observer) as session:
        runtime = session.start()
        usages = session.run(session.jobs, measure, Usage, [runtime])   # measure(job, seat)
        stored.save(Operators(**session.header(runtime), usages=usages), session.folder)

The journal is deleted when the block ends well, so results are saved inside it.
"""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from analyzer.checks import stored
from analyzer.checks.replay.jobs import Job, choose, find_catalog, jobs_of
from analyzer.checks.replay.journal import Journal, Result, owning
from analyzer.checks.replay.runtime import Runtime
from analyzer.checks.stored import Stored
from lib_scraping.environments import interpreter_for
from lib_scraping.errors import InputError, StoppedError
from lib_scraping.scraper.fingerprints import digest
from lib_scraping.workers import Seat, in_parallel, worker_count


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field is the flag or argument with the same name."""

    library: str
    patterns: Sequence[str] = ()
    out: Path = Path("result")
    python: Path | None = None
    processes: int = 1
    time_limit: float | None = None
    try_limit: float = 60
    """The seconds allowed for each step that a probe function marks."""


class Observer:
    """Hears of a task's progress. This one says nothing."""

    def note(self, message: str) -> None:
        """Something that the user would want to know."""

    def begin(self, total: int, done: int) -> None:
        """The work is known. `done` counts what earlier runs have journalled."""

    def advance(self, name: str) -> None:
        """One more call has its result."""


class Runner:
    """Runs a task's jobs. Only one run of a task at a time can have a folder."""

    def __init__(self, task: str, folder: Path, settings: Settings, observer: Observer) -> None:
        self.folder, self.settings, self.observer = folder, settings, observer
        self._deadline = settings.time_limit and time.monotonic() + settings.time_limit
        self._stack = contextlib.ExitStack()
        self._journal = self._stack.enter_context(owning(folder, task))

    def open(
        self, python: Path, preload: Iterable[str] = (), variables: Mapping[str, str] | None = None
    ) -> Runtime:
        """The library in this interpreter, until the task ends."""
        self.observer.note(f"Importing {self.library} with {python}")
        return self._stack.enter_context(Runtime(python, self.library, preload, variables))

    @property
    def library(self) -> str:
        return self.folder.name

    @property
    def seconds_left(self) -> float | None:
        return self._deadline and max(self._deadline - time.monotonic(), 1e-3)

    def header(self, runtime: Runtime) -> dict[str, Any]:
        """The fields that every `Document` has."""
        version, environment = runtime.version, runtime.environment
        return {"library": self.library, "version": version, "environment": environment}

    def earlier(self, kind: type[Stored], runtime: Runtime) -> Stored | None:
        """The stored results if they are from the same environment, for a part run to add to."""
        try:
            document = stored.load(kind, self.folder)
        except InputError as error:
            self.observer.note(f"The stored results will be replaced. {error}")
            return None
        return document if document and document.environment == runtime.environment else None

    def run(
        self,
        jobs: Sequence[Job],
        work: Callable[..., Result],
        result: type[Result],
        runtimes: Sequence[Runtime],
        options: object = None,
    ) -> list[Result]:
        """`work(job, *seats)` for each job, in order, with a `Seat` in each of the runtimes.

        `result` is the type that `work` returns, which msgspec must be able to store. The `repr`
        of `options` holds whatever else decides a result. Raises `StoppedError` if the run must
        be resumed.
        """
        state = digest([r.environment for r in runtimes], self.settings.try_limit, options)
        keyed = {digest(state, job): job for job in jobs}
        journal = Journal(self._journal, result)
        pending = [key for key in keyed if key not in journal.results]

        @contextlib.contextmanager
        def lane() -> Iterator[Callable[[str], tuple[str, Result]]]:
            with contextlib.ExitStack() as stack:
                limit = self.settings.try_limit
                seats = [stack.enter_context(Seat(r.probe, limit)) for r in runtimes]
                yield lambda key: (key, work(keyed[key], *seats))

        self.observer.begin(len(keyed), len(keyed) - len(pending))
        lanes = min(worker_count(self.settings.processes), len(pending))
        try:
            with contextlib.closing(in_parallel(pending, lanes, lane, self._deadline)) as results:
                for key, found in results:
                    journal.add(key, found)
                    self.observer.advance(keyed[key].name)
        except (KeyboardInterrupt, TimeoutError) as stop:
            if (done := sum(key in journal.results for key in keyed)) < len(keyed):
                cause = "The time limit is reached" if isinstance(stop, TimeoutError) else "Stopped"
                raise StoppedError(
                    f"{cause} with {done:,} of {len(keyed):,} calls done. "
                    "Run the same command again to resume."
                ) from None
        return [journal.results[key] for key in keyed]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)


class Session(Runner):
    """A task over one catalog, in that catalog's environment."""

    def __init__(self, task: str, settings: Settings, observer: Observer) -> None:
        self.catalog, folder = find_catalog(settings.out, settings.library)
        self.entries = choose(self.catalog, settings.library, settings.patterns)
        """Those that were asked for, whether or not they have a call."""
        self.jobs = jobs_of(self.catalog, self.entries)
        if not self.jobs:
            asked = ", ".join(settings.patterns) or settings.library
            raise InputError(f"Nothing in {asked} has a verified call. `everycall show` says why.")
        super().__init__(task, folder, settings, observer)

    @property
    def frameworks(self) -> list[str]:
        return sorted({job.framework for job in self.jobs if job.framework})

    def start(
        self, preload: Iterable[str] = (), variables: Mapping[str, str] | None = None
    ) -> Runtime:
        """The library with its frameworks and `preload`, which workers then need not import."""
        out, python = self.settings.out, self.settings.python
        python = interpreter_for(self.library, out=out, python=python, say=self.observer.note)
        return self.open(python, [*self.frameworks, *preload], variables)
