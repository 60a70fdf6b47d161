"""Keeps the calls that a run could not verify, so that a passing fault loses none for good."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from msgspec.structs import replace

from everycall.lib_scraping.calls.names import is_within
from everycall.lib_scraping.catalog.model import Catalog, Entry, VerifiedCall

NOT_IMPORTED = "its module failed to import"

Calls = dict[str, tuple[VerifiedCall, ...]]


def every_call(catalogs: Iterable[Catalog]) -> Calls:
    """Verified or not, by name, with one for each framework. A later catalog's go before."""
    found: dict[str, dict[str | None, VerifiedCall]] = {}
    for catalog in reversed(list(catalogs)):
        verified = ((entry.name, entry.calls) for entry in catalog.verified)
        for name, calls in (*verified, *catalog.unverified.items()):
            for call in calls:
                found.setdefault(name, {}).setdefault(call.framework, call)
    return {name: tuple(calls.values()) for name, calls in found.items()}


def keeping(catalog: Catalog, earlier: Calls) -> Catalog:
    """The catalog, with those of the `earlier` calls that nothing in it has replaced."""
    by_path = {path: e for e in catalog.verified for path in (*e.aliases, e.name)}
    kept = {}
    for name, calls in sorted(earlier.items()):
        if entry := by_path.get(name):
            replaced = {None, *(call.framework for call in entry.calls)}
            calls = tuple(call for call in calls if call.framework not in replaced)
        if calls:
            kept[name] = calls
    return replace(catalog, unverified=kept)


def behind_failed_imports(
    entries: Iterable[Entry], listed: Collection[str], unimportable: Mapping[str, str]
) -> Iterator[Entry]:
    """The entries that are not `listed` now because of a module that fails, each without a call."""
    for entry in entries:
        paths = (entry.name, *entry.aliases)
        if not any(path in listed for path in paths):
            errors = (e for m, e in unimportable.items() if any(is_within(p, m) for p in paths))
            if error := next(errors, None):
                yield Entry(
                    name=entry.name,
                    kind=entry.kind,
                    status="skipped",
                    aliases=entry.aliases,
                    reason=NOT_IMPORTED,
                    error=error,
                )
