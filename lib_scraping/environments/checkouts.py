"""Finds the Python packages in a project's folder, whatever its layout."""

import re
import tomllib
from pathlib import Path
from typing import Any

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text, user_path

_USUAL_PLACES = (".", "src", "python", "lib")
_NOT_THE_LIBRARY = re.compile(
    r"_.*|test_.*|.*_test|(test|doc|example|script|tool|benchmark|demo|notebook|util)s?"
    r"|testing|setup|conftest|noxfile|tasks|versioneer|build|ci"
)


def is_path(library: str) -> bool:
    """A bare word is always a name, even beside a folder that is called so."""
    return library in (".", "..") or ("/" in library and "://" not in library)


def source_of(package: str, folder: Path) -> Path | None:
    """The folder to put on the search path, to import a project's top-level package."""
    usual = [folder / place for place in _USUAL_PLACES]
    nested = sorted(p for pattern in ("*/", "*/src/", "*/*/src/") for p in folder.glob(pattern))
    places = usual + [p for p in nested if not (p / "__init__.py").exists()]
    # A namespace package has no __init__.py, and so looks like any folder with scripts.
    for pattern in (f"{package}/__init__.py", f"{package}.py", f"{package}/**/*.py"):
        for place in places:
            if place.name not in ("build", "dist") and any(place.glob(pattern)):
                return place
    return None


def package_in(folder: Path) -> str:
    """The one that its settings name, or that is named like the project, or else the only one."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give a checkout, or a library's name.")
    if chosen := settings_table(folder).get("package"):
        if not isinstance(chosen, str) or not all(map(str.isidentifier, chosen.split("."))):
            raise InputError(f"{folder / 'pyproject.toml'}: package must be a name to import.")
        return chosen
    for name in (str(project_table(folder).get("name", "")), folder.resolve().name):
        name = re.sub(r"[-.]", "_", name).lower()
        source = source_of(name, folder) if name.isidentifier() else None
        if source and ((source / name / "__init__.py").exists() or not _top_level(folder)):
            return name
    match _top_level(folder):
        case [only]:
            return only
        case []:
            raise InputError(f"There is no Python package in {folder.resolve()}, or in its src.")
        case several:
            raise InputError(
                f"{folder.resolve()} has the packages {', '.join(several)}. Choose with --package."
            )


def package_named(library: str) -> str:
    """What Python imports for a command's LIBRARY, which may be a checkout's path."""
    return package_in(user_path(library)) if is_path(library) else library


def project_table(folder: Path) -> dict[str, Any]:
    """`[project]` of its pyproject.toml, if it has both."""
    return _table(folder, "project")


def settings_table(folder: Path) -> dict[str, Any]:
    return _table(folder, "tool", "everycall")


def _table(folder: Path, *keys: str) -> dict[str, Any]:
    file = folder / "pyproject.toml"
    try:
        table = tomllib.loads(read_text(file)) if file.is_file() else {}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not TOML: {error}.") from None
    for key in keys:
        table = inner if isinstance(inner := table.get(key), dict) else {}
    return table


def is_installable(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("pyproject.toml", "setup.py"))


def _top_level(folder: Path) -> list[str]:
    """Its packages, or if it has none, its single modules."""
    places = [folder / place for place in _USUAL_PLACES]
    packages = {file.parent.name for place in places for file in place.glob("*/__init__.py")}
    modules = {file.stem for place in places for file in place.glob("*.py")}
    return _eligible(packages - set(_USUAL_PLACES)) or _eligible(modules)


def _eligible(names: set[str]) -> list[str]:
    return sorted(n for n in names if n.isidentifier() and not _NOT_THE_LIBRARY.fullmatch(n))
