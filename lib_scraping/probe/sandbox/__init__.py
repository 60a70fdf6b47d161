"""Confines a probe before it imports anything of the library's.

The kernel's protections need no privileges. Where one is missing, `audit` still stops Python
code, and the list of active protections says so.
"""

import contextlib
import os
import resource
import shutil
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from everycall.lib_scraping.probe.sandbox import audit, kernel, landlock, readable, seccomp

MAX_FILE_BYTES = 2 << 30

_worker_folder: Path | None = None
_writable_for_device: Sequence[Path] = ()


def enter(
    writable: Sequence[Path], also_readable: Iterable[Path], for_device: bool = False
) -> list[str]:
    """Confine this process and its descendants for good. Returns the protections in force.

    A GPU's driver names its threads through /proc, and listens on a local socket. `for_device`
    allows both, and then no library code may run before `enter_worker`.
    """
    global _writable_for_device
    _writable_for_device = writable if for_device else ()
    files, listings = readable.needed_paths()
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_FSIZE, MAX_FILE_BYTES)
    kernel.drop_privileges()
    files_confined = landlock.confine(writable, [*files, *also_readable], listings, for_device)
    network_denied = seccomp.deny_outside_world(may_listen=for_device)
    audit.install(writable)
    weaker = " (from Python code only)"
    return [
        "no network" + ("" if network_denied else weaker),
        "writes only in a scratch folder" + ("" if files_confined else weaker),
        "home unreadable" if files_confined else "home NOT protected from reading",
        *(["no signals to other processes"] if landlock.scopes_signals() else []),
        "no secrets in the environment",
        "time and memory limits" if sys.platform == "linux" else "time limit",
    ]


def enter_worker(folder: Path, memory: int) -> None:
    """Keep a freshly forked worker from harming its fork server, its siblings or the machine."""
    global _worker_folder
    _worker_folder = folder
    os.chdir(folder)
    os.environ["TMPDIR"] = tempfile.tempdir = str(folder)
    kernel.die_with_parent()
    landlock.isolate_signals()
    if _writable_for_device:
        landlock.keep_to_own_threads(_writable_for_device)
    _limit(resource.RLIMIT_DATA, memory)


def forbid_processes() -> None:
    """From now on this process can start threads but no other process."""
    audit.forbid_processes()
    seccomp.deny_processes()


def sweep() -> list[str]:
    """Empty this worker's folder, so that no call passes because of an earlier one's files.

    Returns the names that were in it.
    """
    names = []
    with contextlib.suppress(OSError):
        for litter in _worker_folder.iterdir() if _worker_folder else ():
            names.append(litter.name)
            if litter.is_dir() and not litter.is_symlink():
                shutil.rmtree(litter, ignore_errors=True)
            else:
                litter.unlink()
    return sorted(names)


def _limit(kind: int, value: int) -> None:
    with contextlib.suppress(ValueError, OSError):  # the user's own limit is lower
        resource.setrlimit(kind, (value, value))
