"""Keeps profiles on disk, so that a trace is read once and not each time a viewer starts."""

import hashlib
import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from everycall.analyzer.traces.model import Profile
from everycall.lib_scraping.environments.cache import cache_folder
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import replace_files

Stamp = tuple[int, int]
"""A file's size and the time of its last change."""

_KEPT_SECONDS = 30 * 24 * 3600


class _Cached(msgspec.Struct):
    format: str
    stamp: Stamp
    profile: Profile


def stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return -1, -1
    return status.st_size, status.st_mtime_ns


def get(path: Path, current: Stamp) -> Profile | None:
    try:
        entry = msgspec.msgpack.decode(_place(path).read_bytes(), type=_Cached)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None
    return entry.profile if (entry.format, entry.stamp) == (_format(), current) else None


def put(path: Path, current: Stamp, profile: Profile) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(InputError):
        replace_files({_place(path): msgspec.msgpack.encode(_Cached(_format(), current, profile))})


def prune() -> None:
    """Remove what was written more than 30 days ago."""
    with suppress(OSError):
        for entry in _folder().iterdir():
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                entry.unlink()


def _folder() -> Path:
    return cache_folder() / "traces"


def _place(path: Path) -> Path:
    return _folder() / hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:32]


@cache
def _format() -> str:
    """A digest of this package's code, since any change to it may change a profile."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
