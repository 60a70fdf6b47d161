"""Reads all that a results folder holds."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.findings import reproducers
from everycall.analyzer.checks.model import (
    Check,
    Checks,
    Diff,
    Document,
    Findings,
    Operators,
    Usage,
)
from everycall.analyzer.checks.validate.model import PASSES, Reach, Replay, Validation
from everycall.analyzer.passes.dumps import Dumps, Folder
from everycall.analyzer.report import staleness
from everycall.lib_scraping.catalog import Catalog, load, samples
from everycall.lib_scraping.catalog.folder import MAX_FILE_BYTES, holds_catalog
from everycall.lib_scraping.catalog.samples import Samples
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text
from everycall.lib_scraping.workflow.assemble import RUN, Run

Finding = TypeVar("Finding", Check, Usage, Replay)


@dataclass(frozen=True)
class Library:
    """A catalog, and what the other commands found, by entry."""

    folder: Path
    catalog: Catalog
    reach: Reach | None
    replays: dict[str, list[Replay]]
    checks: dict[str, list[Check]]
    usages: dict[str, list[Usage]]
    diff: Diff | None
    findings: Findings | None
    varied: Samples | None
    passes: dict[str, Dumps]
    stale: dict[type[Document], str | None]
    """For each kind of result that it has, why all of that kind are out of date, if they are."""

    def why_stale(self, check: Check) -> str | None:
        return self.stale[Checks] or staleness.of_check(check, self.catalog)

    def reproducer(self, place: str | None) -> str | None:
        """A script or a bug report, if the folder has it. The site is published, so a path or a
        link that leads elsewhere gives nothing.
        """
        with suppress(InputError, OSError, ValueError):
            path = (self.folder / (place or "")).resolve()
            if path.is_relative_to(self.folder.resolve() / reproducers.FOLDER):
                return read_text(path, MAX_FILE_BYTES)
        return None


@dataclass(frozen=True)
class Results:
    libraries: list[Library]
    run: Run | None
    problems: list[str]
    """Why a file was left out, or may be out of date."""


def read(out: Path) -> Results:
    """A file that cannot be used costs only its own part. No catalog at all is an `InputError`."""
    problems: list[str] = []
    libraries = []
    for folder in filter(holds_catalog, sorted(out.glob("[!.]*/"))):
        try:
            libraries.append(_library(folder, problems))
        except InputError as error:
            problems.append(str(error))
    if not libraries:
        mend = "`everycall scrape LIBRARY` makes one."
        if holds_catalog(out):
            above = shlex.quote(str(out.resolve().parent))
            mend = f"It is one library's folder, so pass --out {above}."
        raise InputError(" ".join(problems) or f"There is no catalog in a folder of {out}. {mend}")
    return Results(libraries, _run(out / RUN, problems), problems)


def _library(folder: Path, problems: list[str]) -> Library:
    catalog = load(folder)

    def document(kind: type[stored.Stored]) -> stored.Stored | None:
        try:
            return stored.load(kind, folder)
        except InputError as error:
            problems.append(str(error))
            return None

    validation, checks, operators = document(Validation), document(Checks), document(Operators)
    diff, findings, varied = document(Diff), document(Findings), None
    try:
        varied = samples.load(folder)
    except InputError as error:
        problems.append(str(error))
    if varied and catalog.environment not in (None, varied.environment):
        command = f"Run `everycall vary {folder.name}` again."
        problems.append(
            f"{folder.name}/{samples.SAMPLES} is of other code, and is left out. {command}"
        )
        varied = None
    documents = filter(None, (validation, checks, operators, diff, findings))
    library = Library(
        folder,
        samples.attach(catalog, varied),
        validation.reach if validation else None,
        _by_name(validation.replays if validation else ()),
        _by_name(checks.checks if checks else ()),
        _by_name(operators.usages if operators else ()),
        diff,
        findings,
        varied,
        _passes(folder / PASSES, problems),
        {type(found): staleness.of_document(found, catalog) for found in documents},
    )
    problems += _out_of_date(library, folder.name)
    return library


def _out_of_date(library: Library, name: str) -> Iterator[str]:
    """A diff is about the two releases that it names, so it gets only a note in its own view."""
    entries = library.catalog.entries.values()
    calls = {(entry.name, call.program) for entry in entries for call in entry.calls}

    def left_out(by_name: Mapping[str, Sequence[Replay | Usage]]) -> str | None:
        count = sum((each.name, each.code) not in calls for own in by_name.values() for each in own)
        return f"{count} of its calls have changed or gone, and are left out" if count else None

    reasons = Counter(library.why_stale(check) for own in library.checks.values() for check in own)
    marked = ", ".join(f"for {count} of its rows, {why}" for why, count in reasons.items() if why)
    for kind, command, in_part in (
        (Validation, "validate", left_out(library.replays)),
        (Checks, "check", marked),
        (Operators, "ops", left_out(library.usages)),
    ):
        if why := library.stale.get(kind) or in_part:
            yield f"{name}/{kind.file} is stale: {why}. Run `everycall {command} {name}` again."


def _by_name(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    grouped = defaultdict(list)
    for finding in findings:
        grouped[finding.name].append(finding)
    return dict(grouped)


def _passes(folder: Path, problems: list[str]) -> dict[str, Dumps]:
    if not folder.is_dir():
        return {}
    dumps = Folder(folder).read()
    problems += dumps.problems
    by_entry: dict[str, Dumps] = {}
    for run, models in dumps.runs.items():
        for name, model in models.items():
            # A call that breaks into several graphs has the models "NAME", "NAME (graph 2)", ...
            own = by_entry.setdefault(name.partition(" ")[0], Dumps({}, []))
            own.runs.setdefault(run, {})[name] = model
    return by_entry


def _run(path: Path, problems: list[str]) -> Run | None:
    try:
        if path.exists():
            return msgspec.json.decode(read_text(path, MAX_FILE_BYTES), type=Run)
    except InputError as error:
        problems.append(str(error))
    except (msgspec.DecodeError, RecursionError) as error:
        problems.append(f"{path} is damaged: {error}.")
    return None
