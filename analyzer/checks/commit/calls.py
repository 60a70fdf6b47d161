"""Finds the calls to replay, for no more APIs than are asked for, and keeps them for later runs."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from everycall.analyzer.checks.commit.settings import CommitSettings
from everycall.lib_scraping import scraper
from everycall.lib_scraping.catalog import Catalog, load, samples, save
from everycall.lib_scraping.catalog.folder import holds_catalog
from everycall.lib_scraping.catalog.jobs import Job, jobs_of
from everycall.lib_scraping.files import replace_files
from everycall.lib_scraping.vary.run import VarySettings, vary
from everycall.lib_scraping.workers.runner import Runner
from everycall.lib_scraping.workers.runtime import Runtime

_NAMES = "names.txt"
_CALLS, _DEAR_CALLS = 100, 12
"""Taken from each file of tests for an API, however alike: an edit may matter to any of them."""


@dataclass(frozen=True)
class Finder:
    """Scrapes and varies one side."""

    runner: Runner
    settings: CommitSettings
    runtime: Runtime
    search_path: Sequence[Path]
    out: Path
    hints: Path | None
    examples: Sequence[str]
    tests: Sequence[Path]

    def scraped(self, names: Collection[str]) -> Catalog:
        """A catalog that has tried these names."""
        if holds_catalog(self._folder):
            known = load(self._folder)
            has_all = {*names} <= {entry.name for entry in known.verified}
            if has_all and known.environment == self.runtime.environment:
                return known
        self.runner.observer.note("Finding the base's calls. Later runs against it will reuse them")
        listed = self.out / _NAMES
        replace_files({listed: "".join(f"{name}\n" for name in names).encode()})
        model = asdict(self.settings.half_of_the_llm)
        settings = scraper.Settings(names=listed, **self._flags(self.tests), **model)
        return scraper.scrape(settings, self.runner.observer)

    def varied(self, catalog: Catalog, names: Collection[str], *, with_tests: bool) -> list[Job]:
        """The catalog's calls of these names, and their samples on this side."""
        names = [name for name in names if (entry := catalog.find(name)) and entry.calls]
        if not names:
            return []
        if not (self.out / _NAMES).exists():  # the catalog was scraped elsewhere
            entries = {entry.name: entry for entry in map(catalog.find, names) if entry}
            save(replace(catalog, entries=entries), "", self._folder)
        flags, found = self._flags(self.tests if with_tests else ()), samples.load(self._folder)
        is_current = found and found.environment == self.runtime.environment
        has_all = found and is_current and {*names} <= found.entries.keys()
        if not has_all or flags["hints"] or flags["examples"]:
            most = _DEAR_CALLS if {*self.runtime.frameworks} - {"numpy"} else _CALLS
            settings = VarySettings(patterns=names, llm_url="", example_calls=most, **flags)
            found = vary(settings, self.runner.observer)
        catalog = samples.attach(catalog, found, self.settings.labels)
        return jobs_of(catalog, filter(None, map(catalog.find, names)))

    @property
    def _folder(self) -> Path:
        return self.out / self.runner.library

    def _flags(self, tests: Sequence[Path]) -> dict[str, Any]:
        return {
            "library": self.runner.library,
            "out": self.out,
            "python": self.runtime.python,
            "search_path": self.search_path,
            "processes": self.settings.processes,
            "time_limit": self.runner.seconds_left,
            "hints": self.hints,
            "examples": [*self.examples, *map(str, tests)],
            "examples_pages": self.settings.examples_pages,
        }
