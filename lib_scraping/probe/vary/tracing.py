"""Notes which of a library's lines run, in what order, and which way their elements branch."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from types import CodeType, FrameType
from typing import Any
from unittest import mock

from everycall.lib_scraping.calls.names import found_at

Arc = tuple[str, int, int]
"""In a file, the line that ran and the one that followed it. 0 stands for outside the function."""
_SOME_HOLD, _SOME_FAIL = 10**9, 10**9 + 1
"""In place of an arc's first line, for the elements of a condition such as `where` takes."""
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
    def tracing(self, selectors: Mapping[str, int]) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for name, position in selectors.items():
                stack.enter_context(mock.patch(name, self._noting(found_at(name), position)))
            stack.callback(sys.settrace, None)
            sys.settrace(self._enter)
            yield

    def _noting(self, select: Callable[..., Any], position: int) -> Callable[..., Any]:
        def noting(*args: Any, **kwargs: Any) -> Any:
            caller = sys._getframe(1)
            if self.is_watched(file := caller.f_code.co_filename):
                with contextlib.suppress(Exception):  # the condition has no values, or a name
                    taken = {_SOME_HOLD: args[position].any(), _SOME_FAIL: not args[position].all()}
                    self.arcs.update((file, way, caller.f_lineno) for way in taken if taken[way])
            return select(*args, **kwargs)

        return noting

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
