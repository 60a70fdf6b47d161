"""One scrape, from the environment to the saved catalog."""

import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from lib_scraping import catalog as catalogs
from lib_scraping.catalog import Catalog
from lib_scraping.catalog.folder import holds_catalog
from lib_scraping.catalog.journal import Journal
from lib_scraping.environments import Library, environment_for, find_library
from lib_scraping.errors import InputError
from lib_scraping.probe import frameworks
from lib_scraping.probe.names import root_of
from lib_scraping.scraper import fingerprints, shards
from lib_scraping.scraper.bench import Failure
from lib_scraping.scraper.fingerprints import digest
from lib_scraping.scraper.inputs import read_hints, read_names
from lib_scraping.scraper.settings import Observer, Settings
from lib_scraping.scraper.settle import Method
from lib_scraping.scraper.sources import Hints, PreviousCalls, Search, Source
from lib_scraping.scraper.survey import Survey, Target, installed, survey
from lib_scraping.scraper.work import Work
from lib_scraping.workers import Probe

_SEARCH_VARIABLES = {k: v for f in frameworks.ADAPTERS for k, v in f.search_variables.items()}


def scrape(settings: Settings, observer: Observer) -> Catalog:
    """Write a library's catalog and return it. Raises `StoppedError` if it must be resumed."""
    deadline = settings.time_limit and time.monotonic() + settings.time_limit
    library = find_library(settings.library, settings.file)
    names = read_names(settings.names, settings.library) if settings.names else None
    hints = read_hints(settings.hints) if settings.hints else []
    with contextlib.ExitStack() as stack:
        stack.enter_context(_owning(settings.folder))
        previous = _previous_catalog(settings)
        environment = environment_for(
            library,
            python=settings.python,
            latest=settings.latest,
            frozen=settings.frozen,
            say=observer.note,
        )
        observer.note(f"Importing {settings.library} with {environment.python}")
        probe = stack.enter_context(Probe(environment.python, variables=_SEARCH_VARIABLES))
        observer.note(f"Sandbox: {', '.join(probe.protections)}")
        found, used = _open_library(probe, library, names, settings, observer)
        state = digest(environment.requirements, found.code)
        kept = {name: entry for name, entry in previous.entries.items() if names is not None}
        if kept and previous.environment != state:  # what `--names` leaves out needs proof too
            found = survey(probe, settings.library, [*(names or ()), *kept], settings.try_limit)
            kept = {}
        request = {"library": settings.library, "index": found.index, "framework_names": used}
        probe.prepare("lib_scraping.probe.tasks:prepare", request)

        hinted = Hints(hints, found.targets, partial=names is not None)
        sources: list[Source] = [hinted, PreviousCalls(), Search()]
        prints = [source.fingerprint for source in sources]
        fingerprint = digest(state, fingerprints.rules(), used, settings.try_limit, prints)
        method = Method(sources, [*used] or [None], fingerprint)
        for name in set(names or ()) & found.missing.keys():
            absent = Failure("not found", found.missing[name])
            kept[name] = method.unsettled(Target(name, "function", ()), absent)
        targets, shard = found.targets, None
        if settings.shard:
            everything = [*(target.name for target in targets), *kept]
            chosen, shard = shards.choose(everything, previous.seconds, *settings.shard)
            targets = [target for target in targets if target.name in chosen]
            kept = {name: entry for name, entry in kept.items() if name in chosen}

        journal = stack.enter_context(Journal(settings.folder))
        records = Work(settings, method, probe, journal, previous).do(targets, observer, deadline)
        for place, error in hinted.failed.items():
            observer.note(f"{place}: this hint gave no call. {error}")
        entries = kept | {record.entry.name: record.entry for record in records}
        seconds = previous.seconds | {r.entry.name: r.seconds for r in records if r.seconds}
        catalog = Catalog(
            library=settings.library,
            version=found.version,
            environment=state,
            shard=shard,
            unimportable=found.unimportable,
            entries=dict(sorted(entries.items())),
            seconds={name: seconds[name] for name in sorted(entries) if name in seconds},
        )
        catalogs.save(catalog, environment.requirements, settings.folder)
        journal.discard()
        return catalog


@contextlib.contextmanager
def _owning(folder: Path) -> Iterator[None]:
    """Hold the library's folder against other runs, and leave none behind if it stays empty."""
    lock = FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None
    try:
        for draft in folder.glob(".*.tmp"):  # from a run that was killed while it saved
            draft.unlink()
        yield
    finally:
        lock.release()
        with contextlib.suppress(OSError):
            folder.rmdir()


def _previous_catalog(settings: Settings) -> Catalog:
    if settings.fresh or not holds_catalog(settings.folder):
        return Catalog(library=settings.library, entries={})
    try:
        return catalogs.load(settings.folder)
    except InputError as error:
        raise InputError(f"{error} Pass --fresh to replace it.") from None


def _open_library(
    probe: Probe, library: Library, names: list[str] | None, settings: Settings, observer: Observer
) -> tuple[Survey, list[str]]:
    """Import the library and its frameworks, and list it. Returns the frameworks too."""
    used = installed(probe, library.frameworks)
    if absent := [name for name in library.frameworks if name not in used]:
        observer.note(f"Not installed here, so not catalogued under: {', '.join(absent)}")
    for module in dict.fromkeys([*used, root_of(settings.library), settings.library]):
        probe.preload(module)
    observer.note(f"Listing the callables of {settings.library}")
    found = survey(probe, settings.library, names, settings.try_limit)
    if not used:
        used = found.frameworks
        for module in used:
            probe.preload(module)
    return found, used
