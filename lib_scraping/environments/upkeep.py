"""Shows, clears and bounds all that everycall keeps in the user's cache."""

import contextlib
import fcntl
import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from everycall.lib_scraping.environments import cache
from everycall.lib_scraping.errors import InputError

KINDS = {
    "environments": "libraries' virtual environments",
    "extras": "packages that backends need",
    "compiled": "compilers' own caches",
    "checkouts": "the commits that diff --base compares with, and their calls",
    "traces": "profiler traces that have been read",
    "interpreters": "which interpreter made each catalog",
}
LIMIT_VARIABLE, _DEFAULT_GIB = "EVERYCALL_CACHE_GIB", 20.0
_SECONDS_BETWEEN_TRIMS = 3600


@dataclass(frozen=True)
class Item:
    kind: str
    path: Path
    size: int
    used: float


def items() -> list[Item]:
    """The one that has gone unused for longest comes first."""
    found = []
    for kind in KINDS:
        for path in (cache.cache_folder() / kind).glob("*"):
            with contextlib.suppress(OSError):  # another run may be removing it
                if path.suffix != ".lock":
                    found.append(Item(kind, path, cache.size(path), path.stat().st_mtime))
    return sorted(found, key=lambda item: item.used)


def remove(item: Item) -> bool:
    """Delete it, unless a run is using it or is still building it."""
    if item.kind == "environments":
        return cache.remove(item.path)
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        stack.callback(os.close, descriptor := os.open(item.path, os.O_RDONLY))
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        shutil.rmtree(item.path) if item.path.is_dir() else item.path.unlink()
        return True
    return False


def limit() -> int:
    """In bytes."""
    text = os.environ.get(LIMIT_VARIABLE, "").strip()
    with contextlib.suppress(ValueError, OverflowError):
        if (size := int(float(text or _DEFAULT_GIB) * (1 << 30))) >= 0:
            return size
    raise InputError(f"{LIMIT_VARIABLE} is {text!r}. Give a number of GiB, such as 20.")


def trim() -> list[Item]:
    """Remove what has gone unused for longest, until the rest is within the limit.

    Measuring takes a second or two, so this does nothing if it has run in the last hour.
    """
    stamp, most = cache.cache_folder() / "trimmed", limit()
    try:
        if stamp.exists() and time.time() - stamp.stat().st_mtime < _SECONDS_BETWEEN_TRIMS:
            return []
        stamp.touch()
    except OSError:  # there is no cache, or it cannot be written
        return []
    found, removed = items(), []
    excess = sum(item.size for item in found) - most
    for item in found:
        if excess > 0 and item.kind != "interpreters" and remove(item):
            excess -= item.size
            removed.append(item)
    return removed
