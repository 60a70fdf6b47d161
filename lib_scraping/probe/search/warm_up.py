"""Runs the search once before workers fork, so that each need not compile its patterns again.

That would cost a new worker more than a whole search does.
"""

import re

from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.search.context import Context
from everycall.lib_scraping.probe.search.finder import Finder
from everycall.lib_scraping.probe.search.problem import Effort
from everycall.lib_scraping.probe.search.starts import Target


def warm_up(context: Context) -> None:
    # The patterns outnumber what `re` keeps compiled by default.
    re._MAXCACHE = 4096  # type: ignore[attr-defined]
    Finder(Target(f"{__name__}.refuse", "function"), context, Plain(), Effort(depth=0)).find()


def refuse(x: object, mode: str, size: int = 1) -> None:
    """A callable that needs no framework and gives every rule a turn.

    Args:
        x: a tensor of shape (B, C).

    >>> refuse([[1.0]], "fast")
    """
    if mode != "never" or size:
        raise ValueError("expected 'x' to be a 2D float tensor of length 4")
