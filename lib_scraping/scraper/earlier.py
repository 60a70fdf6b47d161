"""What a scrape takes over from the catalogs that are in its folder already."""

from dataclasses import dataclass
from pathlib import Path

from everycall.lib_scraping.catalog import Catalog, Entry, load, shards, unverified
from everycall.lib_scraping.catalog.folder import holds_catalog
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.probe.messages import PublicCallable
from everycall.lib_scraping.scraper.selection import Selection


@dataclass(frozen=True)
class Earlier:
    entries: dict[str, Entry]
    calls: unverified.Calls
    """All that are worth proving, whether or not they were verified last time."""
    environments: set[str | None]
    seconds: dict[str, float]
    """From a whole catalog only, so that every shard of a run divides the work alike."""
    whole: Catalog | None
    """The folder's own catalog, unless that is a shard or has been partly forgotten."""
    patterns: tuple[str, ...] | None
    """None if there is no catalog."""

    def if_made_from(self, made_from: str) -> Catalog | None:
        is_current = self.whole and self.whole.made_from == made_from and not self.whole.unverified
        return self.whole if is_current else None

    def entry_for(self, target: PublicCallable) -> Entry | None:
        """Its last entry, or one that has its unverified calls too, so that they are proved."""
        entry, calls = self.entries.get(target.name), self.calls.get(target.name, ())
        if len(calls) <= len(entry.calls if entry else ()):
            return entry
        return Entry(name=target.name, kind=target.kind, status="verified", calls=calls)


def read_earlier(folder: Path, fresh: bool, selection: Selection) -> Earlier:
    """With `fresh`, nothing is known of the selection."""
    catalogs: list[Catalog] = []
    try:
        if selection or not fresh:
            catalogs = [load(f) for f in (folder, *shards.set_aside(folder)) if holds_catalog(f)]
    except InputError as error:
        if not fresh:
            raise InputError(f"{error} Pass --fresh to replace it.") from None
    entries = {name: entry for catalog in catalogs for name, entry in catalog.entries.items()}
    calls = unverified.every_call(catalogs)
    paths = {
        name: (name, *entries[name].aliases) if name in entries else (name,)
        for name in {*entries, *calls}
    }
    forgotten = {name for name in paths if fresh and selection.holds(paths[name])}
    whole = next((catalog for catalog in catalogs if not catalog.shard), None)
    return Earlier(
        {name: entry for name, entry in entries.items() if name not in forgotten},
        {name: own for name, own in calls.items() if name not in forgotten},
        {catalog.environment for catalog in catalogs},
        whole.seconds if whole else {},
        None if fresh or len(catalogs) > 1 else whole,
        catalogs[0].patterns if catalogs else None,
    )
