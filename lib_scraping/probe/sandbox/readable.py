"""The files that an interpreter and its packages need to read, and none of the user's others."""

import contextlib
import json
import os
import pwd
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlparse

_SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /proc /sys /dev/zero /dev/*random"
_SETTINGS = (
    "ld.so.* alternatives localtime timezone passwd group nsswitch.conf *-release debian_version "
    "mime.types fonts ssl/certs ssl/openssl.cnf python*"
)
_IMPORTABLE = (".py", ".pyi", ".so", ".dist-info", ".egg-info", ".libs", ".zip", ".egg")


def needed_paths() -> tuple[list[Path], list[Path]]:
    """Paths whose content may be read, and folders that may only be listed."""
    patterns = [*_SYSTEM.split(), *(f"/etc/{name}" for name in _SETTINGS.split())]
    files = [path for pattern in patterns for path in Path("/").glob(pattern[1:])]
    prefixes = {Path(prefix).resolve() for prefix in (sys.prefix, sys.base_prefix)}
    files += [prefix / part for prefix in prefixes for part in ("bin", "lib", "lib64", "include")]
    files += [prefix / part for prefix in prefixes for part in ("share", "ssl", "pyvenv.cfg")]
    libraries = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    files += [Path(folder) for folder in libraries if folder and not _holds_home(Path(folder))]
    entries = [Path(entry).resolve() for entry in sys.path if entry]
    folders = [*entries, *(project for entry in entries for project in _editable_projects(entry))]
    for folder in folders:
        if folder.name in ("site-packages", "dist-packages"):
            files += [folder, *(child for child in _children(folder) if child.is_symlink())]
        elif not any(prefix / "lib" in folder.parents for prefix in prefixes):
            files += [folder] if folder.is_file() else _code_in(folder)
    return files, folders


def _code_in(folder: Path) -> list[Path]:
    """What can be imported from a project folder, which may also hold `.env` and the like."""
    personal = _holds_home(folder)
    return [
        child
        for child in _children(folder)
        if child.suffix in _IMPORTABLE
        or os.path.lexists(child / "__init__.py")
        or (child.name.isidentifier() and not personal and _is_source_tree(child))
    ]


def _is_source_tree(folder: Path) -> bool:
    with contextlib.suppress(OSError):
        found = any(any(folder.glob("*/" * depth + "*.py")) for depth in range(4))
        return found and not _holds_home(folder)
    return False


def _editable_projects(site: Path) -> Iterator[Path]:
    for child in _children(site):
        if child.suffix == ".dist-info":
            with contextlib.suppress(OSError, ValueError, KeyError):
                origin = json.loads((child / "direct_url.json").read_bytes())
                if origin["dir_info"]["editable"]:
                    yield Path(unquote(urlparse(origin["url"]).path))


def _children(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def _holds_home(folder: Path) -> bool:
    try:
        home = Path(pwd.getpwuid(os.getuid()).pw_dir)
    except KeyError:
        return False
    return folder.resolve() in (home, *home.parents)
