"""What a compiler's `*_stages` module gives, for `check` to name the pass that makes a fault.

Such a module has `attempts(run)`, which lists what to try for the call that `run()` compiles, and
the context manager `arranged(attempt)`. It may also have `patterns()` and `compiling()`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

CODE_GENERATION = "code generation"
"""To blame when no pass is. It includes lowering, and the fusing of loops."""


class Attempt(NamedTuple):
    stage: str
    way: Literal["up to", "without"]
    """A stage is to blame if the result is wrong with all `up to` it, or right `without` it."""
    off: Sequence[str] = ()
    on: Sequence[str] = ()
    """Where more than the stage is switched off: patterns for those passes, and the exceptions."""
    is_one_rewrite: bool = False
    """Whether all the faults of this stage are likely to be one."""
    needs_fresh_process: bool = False


class Compiled(NamedTuple):
    """What a compiler has worked on. Each part is known by the tracebacks of the code behind it."""

    fired: list[tuple[str, str]]
    """Each pattern's name, and what it has matched."""
    graphs: list[list[str]]
    """The nodes of each one that code was generated for."""


class Pattern(NamedTuple):
    name: str
    words: Sequence[str]
    """The operators that it looks for, each taking the last one's result."""
    inputs: Mapping[str, tuple[tuple[int, ...], str]] = {}
    """If the compiler has the pattern as code: each input's shape and dtype."""
    calls: Sequence[tuple[str, str, Sequence[str], str]] = ()
    """And each step's word, form, arguments and result."""
