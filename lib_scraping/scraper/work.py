"""Spreads a scrape's callables over workers, and keeps its journal."""

import contextlib
import time
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from lib_scraping.catalog import Catalog
from lib_scraping.catalog.journal import Journal, Record
from lib_scraping.errors import StoppedError
from lib_scraping.probe import frameworks
from lib_scraping.scraper.bench import Bench, Lessons
from lib_scraping.scraper.fingerprints import digest
from lib_scraping.scraper.settings import Observer, Settings
from lib_scraping.scraper.settle import Method
from lib_scraping.scraper.survey import Target
from lib_scraping.workers import Probe, in_parallel, worker_count


class Work:
    """Settles whatever the journal and the last catalog have not, and journals each outcome."""

    def __init__(
        self, settings: Settings, method: Method, probe: Probe, journal: Journal, previous: Catalog
    ) -> None:
        self._settings, self._method, self._probe, self._journal = settings, method, probe, journal
        self._run = digest(method.fingerprint, settings.fresh)
        self._lessons = Lessons()
        # An unfinished run in another environment has still found calls that are worth proving.
        found = {
            r.entry.name: r.entry for r in journal.records if r.entry.calls and not settings.fresh
        }
        self._previous = previous.entries | found

    def do(self, targets: list[Target], observer: Observer, deadline: float | None) -> list[Record]:
        done = {r.entry.name: r for r in self._journal.records if r.run == self._run}
        for name, entry in self._previous.items():
            if not entry.calls and entry.tried_with == self._method.fingerprint:
                done.setdefault(name, Record(self._run, entry, 0))
        records = [
            replace(record, entry=replace(record.entry, aliases=target.aliases))
            for target in targets
            if (record := done.get(target.name))
        ]
        pending = [target for target in targets if target.name not in done]
        observer.begin(len(targets), [record.entry for record in records])
        lanes = min(worker_count(self._settings.processes), len(pending))
        try:
            with contextlib.closing(in_parallel(pending, lanes, self._lane, deadline)) as results:
                for record in results:
                    self._journal.add(record)
                    records.append(record)
                    observer.settle(record.entry)
        except (KeyboardInterrupt, TimeoutError) as stop:
            if len(records) < len(targets):
                cause = "The time limit is reached" if isinstance(stop, TimeoutError) else "Stopped"
                raise StoppedError(
                    f"{cause} with {len(records):,} of {len(targets):,} callables done. "
                    "Run the same command again to resume."
                ) from None
        return records

    @contextlib.contextmanager
    def _lane(self) -> Iterator[Callable[[Target], Record]]:
        adapters = [frameworks.BY_NAME[name] for name in self._method.frameworks if name]
        reuse = any(adapter.slow_to_start for adapter in adapters) or not self._probe.forks_ready

        def work(target: Target) -> Record:
            began, before = time.monotonic(), self._previous.get(target.name)
            entry = self._method.settle(target, before, bench)
            if not reuse:
                bench.renew()
            return Record(self._run, entry, round(time.monotonic() - began, 3))

        with Bench(self._probe, self._lessons, self._settings.try_limit) as bench:
            yield work
