"""One run of `everycall vary`, from a catalog to its saved samples."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path

from msgspec.structs import replace

from everycall.lib_scraping import fingerprints, frameworks, scraper
from everycall.lib_scraping.catalog import samples
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.catalog.model import Entry
from everycall.lib_scraping.catalog.samples import Samples, Varied
from everycall.lib_scraping.environments import find_library
from everycall.lib_scraping.examples.places import locate
from everycall.lib_scraping.llm import endpoint
from everycall.lib_scraping.llm.settings import LlmSettings
from everycall.lib_scraping.llm.usage import Usage
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.probe.messages import PublicCallable, Snippet
from everycall.lib_scraping.probe.vary import files
from everycall.lib_scraping.probe.vary import tasks as probe_tasks
from everycall.lib_scraping.scraper.inputs import Hint, read_hints
from everycall.lib_scraping.scraper.listing import list_library
from everycall.lib_scraping.scraper.run import SEARCH_VARIABLES, open_examples, prepare_search
from everycall.lib_scraping.vary.entry import Sampler, joined
from everycall.lib_scraping.vary.llm import reach_further
from everycall.lib_scraping.workers import Worker
from everycall.lib_scraping.workers.session import Session, Settings

_CASES = 6
"""Of each of a library's tests. A search needs one call, and samples want all that differ."""


@dataclass(frozen=True, kw_only=True)
class VarySettings(Settings, LlmSettings):
    """Each field is the flag of `everycall vary` with the same name."""

    file: Path | None = None
    hints: Path | None = None
    fresh: bool = False
    try_limit: float = 10
    examples: Sequence[str] = ()
    examples_pages: int = 200
    example_calls: int | None = None
    """How many calls to keep of each example, even if they add nothing. No flag sets it."""
    is_confirmed: bool = False
    """Whether a scrape has just seen the catalog's environment. No flag sets it."""


def after_scrape(scrape: scraper.Settings, seconds: float, spent: Usage | None) -> VarySettings:
    """The same flags, with what a scrape has left of their limits. Its catalog is the shard."""
    shared = {f.name for f in fields(VarySettings)} & {f.name for f in fields(scrape)} - {"shard"}
    flags = {name: getattr(scrape, name) for name in shared}
    flags["time_limit"] = scrape.time_limit and max(scrape.time_limit - seconds, 1e-3)
    if scrape.llm_budget and spent:
        flags["llm_budget"] = max(scrape.llm_budget - spent.tokens, 0)
    return VarySettings(**flags, is_confirmed=True)


@dataclass(frozen=True)
class _Task:
    name: str
    made_from: str
    recipe: str
    entry: Entry = field(repr=False)
    jobs: list[Job] = field(repr=False)
    hints: list[str] = field(repr=False)


