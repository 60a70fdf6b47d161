"""The answers that have been paid for, one JSON line each, kept beside a library's catalog."""

import contextlib
import threading
from pathlib import Path

import msgspec

from lib_scraping.errors import InputError
from lib_scraping.files import read_bytes

ANSWERS = "llm-answers.jsonl"

_MAX_FILE_BYTES = 1 << 30


class _Line(msgspec.Struct):
    format: int
    question: str
    """A digest of the endpoint and the messages."""
    answer: str


class Memory:
    def __init__(self, folder: Path) -> None:
        self._path = folder / ANSWERS
        self._lock = threading.Lock()
        self._answers: dict[str, str] = {}
        data = read_bytes(self._path, _MAX_FILE_BYTES) if self._path.exists() else b""
        self._separator = b"\n" if data and not data.endswith(b"\n") else b""
        for text in data.splitlines():
            # A line that a kill cut short is a question to ask again.
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                if (line := msgspec.json.decode(text, type=_Line)).format == 1:
                    self._answers[line.question] = line.answer

    def get(self, question: str) -> str | None:
        return self._answers.get(question)

    def add(self, question: str, answer: str) -> None:
        line = msgspec.json.encode(_Line(1, question, answer))
        try:
            with self._lock, self._path.open("ab") as file:
                file.write(self._separator + line + b"\n")
                self._answers[question], self._separator = answer, b""
        except OSError as error:
            raise InputError(f"Cannot write {self._path}: {error.strerror}.") from None
