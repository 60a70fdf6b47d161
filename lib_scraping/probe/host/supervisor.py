"""Sees to it that no process and no scratch file outlives the tool, however the tool ends."""

import contextlib
import os
import select
import shutil
import signal
from collections.abc import Iterator
from pathlib import Path

from everycall.lib_scraping.probe.sandbox import kernel


def guard(lifeline: int, channel: int, scratch: Path) -> None:
    """Fork, and return in the child alone. The parent stays behind to clean up.

    `lifeline` is a pipe that only the tool can write to, so even `kill -9` closes it.
    """
    kernel.adopt_orphans()
    child = os.fork()
    if child == 0:
        os.close(lifeline)
        os.setpgid(0, 0)
        kernel.die_with_parent()
        return
    os.close(channel)
    status = _wait(child, lifeline)
    with contextlib.suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    _kill_descendants()
    shutil.rmtree(scratch, ignore_errors=True)
    code = os.waitstatus_to_exitcode(status)
    os._exit(code if code >= 0 else 128 - code)


def _wait(child: int, lifeline: int) -> int:
    """The child's status once it ends, or 0 once the tool lets go."""
    while not select.select([lifeline], [], [], 0.1)[0]:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if pid == child:
            return status
    return 0


def _kill_descendants() -> None:
    # Each death hands that process's children to us, so this reaches daemons too.
    while children := list(_children()):
        for pid in children:
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        for pid in children:
            with contextlib.suppress(OSError):
                os.waitpid(pid, 0)


def _children() -> Iterator[int]:
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            parent = (process / "stat").read_bytes().rpartition(b")")[2].split()[1]
            if int(parent) == os.getpid():
                yield int(process.name)
