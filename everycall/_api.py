"""The functions behind `everycall.load` and `everycall.scrape`."""

import os
from pathlib import Path
from typing import Any

from lib_scraping import catalog, scraper

Call = catalog.VerifiedCall

_PATH_OPTIONS = ("out", "file", "python", "frozen", "names", "hints")


def load(path: str | os.PathLike[str]) -> catalog.Catalog:
    """Read a library's result folder, its `catalog.json`, or a bare `.dil`.

    Nothing in the files is run. Raises `InputError` if they are missing, damaged or unsafe.
    """
    return catalog.load(Path(path))


def scrape(
    library: str, *, observer: scraper.Observer | None = None, **options: Any
) -> catalog.Catalog:
    """Do what `everycall scrape` does, and return the catalog that it wrote.

    The options are the command's flags, such as `out`, `python`, `names` and `time_limit`; `-n` is
    `processes`. Raises `InputError` for bad input, and `StoppedError` if the run must be resumed.
    """
    options |= {name: Path(options[name]) for name in _PATH_OPTIONS if options.get(name)}
    given = options.get("examples") or ()
    places = [given] if isinstance(given, (str, os.PathLike)) else given
    options["examples"] = [os.fspath(place) for place in places]
    settings = scraper.Settings(library=library, **options)
    return scraper.scrape(settings, observer or scraper.Observer())
