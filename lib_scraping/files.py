"""Reading text as people save it, and replacing files so that no reader sees half of one."""

import contextlib
import glob
import os
import secrets
import shutil
import stat
from collections.abc import Mapping
from pathlib import Path

import chardet

from everycall.lib_scraping.errors import InputError

MAX_TEXT_BYTES = 16 << 20

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def user_path(text: str) -> Path:
    """A path as a person wrote it. As in a shell, a `~name` that is no user stays as it is."""
    if "\0" in text:
        raise InputError(f"{text!r} is not a path: it holds a NUL character.")
    return Path(os.path.expanduser(text))  # noqa: PTH111


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content, or an `InputError` if it cannot be read or is over `limit` bytes."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            data = b"" if size > limit else file.read(size or limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if max(size, len(data)) > limit:
        raise InputError(f"{path} is larger than the limit of {limit >> 20} MiB.")
    return data


def decode(data: bytes) -> str:
    """Text with `\\n` line ends from UTF-8, UTF-16, UTF-32 or Windows-1252."""
    found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_ENCODINGS)
    text = data.decode(found["encoding"] or "utf-8", errors="replace")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """The text of a file that a person wrote, whichever editor saved it."""
    return decode(read_bytes(path, limit))


def replace_files(contents: Mapping[Path, bytes]) -> None:
    """Replace each file atomically, and none of them unless all could be written in full.

    A link stays, and the file that it leads to is replaced. A pipe or a device is written to.
    """
    drafts: dict[Path, tuple[Path, Path]] = {}
    try:
        for path, content in contents.items():
            with contextlib.suppress(FileNotFoundError):
                path.stat()  # a link to itself would otherwise be replaced
            if not is_stream(path):
                place = Path(os.path.realpath(path))
                draft = place.with_name(f".{place.name[:50]}.{secrets.token_hex(4)}.tmp")
                drafts[path] = draft, place
                _write_draft(draft, place, content)
        for path, content in contents.items():
            if path not in drafts:
                _write_stream(path, content)
        for path in drafts:
            Path.replace(*drafts[path])
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        for draft, _ in drafts.values():
            if os.path.lexists(draft):
                draft.unlink()


def remove_drafts(*paths: Path) -> None:
    """Delete what a killed `replace_files` left of these files, whose one writer is the caller."""
    for path in paths:
        for draft in path.parent.glob(f".{glob.escape(path.name[:50])}.{'?' * 8}.tmp"):
            draft.unlink(missing_ok=True)


def _write_draft(draft: Path, place: Path, content: bytes) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("xb") as file:
        with contextlib.suppress(OSError):  # it is new, or its file system has no modes
            shutil.copymode(place, draft)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def is_stream(path: Path) -> bool:
    """Whether it is a pipe or a device, which cannot be replaced."""
    try:
        mode = path.stat().st_mode
    except OSError:  # writing it will tell why
        return False
    return not stat.S_ISREG(mode) or _descriptor(path) is not None


def _descriptor(path: Path) -> int | None:
    """The open file that a path such as `/dev/stdout` or `/dev/fd/3` stands for."""
    while path.parent.resolve() != Path("/dev/fd").resolve():
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    return int(path.name) if path.name.isdigit() else None


def _write_stream(path: Path, content: bytes) -> None:
    # Opened anew by its name, a redirected stdout would be written over from its start.
    descriptor = _descriptor(path)
    # A reader that has had enough, such as `head`, is no failure.
    with (
        contextlib.suppress(BrokenPipeError),
        path.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as stream,
    ):
        stream.write(content)
