"""File and signal confinement through Landlock (Linux 5.13 and later)."""

import os
import struct
from collections.abc import Iterable
from pathlib import Path

from everycall.lib_scraping.probe.sandbox import kernel

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every architecture
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 2, 4, 8, 1 << 14
_REFER = 1 << 13
_FILE_RIGHTS = _EXECUTE | _WRITE_FILE | _READ_FILE | _TRUNCATE
_SCOPE_SOCKETS_AND_SIGNALS = 0b11


def _version() -> int:
    return kernel.call("syscall", _CREATE_RULESET, 0, 0, 1)


def scopes_signals() -> bool:
    return _version() >= 6


def confine(
    writable: Iterable[Path],
    readable: Iterable[Path],
    listable: Iterable[Path],
    names_threads: bool = False,
) -> bool:
    """Allow writes under `writable`, reads under `readable` and listings under `listable`.

    With `names_threads`, files in /proc can be written too, until `keep_to_own_threads`.
    """
    version = _version()
    if version < 1:
        return False
    everything = (1 << {1: 13, 2: 14}.get(version, 15)) - 1
    return _restrict(
        everything,
        [
            *((path, everything) for path in writable),
            (Path(os.devnull), _FILE_RIGHTS),
            *[(Path("/proc"), _WRITE_FILE | _TRUNCATE)] * names_threads,
            *((path, _EXECUTE | _READ_FILE | _READ_DIR) for path in readable),
            *((path, _READ_DIR) for path in listable),
        ],
    )


def keep_to_own_threads(writable: Iterable[Path]) -> None:
    """Of all /proc, only this process's own threads stay writable."""
    threads = Path(f"/proc/{os.getpid()}/task")
    if (version := _version()) > 0:
        os.open(threads, os.O_PATH)  # left open, or the kernel may forget the folder and its rule
        handled = _WRITE_FILE | _TRUNCATE * (version > 2) | _REFER * (version > 1)
        allowed = [(path, handled) for path in (*writable, Path(os.devnull), threads)]
        if not _restrict(handled, allowed):
            raise OSError("the sandbox could not be narrowed to this worker")


def isolate_signals() -> None:
    """From now on this process can signal only itself and its descendants."""
    if scopes_signals():
        # A layer forbids moving and linking between folders unless it allows that outright, even
        # one that is about signals alone. The first layer still holds both to the scratch folder.
        _restrict(_REFER, [(Path("/"), _REFER)])


def _restrict(handled: int, rules: Iterable[tuple[Path, int]]) -> bool:
    attributes = struct.pack("QQQ", handled, 0, _SCOPE_SOCKETS_AND_SIGNALS * scopes_signals())
    ruleset = kernel.call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    if ruleset < 0:
        return False
    for path, rights in rules:
        try:
            descriptor = os.open(path, os.O_PATH)
        except OSError:
            continue
        allowed = rights & handled & (-1 if path.is_dir() else _FILE_RIGHTS)
        kernel.call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", allowed, descriptor), 0)
        os.close(descriptor)
    restricted = kernel.call("syscall", _RESTRICT_SELF, ruleset, 0) == 0
    os.close(ruleset)
    return restricted
