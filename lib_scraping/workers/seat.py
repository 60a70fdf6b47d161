"""One thread's worker, which is started when it is needed and replaced when it is lost."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from lib_scraping.workers.probe import Probe, Worker
from lib_scraping.workers.process import DiedError

_CALLS_PER_WORKER = 500
"""Frameworks keep what they compile, so a worker's memory grows until it is replaced."""


class Seat:
    """The limits are those of `Worker.call`."""

    def __init__(self, probe: Probe, seconds: float, blocked_seconds: float | None = None) -> None:
        self._probe, self._limits = probe, (seconds, blocked_seconds)
        self._worker: Worker | None = None
        self.calls = 0
        """How many calls the present worker has had, any of which may have left a trace."""

    def call(self, function: str, **arguments: object) -> Any:
        """Call `module:function` in the sandbox.

        Raises `CallError` if it raises. A death is blamed on it, by `DiedError`, only if it also
        kills a worker that has run nothing else, or if it ran out of time.
        """
        was_fresh = not self.calls
        try:
            return self.call_once(function, **arguments)
        except DiedError as death:
            if was_fresh or death.reason == "hung":
                raise
        return self.call_once(function, **arguments)

    def call_once(self, function: str, **arguments: object) -> Any:
        """Like `call`, but any death raises `DiedError`."""
        if self.calls >= _CALLS_PER_WORKER:
            self.vacate()
        self._worker = self._worker or self._probe.worker()
        self.calls += 1
        try:
            return self._worker.call(function, arguments, *self._limits)
        finally:
            if not self._worker.alive:
                self.vacate()

    def vacate(self) -> None:
        """Give the next call a fresh worker."""
        if self._worker:
            self._worker.close()
        self._worker, self.calls = None, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.vacate()


@contextmanager
def seated(
    probe: Probe, seconds: float, work: Callable[..., Any]
) -> Iterator[Callable[[Any], Any]]:
    """A lane for `in_parallel` that runs `work(item, seat=...)`, all in one seat."""
    with Seat(probe, seconds) as seat:
        yield partial(work, seat=seat)
