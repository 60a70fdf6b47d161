"""Asks a probe what a library holds, again after each module that kills the worker."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from everycall.lib_scraping.catalog import Entry, unverified
from everycall.lib_scraping.catalog.select import matches, no_match_among
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.probe.discover.listing import Listing, discover
from everycall.lib_scraping.scraper.earlier import Earlier
from everycall.lib_scraping.scraper.selection import Selection
from everycall.lib_scraping.workers import DiedError
from everycall.lib_scraping.workers.runner import Runner
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.worker import around_fatal_steps

# Importing a module can mean importing a whole framework.
_IMPORT_LIMIT_IN_TRIES = 3


def list_library(runtime: Runtime, names: Sequence[str] | None, try_limit: float) -> Listing:
    seconds, library = try_limit * _IMPORT_LIMIT_IN_TRIES, runtime.library
    try:
        return around_fatal_steps(runtime.probe, seconds, partial(discover, library, names))
    except DiedError as death:
        raise InputError(f"Cannot list what {library} holds: it {death}.") from None


def list_selected(
    runner: Runner, runtime: Runtime, selection: Selection, earlier: Earlier
) -> tuple[Listing, dict[str, Entry]]:
    """The callables to work on, and the entries that need no work."""
    runner.observer.note(f"Listing the callables of {runner.library}")
    # In another environment, what the selection leaves out needs proof too.
    is_current = bool(selection) and earlier.environments <= {runtime.environment}
    stale = {} if is_current else earlier.entries
    names = None if selection.needs_whole_list else [*selection.names, *stale]
    listing = list_library(runtime, names, runner.settings.try_limit)
    listed = {path for name, _, aliases in listing.callables for path in (name, *aliases)}
    for pattern in selection.patterns:
        if not any(matches(path, pattern) for path in listed):
            public = sorted({*listed, *listing.index.names})
            raise InputError(no_match_among(pattern, public, runner.library))
    if earlier.calls and not listed and not is_current:
        cause = "".join(f" {m}: {error}." for m, error in list(listing.unimportable.items())[:1])
        raise InputError(
            f"{runner.library} has no callables in {runtime.python}, so its catalog is left as it "
            f"is.{cause} Check that it is installed whole, or pass --fresh to replace the catalog."
        )
    if selection.needs_whole_list:
        chosen = [
            t for t in listing.callables if t.name in stale or selection.holds([t.name, *t.aliases])
        ]
        listing = replace(listing, callables=chosen)
    hidden = unverified.behind_failed_imports(stale.values(), listed, listing.unimportable)
    return listing, dict(earlier.entries) if is_current else {e.name: e for e in hidden}
