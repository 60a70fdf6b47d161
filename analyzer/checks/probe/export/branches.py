"""Notes which way a library's code goes at each branch, also at those within one line."""

from __future__ import annotations

import contextlib
import dis
import functools
import itertools
import sys
from collections.abc import Iterator
from types import CodeType, FrameType
from typing import Any

from everycall.lib_scraping.calls.names import root_of

_MOST_STEPS = 200_000


class Branches:
    def __init__(self, library: str) -> None:
        self._root, self._steps = root_of(library), 0
        self.taken: set[tuple[object, ...]] = set()
        self.uses_sets = False
        """Whether that code may go through a set, whose order depends on the hash seed."""

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        sys._getframe().f_trace_opcodes = True  # Python 3.12 must hear of it beforehand
        sys.settrace(self._enter)
        try:
            yield
        finally:
            sys.settrace(None)

    def _enter(self, frame: FrameType, *_: object) -> Any:
        code, module = frame.f_code, str(frame.f_globals.get("__name__"))
        if root_of(module) != self._root or code.co_name == "<module>":
            return None
        jumps, makes_sets = _read(code)
        named = (frame.f_globals.get(name) for name in code.co_names)
        self.uses_sets |= makes_sets or any(type(x) in (set, frozenset) for x in named)
        frame.f_trace_opcodes, last = True, -1

        def step(frame: FrameType, event: str, _: object) -> Any:
            nonlocal last
            if event == "line":
                self.taken.add((module, frame.f_lineno))
            elif event == "opcode":
                if last in jumps:
                    self.taken.add((module, code.co_firstlineno, last, frame.f_lasti))
                last = frame.f_lasti
            self._steps += 1
            if self._steps > _MOST_STEPS:
                sys.settrace(None)
            return step

        return step


@functools.cache
def _read(code: CodeType) -> tuple[set[int], bool]:
    """The places of its conditional jumps, and whether it makes a set or takes a hash."""
    steps = list(dis.get_instructions(code))
    # A jump over much code begins with the instruction that extends its argument.
    starts = {
        b.offset: a.offset for a, b in itertools.pairwise(steps) if a.opname == "EXTENDED_ARG"
    }
    jumps = {step.offset for step in steps if "_IF_" in step.opname}
    makes_sets = any(
        (step.opname == "BUILD_SET" or type(step.argval) is frozenset)
        and following.opname != "CONTAINS_OP"
        for step, following in itertools.pairwise(steps)
    )
    makes_sets |= not {"set", "frozenset", "hash"}.isdisjoint(code.co_names)
    return jumps | {starts.get(at, at) for at in jumps}, makes_sets
