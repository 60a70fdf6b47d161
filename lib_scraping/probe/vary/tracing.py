"""Notes which of a library's lines run, and in what order."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, FrameType
from typing import Any

Arc = tuple[str, int, int]
"""In a file, the line that ran and the one that followed it. 0 stands for outside the function."""
_MAX_LINES = 300_000


class TooLong(BaseException):
    """A call's loops outlast what a sample is worth. Counted in lines, it is the same each time."""


class Tracer:
    def __init__(self, is_watched: Callable[[str], bool]) -> None:
        """`is_watched` is asked about each file once."""
        self.is_watched = cache(is_watched)
        self.functions: dict[CodeType, dict[str, Any]] = {}
        """Each watched function that has ever run, with its globals."""
        self.arcs: set[Arc] = set()
        self.lines_run = 0

    def reset(self) -> None:
        self.arcs, self.lines_run = set(), 0

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        sys.settrace(self._enter)
        try:
            yield
        finally:
            sys.settrace(None)

    def _enter(self, frame: FrameType, _event: str, _argument: object) -> Any:
        code = frame.f_code
        if not self.is_watched(code.co_filename) or code.co_name == "<module>":
            return None
        self.functions.setdefault(code, frame.f_globals)
        file, add, last = code.co_filename, self.arcs.add, 0

        def step(frame: FrameType, event: str, _: object) -> Any:
            nonlocal last
            if event == "line":
                add((file, last, last := frame.f_lineno))
                self.lines_run += 1
                if self.lines_run > _MAX_LINES:
                    raise TooLong
            elif event == "exception":
                last = -abs(last)
            elif last > 0:
                add((file, last, 0))
            return step

        return step
