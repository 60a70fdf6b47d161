"""Finds out whether calls ever make a condition of the library's code true.

Evaluating one may have effects, such as drawing a number, so these runs are compared with nothing.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Sequence
from types import FrameType
from typing import Any, NamedTuple

from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run import subjects
from everycall.lib_scraping.probe.run.subjects import EntryCall

_MOST_LOOKS = 2000
"""In one call, whose loop may come by a condition millions of times."""


class Condition(NamedTuple):
    file: str
    first: int
    last: int
    """The lines of the statement that has it."""
    code: str


def is_ever_true(condition: Condition, sources: Sequence[EntryCall]) -> bool:
    code, is_true, looks = compile(condition.code, "<condition>", "eval"), False, 0

    def trace(frame: FrameType, event: str, _: object) -> Any:
        nonlocal is_true, looks
        if frame.f_code.co_filename != condition.file:
            return None
        if event == "line" and condition.first <= frame.f_lineno <= condition.last:
            looks += 1
            with contextlib.suppress(Exception):
                is_true = is_true or bool(eval(code, {**frame.f_globals, **frame.f_locals}))
        if is_true or looks > _MOST_LOOKS:
            sys.settrace(None)
        return trace

    for source in sources:
        mark(source.code)
        looks = 0
        sys.settrace(trace)
        with contextlib.suppress(Exception, SystemExit):
            subjects.last_step(source)()
        sys.settrace(None)
        if is_true:
            break
    return is_true
