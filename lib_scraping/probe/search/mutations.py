"""Changes to try when no rule knows the complaint, the most often useful first."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.program import Program, Slot
from everycall.lib_scraping.calls.values import Tensor, Value, tensors_of
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess import shapes
from everycall.lib_scraping.probe.search.guess.shapes import SIDE, WIDTH
from everycall.lib_scraping.probe.search.guess.values import interleave
from everycall.lib_scraping.probe.search.repairs.lengths import resized

BLIND = "blind:"


def mutations(failed: FailedTry) -> Iterator[tuple[str, Program]]:
    """Each with the name of its rule."""
    each = [_changes_of(failed, slot) for slot in failed.suspects]
    streams = [("together", _together(failed))]
    streams += [("one_argument", calls) for calls in (*each[:2], interleave(each[2:]))]
    named = ((BLIND + name, calls) for name, calls in streams)
    allows = failed.guesser.rules.allows
    return interleave(zip(itertools.repeat(rule), calls) for rule, calls in named if allows(rule))


def _together(failed: FailedTry) -> Iterator[Program]:
    """Change all tensors at once. Where every size is equal, any two shapes agree."""
    inputs = [slot for slot, _ in failed.tensors(99) if slot[0] == failed.stage]
    image, volume = (shapes.usual_shape(rank, failed.framework.channels_last) for rank in (4, 5))
    for shape in ((WIDTH, WIDTH), image, (WIDTH,), (WIDTH,) * 3):
        yield failed.edited(edits.shape(shape), *inputs)
    yield failed.call.change_tensors(lambda t: t.but(shape=(WIDTH,) * len(t.shape)))
    yield failed.call.change_tensors(lambda t: t.but(shape=(1, *t.shape[-4:])), inputs or None)
    yield failed.edited(edits.dtype(failed.framework.default_integer))
    for shape in ((), volume, (WIDTH,) * 4, (1, 1, 32, 32), (1, SIDE, 2), (2, 2)):
        yield failed.edited(edits.shape(shape), *inputs)
    for old, new in ((WIDTH, 4), (WIDTH, 2), (WIDTH, 1), (SIDE, 32), (WIDTH, 32), (2, 1), (1, 2)):
        yield failed.edited(edits.number(old, new))


def _changes_of(failed: FailedTry, slot: Slot) -> Iterator[Program]:
    others = [tensor for other, tensor in failed.tensors(3) if other != slot]
    nearby = variants(failed.call[slot], others, failed.framework.default_integer)
    for value in interleave([itertools.islice(failed.guesses(slot), 14), nearby]):
        yield failed.call.set(slot, value)
    if not failed.parameters[slot].required:
        yield failed.call.unset(slot)


def variants(value: Value, others: list[Tensor], integer: str) -> Iterator[Value]:
    """Values of the same kind that differ in one respect."""
    if isinstance(value, Tensor):
        yield from _tensor_variants(value, others, integer)
    elif isinstance(value, bool):
        yield not value
    elif isinstance(value, int):
        yield from (1, 2, WIDTH, 0, 4, SIDE, -1, 32)
    elif isinstance(value, float):
        yield from (1.0, 0.5, 1, 0.0, 2.0, 0.1)
    elif isinstance(value, dict):
        changes = (
            [value | {key: v} for v in variants(item, others, integer)]
            for key, item in reversed(value.items())
        )
        yield from interleave(changes)
    elif isinstance(value, (list, tuple)):
        build, length = type(value), len(value)
        lengths = [resized(value, n) for n in (length + 1, 1, 2, 4, length - 1) if n > 0]
        items = (
            [build([item] * length) for item in variants(value[0], others, integer)]
            if value
            else []
        )
        counted = [] if tensors_of(value) else [build(range(length)), *(t.shape for t in others)]
        nested = [
            build([*value[:at], changed, *value[at + 1 :]])
            for at, item in enumerate(value[:4])
            for changed in itertools.islice(variants(item, others, integer), 3)
        ]
        yield from interleave([lengths, items, counted, nested, [build()]])


def _tensor_variants(tensor: Tensor, others: list[Tensor], integer: str) -> Iterator[Tensor]:
    shape = tensor.shape
    reshaped = [
        *(other.shape for other in others),
        shape[-1:],
        (1, *shape),
        shape[1:],
        *(other.shape[:1] for other in others[:1]),
        (),
        (*shape[:-1], 2),
        (*shape[:-1], 1),
        shape[::-1],
        (*shape[:-1], 4),
        (*shape[:1], 1, *shape[2:]),
        *(other.shape[:1] + other.shape[2:] for other in others[:1]),
        shape[:-1],
        (*shape, 1),
        (*shape[:-1], WIDTH),
        (*shape[:-2], WIDTH, WIDTH),
        (*shape[:-2], 4, 4),
        (1,),
        (*(size + 1 for size in shape[:1]), *shape[1:]),
    ]
    flipped = "float32" if "float" not in tensor.dtype else integer
    refilled = [tensor.but(dtype=flipped), tensor.but(fill="ones"), tensor.but(fill="zeros")]
    refilled += [tensor.but(dtype="bool"), tensor.but(fill="range"), tensor.but(wrap="{}")]
    shaped = [tensor.but(shape=new) for new in dict.fromkeys(reshaped) if new != shape]
    yield from interleave([shaped[::2], shaped[1::2], refilled])
