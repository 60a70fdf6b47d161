"""A trace file as pieces of UTF-8, whether or not it is compressed, within limits."""

import codecs
import json
import os
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from isal import isal_zlib

from everycall.lib_scraping.errors import InputError

OnProgress = Callable[[float], None]
"""Is told the share that is done, from 0 to 1."""

MAX_BYTES = 8 << 30
# Real traces shrink 10 to 30 times. Small files may do what they like.
MAX_EXPANSION, _EXPANSION_FREE_BYTES = 200, 32 << 20
# Small enough for a piece and its events to stay in the processor's cache.
PIECE_BYTES = 1 << 16

_GZIP_MAGIC, _GZIP_WINDOW = b"\x1f\x8b", 31


def pieces(path: Path, warnings: set[str], progress: OnProgress | None = None) -> Iterator[bytes]:
    """Yield the content in order. Damaged gzip data ends it early, and adds to `warnings`."""
    try:
        if path.exists() and not path.is_file():
            raise InputError("It is not a regular file.")
        with path.open("rb") as file:
            _check_size(size := os.fstat(file.fileno()).st_size)
            compressed = file.peek(2).startswith(_GZIP_MAGIC)
            raw = iter(lambda: file.read(PIECE_BYTES), b"")
            for piece in _as_utf8(_inflate(file, warnings) if compressed else raw):
                yield piece
                if progress:
                    progress(file.tell() / (size or 1))
    except OSError as error:
        raise InputError(f"It cannot be read: {error.strerror}.") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"It holds more than the limit of {MAX_BYTES >> 30} GiB. Profile fewer steps at a time."
        )


def _inflate(file: BinaryIO, warnings: set[str]) -> Iterator[bytes]:
    inflater, size = isal_zlib.decompressobj(_GZIP_WINDOW), 0
    data = b""
    while True:
        data = data or file.read(PIECE_BYTES // 4)
        if inflater.eof:
            if not data.strip(b"\0"):
                return
            inflater = isal_zlib.decompressobj(_GZIP_WINDOW)
        try:
            piece = inflater.decompress(data, PIECE_BYTES)
        except isal_zlib.error:  # type: ignore[misc]
            piece = data = b""
        if not piece and not data:
            warnings.add("The gzip data is cut short or damaged; what came before that was read.")
            return
        data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        size += len(piece)
        _check_size(size)
        if size > max(_EXPANSION_FREE_BYTES, MAX_EXPANSION * (file.tell() - len(data))):
            raise InputError(
                f"It unpacks to more than the limit of {MAX_EXPANSION} times its size, like a gzip "
                "bomb. If it is a real trace, unpack it with gunzip first."
            )
        if piece:
            yield piece


def _as_utf8(raw: Iterator[bytes]) -> Iterator[bytes]:
    first = next(raw, b"")
    encoding = json.detect_encoding(first)
    if encoding.startswith("utf-8"):
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from raw
    else:
        yield from map(str.encode, codecs.iterdecode(chain([first], raw), encoding, "replace"))
