"""Builds environments with uv, and keeps one for each library in the user's cache."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import platformdirs
from filelock import FileLock

from lib_scraping.environments import pip_settings
from lib_scraping.environments.libraries import SHIPPED
from lib_scraping.environments.requirements import parse_line
from lib_scraping.environments.uv import run_uv
from lib_scraping.errors import InputError

CONSTRAINTS = SHIPPED.with_name("constraints.txt")

_COMPLETE = "everycall.complete"
_DIGITS = 12
_in_use: list[IO[bytes]] = []


@dataclass(frozen=True)
class Recipe:
    library: str
    lines: Sequence[str]
    pinned: bool = True
    """Whether the frameworks are held at their tested versions."""
    exact: bool = False
    """Whether the lines are a whole freeze, to be installed without resolving."""

    @property
    def folder(self) -> Path:
        pins = CONSTRAINTS.read_text() if self.pinned else ""
        digest = hashlib.sha256(repr((sys.version, [*self.lines], pins, self.exact)).encode())
        return cache_folder() / "environments" / f"{self.library}-{digest.hexdigest()[:_DIGITS]}"


def cache_folder() -> Path:
    return Path(os.environ.get("EVERYCALL_CACHE") or platformdirs.user_cache_dir("everycall"))


def cached(library: str = "*") -> list[Path]:
    """The folders of the finished environments."""
    finished = (cache_folder() / "environments").glob(f"{library}-{'?' * _DIGITS}/{_COMPLETE}")
    return sorted(marker.parent for marker in finished if python_in(marker.parent).exists())


def library_of(folder: Path) -> str:
    return folder.name.rpartition("-")[0]


def size(folder: Path) -> int:
    """In bytes. Files that uv shares between environments count in each."""
    return sum(Path(at, name).lstat().st_size for at, _, names in os.walk(folder) for name in names)


def python_in(folder: Path) -> Path:
    return folder.absolute() / "bin" / "python"


def use(folder: Path) -> Path:
    """A cached environment's interpreter. No other run removes it while this process lives."""
    _in_use.append((folder / _COMPLETE).open("rb"))
    fcntl.flock(_in_use[-1], fcntl.LOCK_SH)
    return python_in(folder)


def remove(folder: Path) -> bool:
    """Delete a cached environment, unless a run is using it."""
    with contextlib.suppress(OSError), (folder / _COMPLETE).open("rb") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
        (folder / _COMPLETE).unlink()
        shutil.rmtree(folder)
        return True
    return False


def build(recipe: Recipe, say: Callable[[str], None], *, upgrade: bool = False) -> Path:
    """The interpreter of the recipe's environment, which replaces the library's other ones."""
    folder = recipe.folder
    with _building(recipe.library):
        is_new = folder not in cached(recipe.library)
        if is_new:
            say(f"Building the environment for {recipe.library} in {folder}")
            shutil.rmtree(folder, ignore_errors=True)
            run_uv("venv", "--python", sys.executable, folder, failure=f"Cannot create {folder}:")
        try:
            if is_new or upgrade:
                _install(recipe, upgrade)
        except BaseException:
            if is_new:
                shutil.rmtree(folder, ignore_errors=True)
            raise
        (folder / _COMPLETE).touch()
        python = use(folder)
        for other in cached(recipe.library):
            remove(other)
    return python


@contextlib.contextmanager
def _building(library: str) -> Iterator[None]:
    folder = cache_folder() / "environments"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{library}.lock"):
            yield
    except OSError as error:
        raise InputError(
            f"Cannot write to {folder}: {error.strerror}. Set EVERYCALL_CACHE to another folder."
        ) from None


def _install(recipe: Recipe, upgrade: bool) -> None:
    settings = pip_settings.read_pip_settings()
    flags, variables = pip_settings.for_uv(settings)
    flags += ["--constraint", CONSTRAINTS.as_uri()] * recipe.pinned
    flags += ["--no-deps"] * recipe.exact + ["--upgrade"] * upgrade
    lines = [parse_line(line) for line in recipe.lines]

    def install(*extra: str) -> None:
        # The sandbox cannot write bytecode, and imports are several times slower without it.
        command = ["pip", "install", "--compile-bytecode", "--requirements", "-", *flags, *extra]
        run_uv(
            *command,
            f"--python={python_in(recipe.folder)}",
            text="\n".join(line.for_uv for line in lines),
            variables=variables,
            failure=f"Cannot install {recipe.library}. Give its requirements in the library list, "
            "or install it yourself and pass --python. uv says:",
        )

    # On Linux, torch from PyPI brings 3 GB of CUDA that a scrape never uses.
    if not pip_settings.names_own_sources(settings) and not any(line.is_option for line in lines):
        with contextlib.suppress(InputError):
            return install("--torch-backend=cpu")
    return install()
