"""JSON files that say which version of their format they are in."""

from typing import TypeVar

import msgspec

from everycall.lib_scraping.errors import InputError

Document = TypeVar("Document")


class _Header(msgspec.Struct):
    format: int


def encode(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=1) + b"\n"


def decode(text: str, kind: type[Document], newest: int, origin: object) -> Document:
    """Raises `InputError` for a format after `newest`, and `ValueError` for any other fault."""
    try:
        version = msgspec.json.decode(text, type=_Header).format
        if version > newest:
            raise InputError(
                f"{origin} is in format {version}, and this everycall reads up to {newest}. "
                "Upgrade everycall."
            )
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(str(error)) from None
