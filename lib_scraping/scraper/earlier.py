"""What a scrape takes over from the catalogs that are in its folder already."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from everycall.lib_scraping.catalog import Catalog, Entry, load, shards, unverified
from everycall.lib_scraping.catalog.folder import holds_catalog
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.probe.messages import PublicCallable


@dataclass(frozen=True)
class Earlier:
    entries: dict[str, Entry]
    calls: unverified.Calls
    """All that are worth proving, whether or not they were verified last time."""
    environments: set[str | None]
    seconds: dict[str, float]
    """From a whole catalog only, so that every shard of a run divides the work alike."""

    def entry_for(self, target: PublicCallable) -> Entry | None:
        """Its last entry, or one that has its unverified calls too, so that they are proved."""
        entry, calls = self.entries.get(target.name), self.calls.get(target.name, ())
        if len(calls) <= len(entry.calls if entry else ()):
            return entry
        return Entry(name=target.name, kind=target.kind, status="verified", calls=calls)


def read_earlier(folder: Path, fresh: bool, names: Sequence[str] | None) -> Earlier:
    """With `fresh`, nothing is known of `names`, or of anything if there are none."""
    catalogs: list[Catalog] = []
    try:
        if names or not fresh:
            catalogs = [load(f) for f in (folder, *shards.set_aside(folder)) if holds_catalog(f)]
    except InputError as error:
        if not fresh:
            raise InputError(f"{error} Pass --fresh to replace it.") from None
    entries = {name: entry for catalog in catalogs for name, entry in catalog.entries.items()}
    calls = unverified.every_call(catalogs)
    forgotten = set(names or ()) if fresh else set()
    forgotten |= {name for name, entry in entries.items() if forgotten.intersection(entry.aliases)}
    return Earlier(
        {name: entry for name, entry in entries.items() if name not in forgotten},
        {name: own for name, own in calls.items() if name not in forgotten},
        {catalog.environment for catalog in catalogs},
        next((catalog.seconds for catalog in catalogs if not catalog.shard), {}),
    )
