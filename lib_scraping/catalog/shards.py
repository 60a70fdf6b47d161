"""Divides a library's callables between shards, and stores each where it replaces no other work."""

import contextlib
import shutil
import statistics
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from everycall.lib_scraping.catalog.folder import CATALOG, REQUIREMENTS, load, save
from everycall.lib_scraping.catalog.model import Catalog, Shard
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text
from everycall.lib_scraping.fingerprints import digest

FOLDER = "shards"


class Part(Struct, frozen=True):
    """What one run with `--shard` has added to a file, which may hold earlier results too."""

    task: str
    """What all its shards do, such as `vary`."""
    shard: Shard
    names: list[str]
    ended: float | None
    """When, or None if it was stopped."""


def with_part(
    earlier: Iterable[Part], task: str, shard: Shard, names: Iterable[str], has_ended: bool = True
) -> list[Part]:
    """It takes the place of the same shard, and of those that divide the task in another way."""

    def stays(part: Part) -> bool:
        is_sibling = _division(part) == (shard.count, shard.plan) and part.shard != shard
        return part.task != task or is_sibling

    own = Part(task, shard, sorted(names), time.time() if has_ended else None)
    return [*filter(stays, earlier), own]


def owners(parts: Mapping[Path, Sequence[Part]], library: str) -> dict[tuple[str, str], Path]:
    """For each task and name, the folder that has its latest result.

    Raises `InputError` unless every task has all of its shards.
    """
    placed = [(folder, part) for folder, own in parts.items() for part in own]
    for task in dict.fromkeys(part.task for _, part in placed):
        (first_folder, first), *_ = own = [pair for pair in placed if pair[1].task == task]
        if other := next((at for at, part in own if _division(part) != _division(first)), None):
            raise InputError(
                f"{first_folder} and {other} are not parts of one run of {task}. Give every "
                "shard the same N, patterns and flags, and a copy of the same catalog."
            )
        count, ended = first.shard.count, {part.shard.index for _, part in own if part.ended}
        if missing := next((index for index in range(1, count + 1) if index not in ended), None):
            raise InputError(
                f"For {library}, {task} is missing shard {missing}/{count}. Finish it with "
                f"`--shard {missing}/{count}`, and give its folder too."
            )
    placed.sort(key=lambda pair: pair[1].ended or 0)
    return {(part.task, name): folder for folder, part in placed for name in part.names}


def _division(part: Part) -> tuple[int, str]:
    return part.shard.count, part.shard.plan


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
