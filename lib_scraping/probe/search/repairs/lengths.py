"""The rule that changes how many items a tuple or a list has."""

import re
from collections.abc import Iterator

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import Value
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess import shapes

_ABOUT_LENGTH = (
    r"\blen|unpack|element|tuple|list|sequence|entries|specify|number of|dimens|rank"
    r"|shape \(\d,\)|index \d is out"
)


def use_stated_length(failed: FailedTry) -> Iterator[Program]:
    """Answers "strides must have length 4", "not enough values to unpack"."""
    if not failed.says(_ABOUT_LENGTH):
        return
    ranks = [len(tensor.shape) for _, tensor in failed.tensors(1)]
    reached = [int(index) + 1 for index in re.findall(r"index (\d) is out", failed.message)]
    sequences = [slot for slot in failed.suspects if isinstance(failed.call[slot], (list, tuple))]
    if sequences and failed.says("index out of range"):
        reached.append(max(len(failed.call[slot]) for slot in sequences))
    lengths = [n for n in dict.fromkeys([*reached, *failed.numbers, *ranks]) if n <= 8][:3]
    for length in lengths:
        for slot in failed.accused[:2]:
            if re.search("shape|sizes", slot[1]):
                known = [t.shape for _, t in failed.tensors() if len(t.shape) == length]
                usual = shapes.usual_shape(length, failed.framework.channels_last)
                yield from (failed.call.set(slot, shape) for shape in (*known, usual))
        for slot in failed.accused[:2] if failed.says(r"must specify \d dim") else ():
            if type(number := failed.call[slot]) is int:
                yield failed.call.set(slot, (1, *[number] * (length - 2), 1))
        changed = {slot: resized(failed.call[slot], length) for slot in sequences}
        yield failed.call.set_all({s: v for s, v in changed.items() if s[1].endswith("shape")})
        singly = [failed.call.set(slot, changed[slot]) for slot in sequences[:3]]
        go_by_axis = len({len(failed.call[slot]) for slot in sequences}) == 1
        singly.insert(0 if go_by_axis else len(singly), failed.call.set_all(changed))
        yield from singly


def resized(sequence: Value, length: int) -> Value:
    items = list(sequence) or [1]
    return type(sequence)((items + items[-1:] * length)[:length])
