"""From what a user calls a library to what Python imports: a module, a distribution or a folder."""

import re
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.environments import (
    Library,
    cache,
    checkouts,
    environment_for,
    find_library,
)
from everycall.lib_scraping.environments.choose import Say
from everycall.lib_scraping.environments.libraries import check_name
from everycall.lib_scraping.environments.requirements import parse_line
from everycall.lib_scraping.environments.uv import run_uv
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import user_path

_DISTRIBUTION = re.compile(r"[A-Za-z][A-Za-z0-9]*([_.-][A-Za-z0-9]+)*")


@dataclass(frozen=True)
class Named:
    name: str
    """What Python imports."""
    library: Library
    source: Path | None = None
    """The folder of a checkout that it is imported from."""
    python: Path | None = None
    """Where it runs unless the user chooses, if no environment can be built for it."""
    project: Path | None = None


def identify(
    text: str, package: str | None, file: Path | None, python: Path | None, say: Say
) -> Named:
    """`package` is whichever of the two names, pip's and Python's, `text` does not give."""
    if checkouts.is_path(text):
        return _in_folder(user_path(text), package, file)
    if "-" not in text or not _DISTRIBUTION.fullmatch(text):
        return Named(text, _installed_by(package, find_library(text, file)))
    if package:
        return Named(package, _installed_by(text, find_library(package, file)))
    guess = canonicalize_name(text).replace("-", "_")
    listed = find_library(guess, file)
    named = Named(guess, replace(_installed_by(text, listed), is_guessed=listed.is_guessed))
    if not python and not _packages(text, Path(sys.executable)):  # only its files can tell
        environment_for(named.library, say=say)
    return as_distribution(text, guess, file, python, say) or named


def as_distribution(
    text: str, name: str, file: Path | None, python: Path | None, say: Say
) -> Named | None:
    """What to import in place of `name`, if an environment holds `text` as a distribution."""
    if not _DISTRIBUTION.fullmatch(text):
        return None
    ours = [*map(cache.python_in, cache.cached(name)), Path(sys.executable)]
    offered = (_packages(text, each) for each in ([python] if python else ours))
    found = next(filter(None, offered), [])
    if not found or name in found:
        return None
    first, *others = [each for each in found if each.lower() == name.lower()] or found
    if others:
        raise InputError(
            f"{text} has the packages {', '.join(found)}. Name one, as in "
            f"`everycall scrape {first} --package {text}`."
        )
    say(f"{text} is imported as {first}")
    cache.forget(name)  # every command looks for its environment under the other name
    return Named(first, _installed_by(text, find_library(first, file)))


def _packages(distribution: str, python: Path) -> list[str]:
    """The public names that a distribution offers for import, if it is installed."""
    arguments = "show", "--files", f"--python={python}", canonicalize_name(distribution)
    try:
        shown = run_uv("pip", *arguments, failure="")
    except InputError:
        return []
    names = re.findall(r"^ +([A-Za-z]\w*)(?:/.+|\..+)?\.(?:py|so)$", shown, re.MULTILINE)
    return sorted(set(names) - {"test", "tests", "docs", "examples"})


def _in_folder(folder: Path, package: str | None, file: Path | None) -> Named:
    check_name(name := package or checkouts.package_in(folder))
    if not (source := checkouts.source_of(root_of(name), folder)):
        raise InputError(f"There is no package {root_of(name)} in {folder.resolve()}.")
    library = find_library(name, file)
    if not checkouts.is_installable(folder):
        return Named(name, library, source.resolve(), Path(sys.executable), folder)
    place = folder if folder.is_absolute() else f"./{folder}".removesuffix("/.")
    return Named(name, _installed_by(f"-e {place}", library), source.resolve(), project=folder)


def _installed_by(requirement: str | None, library: Library) -> Library:
    """A section's first line installs the library itself, and the others what it is tried with."""
    if not requirement:
        return library
    parse_line(requirement)
    requirements = (requirement, *library.requirements[1:])
    return replace(library, requirements=requirements, is_guessed=False)
