"""The tool's side of one sandboxed process: calling it, timing it, and telling how it died."""

import json
import os
import pickle
import select
import signal
import socket
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import msgspec

from everycall.lib_scraping.errors import EverycallError
from everycall.lib_scraping.probe.host.channel import MARK_BYTES, Channel, read_mark

Result = TypeVar("Result")

_PICKLE_PROTOCOL = 5
"""The newest that Python 3.10 reads."""
_POLL_SECONDS = 0.1
_LOG_TAIL_BYTES = 4096


class CallError(EverycallError):
    """The called function raised. The process is still there."""

    def __init__(self, summary: str, traceback: str) -> None:
        super().__init__(summary)
        self.add_note(traceback)


class DiedError(EverycallError):
    """The process is gone. The message says how; `step` is the last thing that it marked."""

    def __init__(self, reason: str, detail: str, step: str) -> None:
        super().__init__(f"{reason} ({detail})")
        self.reason = reason
        """One of `crashed`, `exited`, `hung` and `out of memory`."""
        self.detail = detail
        self.step = step


class Process:
    """The files shared with a process, which is then started by someone else and `attach`ed."""

    def __init__(self, memory: int) -> None:
        ours, self.theirs = socket.socketpair()
        self.channel = Channel(ours)
        self.mark = tempfile.TemporaryFile()  # noqa: SIM115
        self.mark.truncate(MARK_BYTES)
        self.log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self.memory = memory
        self.alive = False

    @property
    def shared(self) -> list[int]:
        """The open files that a fork must be sent."""
        return [self.theirs.fileno(), self.mark.fileno(), self.log.fileno()]

    def attach(self, pid: int | None, end: Callable[[], int]) -> None:
        """`end` kills the process if it still runs, and returns its exit code."""
        self.theirs.close()
        self.pid, self._end, self.alive = pid, end, True

    def call(
        self,
        request: partial[Result],
        seconds: float,
        blocked_seconds: float | None = None,
        descriptors: Sequence[int] = (),
    ) -> Result:
        if not self.alive:
            raise DiedError("exited", "it was closed", "")
        self.log.truncate(0)
        try:
            self.channel.send(pickle.dumps(request, _PICKLE_PROTOCOL), descriptors)
            self._await_reply(seconds, blocked_seconds or seconds)
            self.channel.connection.settimeout(max(seconds, 60))
            reply = json.loads(self.channel.receive())  # which, unlike msgspec, reads NaN
        except (EOFError, OSError, ValueError):
            raise self._death() from None
        if "error" in reply:
            raise CallError(reply["error"], reply["traceback"])
        try:
            result: Result = msgspec.convert(reply["result"], _returned_by(request.func))
        except msgspec.ValidationError as error:
            raise CallError(f"its answer has the wrong form: {error}", "") from None
        return result

    def close(self) -> None:
        if self.alive:
            self.alive = False
            self._end()
        for file in (self.channel.connection, self.theirs, self.mark, self.log):
            file.close()

    def _await_reply(self, seconds: float, blocked_seconds: float) -> None:
        steps, ticks, began, last_ran = -1, -1, 0.0, 0.0
        while not select.select([self.channel.connection], [], [], _POLL_SECONDS)[0]:
            now, (count, _) = self._clock(), read_mark(self.mark.fileno())
            if count != steps:
                steps, began = count, now
            if ticks != (ticks := self._cpu_ticks()) or not self._is_blocked():
                last_ran = now
            if now - began > seconds:
                raise self._death(("hung", f"no result after {seconds:g} s"))
            if now - last_ran > blocked_seconds:
                raise self._death(("hung", f"waiting on a lock for {blocked_seconds:g} s"))
            # RLIMIT_DATA refuses most large allocations, but does not count shared mappings.
            if self._status("statm", 1) * os.sysconf("SC_PAGESIZE") > self.memory:
                raise self._death(("out of memory", f"over {self.memory >> 20} MiB"))

    def _clock(self) -> float:
        """Time, less what the process spent waiting for a core: a busy machine is not a hang."""
        waits = (self._status(f"task/{thread}/schedstat", 1) for thread in self._threads())
        return time.monotonic() - max(waits, default=0) / 1e9

    def _is_blocked(self) -> bool:
        """Whether it waits on a lock, and none of its threads is only waiting for a core."""
        stats = (self._status_of(f"task/{thread}/stat") for thread in self._threads())
        return b"futex" in self._status_of("wchan") and not any(b") R " in each for each in stats)

    def _threads(self) -> list[str]:
        try:
            return [each.name for each in Path(f"/proc/{self.pid}/task").iterdir()]
        except OSError:
            return []

    def _cpu_ticks(self) -> int:
        """User and system time, over all threads."""
        return sum(map(int, self._status_of("stat").rpartition(b")")[2].split()[11:13]))

    def _status(self, file: str, field: int) -> int:
        return int((self._status_of(file) or b"0 0").split()[field])

    def _status_of(self, file: str) -> bytes:
        try:
            return Path(f"/proc/{self.pid}/{file}").read_bytes()
        except OSError:
            return b""

    def _death(self, known: tuple[str, str] | None = None) -> DiedError:
        _, step = read_mark(self.mark.fileno())
        self.alive = False
        code = self._end()
        if known:
            return DiedError(*known, step)
        if code >= 0:
            reason, detail = "exited", f"with status {code}"
        else:
            reason, detail = "crashed", signal.strsignal(-code) or f"signal {-code}"
        size = os.fstat(self.log.fileno()).st_size
        tail = os.pread(self.log.fileno(), _LOG_TAIL_BYTES, max(0, size - _LOG_TAIL_BYTES))
        return DiedError(reason, ": ".join([detail, *_last_words(tail)]), step)


@cache
def _returned_by(function: Callable[..., object]) -> Any:
    return get_type_hints(function)["return"]


def _last_words(log: bytes) -> list[str]:
    """The last line that is not part of a native stack dump, less its time stamp and process id."""
    lines = [line for line in log.decode(errors="replace").splitlines() if line[:1].isalnum()]
    lines = [line for line in lines if not line.startswith(("Extension modules", "Current thread"))]
    return [line.split("] ", 1)[-1][:300] for line in lines[-1:]]
