"""Settles whatever the journal and the last catalog have not, and journals each entry."""

import contextlib
from collections.abc import Sequence

from msgspec.structs import replace

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.catalog.journal import Record, journal_in
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.probe.messages import PublicCallable
from everycall.lib_scraping.scraper.earlier import Earlier
from everycall.lib_scraping.scraper.settle import Strategy
from everycall.lib_scraping.scraper.workers import SearchCache, WorkerPair
from everycall.lib_scraping.workers import Probe, worker_count
from everycall.lib_scraping.workers.parallel import Pool
from everycall.lib_scraping.workers.runner import Runner


def settle_all(
    runner: Runner,
    probe: Probe,
    strategy: Strategy,
    targets: Sequence[PublicCallable],
    earlier: Earlier,
    fresh: bool,
) -> list[Record]:
    """A record for each target."""
    run, journal = digest(strategy.fingerprint, fresh), journal_in(runner.folder)
    resumed = {r.entry.name: r for r in journal.lines if r.run == run}
    # An unfinished run in another environment has still found calls that are worth proving.
    found = {r.entry.name: r.entry for r in journal.lines if r.entry.calls and not fresh}
    last = {target.name: entry for target in targets if (entry := earlier.entry_for(target))}
    previous = {**last, **found, **{name: r.entry for name, r in resumed.items()}}
    known = {name: Record(run, e, 0) for name, e in previous.items() if not e.calls} | resumed
    done = {
        target.name: replace(record, entry=replace(record.entry, aliases=target.aliases))
        for target in targets
        if (record := known.get(target.name)) and strategy.is_settled(record.entry)
    }

    def settle(target: PublicCallable) -> Record:
        with pool.borrowed():
            entry = strategy.settle(target, previous.get(target.name), pool)
            return Record(run, entry, round(pool.seconds, 3))

    names = {target.name for target in targets}
    runner.pass_on([record for record in journal.lines if record.entry.name not in names])
    observer, count = runner.observer, worker_count(runner.settings.processes)
    observer.resume(len(targets), [record.entry for record in done.values()])
    pending = [target for target in targets if target.name not in done]
    threads = count + strategy.waiting_threads
    with contextlib.closing(_pool(probe, strategy, count, runner.settings.try_limit)) as pool:
        new = runner.finish(
            pending, settle, journal, len(targets), threads, lambda r: observer.settle(r.entry)
        )
    return [*done.values(), *new]


def _pool(probe: Probe, strategy: Strategy, count: int, try_limit: float) -> Pool[WorkerPair]:
    """Where new workers cost little, each callable gets its own."""
    cache = SearchCache()
    pairs = [WorkerPair(probe, cache, try_limit) for _ in range(count)]
    is_slow = any(frameworks.BY_NAME[name].slow_to_start for name in strategy.frameworks if name)
    return Pool(pairs) if is_slow or not probe.forks_ready else Pool(pairs, WorkerPair.renew)
