"""The public callables of two releases, and how they differ without being called."""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import partial

from everycall.analyzer.checks.model import Change
from everycall.analyzer.checks.probe.surface import Api, Parameter, surface
from everycall.lib_scraping.catalog import Catalog, Entry
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.scraper.listing import list_library
from everycall.lib_scraping.workers import DiedError, Probe
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.worker import around_fatal_steps


class Surface:
    """Every public name of either release, and what it leads to in each."""

    def __init__(self, library: str, old: Runtime, new: Runtime, seconds: float) -> None:
        self._listed = [_listing(runtime, seconds) for runtime in (old, new)]
        # A name counts as present wherever it resolves, even if a walk would not meet it there.
        paths = {p for side in self._listed for e in side.values() for p in (e.name, *e.aliases)}
        self.old, self.new = (_resolve(sorted(paths), side.probe, seconds) for side in (old, new))
        self._unsteady = _unsteady_defaults(self.old, self.new, [old, new], seconds)
        known = {path for entry in self._listed[0].values() for path in _paths(entry)}
        unknown = {n: e for n, e in self._listed[1].items() if known.isdisjoint(_paths(e))}
        self.catalog = Catalog(library=library, entries=self._listed[0] | unknown)
        """An entry without calls for each API, under its name in the old release if it has one."""

    def changes(self, entries: Iterable[Entry]) -> list[Change]:
        """The methods of a class that came or went go without saying."""
        found = [change for entry in entries for change in self._changes_of(entry)]
        whole = {(c.name, c.kind) for c in found if c.kind in ("added", "removed")}
        return [c for c in found if (c.name.rpartition(".")[0], c.kind) not in whole]

    def _changes_of(self, entry: Entry) -> Iterator[Change]:
        before, after = ([p for p in _paths(entry) if p in side] for side in (self.old, self.new))
        if after and not before:
            yield Change(name=entry.name, kind="added", new=self.new[after[0]].signature)
        for path in before:
            if path not in after and (after or path == before[0]):
                summary = f"still available as {after[0]}" if after else ""
                yield Change(name=path, kind="removed", summary=summary)
        if kept := next((path for path in before if path in after), None):
            old, new = self.old[kept], self.new[kept]
            unsteady = self._unsteady.get(kept, ())
            summary = "; ".join(_edits(old.parameters, new.parameters, unsteady))
            if old.signature and new.signature and summary:
                was, now = old.signature, new.signature
                yield Change(name=kept, kind="signature", summary=summary, old=was, new=now)


def _paths(entry: Entry) -> tuple[str, ...]:
    return (entry.name, *entry.aliases)


def _listing(runtime: Runtime, seconds: float) -> dict[str, Entry]:
    listing = list_library(runtime, None, seconds)
    return {
        name: Entry(
            name=name,
            kind=kind,
            status="skipped",
            aliases=aliases,
            incidental=listing.incidental.get(name),
        )
        for name, kind, aliases in listing.callables
    }


def _unsteady_defaults(
    old: dict[str, Api], new: dict[str, Api], runtimes: Sequence[Runtime], seconds: float
) -> dict[str, set[str]]:
    """The parameters whose default is new at each import, such as a time or a temporary path."""
    names = [n for n in sorted(old.keys() & new.keys()) if old[n].parameters != new[n].parameters]
    found: dict[str, set[str]] = {name: set() for name in names}
    for side, runtime in zip((old, new), runtimes, strict=True) if names else ():
        for name, again in _resolve(names, runtime.probe.twin(), seconds).items():
            found[name] |= {p.name for p in {*again.parameters} ^ {*side[name].parameters}}
    return found


def _resolve(names: list[str], probe: Probe, seconds: float) -> dict[str, Api]:
    try:
        return around_fatal_steps(probe, seconds, partial(surface, names))
    except DiedError as death:
        raise InputError(f"Cannot read the library's signatures: the process {death}.") from None


def _edits(
    old: Sequence[Parameter], new: Sequence[Parameter], unsteady: Container[str]
) -> Iterator[str]:
    before, after = {p.name: p for p in old}, {p.name: p for p in new}
    yield from (f"{name} removed" for name in before if name not in after)
    for name, now in after.items():
        if (was := before.get(name)) is None:
            is_required = now.default is None and not now.kind.startswith("variadic")
            yield f"{name} added" + " (required)" * is_required
            continue
        if was.kind != now.kind:
            yield f"{name} is now {now.kind}"
        if was.default != now.default and name not in unsteady:
            yield f"default of {name}: {was.default or 'none'} became {now.default or 'none'}"
    shared = [name for name in before if name in after]
    if moved := [name for name in shared if list(before).index(name) != list(after).index(name)]:
        yield f"{moved[0]} changed position"
