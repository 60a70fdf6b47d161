"""Keeps a log folder loaded in the background, so that no request waits for a file."""

import logging
import os
import queue
import threading
from pathlib import Path
from typing import NamedTuple, Self

from everycall.analyzer.traces import loading
from everycall.analyzer.traces.model import Log
from everycall.analyzer.traces.read.discovery import TraceFile, find
from everycall.analyzer.traces.view import cache
from everycall.lib_scraping.errors import InputError

RESCAN_SECONDS = 10
# Each reader may hold a gigabyte, and the machine may be training.
_READERS = min(4, os.cpu_count() or 1)

_log = logging.getLogger(__name__)


class LogState(NamedTuple):
    log: Log
    loading: bool
    waiting: int
    """Files that are still to be read."""
    version: int
    """Grows whenever `log` changes."""


class Monitor:
    """Rescans `path` until closed. A file that appears, changes or goes is noticed."""

    def __init__(self, path: Path, interval: float = RESCAN_SECONDS) -> None:
        self._path, self._interval = path, interval
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._queue: queue.SimpleQueue[TraceFile | None] = queue.SimpleQueue()
        self._stamps: dict[TraceFile, cache.Stamp] = {}
        self._waiting: set[TraceFile] = set()
        self._outcomes: dict[TraceFile, loading.ProfileOrError] = {}
        self._scanned = False
        self._version = 0
        self._joined: Log | None = None
        for work in (self._watch, *[self._read] * _READERS):
            threading.Thread(target=work, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        for _reader in range(_READERS):
            self._queue.put(None)

    def snapshot(self) -> LogState:
        with self._lock:
            if self._joined is None:
                known = (file for file in self._stamps if file in self._outcomes)
                self._joined = loading.join({file: self._outcomes[file] for file in known})
            busy = bool(self._waiting) or not self._scanned
            return LogState(self._joined, busy, len(self._waiting), self._version)

    def has_traces(self) -> bool:
        """Whether there is any file, or may turn out to be once the first scan is done."""
        return bool(self._stamps) or not self._scanned

    def _watch(self) -> None:
        cache.prune()
        while not self._closed.is_set():
            self._scan()
            self._closed.wait(self._interval)

    def _scan(self) -> None:
        try:
            stamps = {file: cache.stamp(file.path) for file in find(self._path)}
        except InputError:  # The job may not have made its folder yet.
            stamps = {}
        with self._lock:
            for file in self._outcomes.keys() - stamps.keys():
                del self._outcomes[file]
                self._changed()
            for file, stamp in stamps.items():
                if file in self._waiting and file in self._stamps:
                    # If it grew while it was being read, a later scan sees that.
                    stamps[file] = self._stamps[file]
                elif self._stamps.get(file) != stamp:
                    self._waiting.add(file)
                    self._queue.put(file)
            self._stamps, self._scanned = stamps, True

    def _read(self) -> None:
        while (file := self._queue.get()) and not self._closed.is_set():
            outcome = _cached_or_read(file.path)
            loading.report(loading.join({file: outcome}))
            with self._lock:
                self._outcomes[file] = outcome
                self._waiting.discard(file)
                self._changed()

    def _changed(self) -> None:
        self._version += 1
        self._joined = None


def _cached_or_read(path: Path) -> loading.ProfileOrError:
    stamp = cache.stamp(path)
    if profile := cache.get(path, stamp):
        _log.info("%s is in the cache.", path)
        return profile
    outcome = loading.read_apart(path)
    if not isinstance(outcome, str):
        cache.put(path, stamp, outcome)
    return outcome
