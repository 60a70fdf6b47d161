"""Keeps a command going when its stdout or stderr can no longer be written.

After `everycall check ... | head`, the files are still written and the exit code still counts.
"""

import io
import os
import sys
from typing import Any, TextIO

from everycall.lib_scraping.errors import InputError


class _Sink(io.FileIO):
    """Drops what it is given from the first failure on."""

    failure: str | None = None
    is_lost = False
    """Whether someone still wanted what was dropped."""

    def write(self, data: Any, /) -> int:
        if self.failure is None:
            try:
                return super().write(data)
            except OSError as error:
                self.failure = error.strerror
                self.is_lost = not isinstance(error, BrokenPipeError)
        return len(data)


def protect() -> None:
    """Streams that a calling program has replaced are left to it."""
    if sys.stdout is sys.__stdout__:
        sys.stdout = _protected(sys.stdout, 1)
    if sys.stderr is sys.__stderr__:
        sys.stderr = _protected(sys.stderr, 2)


def check_stdout() -> None:
    """Raises `InputError` if results could not be printed."""
    sys.stdout.flush()
    sink = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    if isinstance(sink, _Sink) and sink.is_lost:
        raise InputError(f"Cannot write to standard output: {sink.failure}.")


def _protected(stream: TextIO | None, descriptor: int) -> TextIO:
    if stream is None:  # closed by `>&-`: the next file to be opened would take its number
        os.dup2(os.open(os.devnull, os.O_RDONLY), descriptor)
    else:
        stream.flush()
    return io.TextIOWrapper(
        io.BufferedWriter(_Sink(descriptor, "w", closefd=False)),
        encoding=stream.encoding if stream else "utf-8",
        errors="backslashreplace",  # names need not fit the terminal's encoding
        line_buffering=True,
    )
