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

from everycall.lib_scraping.environments import pip_settings
from everycall.lib_scraping.environments.freeze import is_torch_index
from everycall.lib_scraping.environments.libraries import SHIPPED
from everycall.lib_scraping.environments.requirements import Line, parse_line
from everycall.lib_scraping.environments.uv import run_uv
from everycall.lib_scraping.errors import InputError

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
    python: str | None = None
    """The version to build with, such as `3.12`, where the tool's own will not always do."""

    @property
    def interpreter(self) -> str:
        is_ours = self.python in (None, f"{sys.version_info.major}.{sys.version_info.minor}")
        return sys.executable if is_ours else str(self.python)

    @property
    def folder(self) -> Path:
        pins = CONSTRAINTS.read_text() if self.pinned else ""
        version = sys.version if self.interpreter == sys.executable else self.python
        lines = [_identity(line) for line in self.lines]
        lines += ["--pre"] * pip_settings.is_on(pip_settings.read_pip_settings(), "pre")
        digest = hashlib.sha256(repr((version, lines, pins, self.exact)).encode())
        return cache_folder() / "environments" / f"{self.library}-{digest.hexdigest()[:_DIGITS]}"


def _identity(text: str) -> str:
    """`./x.whl` is another wheel in another folder, and again once it has been rebuilt."""
    line = parse_line(text)
    if not (line.location or "").startswith("/"):
        return text
    place = Path(str(line.location))
    return f"{line.for_uv} {place.stat().st_mtime_ns if place.is_file() else ''}"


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
    files = [Path(at, name) for at, _, names in os.walk(folder) for name in names]
    return sum(file.lstat().st_size for file in files or [folder])


def python_in(folder: Path) -> Path:
    return folder.absolute() / "bin" / "python"


def use(folder: Path) -> Path:
    """A cached environment's interpreter. No other run removes it while this process lives."""
    _in_use.append((folder / _COMPLETE).open("rb"))
    fcntl.flock(_in_use[-1], fcntl.LOCK_SH)
    with contextlib.suppress(OSError):  # the cache may be read-only
        folder.touch()
    return python_in(folder)


def place(kind: str, name: str) -> Path:
    """A folder in the cache. No other run removes it while this process lives."""
    folder = cache_folder() / kind / name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_SH)
        folder.touch()
    except OSError as error:
        raise _unwritable(folder, error) from None
    return folder


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(
        f"Cannot write to {folder}: {error.strerror}. Set EVERYCALL_CACHE to another folder."
    )


def remove(folder: Path) -> bool:
    """Delete a cached environment, unless a run is using it."""
    with contextlib.suppress(OSError), (folder / _COMPLETE).open("rb") as marker:
        fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
        (folder / _COMPLETE).unlink()
        shutil.rmtree(folder)
        return True
    return False


def forget(library: str) -> None:
    """Delete a library's environments, which this process has no more use for."""
    for folder in cached(library):
        for marker in _in_use:
            if Path(marker.name).parent == folder:
                marker.close()
        remove(folder)


def build(recipe: Recipe, say: Callable[[str], None], *, upgrade: bool = False) -> Path:
    """The interpreter of the recipe's environment, which replaces the library's other ones."""
    folder = recipe.folder
    with _building(recipe.library):
        is_new = folder not in cached(recipe.library)
        if is_new:
            say(f"Building the environment for {recipe.library} in {folder}")
            if not recipe.exact:
                wanted = (line.location or line.name for line in map(parse_line, recipe.lines))
                say(f"Installing {', '.join(filter(None, wanted))}")
            shutil.rmtree(folder, ignore_errors=True)
            _create(recipe, folder)
        try:
            if is_new or upgrade:
                _install(recipe, folder, upgrade)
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
        raise _unwritable(folder, error) from None


def _create(recipe: Recipe, folder: Path) -> None:
    failure = f"Cannot create {folder}:"
    if recipe.interpreter != sys.executable:
        failure = (
            f"{recipe.library}'s environment was frozen under Python {recipe.python}. Put that "
            'version on PATH, or delete the line "# Built with Python" to try this one. uv says:'
        )
    run_uv("venv", "--python", recipe.interpreter, folder, failure=failure)


def _install(recipe: Recipe, folder: Path, upgrade: bool) -> None:
    settings = pip_settings.read_pip_settings()
    if "--pre" in recipe.lines:  # uv takes it as a flag only
        settings["pre"] = "yes"
    flags, variables = pip_settings.for_uv(settings)
    flags += ["--constraint", CONSTRAINTS.as_uri()] * recipe.pinned
    flags += ["--no-deps"] * recipe.exact + ["--upgrade"] * upgrade
    lines = [parse_line(line) for line in recipe.lines]

    def install(lines: Sequence[Line], *extra: str) -> None:
        # The sandbox cannot write bytecode, and imports are several times slower without it.
        command = ["pip", "install", "--compile-bytecode", "--requirements", "-", *flags, *extra]
        run_uv(
            *command,
            f"--python={python_in(folder)}",
            text="\n".join(line.for_uv for line in lines),
            variables=variables,
            failure=f"Cannot install {recipe.library}. Name what to install with --package or in "
            "the library list, or install it yourself and pass --python. uv says:",
        )

    # On Linux, torch from PyPI brings 3 GB of CUDA that a scrape never uses.
    if not pip_settings.names_own_sources(settings) and not any(line.is_option for line in lines):
        with contextlib.suppress(InputError):
            return install(lines, "--torch-backend=cpu")
    # A freeze names PyTorch's index for a pin such as `+cpu`. Someone with a mirror may be unable
    # to reach that index, and uv gives up on one that does not answer.
    if recipe.exact and any(is_torch_index(line.for_uv) for line in lines):
        with contextlib.suppress(InputError):
            return install([line for line in lines if not is_torch_index(line.for_uv)])
    return install(lines)
