"""Tells whether a call's result is left to chance."""

import contextlib
import ctypes
import random
import sys
from collections.abc import Iterator

from everycall.lib_scraping import frameworks

_M_PERTURB = -6
_SMALL_BYTES, _KEPT_OF_A_SIZE = 1024, 7
"""NumPy keeps so many freed blocks for its next arrays, and malloc never sees them again."""


def generators() -> dict[str, object]:
    """Something that changes when a global random generator is drawn from, where it can be seen."""
    states = {f.name: f.random_state() for f in frameworks.loaded()}
    return {"random": hash(random.getstate()[1]), **states}


def fill_kept_blocks(byte: int) -> None:
    """What `fresh_memory_holding` does, for NumPy's next small arrays. It takes milliseconds."""
    if byte and (numpy := sys.modules.get("numpy")):
        for size in range(4, _SMALL_BYTES, 4):
            [numpy.full(size, byte, "uint8") for _ in range(_KEPT_OF_A_SIZE)]


@contextlib.contextmanager
def fresh_memory_holding(byte: int) -> Iterator[None]:
    """Make uninitialized memory, as from `torch.empty`, differ from run to run. Needs glibc."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)
    mallopt(_M_PERTURB, byte)
    try:
        yield
    finally:
        mallopt(_M_PERTURB, 0)
