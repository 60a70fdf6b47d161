"""Brings the earlier results up to date with a run's shards, and records what changed."""

import shutil
from pathlib import Path
from typing import Literal

import msgspec

from everycall.lib_scraping.catalog import Catalog
from everycall.lib_scraping.catalog.folder import CATALOG, REQUIREMENTS
from everycall.lib_scraping.catalog.journal import JOURNAL, journal_in
from everycall.lib_scraping.catalog.merge import merge, merge_answers
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import replace_files
from everycall.lib_scraping.workflow.workspace import JobResult, Plan, State, Workspace, catalog_in

RUN = "run.json"

_SCRAPED = shutil.ignore_patterns(CATALOG, REQUIREMENTS, "*.dil")


class LibraryResult(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    state: State | Literal["kept"]
    """`kept` is a library that was not in this run. Only `done` has a new catalog."""
    message: str = ""
    version: str | None = None
    earlier_version: str | None = None
    total: int = 0
    verified: int = 0
    gained: list[str] = []
    """The callables that have a call now and had none before."""
    lost: dict[str, str] = {}
    """Those that had a call and have none now, each with the reason."""
    is_new: bool = False
    """Whether there was no earlier catalog to compare with."""


class Run(msgspec.Struct, frozen=True, kw_only=True):
    """The content of `run.json`."""

    format: int = 1
    continued_from: int | None
    libraries: list[LibraryResult]


def assemble(work: Workspace, plan: Plan) -> Run:
    """A library gets a new catalog only if all its shards finished. Else it gets a journal."""
    results = [_update(work, library, count) for library, count in plan.shards.items()]
    for library in plan.shards:
        if (validated := work.validation(library) / library).is_dir():
            shutil.copytree(validated, work.results / library, ignore=_SCRAPED, dirs_exist_ok=True)
    for folder in work.results.glob("[!.]*/"):
        if folder.name not in plan.shards and (catalog := catalog_in(folder)):
            results.append(_compared(folder.name, "kept", "", catalog, catalog))
    results.sort(key=lambda result: result.name)
    run = Run(continued_from=plan.continued_from, libraries=results)
    replace_files({work.results / RUN: msgspec.json.format(msgspec.json.encode(run)) + b"\n"})
    return run


def prepare_validation(work: Workspace, library: str) -> Path | None:
    """A results folder with the library's new catalog, or None if this run has made none."""
    own = Workspace(work.root, work.validation(library))
    if (work.results / library).is_dir():
        shutil.copytree(work.results / library, own.results / library, dirs_exist_ok=True)
    if _update(own, library, work.read_plan().shards[library]).state == "done":
        return own.results
    shutil.rmtree(own.results, ignore_errors=True)
    return None


def _update(work: Workspace, library: str, count: int) -> LibraryResult:
    folder = work.results / library
    before = catalog_in(folder)
    shards = [work.shard(library, index) / library for index in range(1, count + 1)]
    outcomes = (JobResult.read(shard.parent) for shard in shards)
    problems = [outcome for outcome in outcomes if outcome.state != "done"]
    if not problems:
        try:
            (after,) = merge(shards, work.results, only=library)
            (folder / JOURNAL).unlink(missing_ok=True)
            return _compared(library, "done", "", before, after)
        except InputError as error:
            problems.append(JobResult("failed", str(error)))
    merge_answers(shards, folder)
    _merge_journals([*shards, *(shard.parent for shard in shards)], folder)
    state: State = "failed" if any(p.state == "failed" for p in problems) else "stopped"
    message = "\n".join(dict.fromkeys(problem.message for problem in problems))
    return _compared(library, state, message, before, before)


def _merge_journals(shards: list[Path], folder: Path) -> None:
    """Write one journal with the work of all shards, which the next run may divide in any way."""
    earlier = journal_in(folder).lines
    inherited = set(earlier)
    new = [r for shard in shards for r in journal_in(shard).lines if r not in inherited]
    if new:
        latest = {record.entry.name: record for record in (*earlier, *new)}
        lines = (msgspec.json.encode(record) + b"\n" for record in latest.values())
        replace_files({folder / JOURNAL: b"".join(lines)})


def _compared(
    name: str,
    state: State | Literal["kept"],
    message: str,
    before: Catalog | None,
    after: Catalog | None,
) -> LibraryResult:
    if after is None:
        return LibraryResult(name=name, state=state, message=message, is_new=True)
    return LibraryResult(
        name=name,
        state=state,
        message=message,
        version=after.version,
        earlier_version=before.version if before else None,
        total=len(after.own.entries),
        verified=len(after.own.verified),
        gained=list(_only_in(after, before)) if before else [],
        lost=_only_in(before, after) if before else {},
        is_new=before is None,
    )


def _only_in(one: Catalog, other: Catalog) -> dict[str, str]:
    """What has a call in `one` alone, with the reason in `other`. A new name is not a change."""
    by_name = {name: e for e in other.entries.values() for name in (*e.aliases, e.name)}
    found = {}
    for entry in one.verified:
        same = [by_name[name] for name in (entry.name, *entry.aliases) if name in by_name]
        if not any(twin.calls for twin in same):
            found[entry.name] = (same[0].reason or same[0].status) if same else "removed"
    return found