def vary(settings: VarySettings, observer: Observer) -> Samples:
    """Write a catalog's samples and return them. Raises `StoppedError` if it must be resumed."""
    hints = read_hints(settings.hints) if settings.hints else []
    with contextlib.ExitStack() as stack:
        model = stack.enter_context(endpoint.configured(settings.llm_url, settings.llm_model))
        session = stack.enter_context(Session("vary", settings, observer))
        catalog, folder, limit = session.catalog, session.folder, settings.try_limit
        places = [
            locate(each, find_library(catalog.library, settings.file)) for each in settings.examples
        ]
        earlier = None if settings.fresh else samples.load(folder)

        def tasks_in(
            environment: str | None, examples: str | None, packages: str = ""
        ) -> list[_Task]:
            sources = examples, settings.example_calls, model and (model.url, model.model)
            return _tasks(
                session, hints, environment, packages, [fingerprints.rules(), limit, sources]
            )

        def is_done(environment: str | None) -> bool:
            if not earlier or places or session.shard or earlier.parts:
                return False
            made = {name: varied.made_from for name, varied in earlier.entries.items()}
            return all(made.get(t.name) == t.made_from for t in tasks_in(environment, None))

        # Each way to find that there is nothing to do is tried before the next, which costs more.
        if earlier and settings.is_confirmed and is_done(catalog.environment):
            return _unchanged(earlier, observer)
        runtime = session.start(variables=SEARCH_VARIABLES)
        if earlier and is_done(runtime.environment):
            return _unchanged(earlier, observer)
        # The same for every shard and pattern: no names, and all that a framework imports late.
        listing, used = list_library(runtime, [], limit), session.frameworks
        late = [module for name in used for module in frameworks.BY_NAME[name].slow_imports]
        prepare_search(runtime, listing.index, used, [*late, probe_tasks.__name__])
        # The listing lacks the modules that the package does not import by itself.
        public = [*dict.fromkeys([*listing.index.names, *catalog.entries])]
        most = settings.example_calls or _CASES
        examples = (
            open_examples(session, runtime, public, used, places, settings.examples_pages, most)
            if places
            else None
        )
        client = model and session.enter_context(settings.connect(model, folder, observer))

        def work(task: _Task, prover: Worker) -> Varied:
            entry, parts, is_whole = task.entry, [], True
            samplers = [
                Sampler(entry, job.call, job.framework, runtime.probe, prover, limit)
                for job in task.jobs
            ]
            # After an edit elsewhere in the library, a proof costs a fraction of a new search.
            last = earlier.entries.get(task.name) if earlier else None
            is_alike = last and last.recipe == task.recipe and not (last.problem or last.crashes)
            if last and is_alike and all(sampler.still_stand(last) for sampler in samplers):
                return replace(last, made_from=task.made_from)
            seen = (
                examples.scripts_for(PublicCallable(entry.name, entry.kind, entry.aliases))
                if examples
                else ()
            )
            given = [Snippet(code, "hint", False) for code in task.hints]
            given += [Snippet(code, "example", False) for code in seen]
            for sampler in samplers:
                parts.append(sampler.vary(given, keeps_all=bool(settings.example_calls)))
                if client:
                    parts[-1], is_answered = reach_further(parts[-1], sampler, client, observer)
                    is_whole &= is_answered
            made = joined(parts)
            return replace(made, made_from=task.made_from, recipe=task.recipe) if is_whole else made

        tasks = tasks_in(
            runtime.environment, examples.fingerprint if examples else None, runtime.packages
        )
        # What a pattern or a shard leaves out stands as it is, unless the environment has changed.
        is_current = earlier and earlier.environment == runtime.environment
        kept = earlier.entries if earlier and is_current else {}
        pending = [t for t in tasks if t.name not in kept or kept[t.name].made_from != t.made_from]
        if len(pending) < len(tasks):
            observer.note(
                f"{len(tasks) - len(pending):,} entries have not changed, and keep their samples"
            )
        found = session.run(pending, work, Varied, [runtime])
        entries = kept | {task.name: varied for task, varied in zip(pending, found, strict=True)}
        entries = {
            entry.name: entries[entry.name] for entry in catalog.verified if entry.name in entries
        }

        reached = samples.reached(varied.lines for varied in entries.values())
        with Worker(runtime.probe) as worker:
            unreached = worker.call(
                files.unreached, catalog.library, list(catalog.entries), reached
            )
        parts = session.parts(earlier.parts if earlier and is_current else [], samples.TASK)
        made = Samples(**runtime.header, parts=parts, entries=entries, files=unreached)
        samples.save(made, folder)
        return made


def _unchanged(earlier: Samples, observer: Observer) -> Samples:
    observer.note(f"{len(earlier.entries):,} entries have not changed, and keep their samples")
    return earlier


def _tasks(
    session: Session, hints: Sequence[Hint], environment: str | None, packages: str, state: object
) -> list[_Task]:
    jobs, hinted = defaultdict(list), defaultdict(list)
    for job in session.jobs:
        jobs[job.name].append(job)
    for hint in hints:
        entry = session.catalog.find(hint.name) or session.catalog.find(
            hint.name.rpartition(".")[0]
        )
        if entry and entry.calls:
            hinted[entry.name].append(hint.code)
        elif not session.catalog.shard:
            session.observer.note(f"{hint.place}: the catalog has no call of {hint.name} to vary.")
    tasks = []
    for name, own in jobs.items():
        entry = session.catalog.entries[name]
        given = list(dict.fromkeys([*entry.hints, *hinted[name]]))
        inputs = state, [job.call.id for job in own], given
        made_from, recipe = (fingerprints.digest(each, inputs) for each in (environment, packages))
        tasks.append(_Task(name, made_from, recipe, entry, own, given))
    return tasks
