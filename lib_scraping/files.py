"""Reading text as people save it, and replacing files so that no reader sees half of one."""

import os
import secrets
from collections.abc import Mapping
from pathlib import Path

import chardet

from lib_scraping.errors import InputError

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
    """Replace each file atomically, and none of them unless all could be written in full."""
    drafts = {path: path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp") for path in contents}
    try:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("xb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        for draft in drafts.values():
            if os.path.lexists(draft):
                draft.unlink()
