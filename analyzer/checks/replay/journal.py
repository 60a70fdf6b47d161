"""The results of an unfinished task, one JSON line each, from which it resumes."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from lib_scraping import locks
from lib_scraping.catalog.folder import MAX_FILE_BYTES
from lib_scraping.errors import InputError
from lib_scraping.files import read_bytes

Result = TypeVar("Result")


class Journal(Generic[Result]):
    """Results by a digest of all that decides them. A kill loses none that `add` has taken."""

    def __init__(self, path: Path, result: type[Result]) -> None:
        self._path = path
        self.results: dict[str, Result] = {}
        for line in read_bytes(path, MAX_FILE_BYTES).splitlines() if path.exists() else ():
            # A line cut short by a kill or a full disk is work to do again.
            with contextlib.suppress(ValueError, msgspec.DecodeError, RecursionError):
                key, value = msgspec.json.decode(line, type=tuple[str, msgspec.Raw])
                self.results[key] = msgspec.json.decode(value, type=result)

    def add(self, key: str, result: Result) -> None:
        try:
            with self._path.open("ab") as file:
                file.write(b"\n" + msgspec.json.encode([key, result]))
        except OSError as error:
            raise InputError(
                f"Cannot write {self._path}: {error.strerror}. Mend that, and run again to resume."
            ) from None
        self.results[key] = result


@contextlib.contextmanager
def owning(folder: Path, task: str) -> Iterator[Path]:
    """The path of a task's journal, held against other runs and deleted when the block succeeds."""
    with locks.owning(folder, task):
        yield (path := folder / f"{task}.journal.jsonl")
        path.unlink(missing_ok=True)
