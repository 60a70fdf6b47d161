"""Rules for strings that describe axes, such as `'a b -> b a'` and `'ij,jk->ik'`."""

import re
from collections.abc import Iterator

from everycall.lib_scraping.calls.program import Program, Slot
from everycall.lib_scraping.calls.signature import Parameter
from everycall.lib_scraping.calls.values import Shape, tensors_of
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess.shapes import WIDTH

_IS_PATTERN = re.compile(r"(?<!file_)pattern|equation|subscripts|description|expr|einsum")


def fit_pattern(failed: FailedTry) -> Iterator[Program]:
    """Answers "expected 2 dims. Received 4-dim tensor" with patterns for the tensors given."""
    shapes = [t.shape for slot in failed.call.slots() for t in tensors_of(failed.call[slot])]
    for slot in _patterns(failed)[:1]:
        is_compact = re.fullmatch(r"[a-z,.]+->[a-z.]*", failed.call[slot])
        for pattern in _for_shapes(shapes[:3] or [(2, WIDTH)]):
            yield failed.call.set(slot, pattern.replace(" ", "") if is_compact else pattern)


def size_axes(failed: FailedTry) -> Iterator[Program]:
    """Answers "Specify sizes for new axes: {'c'}", "Dimension b of weight should be specified"."""
    for slot in _patterns(failed)[:1] if failed.says(r"specif|\bsizes?\b|infer|solve") else ():
        call, axes = failed.call, re.findall(r"[a-z]\w*", failed.call[slot])
        for axis in dict.fromkeys(axes) if call.steps[slot[0]].signature.takes_any_keyword else ():
            if (slot[0], axis) not in call and re.search(rf"\b{axis}\b", failed.message):
                size = 2 if axis == "a" else WIDTH
                call = call.with_parameter(slot[0], Parameter(axis, "keyword"), size)
        yield call


def _patterns(failed: FailedTry) -> list[Slot]:
    texts = (slot for slot in failed.suspects if isinstance(failed.call[slot], str))
    return [slot for slot in texts if "->" in failed.call[slot] or _IS_PATTERN.search(slot[1])]


def _for_shapes(shapes: list[Shape]) -> Iterator[str]:
    """To move, reduce, add and mark an axis. Axes of one size have one name."""
    names: dict[tuple[int, int], str] = {}

    def axes_of(shape: Shape) -> list[str]:
        keys = ((size, shape[:at].count(size)) for at, size in enumerate(shape))
        return [names.setdefault(key, chr(ord("a") + len(names))) for key in keys]

    operands = [axes_of(shape) for shape in shapes]
    given, first = ", ".join(map(" ".join, operands)), operands[0]
    kept, last = " ".join(first[:-1]), "".join(first[-1:])
    yield f"{given} -> {' '.join(reversed(first))}"
    yield f"{given} -> {kept}"
    yield f"{kept} [{last}]"
    yield f"{given} -> {' '.join(first)} 2"
    yield f"{kept} *"
    yield given
    yield f"{', '.join([f'{kept} [{last}]'] * len(operands))} -> {kept}"
