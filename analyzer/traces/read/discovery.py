"""Finds trace files, and names the run, worker and span of each."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from everycall.analyzer.sorting import natural
from everycall.lib_scraping.errors import InputError

# torch writes WORKER.TIME.pt.trace.json, and jax plugins/profile/TIME/HOST.trace.json.gz.
_TRACE = re.compile(r"(?P<worker>.+?)(?:\.(?P<span>\d+))?(?:\.pt)?\.trace\.json(?:\.gz)?", re.I)
# `export_chrome_trace` takes any name. These are sure to be meant as traces, whatever they hold.
_EXPORTED = re.compile(r"trace[_.-]?(?:rank[_-]?)?\d*\.json(?:\.gz)?", re.I)
# Kineto writes the devices before the events, and with many ranks that can be a long way.
_BEGINNING = re.compile(rb'"(?:traceEvents|deviceProperties|distributedInfo)"\s*:|"ph"\s*:\s*"\w"')
_BEGINNING_BYTES = 4096
_SUFFIX = re.compile(r"(?<=.)(?:\.json)?(?:\.gz)?$", re.I)


class TraceFile(NamedTuple):
    run: str
    worker: str
    span: str
    """Tells apart the files of one worker, and sorts them by time."""
    path: Path


def find(path: Path) -> list[TraceFile]:
    """The traces at any depth under a folder, in natural order, or the one file named."""
    root = Path(os.path.abspath(path))  # noqa: PTH100 (a link keeps the name that the user gave it)
    if not os.path.exists(root):  # noqa: PTH110 (`Path.exists` raises if a parent is unreadable)
        raise InputError(f"{path} does not exist. Name a log folder or a trace file.")
    if not root.is_dir():
        return [_describe(root, root.parent)]
    found: dict[str, Path] = {}
    for file in _walk(root):
        # A trace beside its own compressed copy counts once.
        found.setdefault(os.fspath(file).removesuffix(".gz"), file)
    traces = (_describe(file, root) for file in found.values())
    return sorted(traces, key=lambda trace: [natural(part) for part in trace[:3]])


def decoded(path: str | Path) -> str:
    """A file's name as text that can be encoded, whatever bytes it is made of."""
    return os.fsencode(path).decode(errors="replace")


def _walk(root: Path) -> Iterator[Path]:
    visited = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(folder)
        if real in visited:
            subfolders.clear()
            continue
        visited.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and _is_trace(folder, name):
                yield Path(folder, name)


def _is_trace(folder: str, name: str) -> bool:
    if _TRACE.fullmatch(name) or _EXPORTED.fullmatch(name):
        return True
    if not name.lower().endswith((".json", ".json.gz")):
        return False
    file = Path(folder, name)
    try:
        return file.is_file() and _begins_like_a_trace(file, file.stat().st_mtime_ns)
    except (OSError, EOFError, zlib.error):
        return False


@lru_cache(maxsize=1 << 16)
def _begins_like_a_trace(file: Path, _changed: int) -> bool:
    """Remembered until the file changes, because a viewer scans its folder again and again."""
    with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as opened:
        # Without its zero bytes, UTF-16 reads as ASCII.
        return bool(_BEGINNING.search(opened.read(_BEGINNING_BYTES).replace(b"\0", b"")))


def _describe(file: Path, root: Path) -> TraceFile:
    match = _TRACE.fullmatch(file.name)
    worker, span = match.group("worker", "span") if match else (_SUFFIX.sub("", file.name), None)
    folders = file.parent.relative_to(root).parts
    if folders[-3:-1] == ("plugins", "profile"):
        folders, span = folders[:-3], folders[-1]
    run = "/".join(folders) or root.name or "."
    return TraceFile(decoded(run), decoded(worker), span or "", file)
