"""The two sides of a diff: a result folder with its frozen environment, or `kornia==X`."""

from dataclasses import dataclass
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from everycall.lib_scraping.catalog import Catalog, load
from everycall.lib_scraping.catalog.folder import REQUIREMENTS, holds_catalog
from everycall.lib_scraping.environments import cache, environment_for, find_library, read_libraries
from everycall.lib_scraping.environments.choose import Say
from everycall.lib_scraping.environments.libraries import logical_lines
from everycall.lib_scraping.environments.requirements import parse_line
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import user_path


@dataclass(frozen=True)
class Scraped:
    """A release that is known by its catalog."""

    folder: Path
    catalog: Catalog

    @property
    def library(self) -> str:
        return self.catalog.library

    def admits(self, version: str) -> bool:
        return self.catalog.version in (None, version)

    def install(self, side: str, say: Say) -> Path:
        frozen = self.folder / REQUIREMENTS
        if not frozen.is_file():
            raise InputError(f"{self.folder} has no {REQUIREMENTS}. Pass --{side}-python.")
        return environment_for(find_library(self.library), frozen=frozen, say=say).python

    def __str__(self) -> str:
        return f"{self.folder} ({self.catalog.version})"


@dataclass(frozen=True)
class Published:
    """A release that pip can install."""

    requirement: Requirement

    @property
    def library(self) -> str:
        """The library whose section begins with this package, else the package's own name."""
        name = canonicalize_name(self.requirement.name)
        sections = [library for library in read_libraries() if library.requirements]
        listed = (lib.name for lib in sections if parse_line(lib.requirements[0]).name == name)
        return next(listed, name.replace("-", "_"))

    def admits(self, version: str) -> bool:
        return self.requirement.specifier.contains(version, prereleases=True)

    def install(self, side: str, say: Say) -> Path:
        """Under a name of its own in the cache, where it displaces no frozen environment."""
        name = canonicalize_name(self.requirement.name)
        section = find_library(self.library).requirements
        others = [line for line in section if parse_line(line).name != name]
        pins = (line for _, line in logical_lines(cache.CONSTRAINTS.read_text()))
        is_pinned = name in {parse_line(pin).name for pin in pins if not pin.startswith("#")}
        lines = [str(self.requirement), *others]
        return cache.build(cache.Recipe(f"{self.library}@{side}", lines, not is_pinned), say)

    def __str__(self) -> str:
        return str(self.requirement)


Release = Scraped | Published


def find_release(text: str) -> Release:
    path = user_path(text)
    if path.is_file():
        return Scraped(path.parent, load(path))
    if path.is_dir():
        inside = [path] if holds_catalog(path) else sorted(filter(holds_catalog, path.glob("*/")))
        if len(inside) > 1:
            raise InputError(f"{path} holds several catalogs. Name one, such as {inside[0]}.")
        folder = inside[0] if inside else path
        return Scraped(folder, load(folder))
    try:
        requirement = Requirement(text.strip())
        if requirement.specifier or requirement.url:
            return Published(requirement)
    except (InvalidRequirement, RecursionError):
        pass
    raise InputError(f"{text} is neither a result folder nor a release such as kornia==0.8.1.")
