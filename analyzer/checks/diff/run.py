"""Compares two releases of a library: what they offer, and what the same calls give in each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from analyzer.checks import stored
from analyzer.checks.diff.behaviour import Replay, replay
from analyzer.checks.diff.releases import Release, Scraped, find_release
from analyzer.checks.diff.surface import Surface
from analyzer.checks.diff.used_by import check_user, used_by
from analyzer.checks.model import ChangeKind, Diff
from lib_scraping import scraper
from lib_scraping.catalog import Catalog, Entry, load
from lib_scraping.catalog.folder import holds_catalog
from lib_scraping.catalog.jobs import Job, choose, jobs_of
from lib_scraping.environments import find_library, interpreter_for
from lib_scraping.errors import InputError
from lib_scraping.files import replace_files
from lib_scraping.observer import Observer
from lib_scraping.workers.runner import Runner
from lib_scraping.workers.runtime import Runtime
from lib_scraping.workers.session import Settings


@dataclass(frozen=True, kw_only=True)
class DiffSettings(Settings):
    """`library` is that of the releases. `python` serves a side that has none of its own."""

    old: str
    new: str
    library: str = ""
    old_python: Path | None = None
    new_python: Path | None = None
    used_by: Sequence[str] = ()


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
        observer.note(f"Listing the callables of {library} {old.version} and {new.version}")
        surface = Surface(library, old, new, settings.try_limit)
        entries = choose(surface.catalog, library, settings.patterns)
        if settings.used_by:
            observer.note(f"Finding what {', '.join(settings.used_by)} can reach")
            entries = used_by(settings.used_by, entries, surface.old, old.python, library)

        shared = surface.old.keys() & surface.new.keys()
        kept = [entry for entry in entries if shared & {entry.name, *entry.aliases}]
        catalogs = [release.catalog for release in releases if isinstance(release, Scraped)]
        jobs = _jobs(kept, catalogs or _any_catalog(runner, old, kept), shared)
        replays = runner.run(jobs, replay, Replay, [old, new])

        changes = [*surface.changes(entries), *(r.change for r in replays if r.change)]
        skipped = zip(jobs, (replay.not_compared for replay in replays), strict=True)
        found = Diff(
            **new.header,
            old_version=old.version,
            apis=len(entries),
            replayed=len(jobs),
            changes=sorted(changes, key=lambda c: (get_args(ChangeKind).index(c.kind), c.name)),
            not_compared={job.name: reason for job, reason in skipped if reason},
        )
        stored.save(found, runner.folder)
        return found


def _open(runner: Runner, release: Release, side: str, python: Path | None) -> Runtime:
    if given := python or runner.settings.python:
        python = interpreter_for(runner.library, out=runner.settings.out, python=given)
    else:
        python = release.install(side, runner.observer.note)
    runtime = runner.open(python, ["analyzer.checks.probe.diff"])
    if runtime.version and not release.admits(runtime.version):
        runner.observer.note(f"Warning: {python} has version {runtime.version}, not {release}.")
    for framework in runtime.frameworks:
        runtime.probe.preload(framework)
    return runtime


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


def _any_catalog(runner: Runner, old: Runtime, entries: Sequence[Entry]) -> list[Catalog]:
    """The library's catalog in `out`. If there is none, the old release is scraped."""
    if holds_catalog(runner.folder):
        return [load(runner.folder)]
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
    return [scraper.scrape(settings, runner.observer)]
