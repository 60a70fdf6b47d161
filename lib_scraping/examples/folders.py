"""Reads the examples in a folder, from a copy that leaves out what example code must not see."""

import itertools
import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.examples.formats import READERS, cells_in
from everycall.lib_scraping.examples.script import Script
from everycall.lib_scraping.files import read_text

MAX_FILES, MAX_BYTES = 100_000, 2 << 30
MAX_EXAMPLE_BYTES, MAX_DATA_BYTES = 64 << 20, 2 << 20

_NOT_SOURCE = ("__pycache__", "node_modules", "site-packages")
_TOOLING = ("setup.py", "conf.py", "conftest.py", "noxfile.py", "__init__.py")
_EXAMPLE_WORDS = re.compile(r"test|example|demo|tutorial", re.IGNORECASE)


def read_folder(source: Path, copy: Path, package: str, say: Callable[[str], None]) -> list[Script]:
    """The scripts in a folder or a single file. The code of `package` itself is no example."""
    base, files = (source, _files(source)) if source.is_dir() else (source.parent, [source])
    outer = Path(base.resolve().name if (base / "__init__.py").is_file() else "")
    scripts = []
    for file in list(files):
        place, suffix = file.relative_to(base), file.suffix.lower()
        try:
            if suffix in READERS or file.stat().st_size <= MAX_DATA_BYTES:
                text = read_text(file, MAX_EXAMPLE_BYTES) if suffix in READERS else ""
                (copy / place).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, copy / place)
                is_wanted = text and (file == source or _is_example(outer / place, package))
                if is_wanted and (cells := cells_in(text, suffix)):
                    scripts.append(Script(place.as_posix(), cells, copy, _imported_as(base)))
        except (InputError, OSError, ValueError, RecursionError) as error:
            say(f"Passed over {file}: {error}")
    return scripts


def _imported_as(folder: Path) -> str:
    folder = folder.resolve()
    above = itertools.takewhile(lambda each: (each / "__init__.py").is_file(), folder.parents)
    return ".".join(each.name for each in [folder, *above][::-1])


def _files(source: Path) -> Iterator[Path]:
    """Hidden files hold keys, and a link may lead anywhere."""
    count = size = 0
    for folder, folders, names in os.walk(source):
        folders[:] = sorted(name for name in folders if _is_source(Path(folder, name)))
        for name in sorted(names):
            file = Path(folder, name)
            if name.startswith(".") or file.is_symlink() or not file.is_file():
                continue
            count, size = count + 1, size + min(file.stat().st_size, MAX_DATA_BYTES)
            if count > MAX_FILES or size > MAX_BYTES:
                raise InputError(
                    f"{source} holds more than {MAX_FILES:,} files or {MAX_BYTES >> 30} GiB. "
                    "Pass its tests or docs folder to --examples."
                )
            yield file


def _is_source(folder: Path) -> bool:
    is_environment = os.path.lexists(folder / "pyvenv.cfg")
    return not (folder.name.startswith(".") or folder.name in _NOT_SOURCE or is_environment)


def _is_example(place: Path, package: str) -> bool:
    if place.suffix.lower() != ".py":
        return True
    is_library = package in place.parts[:-1] and not _EXAMPLE_WORDS.search(str(place))
    return not is_library and place.name not in _TOOLING
