"""Rules that read an assertion about several arguments, and meet all of it at once."""

import re
from collections.abc import Iterator

from everycall.lib_scraping.calls.program import Program, Slot
from everycall.lib_scraping.calls.values import Tensor, Value
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess import shapes

_ASSERTION = re.compile(
    r"(rank|ndims?|d?type)\w*\(\s*(\[[\w\s,]+\]|\w+),\s*(.+?)\)\s*$", re.S | re.M
)
_ITEM = re.compile(r"\{[^{}]*\}|[\w.]+")


def meet_assertion(failed: FailedTry) -> Iterator[Program]:
    """Answers `assert_rank([q, a, r], [1, 0, 0])` and `assert_type([q, a], [float, int])`."""
    slots = {slot[1]: slot for slot in reversed(failed.suspects)}
    for subject, listed, expected in _ASSERTION.findall(failed.check):
        names, wishes = _ITEM.findall(listed), _ITEM.findall(expected)
        changes: dict[Slot, Value] = {}
        for name, wish in zip(names, wishes * len(names), strict=False):
            if name in slots and (met := _meeting(failed, failed.call[slots[name]], subject, wish)):
                changes[slots[name]] = met
        if changes:
            yield failed.call.set_all(changes)


def _meeting(failed: FailedTry, value: Value, subject: str, wish: str) -> Tensor | None:
    """A tensor of the rank or dtype wished for. Its sizes are all equal, and so agree."""
    tensor = value if isinstance(value, Tensor) else Tensor(())
    if "type" in subject:
        dtypes = shapes.dtypes_in(wish, failed.framework.default_integer)
        return tensor.but(dtype=dtypes[0]) if dtypes else None
    ranks = [int(rank) for rank in re.findall(r"\b[0-5]\b", wish)]
    rank = len(tensor.shape) if len(tensor.shape) in ranks else max(ranks, default=None)
    return None if rank is None else tensor.but(shape=(shapes.WIDTH,) * rank)
