"""A file of JSON lines that only grows, so that a run which is killed keeps what it has done."""

import contextlib
import os
import threading
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_bytes

Line = TypeVar("Line")

_MAX_BYTES = 1 << 30


def parse(data: bytes, kind: type[Line]) -> list[Line]:
    """The whole lines. One that a kill or a full disk cut short is work to do again."""
    lines = []
    for text in data.splitlines():
        with contextlib.suppress(ValueError, msgspec.DecodeError, RecursionError):
            lines.append(msgspec.json.decode(text, type=kind))
    return lines


class Journal(Generic[Line]):
    """Any thread may add to it. A line has reached the operating system when `add` returns."""

    def __init__(self, path: Path, kind: type[Line]) -> None:
        self._path, self._lock = path, threading.Lock()
        self.lines = parse(read_bytes(path, _MAX_BYTES), kind) if path.exists() else []

    def add(self, line: Line) -> None:
        try:
            with self._lock, self._path.open("a+b") as file:
                is_cut = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
                file.write(b"\n" * is_cut + msgspec.json.encode(line) + b"\n")
                self.lines.append(line)
        except OSError as error:
            raise InputError(
                f"Cannot write {self._path}: {error.strerror}. Mend that, and run again to resume."
            ) from None
