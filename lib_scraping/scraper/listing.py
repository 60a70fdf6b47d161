"""Asks a probe what a library holds, again after each module that kills the worker."""

from collections.abc import Sequence
from functools import partial

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.probe.discover.listing import Listing, discover
from everycall.lib_scraping.workers import DiedError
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
