"""What a scrape is asked to do, and how it tells of its progress."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lib_scraping.catalog import Entry
from lib_scraping.llm.usage import Usage


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field is the flag of `everycall scrape` with the same name."""

    library: str
    out: Path = Path("result")
    processes: int = 1
    file: Path | None = None
    python: Path | None = None
    latest: bool = False
    frozen: Path | None = None
    names: Path | None = None
    hints: Path | None = None
    fresh: bool = False
    shard: tuple[int, int] | None = None
    time_limit: float | None = None
    try_limit: float = 10
    examples: Sequence[str] = ()
    examples_pages: int = 200
    llm_url: str | None = None
    llm_model: str | None = None
    llm_first: bool = False
    llm_budget: int | None = None
    llm_requests: int = 4
    llm_timeout: float = 120

    @property
    def folder(self) -> Path:
        return self.out / self.library


class Observer:
    """Hears of a scrape's progress. This one says nothing."""

    def note(self, message: str) -> None:
        """Something that the user would want to know."""

    def begin(self, total: int, done: list[Entry]) -> None:
        """The work is known. `done` holds what earlier runs have settled."""

    def settle(self, entry: Entry) -> None:
        """One more callable has its outcome."""

    def query(self, name: str, text: str) -> None:
        """An LLM is about to be asked this about a callable. Called from any thread."""

    def answer(self, name: str, text: str) -> None:
        """What it answered. Called from any thread."""

    def spend(self, usage: Usage) -> None:
        """What the LLM cost this run. Called once, at the end, if there is one."""
