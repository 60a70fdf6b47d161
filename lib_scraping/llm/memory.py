"""The answers that have been paid for, kept beside a library's catalog."""

from pathlib import Path
from typing import Literal

import msgspec

from everycall.lib_scraping.journal import Journal

ANSWERS = "llm-answers.jsonl"


class _Line(msgspec.Struct):
    format: Literal[1]
    question: str
    """A digest of the endpoint and the messages."""
    answer: str


class Memory:
    def __init__(self, folder: Path) -> None:
        self._journal = Journal(folder / ANSWERS, _Line)
        self._answers = {line.question: line.answer for line in self._journal.lines}

    def get(self, question: str) -> str | None:
        return self._answers.get(question)

    def add(self, question: str, answer: str) -> None:
        self._journal.add(_Line(1, question, answer))
        self._answers[question] = answer
