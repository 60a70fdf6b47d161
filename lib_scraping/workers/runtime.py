"""A library that is imported in its environment, and what tells that environment from others."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.environments import Environment
from everycall.lib_scraping.fingerprints import digest, environment_digest
from everycall.lib_scraping.probe.discover import identity
from everycall.lib_scraping.workers.probe import Probe
from everycall.lib_scraping.workers.variables import DECIDING
from everycall.lib_scraping.workers.worker import Worker


@dataclass(frozen=True)
class Runtime:
    probe: Probe
    python: Path
    library: str
    version: str | None
    frameworks: list[str]
    """Those that the library seems to use."""
    loaded: list[str]
    """Those that are imported with it."""
    environment: str
    """Changes with any package, and with any code that the library can run."""
    packages: str
    """Like `environment`, but it stays when Python source is edited in place."""

    @property
    def header(self) -> dict[str, Any]:
        """The fields that every stored result begins with."""
        return {"library": self.library, "version": self.version, "environment": self.environment}


def import_library(
    probe: Probe, environment: Environment, library: str, preload: Iterable[str] = ()
) -> Runtime:
    """Import `preload` and then the library, for all later workers."""
    for module in dict.fromkeys([*preload, root_of(library), library]):
        probe.preload(module)
    with Worker(probe) as worker:
        found = worker.call(identity.describe, library)
    built = found.code.built, [os.environ.get(name) for name in DECIDING]
    state = environment_digest((environment.pins, found.code.python), built)
    packages = digest(environment.pins, built)
    about = found.version, found.frameworks, found.loaded
    return Runtime(probe, environment.python, library, *about, state, packages)
