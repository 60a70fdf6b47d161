"""A library running in the sandbox, and the workers that replay its calls."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

from lib_scraping.environments import environment_for, find_library
from lib_scraping.probe.names import root_of
from lib_scraping.scraper.fingerprints import digest
from lib_scraping.workers import DiedError, Probe, Worker
from lib_scraping.workers.probe import IMPORT_SECONDS

# A compiler holds several copies of a model's weights.
_MEMORY_BYTES = 8 << 30
_CALLS_PER_WORKER = 400
"""Frameworks keep what they compile, so a worker's memory grows until it is replaced."""


class Runtime:
    """One environment of a library, with the library and `preload` imported."""

    def __init__(
        self,
        python: Path,
        library: str,
        preload: Iterable[str] = (),
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.python = python
        self.probe = Probe(python, variables=variables, memory=_MEMORY_BYTES)
        try:
            for module in dict.fromkeys([*preload, root_of(library), library]):
                self.probe.preload(module)
            with self.probe.worker() as worker:
                describe = "lib_scraping.probe.identity:describe"
                identity = worker.call(describe, {"library": library}, IMPORT_SECONDS)
            packages = environment_for(find_library(library), python=python).requirements
        except BaseException:
            self.probe.close()
            raise
        self.version: str | None = identity["version"]
        self.frameworks: list[str] = identity["frameworks"]
        """Those that the library seems to use."""
        self.environment = digest(packages, identity["code"])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.probe.close()


class Seat:
    """One thread's worker, which is started when it is needed and replaced when it is lost."""

    def __init__(self, probe: Probe, seconds: float) -> None:
        self._probe, self._seconds = probe, seconds
        self._worker: Worker | None = None
        self.calls = 0
        """How many calls the present worker has had, any of which may have left a trace."""

    @property
    def worker(self) -> Worker:
        self._worker = self._worker or self._probe.worker()
        return self._worker

    def call(self, function: str, **arguments: object) -> Any:
        """Call `module:function` in the sandbox.

        Raises `CallError` if it raises. A death is blamed on it, by `DiedError`, only if it also
        kills a worker that has run nothing else, or if it ran out of time.
        """
        if self.calls >= _CALLS_PER_WORKER:
            self.vacate()
        while True:
            self.calls += 1
            try:
                return self.worker.call(function, arguments, self._seconds)
            except DiedError as death:
                is_to_blame = self.calls == 1 or death.reason == "hung"
                self.vacate()
                if is_to_blame:
                    raise

    def vacate(self) -> None:
        """Give the next call a fresh worker."""
        if self._worker:
            self._worker.close()
        self._worker, self.calls = None, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.vacate()
