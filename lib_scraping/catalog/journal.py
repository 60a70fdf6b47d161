"""The outcomes of an unfinished scrape, one JSON line each, from which it resumes."""

import os
from pathlib import Path
from typing import Self

import msgspec

from lib_scraping.catalog.folder import MAX_FILE_BYTES
from lib_scraping.catalog.model import FORMAT, Entry
from lib_scraping.errors import InputError
from lib_scraping.files import read_bytes

JOURNAL = "journal.jsonl"


class Record(msgspec.Struct, frozen=True):
    run: str
    """A digest of all that decides the outcome. Only a run with the same one takes it as done."""
    entry: Entry
    seconds: float
    format: int = FORMAT


def parse(data: bytes) -> list[Record]:
    """The whole records. A line cut short by a kill or a full disk is work to do again."""
    records = []
    for line in data.splitlines():
        try:
            record = msgspec.json.decode(line, type=Record)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            continue
        if (record.entry.status == "verified") == bool(record.entry.calls):
            records.append(record)
    return records


class Journal:
    """Each record reaches the operating system before `add` returns, so a kill loses none."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / JOURNAL
        data = read_bytes(self._path, MAX_FILE_BYTES) if self._path.exists() else b""
        self.records = parse(data)
        self._separator = b"\n" if data and not data.endswith(b"\n") else b""
        self._descriptor: int | None = None

    def add(self, record: Record) -> None:
        line = self._separator + msgspec.json.encode(record) + b"\n"
        try:
            if self._descriptor is None:
                flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT
                self._descriptor = os.open(self._path, flags, 0o666)
            while line:
                line = line[os.write(self._descriptor, line) :]
        except OSError as error:
            raise InputError(
                f"Cannot write {self._path}: {error.strerror}. Mend that, and run again to resume."
            ) from None
        self._separator = b""

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
