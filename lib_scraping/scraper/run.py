"""One scrape, from the environment to the saved catalog."""

import contextlib
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lib_scraping import catalog as catalogs
from lib_scraping import frameworks, locks
from lib_scraping.calls.names import root_of
from lib_scraping.catalog import Catalog, Entry
from lib_scraping.catalog.folder import holds_catalog
from lib_scraping.catalog.journal import Journal, Record
from lib_scraping.catalog.model import Shard
from lib_scraping.environments import Environment, Library, environment_for, find_library
from lib_scraping.errors import InputError
from lib_scraping.examples.places import Place, gather, locate
from lib_scraping.llm import endpoint
from lib_scraping.llm.client import Client
from lib_scraping.llm.memory import Memory
from lib_scraping.scraper import fingerprints, shards
from lib_scraping.scraper.bench import Failure
from lib_scraping.scraper.example_source import Examples
from lib_scraping.scraper.fingerprints import digest
from lib_scraping.scraper.inputs import read_hints, read_names
from lib_scraping.scraper.llm_source import BRIEFING, Llm
from lib_scraping.scraper.settings import Observer, Settings
from lib_scraping.scraper.settle import NOT_FOUND, Method
from lib_scraping.scraper.sources import Hints, PreviousCalls, Search, Source
from lib_scraping.scraper.survey import Survey, Target, installed, survey
from lib_scraping.scraper.work import Work
from lib_scraping.workers import Probe

_SEARCH_VARIABLES = {k: v for f in frameworks.ADAPTERS for k, v in f.search_variables.items()}


@dataclass(frozen=True)
class _Site:
    """A library that is imported in its environment, and listed."""

    environment: Environment
    probe: Probe
    found: Survey
    frameworks: list[str]
    state: str
    """A digest of the environment and the library's code."""
    kept: dict[str, Entry]
    """The last catalog's entries that stand as they are, because `--names` leaves them out."""

    def prepare(self, module: str, library: str) -> None:
        known = {"library": library, "index": self.found.index, "framework_names": self.frameworks}
        self.probe.prepare(f"{module}:prepare", known)


def scrape(settings: Settings, observer: Observer) -> Catalog:
    """Write a library's catalog and return it. Raises `StoppedError` if it must be resumed."""
    deadline = settings.time_limit and time.monotonic() + settings.time_limit
    library = find_library(settings.library, settings.file)
    names = read_names(settings.names, settings.library) if settings.names else None
    hints = read_hints(settings.hints) if settings.hints else []
    places = [locate(given, library) for given in settings.examples]
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(endpoint.configured(settings.llm_url, settings.llm_model))
        if settings.llm_first and not model:
            raise InputError("--llm-first needs a model to ask. Give --llm-url and --llm-model.")
        stack.enter_context(_owning(settings.folder))
        previous = _previous_catalog(settings)
        site = stack.enter_context(_site(library, names, previous, settings, observer))

        hinted = Hints(hints, site.found.targets, partial=names is not None)
        finders: list[Source] = [Search()]
        if places:
            finders.append(stack.enter_context(_examples(places, site, settings, observer)))
        llm = stack.enter_context(_llm(model, site, settings, observer)) if model else None
        method = _method([hinted, PreviousCalls()], finders, llm, site, settings)
        targets, kept, shard = _share(site, names, method, previous, settings)

        journal = stack.enter_context(Journal(settings.folder))
        work = Work(settings, method, site.probe, journal, previous)
        records = work.do(targets, observer, deadline)
        for place, error in hinted.failed.items():
            observer.note(f"{place}: this hint gave no call. {error}")
        catalog = _catalog(site, shard, kept, records, previous, settings)
        catalogs.save(catalog, site.environment.requirements, settings.folder)
        journal.discard()
        return catalog


@contextlib.contextmanager
def _site(
    library: Library,
    names: list[str] | None,
    previous: Catalog,
    settings: Settings,
    observer: Observer,
) -> Iterator[_Site]:
    environment = environment_for(
        library,
        python=settings.python,
        latest=settings.latest,
        frozen=settings.frozen,
        say=observer.note,
    )
    observer.note(f"Importing {settings.library} with {environment.python}")
    with Probe(environment.python, variables=_SEARCH_VARIABLES) as probe:
        observer.note(f"Sandbox: {', '.join(probe.protections)}")
        found, used = _open_library(probe, library, names, settings, observer)
        state = digest(environment.requirements, found.code)
        kept = previous.entries if names is not None else {}
        if kept and previous.environment != state:  # what `--names` leaves out needs proof too
            found = survey(probe, settings.library, [*(names or ()), *kept], settings.try_limit)
            kept = {}
        site = _Site(environment, probe, found, used, state, kept)
        probe.prepare("lib_scraping.probe.verify.publish:note_loaded_modules", {})
        for module in found.slow_imports if probe.forks_ready else ():
            probe.preload(module)
        site.prepare("lib_scraping.probe.tasks", settings.library)
        yield site


