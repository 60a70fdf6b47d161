"""Divides a library's callables between shards of about equal cost."""

import statistics
from collections.abc import Mapping, Sequence

from lib_scraping.catalog.model import Shard
from lib_scraping.fingerprints import digest


def choose(
    names: Sequence[str], seconds: Mapping[str, float], shard: tuple[int, int] | None
) -> tuple[set[str], Shard | None]:
    """The names of shard I of N, counted from 1, or all of them.

    Each shard is a run of neighbouring names, which tend to need the same objects and kernels.
    """
    if not shard:
        return set(names), None
    index, count = shard
    usual = statistics.fmean(seconds.values()) if seconds else 1.0
    costs = {name: max(seconds.get(name, usual), 0.001) for name in sorted(names)}
    total, spent, owners = sum(costs.values()), 0.0, {}
    for name, cost in costs.items():
        owners[name] = min(count, int((spent + cost / 2) * count / total) + 1)
        spent += cost
    chosen = {name for name, owner in owners.items() if owner == index}
    return chosen, Shard(index, count, plan=digest(owners))
