"""One scrape, from the environment to the saved catalog."""

import contextlib
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from everycall.lib_scraping import fingerprints, frameworks
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.catalog import Catalog, shards, unverified
from everycall.lib_scraping.environments import Environment, Library, environment_for, known
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.examples.places import Place, gather, locate
from everycall.lib_scraping.llm import endpoint
from everycall.lib_scraping.llm.settings import LlmSettings
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.probe import tasks
from everycall.lib_scraping.probe.discover.index import Index
from everycall.lib_scraping.probe.messages import Failure, PublicCallable
from everycall.lib_scraping.probe.verify import publish
from everycall.lib_scraping.scraper import naming
from everycall.lib_scraping.scraper.earlier import read_earlier
from everycall.lib_scraping.scraper.inputs import read_hints
from everycall.lib_scraping.scraper.listing import list_selected
from everycall.lib_scraping.scraper.resume import settle_all
from everycall.lib_scraping.scraper.selection import Selection
from everycall.lib_scraping.scraper.settle import NOT_FOUND, Strategy
from everycall.lib_scraping.scraper.sources.base import PreviousCalls, Search, Source
from everycall.lib_scraping.scraper.sources.examples import Examples
from everycall.lib_scraping.scraper.sources.hints import Hints
from everycall.lib_scraping.scraper.sources.llm import Llm
from everycall.lib_scraping.workers.command import Import
from everycall.lib_scraping.workers.probe import MEMORY_BYTES, Probe
from everycall.lib_scraping.workers.runner import Runner, RunSettings
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.variables import importing_from

SEARCH_VARIABLES = {k: v for f in frameworks.ADAPTERS for k, v in f.search_variables.items()}


@dataclass(frozen=True, kw_only=True)
class Settings(RunSettings, LlmSettings):
    """Each field is the flag of `everycall scrape` with the same name."""

    patterns: Sequence[str] = ()
    package: str | None = None
    file: Path | None = None
    latest: bool = False
    frozen: Path | None = None
    names: Path | None = None
    hints: Path | None = None
    fresh: bool = False
    try_limit: float = 10
    examples: Sequence[str] = ()
    examples_pages: int = 200
    llm_first: bool = False
    source: Path | None = None
    """The checkout to import from, where `library` is no path. No flag sets it."""

    @property
    def is_partial(self) -> bool:
        return bool(self.names or self.patterns or self.shard)

    @property
    def folder(self) -> Path:
        return self.out / self.library


def scrape(settings: Settings, observer: Observer) -> Catalog:
    """Write a library's catalog and return it. Raises `StoppedError` if it must be resumed."""
    text, where = settings.library, (settings.file, settings.python, observer.note)
    named = naming.identify(text, settings.package, *where)
    named = replace(named, source=named.source or settings.source)
    try:
        return _scrape(named, settings, observer)
    except InputError:
        # A word such as `pillow` turns out to be a distribution's only once that is installed.
        if other := named.name == text and naming.as_distribution(text, text, *where):
            return _scrape(other, settings, observer)
        raise