@contextlib.contextmanager
def _examples(
    places: list[Place], site: _Site, settings: Settings, observer: Observer
) -> Iterator[Examples]:
    library, say = settings.library, observer.note

    def open_probe(readable: Sequence[Path]) -> Probe:
        modules = _modules(library, site.frameworks)
        python = site.environment.python
        return Probe(python, modules, readable=readable, variables=_SEARCH_VARIABLES)

    with tempfile.TemporaryDirectory(prefix="everycall-examples-") as scratch:
        version, pages = site.found.version, settings.examples_pages
        scripts = gather(
            places, Path(scratch), library=library, version=version, pages=pages, say=say
        )
        public = site.found.index["names"]
        examples = Examples(scripts, open_probe, library, public, settings.try_limit, say)
        with contextlib.closing(examples):
            yield examples


@contextlib.contextmanager
def _llm(
    model: endpoint.Endpoint, site: _Site, settings: Settings, observer: Observer
) -> Iterator[Llm]:
    site.prepare(BRIEFING, settings.library)
    client = Client(
        model,
        Memory(settings.folder),
        concurrency=settings.llm_requests,
        seconds=settings.llm_timeout,
        budget=settings.llm_budget,
        say=observer.note,
    )
    try:
        yield Llm(client, site.probe, settings.try_limit, observer)
    finally:
        client.close()
        observer.spend(client.usage)


def _method(
    given: list[Source], finders: list[Source], llm: Llm | None, site: _Site, settings: Settings
) -> Method:
    """Calls that are `given` need only proof, and so go before even `--llm-first`."""
    prints = [source.fingerprint for source in (*given, *finders)]
    rules = fingerprints.rules()
    fingerprint = digest(site.state, rules, site.frameworks, settings.try_limit, prints)
    first = [llm] if llm and settings.llm_first else []
    return Method([*given, *first, *finders], [*site.frameworks] or [None], fingerprint, llm)


def _share(
    site: _Site, names: list[str] | None, method: Method, previous: Catalog, settings: Settings
) -> tuple[list[Target], dict[str, Entry], Shard | None]:
    """This run's callables, and its entries that need no work."""
    targets, kept = site.found.targets, dict(site.kept)
    for name in set(names or ()) & site.found.missing.keys():
        absent = Failure(NOT_FOUND, site.found.missing[name])
        kept[name] = method.unsettled(Target(name, "function", ()), absent)
    if not settings.shard:
        return targets, kept, None
    everything = [*(target.name for target in targets), *kept]
    chosen, shard = shards.choose(everything, previous.seconds, *settings.shard)
    kept = {name: entry for name, entry in kept.items() if name in chosen}
    return [target for target in targets if target.name in chosen], kept, shard


def _catalog(
    site: _Site,
    shard: Shard | None,
    kept: dict[str, Entry],
    records: list[Record],
    previous: Catalog,
    settings: Settings,
) -> Catalog:
    entries = kept | {record.entry.name: record.entry for record in records}
    seconds = previous.seconds | {r.entry.name: r.seconds for r in records if r.seconds}
    return Catalog(
        library=settings.library,
        version=site.found.version,
        environment=site.state,
        shard=shard,
        unimportable=site.found.unimportable,
        entries=dict(sorted(entries.items())),
        seconds={name: seconds[name] for name in sorted(entries) if name in seconds},
    )


@contextlib.contextmanager
def _owning(folder: Path) -> Iterator[None]:
    """Hold the library's folder against other runs, and leave none behind if it stays empty."""
    try:
        with locks.owning(folder):
            for draft in folder.glob(".*.tmp"):  # from a run that was killed while it saved
                draft.unlink()
            yield
    finally:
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
    for module in _modules(settings.library, used):
        probe.preload(module)
    observer.note(f"Listing the callables of {settings.library}")
    found = survey(probe, settings.library, names, settings.try_limit)
    if not used:
        used = found.frameworks
        for module in used:
            probe.preload(module)
    return found, used


def _modules(library: str, used: list[str]) -> list[str]:
    return list(dict.fromkeys([*used, root_of(library), library]))
