"""The operators that an eager call runs, and what they are known to do."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from everycall.lib_scraping.frameworks.base import Framework


class Recording(NamedTuple):
    operators: Sequence[str] = ()
    options: Collection[str] = ()

    def traits(self, framework: Framework) -> tuple[str, ...]:
        """Those of the framework's `TRAITS` that some operator has."""
        lines = [
            " ".join([name, *(x for x in self.options if x.split()[0] == name), ""])
            for name in self.operators
        ]
        patterns = framework.part("backends").TRAITS.items()
        return tuple(trait for trait, own in patterns if any(re.match(own, x) for x in lines))


def record(call: Callable[[], object], framework: Framework) -> Recording:
    ran, options = Counter[str](), set[str]()
    with contextlib.suppress(Exception):  # without them, nothing is excused
        getattr(framework.part("backends"), "record", framework.recording)(call, ran, options)
    return Recording(sorted(ran), options)