def _scrape(named: naming.Named, settings: Settings, observer: Observer) -> Catalog:
    settings = replace(settings, library=named.name)
    if not (settings.python or settings.latest or settings.frozen):
        python = known.remembered(settings.folder, observer.note)
        python = python or (named.project and known.active_for(named.project, observer.note))
        settings = replace(settings, python=python or named.python)
    name, library, folder, try_limit = (
        named.name,
        named.library,
        settings.folder,
        settings.try_limit,
    )
    selection = Selection.of(settings.names, settings.patterns, name)
    hints = read_hints(settings.hints) if settings.hints else []
    places = [locate(given, library) for given in settings.examples]
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(endpoint.configured(settings.llm_url, settings.llm_model))
        if settings.llm_first and not model:
            raise InputError("--llm-first needs a model to ask. Give --llm-url and --llm-model.")
        runner = stack.enter_context(Runner("scrape", folder, settings, observer))
        earlier = read_earlier(folder, settings.fresh, selection)
        environment = environment_for(
            library,
            python=settings.python,
            latest=settings.latest,
            frozen=settings.frozen,
            out=settings.out,
            say=observer.note,
        )
        runtime, used = _import(runner, library, environment, named.source)
        state = [runtime.environment, fingerprints.rules(), try_limit]
        # What examples and a model give is known only once they have been read and asked.
        is_settled = not (places or model)
        made_from = fingerprints.digest(state, used, selection, [hint.code for hint in hints])
        if is_settled and (last := earlier.if_made_from(made_from)) and not settings.shard:
            observer.note("Nothing has changed since the last scrape")
            return _stored(last, environment, settings)

        listing, kept = list_selected(runner, runtime, selection, earlier)
        names = selection.names
        used = used or listing.frameworks
        prepare_search(runtime, listing.index, used, listing.slow_imports)

        hinted = Hints(hints, listing.callables, partial=bool(selection))
        finders: list[Source] = [Search()]
        if places:
            finders.append(
                open_examples(
                    runner, runtime, listing.index.names, used, places, settings.examples_pages
                )
            )
        fallbacks: list[Source] = []
        if model:
            client = runner.enter_context(settings.connect(model, folder, observer))
            fallbacks.append(Llm(client, runtime.probe, used, try_limit, observer))
        # Calls that are given need only proof, and so go before even `--llm-first`.
        sources = [hinted, PreviousCalls(), *(fallbacks if settings.llm_first else ()), *finders]
        strategy = Strategy(sources, fallbacks, used, state, listing.incidental_but(names or ()))

        for absent in set(names or ()) & listing.missing.keys():
            failure = Failure(NOT_FOUND, listing.missing[absent])
            kept[absent] = strategy.unsettled(PublicCallable(absent, "function"), failure)
        everything = {*(target.name for target in listing.callables), *kept}
        mine, shard = shards.choose([*everything], earlier.seconds, settings.shard)
        targets = [target for target in listing.callables if target.name in mine]
        records = settle_all(runner, runtime.probe, strategy, targets, earlier, settings.fresh)
        for place, error in hinted.failed.items():
            observer.note(f"{place}: this hint gave no call. {error}")

        entries = kept | {record.entry.name: record.entry for record in records}
        seconds = earlier.seconds | {r.entry.name: r.seconds for r in records if r.seconds}
        catalog = Catalog(
            **runtime.header,
            shard=shard,
            checkout=os.path.relpath(named.source, folder.resolve()) if named.source else None,
            patterns=selection.searched_after(earlier.patterns),
            made_from=made_from if is_settled and not hinted.failed else None,
            unimportable=listing.unimportable,
            entries={each: entries[each] for each in sorted(mine)},
            seconds={each: seconds[each] for each in sorted(mine) if each in seconds},
        )
        others = everything - mine
        calls = {each: own for each, own in earlier.calls.items() if each not in others}
        return _stored(unverified.keeping(catalog, calls), environment, settings)


def _stored(catalog: Catalog, environment: Environment, settings: Settings) -> Catalog:
    shards.store(catalog, environment.requirements, settings.folder)
    given = environment.python if settings.python else None
    known.remember(settings.folder, environment.requirements, given)
    return catalog


def _import(
    runner: Runner, library: Library, environment: Environment, source: Path | None
) -> tuple[Runtime, list[str]]:
    """The library, and those of the frameworks listed for it that are installed."""
    say = runner.observer.note
    variables = importing_from([source, *runner.settings.search_path], SEARCH_VARIABLES)
    wanted = Import(environment, runner.library, library.frameworks, variables)
    runtime = runner.imported(wanted, MEMORY_BYTES)
    say(f"Sandbox: {', '.join(runtime.probe.protections)}")
    used = runtime.probe.installed(library.frameworks)
    if absent := [name for name in library.frameworks if name not in used]:
        say(f"Not installed here, so not catalogued under: {', '.join(absent)}")
    return runtime, used


def prepare_search(runtime: Runtime, index: Index, used: list[str], late: list[str]) -> None:
    """`late` holds modules that many calls import, which each new worker would do again."""
    probe = runtime.probe
    for module in used:
        probe.preload(module)
    probe.prepare(publish.note_loaded_modules)
    for module in late if probe.forks_ready else ():
        probe.preload(module)
    probe.prepare(tasks.prepare, runtime.library, index, used)


def open_examples(
    runner: Runner,
    runtime: Runtime,
    public: Sequence[str],
    used: list[str],
    places: list[Place],
    pages: int,
    most: int = 2,
) -> Examples:
    library, say, try_limit = runtime.library, runner.observer.note, runner.settings.try_limit
    scratch = Path(runner.enter_context(tempfile.TemporaryDirectory(prefix="everycall-examples-")))
    scripts = gather(
        places, scratch, library=library, version=runtime.version, pages=pages, say=say
    )
    modules = [*used, root_of(library), library]
    open_probe = partial(Probe, runtime.python, modules, variables=runtime.probe.variables)
    examples = Examples(scripts, open_probe, library, public, try_limit, say, most)
    runner.callback(examples.report)
    return runner.enter_context(contextlib.closing(examples))
