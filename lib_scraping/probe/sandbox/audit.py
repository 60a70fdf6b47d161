"""Notices Python code that reaches for the network, a process or a file outside scratch.

The kernel would refuse too, but a library may swallow that error or retry for a minute. This
names the attempt, so that such a call is never catalogued, and it is the only guard on a system
without Landlock or seccomp. It does not see what C code does.
"""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

NETWORK = "needs the network"
FILES = "writes outside its folder"
PROCESSES = "starts a process"

_NETWORK_EVENTS = (
    "socket.connect socket.bind socket.sendto socket.getaddrinfo socket.gethostbyname "
    "socket.gethostbyaddr urllib.Request webbrowser.open"
)
_PROCESS_EVENTS = "os.fork os.forkpty os.exec os.posix_spawn os.system subprocess.Popen"
# Each event, with the positions of the paths that it changes.
_FILE_EVENTS = {
    "open": (0,),
    "os.mkdir": (0,),
    "os.remove": (0,),
    "os.rmdir": (0,),
    "os.chmod": (0,),
    "os.chown": (0,),
    "os.truncate": (0,),
    "os.utime": (0,),
    "shutil.rmtree": (0,),
    "os.rename": (0, 1),
    "os.link": (0, 1),
    "os.symlink": (1,),
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_watched = dict.fromkeys(_NETWORK_EVENTS.split(), NETWORK) | dict.fromkeys(_FILE_EVENTS, FILES)
_attempts: list[tuple[str, str]] | None = None


class Forbidden(BaseException):
    """Not an `Exception`, so that it passes through a library's retry loop."""


def install(writable: Iterable[Path]) -> None:
    inside = tuple(f"{place.resolve()}{os.sep}" for place in writable)

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _watched:
            return
        reason = _watched[event]
        if reason is FILES and not _changes_outside(event, arguments, inside):
            return
        if event == "urllib.Request" and not str(arguments[0]).startswith(("http", "ftp")):
            return
        message = f"the sandbox refused {event}"
        if _attempts is None:
            raise PermissionError(message)
        _attempts.append((reason, message))
        raise Forbidden(message) if reason is NETWORK else PermissionError(message)

    sys.addaudithook(hook)


def forbid_processes() -> None:
    _watched.update(dict.fromkeys(_PROCESS_EVENTS.split(), PROCESSES))


def start_recording() -> None:
    global _attempts
    _attempts = []


def stop_recording() -> list[tuple[str, str]]:
    """What was refused since `start_recording`, as (reason, message) pairs."""
    global _attempts
    attempts, _attempts = _attempts or [], None
    return attempts


def _changes_outside(event: str, arguments: tuple[Any, ...], inside: tuple[str, ...]) -> bool:
    if event == "open" and not arguments[2] & _WRITING:
        return False
    for position in _FILE_EVENTS[event]:
        if isinstance(arguments[position], (str, bytes, os.PathLike)):
            path = os.path.realpath(os.fsdecode(arguments[position]))
            if event == "os.mkdir" and os.path.lexists(path):
                continue
            if path != os.devnull and not f"{path}{os.sep}".startswith(inside):
                return True
    return False
