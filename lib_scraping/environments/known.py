"""Interpreters that are at hand: the one that made a catalog, and the user's active one."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from everycall.lib_scraping.environments import checkouts
from everycall.lib_scraping.environments.cache import cache_folder
from everycall.lib_scraping.environments.uv import run_uv
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text, replace_files
from everycall.lib_scraping.fingerprints import digest


def remember(folder: Path, requirements: str, python: Path | None) -> None:
    """Kept in the user's cache, so that someone else's catalog cannot name a program to run."""
    with contextlib.suppress(InputError, OSError):
        if python:
            replace_files({_note(folder, requirements): os.fsencode(python)})
        else:
            _note(folder, requirements).unlink(missing_ok=True)


def remembered(folder: Path, say: Callable[[str], None]) -> Path | None:
    """The interpreter that the catalog in this folder was scraped with, unless we built that."""
    try:
        note = _note(folder, read_text(folder / "requirements.txt"))
        python = Path(os.fsdecode(note.read_bytes()))
    except (InputError, OSError):
        return None
    if not python.exists():
        say(f"The catalog was made with {python}, which is gone. --python names another.")
    return python if python.exists() else None


def _note(folder: Path, requirements: str) -> Path:
    return cache_folder() / "interpreters" / digest(folder.resolve(), requirements)


def active_for(project: Path, say: Callable[[str], None]) -> Path | None:
    """The active virtual environment's interpreter, if that has the project's dependencies."""
    prefix = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX")
    python = Path(prefix or "", "bin", "python").absolute()
    if not prefix or not python.exists() or not _serves(python, project):
        return None
    say(f"Using the active environment, which has the project's dependencies: {python}")
    return python


def _serves(python: Path, project: Path) -> bool:
    try:
        listed = run_uv("pip", "list", "--format=freeze", f"--python={python}", failure="")
        table = checkouts.project_table(project)
        needed = [Requirement(line) for line in table.get("dependencies", ())]
    except (InputError, InvalidRequirement, TypeError):
        return False
    pins = (line.partition("==") for line in listed.splitlines())
    versions = {canonicalize_name(name): version for name, _, version in pins}
    is_listed = table and "dependencies" not in table.get("dynamic", ())
    if not is_listed and checkouts.is_installable(project):  # only its build can list them
        return canonicalize_name(str(table.get("name", project.resolve().name))) in versions

    def is_met(requirement: Requirement) -> bool:
        if requirement.marker and not requirement.marker.evaluate():
            return True
        version = versions.get(canonicalize_name(requirement.name))
        return version is not None and requirement.specifier.contains(version, prereleases=True)

    return all(map(is_met, needed))
