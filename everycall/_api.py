"""The functions behind `everycall.load` and `everycall.scrape`."""

import os
from pathlib import Path
from typing import Any

from everycall.lib_scraping import catalog, scraper
from everycall.lib_scraping.catalog import samples
from everycall.lib_scraping.observer import Observer as Observer
from everycall.lib_scraping.on_demand import provide
from everycall.lib_scraping.vary import run as _vary

Call = catalog.VerifiedCall

_PATH_OPTIONS = ("out", "file", "python", "frozen", "names", "hints")


def load(path: str | os.PathLike[str]) -> catalog.Catalog:
    """Read a library's result folder, its `catalog.json`, or a bare `.dil`.

    Entries have their `samples`, if `everycall vary` has made any. Nothing in the files is run.
    Raises `InputError` if they are missing, damaged or unsafe.
    """
    found, folder = catalog.load(place := Path(path)), place if place.is_dir() else place.parent
    return found if place.suffix == ".dil" else samples.attach(found, samples.load(folder))


def scrape(
    library: str, *patterns: str, observer: Observer | None = None, **options: Any
) -> catalog.Catalog:
    """Do what `everycall scrape` does, and return the catalog that it wrote.

    The options are the command's flags, such as `out`, `python`, `names` and `time_limit`; `-n` is
    `processes`. Raises `InputError` for bad input, and `StoppedError` if the run must be resumed.
    """
    settings = scraper.Settings(library=library, patterns=patterns, **_fields(options))
    return scraper.scrape(settings, observer or Observer())


def vary(
    library: str, *patterns: str, observer: Observer | None = None, **options: Any
) -> catalog.Catalog:
    """Do what `everycall vary` does, and return the catalog with its samples. See `scrape`."""
    settings = _vary.VarySettings(library=library, patterns=patterns, **_fields(options))
    observer = observer or Observer()
    found = _vary.vary(provide(settings, observer, with_samples=False), observer)
    return load(settings.out / found.library)


def _fields(options: dict[str, Any]) -> dict[str, Any]:
    paths = {name: Path(options[name]) for name in _PATH_OPTIONS if options.get(name)}
    given = options.get("examples") or ()
    places = [given] if isinstance(given, (str, os.PathLike)) else given
    return {**options, **paths, "examples": [os.fspath(place) for place in places]}
