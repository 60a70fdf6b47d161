"""Compares two releases of a library: what they offer, and what the same calls give in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from everycall.analyzer.checks import compiled, stored
from everycall.analyzer.checks.diff.behaviour import (
    Replay,
    Replayer,
    by_entry,
    coverage,
    worst_of_each_kind,
)
from everycall.analyzer.checks.diff.releases import Release, Scraped, find_release
from everycall.analyzer.checks.diff.surface import Surface
from everycall.analyzer.checks.diff.used_by import check_user, used_by
from everycall.analyzer.checks.model import Diff, by_severity
from everycall.analyzer.checks.probe import replay
from everycall.analyzer.checks.probe.surface import home
from everycall.lib_scraping import frameworks, scraper
from everycall.lib_scraping.catalog import Catalog, Entry, load, samples
from everycall.lib_scraping.catalog.folder import holds_catalog
from everycall.lib_scraping.catalog.jobs import Job, choose, jobs_of
from everycall.lib_scraping.environments import find_library, interpreter_for
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import replace_files
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.scraper.run import SEARCH_VARIABLES
from everycall.lib_scraping.vary.run import after_scrape, vary
from everycall.lib_scraping.workers import Worker
from everycall.lib_scraping.workers.runner import Runner
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Settings
from everycall.lib_scraping.workers.variables import importing_from


@dataclass(frozen=True, kw_only=True)
class DiffSettings(Settings):
    """`library` is that of the releases. `python` serves a side that has none of its own."""

    old: str
    new: str
    library: str = ""
    old_python: Path | None = None
    new_python: Path | None = None
    used_by: Sequence[str] = ()
    rtol: float | None = None


def diff(settings: DiffSettings, observer: Observer) -> Diff:
    """What changed from the old release to the new. It is also stored in `out`."""
    releases = find_release(settings.old), find_release(settings.new)
    library = releases[0].library
    if releases[1].library != library:
        raise InputError(f"{library} and {releases[1].library} are different libraries.")
    find_library(library)  # its name becomes that of a folder
    for user in settings.used_by:
        check_user(user)
    with Runner("diff", settings.out / library, settings, observer) as runner:
        old = _open(runner, releases[0], "old", settings.old_python)
        new = _open(runner, releases[1], "new", settings.new_python)
        if (place := home_of(old)) == home_of(new):
            observer.note(
                f"Warning: both sides import {place}, so its code is compared with itself. "
                "For two states of a checkout, use --base."
            )
        observer.note(f"Listing the callables of {library} {old.version} and {new.version}")
        surface = Surface(library, old, new, settings.try_limit)
        entries = choose(surface.catalog, library, settings.patterns)
        if settings.used_by:
            observer.note(f"Finding what {', '.join(settings.used_by)} can reach")
            entries = used_by(settings.used_by, entries, surface.old, old.python, library)

        shared = surface.old.keys() & surface.new.keys()
        kept = [entry for entry in entries if shared & {entry.name, *entry.aliases}]
        catalogs = [release for release in releases if isinstance(release, Scraped)]
        homes = catalogs or _any_catalog(runner, old, kept, settings.samples)
        tasks = by_entry(_jobs(kept, _loaded(homes, settings, observer), shared))
        replays = runner.run(
            tasks,
            lambda task, before, after: Replayer(
                before, after, settings.samples, rtol=settings.rtol
            ).replay(task.jobs),
            list[Replay],
            [old, new],
            (settings.samples, settings.rtol),
        )

        changed = (change for own in replays for each in own for change in each.changes)
        changes = [*surface.changes(entries), *worst_of_each_kind(changed)]
        called = {task.name for task in tasks}
        uncalled = [e.name for e in kept if called.isdisjoint((e.name, *e.aliases))]
        found = Diff(
            **new.header,
            old_version=old.version,
            apis=len(entries),
            changes=sorted(changes, key=by_severity),
            **coverage(tasks, replays, uncalled),
        )
        stored.save(found, runner.folder)
        return found


def home_of(runtime: Runtime) -> Path:
    with Worker(runtime.probe) as worker:
        return Path(worker.call(home, runtime.library))


def _open(runner: Runner, release: Release, side: str, python: Path | None) -> Runtime:
    if given := python or runner.settings.python:
        python = interpreter_for(runner.library, out=runner.settings.out, python=given)
    else:
        python = release.install(side, runner.observer.note)
    runtime = open_side(runner, python)
    if runtime.version and not release.admits(runtime.version):
        runner.observer.note(f"Warning: {python} has version {runtime.version}, not {release}.")
    return runtime


def open_side(runner: Runner, python: Path, search_path: Sequence[Path] = ()) -> Runtime:
    """As a search imports the library, so that one import serves both.

    But jax compiles every eager operation, and needs its cache here as much as under `check`.
    """
    variables = importing_from(search_path, SEARCH_VARIABLES)
    runtime = runner.open(python, variables=variables)
    if any(frameworks.BY_NAME[name].compiles_each_try for name in runtime.frameworks):
        kept, naming_it = compiled.kept_for(runner.library, python)
        runtime = runner.open(python, variables=variables | naming_it, writable=[kept])
    for module in (*runtime.frameworks, home.__module__, replay.__name__):
        runtime.probe.preload(module)
    return runtime


def _loaded(releases: Sequence[Scraped], settings: Settings, observer: Observer) -> list[Catalog]:
    """The first must have samples if they are asked for. The others only fill its gaps."""
    if not settings.samples:
        return [release.catalog for release in releases]
    labels = settings.labels
    first = [samples.added_to(r.catalog, r.folder, observer.note, labels) for r in releases[:1]]
    return first + [samples.attach(r.catalog, samples.load(r.folder), labels) for r in releases[1:]]


def _jobs(entries: Sequence[Entry], catalogs: Sequence[Catalog], shared: set[str]) -> list[Job]:
    """Each API's calls from the first catalog that has any under a name that both releases know."""
    jobs, waiting = [], list(entries)
    for catalog in catalogs:
        usable = {entry.name: entry for entry in catalog.verified if entry.name in shared}
        found = {
            entry.name: usable[path]
            for entry in waiting
            for path in (*entry.aliases, entry.name)
            if path in usable
        }
        jobs += jobs_of(catalog, found.values())
        waiting = [entry for entry in waiting if entry.name not in found]
    return sorted(jobs, key=lambda job: job.name)


def _any_catalog(
    runner: Runner, old: Runtime, entries: Sequence[Entry], with_samples: bool
) -> list[Scraped]:
    """The library's catalog in `out`. If there is none, the old release is scraped."""
    if holds_catalog(runner.folder):
        return [Scraped(runner.folder, load(runner.folder))]
    if not entries:
        return []
    out = runner.folder / "releases" / old.environment
    names = out / "names.txt"
    replace_files({names: "".join(f"{entry.name}\n" for entry in entries).encode()})
    settings = scraper.Settings(
        library=runner.library,
        out=out,
        python=old.python,
        names=names,
        processes=runner.settings.processes,
        time_limit=runner.seconds_left,
    )
    runner.observer.note(f"There is no catalog in {runner.folder}: scraping the old release")
    catalog = scraper.scrape(settings, runner.observer)
    if with_samples:
        vary(after_scrape(settings, 0, None), runner.observer)
    return [Scraped(settings.folder, catalog)]
