"""Divides a library's callables between shards of about equal cost."""

import statistics
from collections.abc import Mapping, Sequence

from lib_scraping.catalog.model import Shard
from lib_scraping.scraper.fingerprints import digest


def choose(
    names: Sequence[str], seconds: Mapping[str, float], index: int, count: int
) -> tuple[set[str], Shard]:
    """The names of shard `index`, counted from 1.

    Each shard is a run of neighbouring names, which tend to need the same objects and kernels.
    """
    usual = statistics.fmean(seconds.values()) if seconds else 1.0
    costs = {name: max(seconds.get(name, usual), 0.001) for name in sorted(names)}
    total, spent, owners = sum(costs.values()), 0.0, {}
    for name, cost in costs.items():
        owners[name] = min(count, int((spent + cost / 2) * count / total) + 1)
        spent += cost
    chosen = {name for name, owner in owners.items() if owner == index}
    return chosen, Shard(index, count, plan=digest(owners))
