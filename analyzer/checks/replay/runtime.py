"""A library running in the sandbox, ready to replay its calls."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from lib_scraping.calls.names import root_of
from lib_scraping.environments import environment_for, find_library
from lib_scraping.scraper.fingerprints import digest
from lib_scraping.workers import Probe
from lib_scraping.workers.probe import IMPORT_SECONDS

# A compiler holds several copies of a model's weights.
_MEMORY_BYTES = 8 << 30


class Runtime:
    """One environment of a library, with the library and `preload` imported."""

    def __init__(
        self,
        python: Path,
        library: str,
        preload: Iterable[str] = (),
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self.python = python
        self.probe = Probe(python, variables=variables, memory=_MEMORY_BYTES)
        try:
            for module in dict.fromkeys([*preload, root_of(library), library]):
                self.probe.preload(module)
            with self.probe.worker() as worker:
                describe = "lib_scraping.probe.discover.identity:describe"
                identity = worker.call(describe, {"library": library}, IMPORT_SECONDS)
            packages = environment_for(find_library(library), python=python).requirements
        except BaseException:
            self.probe.close()
            raise
        self.version: str | None = identity["version"]
        self.frameworks: list[str] = identity["frameworks"]
        """Those that the library seems to use."""
        self.environment = digest(packages, identity["code"])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.probe.close()
