"""Starts a library's interpreter in the sandbox, and forks workers from it."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from lib_scraping.errors import InputError
from lib_scraping.probe.host import boot
from lib_scraping.workers.process import CallError, DiedError, Process
from lib_scraping.workers.variables import probe_variables

MEMORY_BYTES = 3 << 30
IMPORT_SECONDS = 300

_FORK_SERVER = "lib_scraping.probe.host.forkserver"


class Worker:
    """A sandboxed process that has the probe's modules imported. For one thread at a time."""

    def __init__(self, process: Process, folder: Path) -> None:
        self._process = process
        self.folder = folder
        """Its working directory, which is deleted when it closes."""

    @property
    def alive(self) -> bool:
        return self._process.alive

    def call(
        self,
        function: str,
        arguments: Mapping[str, object],
        seconds: float,
        blocked_seconds: float | None = None,
    ) -> Any:
        """Call `module:function` there, allowing `seconds` for each step that it marks.

        A shorter `blocked_seconds` ends a step sooner if it waits on a lock with no thread at work.
        Raises `CallError` if the function raises, and `DiedError` if the process is lost.
        """
        return self._process.call(function, arguments, seconds, (), blocked_seconds)

    def close(self) -> None:
        self._process.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Probe:
    """A library's interpreter with `preload` imported, from which any thread can fork workers.

    Beside the environment's own files, workers can read only `readable`. `variables` are added to
    an environment that holds none of the user's secrets, and `$HOME` in them is the scratch
    folder. A module that cannot be imported raises
    `InputError`.
    """

    def __init__(
        self,
        python: Path,
        preload: Sequence[str] = (),
        *,
        readable: Sequence[Path] = (),
        variables: Mapping[str, str] | None = None,
        memory: int = MEMORY_BYTES,
    ) -> None:
        self._python, self._readable = python, readable
        self._variables, self._memory = variables or {}, memory
        self._lock = threading.RLock()
        self._inherited: list[tuple[str, Mapping[str, object]]] = []
        self._repeated: list[tuple[str, Mapping[str, object]]] = []
        self._start()
        try:
            self.protections: list[str] = self._ask("protections")
            for module in preload:
                self.preload(module)
        except DiedError as death:
            self.close()
            raise InputError(f"{python} could not start a probe: {death}.") from None
        except BaseException:
            self.close()
            raise

    @property
    def forks_ready(self) -> bool:
        """Whether a worker starts with everything imported, and so costs next to nothing."""
        return not self._repeated

    def preload(self, module: str) -> None:
        """Import a module for all later workers."""
        step = (f"{_FORK_SERVER}:preload", {"module": module})
        try:
            if self._repeated:
                with self.worker() as worker:
                    worker.call(*step, IMPORT_SECONDS)
            elif self._server.call(*step, IMPORT_SECONDS):
                self._inherited.append(step)
                return
            else:
                # It computed or started threads, so a fork would hang: each worker imports it.
                self.close()
                self._start()
        except (CallError, DiedError) as error:
            raise InputError(f"{self._python} cannot import {module}: {error}") from None
        self._repeated.append(step)

    def prepare(self, function: str, arguments: Mapping[str, object]) -> None:
        """Make a call that computes nothing, whose effect all later workers start with."""
        if self._repeated:
            self._repeated.append((function, arguments))
        else:
            self._server.call(function, arguments, IMPORT_SECONDS)
            self._inherited.append((function, arguments))

    def worker(self) -> Worker:
        process = Process(self._memory)
        with self._lock:
            folder = Path(tempfile.mkdtemp(prefix="worker-", dir=self._scratch))
            shared = [process.theirs.fileno(), process.mark.fileno(), process.log.fileno()]
            pid = self._ask("fork", shared, folder=str(folder), memory=self._memory)
        process.attach(pid, lambda: self._reap(pid))
        worker = Worker(process, folder)
        for function, arguments in self._repeated:
            worker.call(function, arguments, IMPORT_SECONDS)
        return worker

    def close(self) -> None:
        """End every process of this probe, and delete its scratch folder."""
        with self._lock:
            self._server.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _start(self) -> None:
        self._scratch = Path(tempfile.mkdtemp(prefix="everycall-")).resolve()
        self._server = server = Process(self._memory)
        their_lifeline, lifeline = os.pipe()
        shared = {
            "lifeline": their_lifeline,
            "channel": server.theirs.fileno(),
            "mark": server.mark.fileno(),
        }
        readable = [str(path.resolve()) for path in self._readable]
        settings = json.dumps({**shared, "scratch": str(self._scratch), "readable": readable})
        try:
            supervisor = subprocess.Popen(
                [self._python.absolute(), "-B", boot.__file__, settings],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=server.log,
                cwd=self._scratch,
                env=probe_variables(self._scratch, self._variables),
                pass_fds=tuple(shared.values()),
                start_new_session=True,  # Ctrl-C is the tool's to handle
            )
        except OSError as error:
            os.close(lifeline)
            server.close()
            self._scratch.rmdir()
            raise InputError(f"Cannot run {self._python}: {error.strerror}.") from None
        finally:
            os.close(their_lifeline)

        def end() -> int:
            os.close(lifeline)
            code = supervisor.wait()
            shutil.rmtree(self._scratch, ignore_errors=True)
            return code if code <= 128 else 128 - code

        server.attach(None, end)
        for function, arguments in self._inherited:
            server.call(function, arguments, IMPORT_SECONDS)

    def _ask(self, function: str, descriptors: Sequence[int] = (), **arguments: object) -> Any:
        with self._lock:
            return self._server.call(
                f"{_FORK_SERVER}:{function}", arguments, IMPORT_SECONDS, descriptors
            )

    def _reap(self, pid: int) -> int:
        with contextlib.suppress(DiedError):
            return int(self._ask("reap", pid=pid))
        return -9
