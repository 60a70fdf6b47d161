"""How long work tells of its progress."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from everycall.lib_scraping.catalog import Entry
    from everycall.lib_scraping.llm.usage import Usage


class Observer:
    """Hears of a task's progress. This one says nothing."""

    def note(self, message: str) -> None:
        """Something that the user would want to know."""

    def begin(self, total: int, done: int) -> None:
        """The work is known. `done` counts what earlier runs have done."""

    def advance(self, name: str) -> None:
        """One more piece of the work is done."""

    def resume(self, total: int, done: "list[Entry]") -> None:
        """A scrape starts, with the entries that earlier runs have settled."""

    def settle(self, entry: "Entry") -> None:
        """A scrape has found a call for one more entry, or has given up on it."""

    def query(self, name: str, text: str) -> None:
        """An LLM is about to be asked this about a callable. Called from any thread."""

    def answer(self, name: str, text: str) -> None:
        """What it answered. Called from any thread."""

    def spend(self, usage: "Usage") -> None:
        """What the LLM cost this run. Called once, at the end, if there is one."""
