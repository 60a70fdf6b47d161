"""Starts a library's interpreter in the sandbox, and forks workers from it."""

import contextlib
import copy
import json
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, Self

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.probe.host import boot, forkserver
from everycall.lib_scraping.workers.devices import Devices
from everycall.lib_scraping.workers.process import CallError, DiedError, Process, Result
from everycall.lib_scraping.workers.variables import probe_variables

MEMORY_BYTES = 3 << 30
IMPORT_SECONDS = 300

P = ParamSpec("P")


class Probe:
    """A library's interpreter with `preload` imported, from which any thread can fork workers.

    Beside the environment's own files, workers can read only `readable`, and beside their scratch
    folder they can write only `writable`. `variables` are added to an environment that holds none
    of the user's secrets, and `$HOME` in them is the scratch folder. A module that cannot be
    imported raises `InputError`. With a `device` such as `cuda`, workers can use that, and each
    makes its own imports, since no fork can use a device that its parent has touched.
    """

    def __init__(
        self,
        python: Path,
        preload: Sequence[str] = (),
        *,
        readable: Sequence[Path] = (),
        writable: Sequence[Path] = (),
        variables: Mapping[str, str] | None = None,
        memory: int = MEMORY_BYTES,
        device: str | None = None,
    ) -> None:
        self._python, self._readable, self._writable = python, readable, writable
        self.variables, self._memory = variables or {}, memory
        self._device, self._devices = device, Devices(device) if device else None
        if self._devices:
            self._readable = [*readable, *self._devices.readable]
            self._writable = [*writable, *self._devices.writable]
            self.variables = {**self._devices.variables, **self.variables}
        self._lock = threading.RLock()
        self._inherited: list[partial[Any]] = []
        self._repeated: list[partial[Any]] = []
        self._imported: list[str] = []
        self._twin: Probe | None = None
        self._spare: tuple[Process, int] | None = None
        """The process that has tried out an import, and how many repeated steps it has made."""
        self._start()
        try:
            self.protections = self._ask(partial(forkserver.protections))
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
        return not (self._repeated or self._devices)

    @property
    def is_open(self) -> bool:
        return self._server.alive

    def installed(self, packages: Sequence[str]) -> list[str]:
        """Those of these that could be imported."""
        return self._ask(partial(forkserver.installed, packages))

    def preload(self, module: str) -> None:
        """Import a module for all later workers."""
        if module in self._imported:
            return
        self._imported.append(module)
        step = partial(forkserver.preload, module)
        try:
            if not self.forks_ready:
                with contextlib.ExitStack() as unless_it_works:
                    process = unless_it_works.enter_context(contextlib.closing(self.fork()))
                    process.call(step, IMPORT_SECONDS)
                    unless_it_works.pop_all()
                self._spare = process, len(self._repeated) + 1
            elif self._ask(step):
                self._inherited.append(step)
                return
            else:
                # It computed or started threads, so a fork would hang: each worker imports it.
                self.close()
                self._start()
        except (CallError, DiedError) as error:
            raise InputError(f"{self._python} cannot import {module}: {error}") from None
        self._repeated.append(step)

    def prepare(self, function: Callable[P, None], /, *args: P.args, **kwargs: P.kwargs) -> None:
        """Make a call that computes nothing, whose effect all later workers start with."""
        step = partial(function, *args, **kwargs)
        if not self.forks_ready:
            self._repeated.append(step)
        else:
            self._ask(step)
            self._inherited.append(step)

    def fork(self) -> Process:
        """A new process, in a working folder that is deleted when it ends."""
        with self._lock:
            (process, done), self._spare = self._spare or (self._new_process(), 0), None
        for step in self._repeated[done:]:
            process.call(step, IMPORT_SECONDS)
        return process

    def branch(self, variables: Mapping[str, str], memory: int) -> "Probe":
        """A probe with the same imports and sandbox, whose later steps leave this one as it is.

        It ends with this one. What is imported already does not see its other `variables`.
        """
        branch = copy.copy(self)
        branch._memory, branch._lock = memory, threading.RLock()
        branch._inherited, branch._repeated = [*self._inherited], [*self._repeated]
        branch._imported, branch._twin, branch._spare = [*self._imported], None, None
        branch.variables = {**(self._devices.variables if self._devices else {}), **variables}
        old, new = (probe_variables(self._scratch, each.variables) for each in (self, branch))
        changes = dict(new.items() - old.items()), [*old.keys() - new.keys()]
        branch._server = server = Process(memory)
        pid = self._ask(partial(forkserver.branch, *changes), server.shared)
        server.attach(None, partial(self._reap, pid))
        return branch

    def twin(self) -> "Probe":
        """The same imports in an interpreter of its own, which is started on first use.

        Forks of one process share its addresses, and all that it drew or read while importing.
        """
        with self._lock:
            self._twin = self._twin or Probe(
                self._python,
                self._imported,
                readable=self._readable,
                writable=self._writable,
                variables=self.variables,
                memory=self._memory,
                device=self._device,
            )
            return self._twin

    def close(self) -> None:
        """End every process of this probe, and delete its scratch folder."""
        with self._lock:
            if self._spare:
                self._spare[0].close()
            self._server.close()
            if self._twin:
                self._twin.close()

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
        paths = {"readable": self._readable, "writable": self._writable}
        allowed = {key: [str(path.resolve()) for path in own] for key, own in paths.items()}
        settings = json.dumps(
            {**shared, **allowed, "scratch": str(self._scratch), "device": bool(self._device)}
        )
        try:
            supervisor = subprocess.Popen(
                [self._python.absolute(), "-B", boot.__file__, settings],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=server.log,
                cwd=self._scratch,
                env=probe_variables(self._scratch, self.variables),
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
        for step in self._inherited:
            self._ask(step)

    def _new_process(self) -> Process:
        process = Process(self._memory)
        folder = tempfile.mkdtemp(prefix="worker-", dir=self._scratch)
        lent = self._devices.lend() if self._devices else {}
        pid = self._ask(partial(forkserver.fork, folder, self._memory, lent), process.shared)
        process.attach(pid, lambda: self._end_worker(pid, folder, lent))
        return process

    def _ask(self, request: partial[Result], descriptors: Sequence[int] = ()) -> Result:
        with self._lock:
            return self._server.call(request, IMPORT_SECONDS, descriptors=descriptors)

    def _end_worker(self, pid: int, folder: str, lent: dict[str, str]) -> int:
        if self._devices:
            with self._lock:
                self._devices.take_back(lent)
        try:
            return self._reap(pid)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _reap(self, pid: int) -> int:
        try:
            return self._ask(partial(forkserver.reap, pid))
        except DiedError:
            return -9
