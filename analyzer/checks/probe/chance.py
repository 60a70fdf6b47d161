"""Tells whether a call's result is left to chance."""

import contextlib
import ctypes
import random
from collections.abc import Iterator

from everycall.lib_scraping import frameworks

_M_PERTURB = -6


def generators() -> dict[str, object]:
    """Something that changes when a global random generator is drawn from, where it can be seen."""
    states = {f.name: f.random_state() for f in frameworks.loaded()}
    return {"random": hash(random.getstate()[1]), **states}


@contextlib.contextmanager
def fresh_memory_holding(byte: int) -> Iterator[None]:
    """Make uninitialized memory, as from `torch.empty`, differ from run to run. Needs glibc."""
    mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda *_: None)
    mallopt(_M_PERTURB, byte)
    try:
        yield
    finally:
        mallopt(_M_PERTURB, 0)
