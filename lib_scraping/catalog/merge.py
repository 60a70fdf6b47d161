"""Joins the shards of one run into the catalog that a single run would have written."""

import contextlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from everycall.lib_scraping import locks
from everycall.lib_scraping.catalog import samples, unverified
from everycall.lib_scraping.catalog.folder import CATALOG, MAX_FILE_BYTES, REQUIREMENTS, load, save
from everycall.lib_scraping.catalog.journal import JOURNAL
from everycall.lib_scraping.catalog.model import Catalog, Shard
from everycall.lib_scraping.catalog.shards import set_aside, store
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_bytes, read_text, remove_drafts, replace_files
from everycall.lib_scraping.fingerprints import source_part
from everycall.lib_scraping.llm.memory import ANSWERS

Value = TypeVar("Value")

_MISSING_SHOWN = 10


@dataclass(frozen=True)
class _Part:
    folder: Path
    catalog: Catalog
    home: Path
    """The library's folder, which differs for a shard that was set aside."""


def merge(
    folders: Sequence[Path],
    out: Path,
    *,
    only: str | None = None,
    before_writing: Callable[[str, list[Path]], None] = lambda *_: None,
) -> list[Catalog]:
    """Write one catalog for each library in `folders`, and return them.

    Each folder is a results folder or one library's folder. A library that was not sharded is
    copied. If any library's shards do not fit together, an `InputError` says why and nothing is
    written. With `only`, a catalog of any other library is refused. `before_writing` is told each
    library and its folders, and may refuse them too.
    """
    parts: dict[str, list[_Part]] = {}
    homes = dict.fromkeys(found for given in folders for found in _library_folders(given))
    places = {place: home for home in homes for place in set_aside(home) or [home]}
    for folder, home in places.items():
        catalog = load(folder / CATALOG)
        if not all(word.isidentifier() for word in catalog.library.split(".")):
            raise InputError(f"{folder} is for {catalog.library!r}, which is not a library name.")
        if only not in (None, catalog.library):
            raise InputError(f"{folder} is for {catalog.library}, not for {only}.")
        parts.setdefault(catalog.library, []).append(_Part(folder, catalog, home))
    joined = {library: _join(library, parts[library]) for library in sorted(parts)}
    pins = {library: read_text(parts[library][0].folder / REQUIREMENTS) for library in parts}
    varied = {library: samples.join([part.home for part in parts[library]]) for library in parts}
    for library, own in parts.items():
        before_writing(library, [part.home for part in own])
    with contextlib.ExitStack() as stack:
        for library in joined:
            stack.enter_context(locks.owning(out / library))
            if varied[library]:
                stack.enter_context(locks.owning(out / library, "vary"))
        for library, found in varied.items():
            if found:
                samples.save(found, out / library)
        return [_write(joined[name], pins[name], parts[name], out / name) for name in joined]


def _write(catalog: Catalog, pins: str, parts: list[_Part], folder: Path) -> Catalog:
    catalogs = [part.catalog for part in parts]
    with contextlib.suppress(InputError):
        catalogs.insert(0, load(folder))
    catalog = unverified.keeping(catalog, unverified.every_call(catalogs))
    merge_answers([part.home for part in parts], folder)
    is_in_place = any(part.home.samefile(folder) for part in parts)
    (store if is_in_place else save)(catalog, pins, folder)
    return catalog


def merge_answers(folders: Sequence[Path], into: Path) -> None:
    """Pool what an LLM has answered, so that no later run pays for it again."""
    files = (folder / ANSWERS for folder in (into, *folders) if (folder / ANSWERS).is_file())
    lines = (line for file in files for line in read_bytes(file, MAX_FILE_BYTES).splitlines())
    if pooled := dict.fromkeys(lines):
        remove_drafts(into / ANSWERS)
        replace_files({into / ANSWERS: b"\n".join(pooled) + b"\n"})


def _library_folders(given: Path) -> list[Path]:
    def holding(name: str) -> list[Path]:
        return sorted(file.parent for file in [*given.glob(name)] or given.glob(f"*/{name}"))

    if found := holding(CATALOG):
        return found
    if holding(JOURNAL):
        raise InputError(f"The scrape in {given} has not finished. Run it again to resume it.")
    raise InputError(f"There is no {CATALOG} in {given}. Give the --out folder of each shard.")


def _join(library: str, parts: list[_Part]) -> Catalog:
    shards = [(part.catalog.shard, part) for part in parts if part.catalog.shard]
    wholes = [part for part in parts if not part.catalog.shard]
    if not shards:
        if other := _first_unlike(wholes, lambda catalog: catalog):
            raise InputError(
                f"{wholes[0].folder} and {other.folder} hold different whole catalogs of "
                f"{library}, not shards. Leave one out."
            )
        return wholes[0].catalog
    _check_same_run(library, [part for _, part in shards])
    _check_complete(library, [shard for shard, _ in shards], wholes)
    catalogs = [part.catalog for _, part in shards]
    return replace(
        catalogs[0],
        shard=None,
        unimportable=_union(catalog.unimportable for catalog in catalogs),
        entries=_union(catalog.entries for catalog in catalogs),
        seconds=_union(catalog.seconds for catalog in catalogs),
    )


def _check_same_run(library: str, parts: list[_Part]) -> None:
    first = parts[0]
    if other := _first_unlike(parts, lambda catalog: catalog.version):
        raise InputError(
            f"The shards are of different versions of {library}: {first.catalog.version} in "
            f"{first.folder}, and {other.catalog.version} in {other.folder}. "
            "Give every shard the same --frozen file."
        )
    if other := _first_unlike(parts, lambda catalog: source_part(catalog.environment)):
        raise InputError(
            f"{first.folder} and {other.folder} were scraped with different packages or code. "
            "Give every shard the same --frozen file."
        )
    if other := _first_unlike(parts, lambda c: c.shard and (c.shard.count, c.shard.plan)):
        raise InputError(
            f"{first.folder} and {other.folder} divide {library} differently. Give every shard "
            "the same N, and an --out of its own that starts with the same earlier catalog."
        )
    for part in parts:
        twins = [twin for twin in parts if twin.catalog.shard == part.catalog.shard]
        if other := _first_unlike(twins, lambda catalog: catalog.entries):
            raise InputError(
                f"{twins[0].folder} and {other.folder} hold the same shard of {library} with "
                "different entries. Leave one out."
            )


def _check_complete(library: str, shards: list[Shard], wholes: list[_Part]) -> None:
    count, present = shards[0].count, {shard.index for shard in shards}
    looked_for = range(1, min(count, len(present) + _MISSING_SHOWN) + 1)
    missing = ", ".join(f"{index}/{count}" for index in looked_for if index not in present)
    whole = f"{wholes[0].folder} holds a whole catalog of {library}, not a shard." if wholes else ""
    if missing:
        raise InputError(
            f"{library} is missing shard {missing}. Finish it with `everycall scrape {library} "
            f"--shard {missing.partition(',')[0]}`, and give its folder too. {whole}".rstrip()
        )
    if whole:
        raise InputError(f"{whole} Leave it out.")


def _first_unlike(parts: list[_Part], key: Callable[[Catalog], object]) -> _Part | None:
    return next((part for part in parts[1:] if key(part.catalog) != key(parts[0].catalog)), None)


def _union(mappings: Iterable[dict[str, Value]]) -> dict[str, Value]:
    return dict(sorted({k: v for mapping in mappings for k, v in mapping.items()}.items()))
