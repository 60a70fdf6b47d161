"""The calls to replay: the base's, which are kept, and new samples of the changed code."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from everycall.analyzer.checks.commit.edits import Edits
from everycall.lib_scraping import scraper
from everycall.lib_scraping.catalog import Catalog, Entry, load, samples, save
from everycall.lib_scraping.catalog.folder import holds_catalog
from everycall.lib_scraping.catalog.jobs import Job, choose, jobs_of
from everycall.lib_scraping.catalog.samples import Samples
from everycall.lib_scraping.vary.run import VarySettings, vary
from everycall.lib_scraping.workers.runner import Runner
from everycall.lib_scraping.workers.runtime import Runtime

_MOST_VARIED = 20
"""A helper may serve hundreds of entries. Those that run the least other code are varied anew."""


@dataclass(frozen=True)
class Base:
    catalog: Catalog
    """With its samples."""
    varied: Samples
    entries: list[Entry]
    """Those that were asked for."""

    def reaching(self, edits: Edits) -> list[Entry]:
        """The entries whose calls run a changed function, the nearest to it first."""
        lines = {
            e.name: own.lines for e in self.entries if (own := self.varied.entries.get(e.name))
        }
        changed = [edit.old for edit in edits.functions if edit.old]
        found = [
            entry
            for entry in self.entries
            if entry.calls
            # An entry that has no lines on record could not be varied, and may reach anything.
            if not lines.get(entry.name) or any(each.ran_in(lines[entry.name]) for each in changed)
        ]
        sizes = {name: sum(map(len, own.values())) for name, own in lines.items()}
        return sorted(found, key=lambda entry: sizes.get(entry.name) or float("inf"))

    def jobs(self, entries: Sequence[Entry]) -> list[Job]:
        return jobs_of(self.catalog, entries)


def of_base(
    runner: Runner, old: Runtime, source: Path | None, out: Path, patterns: Sequence[str]
) -> Base:
    """Scraped and varied, unless `out` has them for this very code and environment."""
    folder = out / runner.library
    if not holds_catalog(folder) or load(folder).environment != old.environment:
        runner.observer.note("Finding the base's calls. Later runs against it will reuse them")
        settings = scraper.Settings(
            library=str(source or runner.library),
            package=runner.library if source else None,
            out=out,
            python=old.python,
            processes=runner.settings.processes,
            time_limit=runner.seconds_left,
        )
        scraper.scrape(settings, runner.observer)
    catalog, varied = load(folder), samples.load(folder)
    wanted = {entry.name for entry in choose(catalog, runner.library, patterns) if entry.calls}
    if not varied or varied.environment != old.environment or not wanted <= varied.entries.keys():
        varied = _vary(runner, old.python, out, patterns)
    catalog = samples.attach(catalog, varied)
    return Base(catalog, varied, choose(catalog, runner.library, patterns))


def varied_anew(
    runner: Runner, new: Runtime, source: Path | None, base: Base, entries: Sequence[Entry]
) -> list[Job]:
    """Samples that reach the branches which only the working tree has."""
    chosen = {
        e.name: replace(e, samples=())
        for e in entries[:_MOST_VARIED]
        if base.varied.entries.get(e.name, samples.Varied()).lines
    }
    if not chosen:
        return []
    with tempfile.TemporaryDirectory(prefix="everycall-") as out:
        catalog = replace(base.catalog, entries=chosen, checkout=str(source) if source else None)
        save(catalog, "", Path(out, runner.library))
        catalog = samples.attach(catalog, _vary(runner, new.python, Path(out), ()))
    return jobs_of(catalog, catalog.entries.values())


def _vary(runner: Runner, python: Path, out: Path, patterns: Sequence[str]) -> Samples:
    settings = VarySettings(
        library=runner.library,
        patterns=patterns,
        out=out,
        python=python,
        processes=runner.settings.processes,
        time_limit=runner.seconds_left,
    )
    return vary(settings, runner.observer)
