"""Divides the programs that are asked for into searches, and runs this shard's."""

import math
from collections import Counter
from collections.abc import Sequence

from everycall.analyzer.checks.backends.preparation import Prepared
from everycall.analyzer.checks.backends.settings import CheckSettings
from everycall.analyzer.checks.findings.results import Results
from everycall.analyzer.checks.programs import table
from everycall.analyzer.checks.programs.rounds import Rounds
from everycall.analyzer.checks.programs.search import Search
from everycall.lib_scraping.catalog.jobs import choose, jobs_of
from everycall.lib_scraping.errors import StoppedError
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Session

SEARCH, _MOST_SEARCHES = 2000, 100
"""A search's programs learn from each other. Shards divide the searches, and never one."""


def check_programs(
    backends: Sequence[Prepared], session: Session, runtime: Runtime, settings: CheckSettings
) -> Results:
    (index, shards), total = settings.shard or (1, 1), settings.programs or 0
    most = max(SEARCH, math.ceil(total / _MOST_SEARCHES))
    starts = range(0, total, most)[index - 1 :: shards]
    sizes = {f"{settings.seed}.{at // most}": min(most, total - at) for at in starts}
    results, observer = Results(is_by_entry=False, is_idle=not sizes), session.observer
    if not sizes:
        observer.note(f"This shard has nothing to do. Each takes {most:,} programs.")
        return results
    entries = choose(session.catalog, session.settings.library, settings.patterns)
    jobs, every = jobs_of(session.catalog, entries), list[Rounds]()
    wanted = sum(sizes.values()) * len(backends)
    try:
        for backend in backends:
            steps = table.read(jobs, backend, session, runtime)
            every.append(Rounds(steps, backend, session, runtime, results, observer))
        observer.begin(wanted, 0)
        session.observer = Observer()  # which would count packs, and begin anew with each round
        for rounds in every:
            for seed, size in sizes.items() if rounds.steps.chosen else ():
                rounds.search(Search(rounds.steps, seed, size))
    except StoppedError as stop:
        results.stopped = (
            f"{str(stop).partition(' with ')[0]} with {len(results.samples):,} of {wanted:,} "
            "programs done. Run the same command again to resume."
        )
    finally:
        session.observer = observer
    if index == 1:  # the shards' counts are added up
        results.left_out["entries with no call"] = sum(not entry.calls for entry in entries)
        for rounds in every:
            unused = len(rounds.steps.chosen.keys() - rounds.used) * (total <= most or shards == 1)
            results.left_out |= rounds.steps.unfit + Counter({"entries in no program": unused})
    return results
