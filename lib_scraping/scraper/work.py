"""Spreads a scrape's callables over workers, and keeps its journal."""

import contextlib
from collections.abc import Generator
from functools import partial

from msgspec.structs import replace

from lib_scraping import frameworks
from lib_scraping.catalog import Catalog
from lib_scraping.catalog.journal import Journal, Record
from lib_scraping.errors import StoppedError
from lib_scraping.scraper.bench import Bench, Lessons
from lib_scraping.scraper.fingerprints import digest
from lib_scraping.scraper.leases import Lease, Pool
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
        self._journalled = {r.entry.name: r for r in journal.records if r.run == self._run}
        # An unfinished run in another environment has still found calls that are worth proving.
        found = {
            r.entry.name: r.entry for r in journal.records if r.entry.calls and not settings.fresh
        }
        resumed = {name: record.entry for name, record in self._journalled.items()}
        self._previous = previous.entries | found | resumed

    def do(self, targets: list[Target], observer: Observer, deadline: float | None) -> list[Record]:
        callless = {n: Record(self._run, e, 0) for n, e in self._previous.items() if not e.calls}
        done = {
            name: record
            for name, record in (callless | self._journalled).items()
            if self._method.is_settled(record.entry)
        }
        records = [
            replace(record, entry=replace(record.entry, aliases=target.aliases))
            for target in targets
            if (record := done.get(target.name))
        ]
        pending = [target for target in targets if target.name not in done]
        observer.begin(len(targets), [record.entry for record in records])
        try:
            with contextlib.closing(self._settle_all(pending, deadline)) as results:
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

    def _settle_all(
        self, pending: list[Target], deadline: float | None
    ) -> Generator[Record, None, None]:
        adapters = [frameworks.BY_NAME[name] for name in self._method.frameworks if name]
        reuse = any(adapter.slow_to_start for adapter in adapters) or not self._probe.forks_ready
        count, lessons = worker_count(self._settings.processes), Lessons()
        benches = [Bench(self._probe, lessons, self._settings.try_limit) for _ in range(count)]
        lanes = min(count + (self._method.llm.concurrency if self._method.llm else 0), len(pending))
        with contextlib.closing(Pool(benches, reuse)) as pool:
            lane = contextlib.nullcontext(partial(self._settle, pool))
            yield from in_parallel(pending, lanes, lambda: lane, deadline)

    def _settle(self, pool: Pool, target: Target) -> Record:
        with Lease(pool) as lease:
            entry = self._method.settle(target, self._previous.get(target.name), lease)
        return Record(self._run, entry, round(lease.seconds, 3))
