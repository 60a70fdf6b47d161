"""Results as versioned JSON files, beside the catalog that they came from."""

from pathlib import Path
from typing import TypeVar

import msgspec

from analyzer.checks.model import FORMAT, Document
from lib_scraping.catalog.folder import MAX_FILE_BYTES
from lib_scraping.errors import InputError
from lib_scraping.files import read_text, replace_files

Stored = TypeVar("Stored", bound=Document)


class _Header(msgspec.Struct):
    format: int


def encode(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"


def save(document: Document, folder: Path) -> None:
    replace_files({folder / document.file: encode(document)})


def load(kind: type[Stored], folder: Path) -> Stored | None:
    """A library folder's results of one kind, or None if it has none."""
    path = folder / kind.file
    if not path.exists():
        return None
    text = read_text(path, MAX_FILE_BYTES)
    try:
        version = msgspec.json.decode(text, type=_Header).format
        if version > FORMAT:
            raise InputError(
                f"{path} is in format {version}, and this everycall reads up to {FORMAT}. "
                "Upgrade everycall."
            )
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}. Delete it, and run again.") from None
