"""Asks a probe what a library holds, again after each module that kills the worker."""

from collections.abc import Sequence
from typing import Any

import msgspec

from lib_scraping.catalog.model import Kind
from lib_scraping.errors import InputError
from lib_scraping.workers import DiedError, Probe

# Importing a module can mean importing a whole framework.
_IMPORT_LIMIT_IN_TRIES = 3


class Target(msgspec.Struct, frozen=True):
    name: str
    kind: Kind
    aliases: tuple[str, ...]


class Survey(msgspec.Struct, frozen=True):
    version: str | None
    frameworks: list[str]
    """Those that the library seems to use."""
    code: str
    """A digest of the library's code, if it is a checkout."""
    targets: list[Target]
    missing: dict[str, str]
    """The names that were asked for and lead to no callable, each with the error."""
    unimportable: dict[str, str]
    slow_imports: list[str]
    """What listing the library has imported, and many of its calls will too."""
    index: dict[str, Any]


def survey(probe: Probe, library: str, names: Sequence[str] | None, try_limit: float) -> Survey:
    fatal: dict[str, str] = {}
    request = {"library": library, "names": names, "fatal": fatal}
    while True:
        with probe.worker() as worker:
            try:
                seconds = try_limit * _IMPORT_LIMIT_IN_TRIES
                reply = worker.call(
                    "lib_scraping.probe.discover.listing:discover", request, seconds
                )
                return msgspec.convert(reply, Survey)
            except DiedError as death:
                if not death.step or death.step in fatal:
                    raise InputError(f"Cannot list what {library} holds: it {death}.") from None
                fatal[death.step] = str(death)


def installed(probe: Probe, frameworks: Sequence[str]) -> list[str]:
    with probe.worker() as worker:
        return list(
            worker.call("lib_scraping.probe.discover.identity:installed", {"names": frameworks}, 60)
        )
