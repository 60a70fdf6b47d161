"""A results folder as a zip file. A zip that was downloaded is not trusted."""

import filecmp
import os
import shutil
import stat
import tempfile
import zipfile
from pathlib import Path, PurePosixPath

from everycall.lib_scraping.errors import InputError

MAX_FILES = 500_000
MAX_UNPACKED_BYTES = 8 << 30
REPLACED = ".replaced"


def pack(folder: Path, file: Path) -> None:
    """Hidden files are left out, as they are from an artifact."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name in _visible_files(folder):
            archive.write(folder / name, name)


def unpack(file: Path, out: Path) -> list[str]:
    """Put the zip's content in `out`: all of it or, after an `InputError`, none.

    A library's folder is replaced whole, so that no stale journal outlives it. What was there is
    moved to `.replaced/`, if it differs. Returns the names of what was moved.
    """
    out.mkdir(parents=True, exist_ok=True)
    replaced = []
    with tempfile.TemporaryDirectory(prefix=".download-", dir=out) as draft:
        _extract(file, Path(draft))
        for new in sorted(Path(draft).iterdir()):
            old = out / new.name
            if os.path.lexists(old):
                if _is_same(old, new):
                    continue
                _set_aside(old)
                replaced.append(new.name)
            new.rename(old)
    return replaced


def _extract(file: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if len(members) > MAX_FILES or sum(m.file_size for m in members) > MAX_UNPACKED_BYTES:
                raise InputError(
                    f"The zip is refused: it unpacks to more than {MAX_FILES:,} files or "
                    f"{MAX_UNPACKED_BYTES >> 30} GiB."
                )
            archive.extractall(folder, [m for m in members if not _is_hidden(_checked_path(m))])
    except InputError:
        raise
    except Exception as error:  # each compression method has errors of its own
        raise InputError(f"Cannot unpack the zip: {error}.") from None


def _checked_path(member: zipfile.ZipInfo) -> PurePosixPath:
    path = PurePosixPath(member.filename.replace("\\", "/"))
    is_link = stat.S_ISLNK(member.external_attr >> 16)
    if is_link or path.is_absolute() or ".." in path.parts:
        raise InputError(
            f"The zip is refused: {member.filename[:200]!r} could lead outside the results folder."
        )
    return path


def _is_hidden(path: PurePosixPath) -> bool:
    return any(part.startswith(".") for part in path.parts)


def _visible_files(folder: Path) -> list[PurePosixPath]:
    names = (
        PurePosixPath(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()
    )
    return sorted(name for name in names if not _is_hidden(name))


def _is_same(old: Path, new: Path) -> bool:
    if new.is_file():
        return old.is_file() and filecmp.cmp(old, new, shallow=False)
    names = _visible_files(new)
    return _visible_files(old) == names and all(_is_same(old / n, new / n) for n in names)


def _set_aside(path: Path) -> None:
    place = path.parent / REPLACED / path.name
    place.parent.mkdir(exist_ok=True)
    if place.is_dir() and not place.is_symlink():
        shutil.rmtree(place)
    place.unlink(missing_ok=True)
    path.rename(place)
