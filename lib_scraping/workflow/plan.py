"""Decides which libraries a run scrapes, and in how many shards each."""

import difflib
import math
from collections.abc import Mapping
from pathlib import Path

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import is_within
from everycall.lib_scraping.catalog.journal import journal_in
from everycall.lib_scraping.environments import read_libraries
from everycall.lib_scraping.environments.libraries import check_name
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.workflow.workspace import catalog_in

SECONDS_A_SHARD = 30 * 60
"""Of workers' time. Every shard pays some minutes for its environment and for discovery."""
MAX_SHARDS = 16
MAX_JOBS = 256
"""GitHub's limit on a matrix."""

_SHARDS_FOR_A_NEW_FRAMEWORK = 4


def choose_libraries(wanted: str, file: Path | None) -> list[str]:
    """The whole list, or the one library or sub-package that is asked for, as the list spells it.

    A name outside the list is refused: a mistyped one would install a stranger's package.
    """
    listed = [library.name for library in read_libraries(file)]
    if not listed:
        raise InputError(f"{file} lists no library.")
    wanted = wanted.strip()
    if around := [name for name in listed if is_within(wanted.lower(), name.lower())]:
        check_name(wanted)
        section = max(around, key=len)
        return [section + wanted[len(section) :]]
    if wanted.lower() in ("", "none", "all"):
        return listed
    close = difflib.get_close_matches(wanted.lower(), listed) or listed
    raise InputError(
        f"{wanted[:80]!r} is not in the library list. Add it there, or choose from "
        f"{', '.join(close)}."
    )


def count_shards(libraries: list[str], results: Path) -> dict[str, int]:
    """Each library's number of shards, from what it cost last time."""
    if len(libraries) > MAX_JOBS:
        raise InputError(f"A run takes at most {MAX_JOBS} libraries, not {len(libraries)}.")
    counts = {name: _shards_for(name, _costs(results / name)) for name in libraries}
    while sum(counts.values()) > MAX_JOBS:
        counts[max(counts, key=counts.__getitem__)] -= 1
    return counts


def _costs(folder: Path) -> dict[str, float]:
    catalog = catalog_in(folder)
    unfinished = {r.entry.name: r.seconds for r in journal_in(folder).lines if r.seconds}
    return (catalog.seconds if catalog else {}) | unfinished


def _shards_for(library: str, costs: Mapping[str, float]) -> int:
    if not costs:
        return _SHARDS_FOR_A_NEW_FRAMEWORK if library in frameworks.BY_NAME else 1
    wanted = math.ceil(sum(costs.values()) / SECONDS_A_SHARD)
    return max(1, min(wanted, MAX_SHARDS, len(costs)))
