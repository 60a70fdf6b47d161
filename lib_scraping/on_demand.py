"""Finds and varies the entries that a command asks for, so that it needs no earlier step."""

import time
from dataclasses import fields, replace
from typing import Any, TypeVar

from everycall.lib_scraping import scraper
from everycall.lib_scraping.catalog import Catalog, load, samples
from everycall.lib_scraping.catalog.jobs import catalog_folder, choose
from everycall.lib_scraping.catalog.select import full_name
from everycall.lib_scraping.environments import checkouts
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.vary.run import VarySettings, vary
from everycall.lib_scraping.workers.session import Settings

Asking = TypeVar("Asking", bound=Settings)

_PASSED_ON = ("out", "python", "processes", "search_path", "hints", "examples", "examples_pages")


def provide(settings: Asking, observer: Observer, *, with_samples: bool) -> Asking:
    """The settings, with what is left of their time limit. What is there already stays as it is.

    Shards get nothing, since they can divide only a catalog that all of them share.
    """
    if settings.shard:
        return settings
    began = time.monotonic()

    def flags() -> dict[str, Any]:
        own = {f.name: getattr(settings, f.name) for f in fields(settings) if f.name in _PASSED_ON}
        left = settings.time_limit and max(settings.time_limit - time.monotonic() + began, 1e-3)
        return own | {"time_limit": left}

    library = full_name(checkouts.package_named(settings.library))
    known = load(folder) if (folder := catalog_folder(settings.out, library)) else None
    if known and known.library != library and _not_searched(known, library, settings):
        known = None  # that of a package above it is used where it is enough, and is not added to
    if known is None:
        observer.note(f"There is no catalog of {library} in {settings.out}: finding its calls")
        first = scraper.Settings(library=settings.library, patterns=settings.patterns, **flags())
        known = scraper.scrape(first, observer)
        library = known.library
    elif (wanted := _not_searched(known, library, settings)) is not None:
        source = known.source(settings.out / known.library)
        more = scraper.Settings(library=known.library, patterns=wanted, source=source, **flags())
        known = scraper.scrape(more, observer)
    # If the library has changed, the first round finds the other entries' samples stale.
    varied = samples.load(settings.out / known.library) if with_samples else None
    for _ in range(2 * with_samples):
        if missing := _not_varied(known, varied, library, settings):
            observer.note(f"Making the samples of {len(missing):,} entries")
            asked = VarySettings(library=known.library, patterns=missing, **flags())
            varied = vary(asked, observer)
    return replace(settings, time_limit=flags()["time_limit"])


def _not_searched(catalog: Catalog, library: str, settings: Settings) -> list[str] | None:
    """The patterns that a catalog has yet to be scraped for. No pattern at all means everything."""
    whole = [] if library == catalog.library else [f"{library}.*"]
    wanted = [full_name(pattern) for pattern in settings.patterns] or whole
    is_done = not catalog.patterns or (wanted and {*wanted} <= {*catalog.patterns})
    return None if is_done else wanted


def _not_varied(
    catalog: Catalog, varied: samples.Samples | None, library: str, settings: Settings
) -> list[str]:
    """Samples that a person has written are taken as all that there should be."""
    if varied and not varied.environment:
        return []
    chosen = (entry.name for entry in choose(catalog, library, settings.patterns) if entry.calls)
    return [name for name in chosen if not varied or name not in varied.entries]
