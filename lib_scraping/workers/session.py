"""How a task runs over a catalog's chosen calls.

with Session("ops", settings, observer) as session:
    runtime = session.start()
    usages = session.run(session.jobs, measure, Usage, [runtime])   # measure(job, worker)
    stored.save(Operators(**runtime.header, usages=usages), session.folder)
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from everycall.lib_scraping.catalog import samples, shards
from everycall.lib_scraping.catalog.jobs import choose, find_catalog, jobs_of
from everycall.lib_scraping.catalog.labels import Labels
from everycall.lib_scraping.catalog.model import Shard
from everycall.lib_scraping.environments import checkouts, interpreter_for
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workers.runner import Runner, RunSettings
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.variables import importing_from


@dataclass(frozen=True, kw_only=True)
class Settings(RunSettings):
    patterns: Sequence[str] = ()
    samples: bool = False
    keep: Sequence[str] = ()
    leave_out: Sequence[str] = ()

    @property
    def labels(self) -> Labels:
        return Labels(
            *([x] if isinstance(x, str) else list(x) for x in (self.keep, self.leave_out))
        )

    @property
    def is_partial(self) -> bool:
        return bool(self.patterns or self.shard or self.labels)


class Session(Runner):
    """A task over one catalog, in that catalog's environment."""

    settings: Settings

    def __init__(self, task: str, settings: Settings, observer: Observer) -> None:
        settings = replace(settings, library=checkouts.package_named(settings.library))
        self.catalog, folder = find_catalog(settings.out, settings.library)
        if settings.samples:
            self.catalog = samples.added_to(self.catalog, folder, observer.note, settings.labels)
        if self.catalog.shard:
            observer.note(f"Warning: the catalog in {folder} is only {self.catalog.shard}.")
        if self.catalog.patterns and not settings.patterns:
            so_far = ", ".join(self.catalog.patterns)
            observer.note(f"Warning: the catalog in {folder} holds only what matches {so_far}.")
        entries = choose(self.catalog, settings.library, settings.patterns)
        if not (jobs := jobs_of(self.catalog, entries)) and not self.catalog.shard:
            asked = ", ".join(settings.patterns) or settings.library
            raise InputError(f"Nothing in {asked} has a verified call. `everycall show` says why.")
        names = [entry.name for entry in entries]
        mine, self.shard = shards.choose(names, self.catalog.seconds, settings.shard)
        self.entries = [entry for entry in entries if entry.name in mine]
        """Those that were asked for, whether or not they have a call."""
        self.jobs = [job for job in jobs if job.name in mine]
        self.frameworks = sorted({job.framework for job in jobs if job.framework})
        super().__init__(task, folder, settings, observer)

    def parts(
        self,
        earlier: Sequence[shards.Part],
        task: str,
        about: object = (),
        has_ended: bool = True,
        is_by_entry: bool = True,
    ) -> list[shards.Part]:
        """What `merge` must know after this run. `about` is what all shards must have in common."""
        if shard := self.shard or self.catalog.shard:
            shard = Shard(shard.index, shard.count, digest(shard.plan, about))
            names = [entry.name for entry in self.entries if is_by_entry]
            return shards.with_part(earlier, task, shard, names, has_ended)
        is_whole = has_ended and len(self.entries) == len(self.catalog.entries)
        return [part for part in earlier if part.task != task or not is_whole]

    @cached_property
    def python(self) -> Path:
        out, python = self.settings.out, self.settings.python
        return interpreter_for(self.library, out=out, python=python, say=self.observer.note)

    def start(
        self,
        preload: Iterable[str] = (),
        variables: Mapping[str, str] | None = None,
        **allowed: Any,
    ) -> Runtime:
        """The library with its frameworks and `preload`, which workers then need not import."""
        folders = [self.catalog.source(self.folder), *self.settings.search_path]
        variables = importing_from(folders, variables)
        return self.open(self.python, [*self.frameworks, *preload], variables, **allowed)
