"""The steps that programs are made of, for one backend."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from everycall.analyzer.checks.backends.preparation import Prepared
from everycall.analyzer.checks.probe.programs import tasks
from everycall.analyzer.checks.probe.programs.model import Aim, Operation
from everycall.analyzer.checks.probe.programs.tasks import Rules
from everycall.lib_scraping.catalog import Sample
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.frameworks import BY_NAME
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.workers import CallError, DiedError, Worker
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Session

_MOST_READ = 16
_Ways = tuple[list[Operation], str]


@dataclass(frozen=True)
class Table:
    rules: Rules
    chosen: dict[str, list[Operation]]
    """By entry."""
    at_hand: list[Operation]
    aims: list[Aim]
    """Those that can be spelled with these steps. They still have words in place of entries."""
    by_word: dict[str, list[str]]
    unfit: Counter[str] = field(default_factory=Counter)
    """How many entries are no steps, by the reason."""


@dataclass(frozen=True)
class _Entry:
    name: str
    sources: Sequence[EntryCall]


def read(jobs: Sequence[Job], backend: Prepared, session: Session, runtime: Runtime) -> Table:
    framework = backend.way.framework
    usable = [j for j in jobs if j.framework == framework and not (j.raises or j.call.inside)]
    by_name = defaultdict[str, list[Job]](list)
    for job in usable:
        by_name[job.name].append(job)

    def work(entry: _Entry, worker: Worker) -> _Ways:
        try:
            return worker.call(tasks.ways_of, entry.sources, framework)
        except (CallError, DiedError):
            return [], "kill the process"

    entries = [_Entry(name, _unlike(own)) for name, own in by_name.items()]
    found = session.run(entries, work, cast(type[_Ways], _Ways), [runtime], framework)
    chosen = {name: ways for name, (ways, _) in zip(by_name, found, strict=True) if ways}
    # So what `--leave-out` keeps from the samples stays out of the programs too.
    seen = {tensor.dtype for job in usable for tensor in (*job.call.inputs, *job.call.outputs)}
    rules = Rules(
        backend.way,
        [dtype for dtype in BY_NAME[framework].dtypes if dtype in seen or not seen],
        any(isinstance(job.call, Sample) and job.call.has("values:nan*") for job in usable),
    )
    with Worker(runtime.probe) as worker:
        at_hand, aims = worker.call(tasks.at_hand, rules), worker.call(tasks.aims, rules)
    by_word = defaultdict[str, list[str]](list)
    for way in (*(way for ways in chosen.values() for way in ways), *at_hand):
        for word in way.words:
            by_word[word] += [way.entry] * (way.entry not in by_word[word])
    own = {word for ways in chosen.values() for way in ways for word in way.words}
    aims = [x for x in aims if by_word.keys() >= set(x.entries) and own.intersection(x.entries)]
    unfit = Counter(f"entries that {reason}" for _, reason in found if reason)
    return Table(rules, chosen, at_hand, aims, dict(by_word), unfit)


def _unlike(jobs: Sequence[Job]) -> list[EntryCall]:
    """The samples of an entry that differ most in their options and ranks."""
    counts, ranked = Counter[object](), []
    for job in sorted(jobs, key=lambda job: (job.is_sample, len(job.call.code))):
        options = frozenset(x for x in getattr(job.call, "varies", ()) if x.startswith("option:"))
        form = tuple((len(x.shape), "float" in x.dtype) for x in job.call.inputs)
        ranked.append((counts[options, form], counts[options], job.source))
        counts.update([(options, form), options])
    return [source for *_, source in sorted(ranked, key=lambda each: each[:2])[:_MOST_READ]]
