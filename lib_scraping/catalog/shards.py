"""Divides a library's callables between shards, and stores each where it replaces no other work."""

import contextlib
import shutil
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path

from everycall.lib_scraping.catalog.folder import CATALOG, REQUIREMENTS, load, save
from everycall.lib_scraping.catalog.model import Catalog, Shard
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text
from everycall.lib_scraping.fingerprints import digest

FOLDER = "shards"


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


def store(catalog: Catalog, requirements: str, folder: Path) -> None:
    """Save a scrape's catalog. A shard is set aside if the folder holds anything but itself."""
    if not catalog.shard:
        save(catalog, requirements, folder)
        discard(folder)
        return
    own, present = _place(folder, catalog.shard), None
    with contextlib.suppress(InputError):
        present = load(folder)
    if not set_aside(folder):
        if not present or (present.shard and _place(folder, present.shard) == own):
            own = folder
        elif present.shard:
            save(present, read_text(folder / REQUIREMENTS), _place(folder, present.shard))
    save(catalog, requirements, own)


def folder_of(catalog: Catalog, folder: Path) -> Path:
    """Where `store` has put it."""
    return _place(folder, catalog.shard) if catalog.shard and set_aside(folder) else folder


def set_aside(folder: Path) -> list[Path]:
    """The folders of the shards that wait beside a library's catalog to be merged."""
    return sorted(file.parent for file in folder.glob(f"{FOLDER}/*-of-*/{CATALOG}"))


def discard(folder: Path) -> None:
    """Delete the shards that were set aside, so that a kill leaves all or none of them."""
    gone = folder / f".{FOLDER}.tmp"
    shutil.rmtree(gone, ignore_errors=True)
    if set_aside(folder):
        shutil.rmtree((folder / FOLDER).rename(gone))


def _place(folder: Path, shard: Shard) -> Path:
    return folder / FOLDER / f"{shard.index}-of-{shard.count}"
