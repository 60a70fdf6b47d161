"""The entries of an unfinished scrape, from which it resumes."""

from pathlib import Path

import msgspec

from everycall.lib_scraping.catalog.model import FORMAT, Entry
from everycall.lib_scraping.journal import Journal

JOURNAL = "journal.jsonl"


class Record(msgspec.Struct, frozen=True):
    run: str
    """A digest of all that decides the outcome. Only a run with the same one takes it as done."""
    entry: Entry
    seconds: float
    format: int = FORMAT

    def __post_init__(self) -> None:
        if (self.entry.status == "verified") != bool(self.entry.calls):
            raise ValueError("an entry has calls only if it is verified")


def journal_in(folder: Path) -> Journal[Record]:
    return Journal(folder / JOURNAL, Record)
