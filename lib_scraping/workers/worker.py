"""One thread's sandboxed process, which is started when needed and replaced when it is lost."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Self

from everycall.lib_scraping.probe.run import state
from everycall.lib_scraping.workers.probe import IMPORT_SECONDS, P, Probe
from everycall.lib_scraping.workers.process import CallError, DiedError, Process, Result

_CALLS_PER_PROCESS = 500
"""Frameworks keep what they compile, so a process's memory grows until it is replaced."""


class Worker:
    """Allows `seconds` for each step that a called function marks.

    A shorter `blocked_seconds` ends a step sooner if it waits on a lock with no thread at work.
    """

    def __init__(
        self, probe: Probe, seconds: float = IMPORT_SECONDS, blocked_seconds: float | None = None
    ) -> None:
        self._probe, self._limits = probe, (seconds, blocked_seconds)
        self._process: Process | None = None
        self._watch: partial[None] | None = None
        self._is_watched = False
        self.calls = 0
        """How many calls the present process has had, any of which may have left a trace."""

    def call(self, function: Callable[P, Result], /, *args: P.args, **kwargs: P.kwargs) -> Result:
        """Raises `CallError` or `DiedError` if the function raises or dies in a fresh process."""
        return self.confirmed(partial(self.call_once, function, *args, **kwargs))

    def call_once(
        self, function: Callable[P, Result], /, *args: P.args, **kwargs: P.kwargs
    ) -> Result:
        """Like `call`, but with no second attempt."""
        if self.calls >= _CALLS_PER_PROCESS:
            self.close()
        self._process = self._process or self._probe.fork()
        self.calls += 1
        try:
            if self._watch and not self._is_watched:
                self._is_watched = True
                self._process.call(self._watch, IMPORT_SECONDS)
            return self._process.call(partial(function, *args, **kwargs), *self._limits)
        finally:
            if not self._process.alive:
                self.close()

    def confirmed(
        self, attempt: Callable[[], Result], failed: Callable[[Result], object] = lambda _: False
    ) -> Result:
        """Make an attempt, and again in a fresh process if it fails or dies in a used one.

        Earlier calls can leave settings, caches and a tracer's stand-ins behind. A hang is not
        waited for twice.
        """
        was_fresh = not self.calls
        try:
            result = attempt()
            if was_fresh or not failed(result):
                return result
        except CallError:
            if was_fresh:
                raise
        except DiedError as death:
            if was_fresh or death.reason == "hung":
                raise
        self.close()
        return attempt()

    @contextlib.contextmanager
    def watched(self, library: str, target: str) -> Iterator[None]:
        """End the process if the block's calls of `target` leave it unfit for other calls."""
        self._watch, self._is_watched = partial(state.watch, library, target), False
        try:
            yield
            if not self._process or not self._is_watched:
                return
            with contextlib.suppress(CallError, DiedError):
                if not self._process.call(partial(state.is_spoilt, target), *self._limits):
                    return
            self.close()
        finally:
            self._watch = None

    def twin(self) -> "Worker":
        """A worker that is no relative of this one. See `Probe.twin`."""
        return Worker(self._probe.twin(), *self._limits)

    def close(self) -> None:
        """End the process. A later call gets a fresh one."""
        if self._process:
            self._process.close()
        self._process, self.calls, self._is_watched = None, 0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def around_fatal_steps(
    probe: Probe, seconds: float, function: Callable[[dict[str, str]], Result]
) -> Result:
    """Call `function(fatal)` until it survives. It skips the steps in `fatal`, which says how
    each of them killed a worker. Raises `DiedError` for a death that no new step explains."""
    fatal: dict[str, str] = {}
    with Worker(probe, seconds) as worker:
        while True:
            try:
                return worker.call(function, fatal)
            except DiedError as death:
                if not death.step or death.step in fatal:
                    raise
                fatal[death.step] = str(death)
