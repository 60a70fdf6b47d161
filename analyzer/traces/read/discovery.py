"""Finds trace files, and names the run, worker and span of each."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from analyzer.sorting import natural
from lib_scraping.errors import InputError

# torch writes WORKER.TIME.pt.trace.json, and jax plugins/profile/TIME/HOST.trace.json.gz.
_TRACE = re.compile(r"(?P<worker>.+?)(?:\.(?P<span>\d+))?(?:\.pt)?\.trace\.json(?:\.gz)?", re.I)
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
    found: dict[tuple[str, str, str], TraceFile] = {}
    for file in _walk(root):
        trace = _describe(file, root)
        # A trace beside its own compressed copy counts once.
        found.setdefault(trace[:3], trace)
    return sorted(found.values(), key=lambda trace: [natural(part) for part in trace[:3]])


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
            if _TRACE.fullmatch(name) and not name.startswith("."):
                yield Path(folder, name)


def _describe(file: Path, root: Path) -> TraceFile:
    match = _TRACE.fullmatch(file.name)
    worker, span = match.group("worker", "span") if match else (_SUFFIX.sub("", file.name), None)
    folders = file.parent.relative_to(root).parts
    if folders[-3:-1] == ("plugins", "profile"):
        folders, span = folders[:-3], folders[-1]
    run = "/".join(folders) or root.name or "."
    return TraceFile(decoded(run), decoded(worker), span or "", file)
