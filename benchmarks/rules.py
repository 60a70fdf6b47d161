"""What each rule of the search gains: the names that get no call once it is taken away.

    python -m benchmarks.rules PYTHON CATALOG_FOLDER... [--sample N] [--json FILE]

A catalog says which rules had a hand in each call, so only those names are searched again. Where a
rule has more than `--sample` of them in a catalog, that many are drawn, and the gain is scaled up.
An improvement never decides whether a name gets a call: its gain is the calls that it changed.
"""

import argparse
import json
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import everycall
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.catalog import Catalog, Entry
from everycall.lib_scraping.environments import Environment
from everycall.lib_scraping.probe.messages import Failure, PublicCallable
from everycall.lib_scraping.probe.search.rules import IMPROVEMENT
from everycall.lib_scraping.scraper.listing import list_library
from everycall.lib_scraping.scraper.run import SEARCH_VARIABLES, Settings, prepare_search
from everycall.lib_scraping.scraper.workers import SearchCache, WorkerPair
from everycall.lib_scraping.workers import Probe
from everycall.lib_scraping.workers.runtime import import_library


class Gain(NamedTuple):
    rule: str
    library: str
    uses: int
    gain: float
    lost: list[str]


def gains(python: Path, catalog: Catalog, sample: int) -> Iterator[Gain]:
    users: dict[str, list[Entry]] = defaultdict(list)
    for entry in catalog.entries.values():
        if entry.calls and not entry.calls[0].constructed_only:
            for rule in entry.calls[0].rules:
                users[rule].append(entry)
    with Probe(python, variables=SEARCH_VARIABLES) as probe:
        runtime = import_library(probe, Environment(python, ""), catalog.library)
        listing = list_library(runtime, list(catalog.entries), Settings.try_limit)
        prepare_search(runtime, listing.index, listing.frameworks, listing.slow_imports)
        workers = WorkerPair(probe, SearchCache(), Settings.try_limit)
        for rule, entries in sorted(users.items()):
            print(catalog.library, rule, file=sys.stderr)
            drawn = random.Random(rule).sample(entries, min(sample, len(entries)))
            lost = [
                entry.name
                for entry in drawn
                if rule.startswith(IMPROVEMENT) or is_lost(workers, entry, listing.frameworks, rule)
            ]
            gain = len(entries) * len(lost) / len(drawn)
            yield Gain(rule, root_of(catalog.library), len(entries), gain, lost)
        workers.close()


def is_lost(workers: WorkerPair, entry: Entry, frameworks: list[str], rule: str) -> bool:
    target = PublicCallable(entry.name, entry.kind)
    framework = entry.calls[0].framework or next(iter(frameworks), None)
    found = workers.search(target, framework, [], without=(rule, IMPROVEMENT))
    if isinstance(found, Failure) or entry.kind != "class":
        return isinstance(found, Failure)
    call = workers.prove(target, found)  # which tells whether the object is only constructed
    return isinstance(call, Failure) or call.constructed_only


def show(found: list[Gain]) -> None:
    print("| Rule | Calls | Gain | In |\n|---|--:|--:|---|")
    for rule in sorted({each.rule for each in found}):
        own = [each for each in found if each.rule == rule]
        by_library: Counter[str] = Counter()
        for each in own:
            by_library[each.library] += round(each.gain)
        where = ", ".join(f"{library} {gain}" for library, gain in (+by_library).most_common())
        print(f"| `{rule}` | {sum(each.uses for each in own)} | {by_library.total()} | {where} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("catalogs", nargs="+", type=Path)
    parser.add_argument("--sample", type=int, default=6)
    parser.add_argument("--json", type=Path, help="also write the names that each rule gains")
    options = parser.parse_args()
    catalogs = map(everycall.load, options.catalogs)
    found = [each for one in catalogs for each in gains(options.python, one, options.sample)]
    show(found)
    if options.json:
        options.json.write_text(json.dumps([each._asdict() for each in found]))


if __name__ == "__main__":
    main()
