"""A library's samples in `samples.jsonl`, and how they were made in `vary.json`."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from everycall.lib_scraping import documents
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.catalog import shards
from everycall.lib_scraping.catalog.folder import MAX_FILE_BYTES
from everycall.lib_scraping.catalog.labels import EVERY, Labels
from everycall.lib_scraping.catalog.model import FORMAT, Catalog, Sample, Shard
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text, replace_files
from everycall.lib_scraping.probe.vary.files import Lines, Unreached

SAMPLES, NOTES = "samples.jsonl", "vary.json"
TASK = "`vary`"


class Varied(Struct, frozen=True, omit_defaults=True):
    """All that `vary` has found for one entry."""

    made_from: str = ""
    """A digest of its calls, its hints, the rules and all else that decides the samples."""
    recipe: str = ""
    """Like `made_from`, without the library's Python source."""
    sources: dict[str, str] = {}
    """A digest of each of the library's files that any of its tries ran."""
    samples: list[Sample] = []
    crashes: list[Sample] = []
    """Calls that kill the process. They are findings, and never samples."""
    lines: Lines = {}
    """Those that its call and its samples reach."""
    problem: str = ""


class Header(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    library: str
    version: str | None = None
    environment: str | None = None
    count: int = 0
    """How many samples follow it in their file, which tells a file that was cut."""


class Samples(Header, frozen=True, kw_only=True):
    parts: list[shards.Part] = []
    shard: Shard | None = None
    """What earlier releases wrote in place of `parts`."""
    entries: dict[str, Varied] = {}
    files: dict[str, Unreached] = {}

    @property
    def samples(self) -> list[Sample]:
        return [sample for varied in self.entries.values() for sample in varied.samples]

    @property
    def crashes(self) -> list[Sample]:
        return [crash for varied in self.entries.values() for crash in varied.crashes]

    @property
    def reach(self) -> tuple[int, int]:
        """How many lines of the library's functions some call reaches, and how many there are."""
        total = sum(file.lines for file in self.files.values())
        return total - sum(len(file.missed) for file in self.files.values()), total


def reached(parts: Iterable[Lines]) -> Lines:
    lines = defaultdict(set)
    for part in parts:
        for file, numbers in part.items():
            lines[file].update(numbers)
    return {file: sorted(lines[file]) for file in sorted(lines)}


def as_data(sample: Sample) -> dict[str, object]:
    return {"id": sample.id, "name": sample.name, **msgspec.to_builtins(sample)}


def save(found: Samples, folder: Path) -> None:
    found = replace(found, count=len(found.samples))
    header = msgspec.convert(msgspec.structs.asdict(found), Header)
    lines = [header, *map(as_data, found.samples)]
    notes = {name: replace(varied, samples=[]) for name, varied in found.entries.items()}
    replace_files(
        {
            folder / SAMPLES: msgspec.json.Encoder().encode_lines(lines),
            folder / NOTES: msgspec.json.encode(replace(found, entries=notes)) + b"\n",
        }
    )


def load(folder: Path) -> Samples | None:
    """None if the folder has no samples. `samples.jsonl` is enough without `vary.json`."""
    path = folder / SAMPLES
    if not path.exists():
        return None
    rows = [
        (n, row)
        for n, row in enumerate(read_text(path, MAX_FILE_BYTES).split("\n"), 1)
        if row.strip()
    ]
    number, own = 1, defaultdict(list)
    try:
        found = documents.decode(rows[0][1] if rows else "", Samples, FORMAT, path)
        for number, row in rows[1:]:  # noqa: B007
            sample = _sample_in(row)
            own[sample.name].append(sample)
    except (ValueError, SyntaxError, msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{path}, line {number}: this is not {'a sample' if number > 1 else 'its header'} "
            f"({error}). `everycall vary --fresh` writes the file anew."
        ) from None
    if len(rows) - 1 < found.count:
        raise InputError(
            f"{path} is cut short: it has {len(rows) - 1:,} of its {found.count:,} samples. "
            "`everycall vary --fresh` writes it anew. If you took some out, lower its `count`."
        )
    notes = _notes(folder / NOTES, found)
    entries = {
        name: replace(notes.entries.get(name, Varied()), samples=own[name])
        for name in sorted(own.keys() | notes.entries.keys())
    }
    parts = shards.with_part([], TASK, notes.shard, entries) if notes.shard else notes.parts
    return replace(notes, entries=entries, parts=parts, shard=None)


def _sample_in(row: str) -> Sample:
    """A row that a person has written may leave out what its `setup` tells."""
    fields = msgspec.json.decode(row, type=dict)
    sample = msgspec.convert({"framework": None, "imports": ()} | fields, Sample)
    return sample if sample.imports else replace(sample, imports=_imported_by(sample.setup))


def _imported_by(statements: Sequence[str]) -> tuple[str, ...]:
    modules = []
    for node in ast.walk(ast.parse("\n".join(statements))):
        if isinstance(node, ast.ImportFrom) and node.module:
            modules.append(node.module)
        elif isinstance(node, ast.Import):
            modules += [root_of(each.name) if each.asname else each.name for each in node.names]
    return tuple(dict.fromkeys(modules))


def _notes(path: Path, header: Samples) -> Samples:
    try:
        notes = (
            documents.decode(read_text(path, MAX_FILE_BYTES), Samples, FORMAT, path)
            if path.exists()
            else header
        )
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}. Delete it, and run again.") from None
    return notes if notes.environment == header.environment else header


def attach(catalog: Catalog, found: Samples | None, labels: Labels = EVERY) -> Catalog:
    """The catalog with its entries' `samples` filled in."""
    entries = {
        name: replace(entry, samples=tuple(filter(labels.takes, own.samples)))
        for name, entry in catalog.entries.items()
        if found and entry.calls and (own := found.entries.get(name))
    }
    return replace(catalog, entries=catalog.entries | entries)


def added_to(
    catalog: Catalog, folder: Path, say: Callable[[str], None], labels: Labels = EVERY
) -> Catalog:
    """Like `attach`, for a command that was given `--samples`, and so must not go without them."""
    command = f"`everycall vary {catalog.library}`"
    if (found := load(folder)) is None:
        raise InputError(f"There are no samples in {folder}. {command} makes them.")
    if found.environment != catalog.environment:
        say(
            f"The samples were made in another environment than the catalog. {command} renews them."
        )
    labels.announce(found.samples, say)
    return attach(catalog, found, labels)


def join(folders: Sequence[Path]) -> Samples | None:
    """The samples that one run would have made, from the folders of its shards."""
    parts = {folder: found for folder in folders if (found := load(folder))}
    if not parts:
        return None
    (first_folder, first), *_ = parts.items()
    for folder, part in parts.items():
        if part.environment != first.environment:
            raise InputError(
                f"The samples in {first_folder} and {folder} were made with different packages "
                "or code."
            )
    owners = shards.owners({folder: part.parts for folder, part in parts.items()}, first.library)
    entries = {
        name: varied
        for folder, part in parts.items()
        for name, varied in part.entries.items()
        if owners.get((TASK, name), folder) == folder
    }
    entries = dict(sorted(entries.items()))
    lines = reached(varied.lines for varied in entries.values())
    files = {}
    for name, file in (pair for part in parts.values() for pair in part.files.items()):
        ran = set(lines.get(name, ()))
        missed = [line for line in file.missed if line[0] not in ran]
        left = {number for number, _ in missed}
        functions = [own for own in file.functions if not left.isdisjoint(dict(own))]
        files[name] = Unreached(file.lines, missed, functions)
    return replace(first, parts=[], entries=entries, files=dict(sorted(files.items())))
