"""Finds a library's catalog, and the calls in it that a user asks for."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from everycall.lib_scraping.calls.names import is_within
from everycall.lib_scraping.catalog import Catalog, Entry, Sample, VerifiedCall, load
from everycall.lib_scraping.catalog.folder import holds_catalog
from everycall.lib_scraping.catalog.select import full_name, matching, no_match_message
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.probe.run.subjects import EntryCall


@dataclass(frozen=True)
class Job:
    """One call of one entry. An entry has a call for each framework that it works with."""

    name: str
    kind: str
    call: VerifiedCall
    framework: str | None
    """The call's own, or for a call without tensors, the one that its library mostly uses."""

    @property
    def is_sample(self) -> bool:
        return isinstance(self.call, Sample)

    @property
    def raises(self) -> str | None:
        """The class of the exception that it must end in, if it is a refusal."""
        return self.call.raises if isinstance(self.call, Sample) else None

    @property
    def source(self) -> EntryCall:
        return self.call.for_probe(self.name, self.kind)


def catalog_folder(out: Path, library: str) -> Path | None:
    """That of `library`, or of a package above it."""
    parts = full_name(library).split(".")
    folders = (out / ".".join(parts[:end]) for end in range(len(parts), 0, -1))
    return next(filter(holds_catalog, folders), None)


def find_catalog(out: Path, library: str) -> tuple[Catalog, Path]:
    """The catalog of `library` or of a package above it, and its folder."""
    if not all(part.isidentifier() for part in full_name(library).split(".")):
        raise InputError(f"{library!r} is not a name that Python imports, such as torch.nn.")
    if folder := catalog_folder(out, library):
        return load(folder), folder
    others = ", ".join(sorted(path.name for path in out.glob("*") if holds_catalog(path)))
    raise InputError(
        f"There is no catalog of {library} in {out}{others and f', only of {others}'}. "
        f"`everycall scrape {library}` makes one."
    )


def choose(catalog: Catalog, namespace: str, patterns: Sequence[str]) -> list[Entry]:
    """The entries in a namespace that match any pattern, or all of them if there is none.

    A pattern that matches nothing raises an `InputError` that suggests close names.
    """
    namespace = full_name(namespace)
    inside = {
        name
        for name, entry in catalog.entries.items()
        if any(is_within(path, namespace) for path in (name, *entry.aliases))
    }
    if not inside and namespace != catalog.library:
        raise InputError(f"The catalog of {catalog.library} has nothing in {namespace}.")
    chosen = set() if patterns else inside
    for pattern in map(full_name, patterns):
        found = inside & {entry.name for entry in matching(catalog, pattern)}
        if not found:
            raise InputError(no_match_message(pattern, [catalog]))
        chosen |= found
    return [catalog.entries[name] for name in sorted(chosen)]


def jobs_of(catalog: Catalog, entries: Iterable[Entry]) -> list[Job]:
    used = Counter(c.framework for entry in catalog.verified for c in entry.calls if c.framework)
    usual = max(used, key=used.__getitem__, default=None)
    return [
        Job(entry.name, entry.kind, call, call.framework or usual)
        for entry in entries
        for call in (*entry.calls, *entry.samples)
    ]
