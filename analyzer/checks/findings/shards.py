"""Joins the checks and findings of several `check --shard` runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.findings import grouping, reproducers
from everycall.analyzer.checks.findings.results import task_of
from everycall.analyzer.checks.model import EAGER, Check, Checks, Document, Failure, Findings
from everycall.lib_scraping import locks
from everycall.lib_scraping.catalog import Catalog, shards
from everycall.lib_scraping.catalog.folder import MAX_FILE_BYTES
from everycall.lib_scraping.catalog.merge import merge
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_bytes, replace_files


@dataclass(frozen=True)
class Joined:
    checks: Checks
    found: Findings
    scripts: dict[str, bytes]

    def save(self, folder: Path) -> None:
        with locks.owning(folder, "check"):
            replace_files({folder / place: script for place, script in self.scripts.items()})
            grouping.save(self.found, self.checks, {}, folder)


def merge_all(folders: Sequence[Path], out: Path) -> list[tuple[Catalog, Joined | None]]:
    """Write each library's catalog, samples and checks, or nothing if any shards do not fit."""
    checked = {}

    def join_checks(library: str, homes: list[Path]) -> None:
        checked[library] = join(homes, out / library)

    catalogs = merge(folders, out, before_writing=join_checks)
    for library, joined in checked.items():
        if joined:
            joined.save(out / library)
    return [(catalog, checked[catalog.library]) for catalog in catalogs]


def join(folders: Sequence[Path], into: Path) -> Joined | None:
    """Of the folders of one library, or None if none was checked. This writes nothing.

    What `into` holds stays, unless it is of other code or a shard has checked it again.
    """
    parts = {folder: part for folder in folders if (part := _load(folder))}
    if not parts:
        return None
    (first_folder, (first_checks, first)), *_ = parts.items()
    for folder, (_, found) in parts.items():
        if _origin(found) != _origin(first):
            raise InputError(
                f"The checks in {first_folder} and {folder} ran with different packages, code or "
                "releases of everycall. Run each shard with the same ones."
            )
    owners = shards.owners({folder: own[0].parts for folder, own in parts.items()}, first.library)
    owners |= {(task_of(EAGER), name): folder for (_, name), folder in owners.items()}
    is_given = any(into.resolve() == folder.resolve() for folder in parts)
    if not is_given and (there := _load(into)) and _origin(there[1]) == _origin(first):
        parts = {into: there} | parts

    rows, scripts = [], {}
    failures, versions = dict[object, Failure](), dict[str, str]()
    for folder, (checks, found) in parts.items():

        def is_latest(row: Check, folder: Path = folder) -> bool:
            return owners.get((task_of(row.under), row.name), folder) == folder

        own = [*filter(is_latest, checks.checks)], [*filter(is_latest, found.failures)]
        rows += own[0]
        failures |= {(each.name, each.id, each.under): each for each in own[1]}
        versions |= found.versions
        for place in filter(None, (row.reproducer for row in (*own[0], *own[1]))):
            if reproducers.is_ours(place) and (folder / place).is_file():
                scripts[place] = read_bytes(folder / place, MAX_FILE_BYTES)
    rows.sort(key=lambda row: row.failed)  # where whole runs disagree, the failure stays
    return Joined(
        replace(first_checks, checks=grouping.latest(rows), parts=[]),
        replace(first, versions=versions, findings=grouping.group(failures.values())),
        scripts,
    )


def _load(folder: Path) -> tuple[Checks, Findings] | None:
    checks, found = stored.load(Checks, folder), stored.load(Findings, folder)
    if checks and not found and (checks.parts or any(row.failed for row in checks.checks)):
        raise InputError(f"{folder} has {Checks.file} and no {Findings.file}. Check it again.")
    if not (header := found or checks):
        return None
    fields = {key: getattr(header, key) for key in ("library", "version", "environment", "checker")}
    if not checks or _origin(checks) != _origin(header):  # `vary` stores findings, and no checks
        checks = Checks(**fields, checks=[])
    return checks, found or Findings(**fields, findings=[])


def _origin(found: Document) -> object:
    return found.environment, found.checker
