"""Changes to try when no rule knows the complaint, the most often useful first."""

from __future__ import annotations

import itertools
import random
from collections.abc import Iterator

from everycall.lib_scraping.calls.program import Program, Slot
from everycall.lib_scraping.calls.values import Tensor, Value, tensors_of
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.guess import shapes
from everycall.lib_scraping.probe.search.guess.shapes import SIDE, WIDTH
from everycall.lib_scraping.probe.search.guess.values import interleave
from everycall.lib_scraping.probe.search.repairs.lengths import resized
from everycall.lib_scraping.probe.search.repairs.sizes import substitute

_COMBINATIONS = 200


def mutations(failed: FailedTry, rng: random.Random) -> Iterator[Program]:
    each_suspect = [_changes_of(failed, slot) for slot in failed.suspects]
    yield from interleave(
        [_together(failed), *each_suspect[:2], interleave(each_suspect[2:]), _options(failed)]
    )
    yield from _combinations(failed, rng)


def other_values(failed: FailedTry) -> Iterator[Program]:
    """The next guess for each of the likeliest suspects that is not a tensor."""
    for slot in [slot for slot in failed.suspects if not tensors_of(failed.call[slot])][:2]:
        yield from (failed.call.set(slot, v) for v in itertools.islice(failed.guesses(slot), 2))


def _together(failed: FailedTry) -> Iterator[Program]:
    """Change all tensors at once. Where every size is equal, any two shapes agree."""
    call, last = failed.call, failed.framework.channels_last
    inputs = [slot for slot, _ in failed.tensors(99) if slot[0] == failed.stage] or None
    if failed.tensors():
        image = shapes.usual_shape(4, last)
        for shape in ((WIDTH, WIDTH), image, (WIDTH,), (WIDTH,) * 3):
            yield call.change_tensors(lambda t, to=shape: t.but(shape=to), inputs)  # type: ignore[misc]
        yield call.change_tensors(lambda t: t.but(shape=(WIDTH,) * len(t.shape)))
        yield call.change_tensors(lambda t: t.but(shape=(1, *t.shape[-4:])), inputs)
        yield failed.retensor(None, dtype=failed.framework.default_integer)
        for shape in (
            (),
            shapes.usual_shape(5, last),
            (WIDTH,) * 4,
            (1, 1, 32, 32),
            (1, SIDE, 2),
            (2, 2),
        ):
            yield call.change_tensors(lambda t, to=shape: t.but(shape=to), inputs)  # type: ignore[misc]
    for old, new in ((WIDTH, 4), (WIDTH, 2), (WIDTH, 1), (SIDE, 32), (WIDTH, 32), (2, 1), (1, 2)):
        yield call.set_all({slot: substitute(call[slot], old, new) for slot in call.slots()})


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


def _options(failed: FailedTry) -> Iterator[Program]:
    for slot in failed.omitted[:12]:
        default = failed.parameters[slot].default
        yield failed.call.set(slot, not default if type(default) is bool else failed.guess(slot))


def _combinations(failed: FailedTry, rng: random.Random) -> Iterator[Program]:
    """Two or three changes at a time, for checks that no single one gets past."""
    others = [tensor for _, tensor in failed.tensors(3)]
    choices = {
        slot: found
        for slot in failed.suspects
        if (found := list(variants(failed.call[slot], others, failed.framework.default_integer)))
    }
    for _ in range(_COMBINATIONS if len(choices) > 1 else 0):
        slots = rng.sample(sorted(choices), min(len(choices), rng.choice((2, 2, 3))))
        yield failed.call.set_all({slot: rng.choice(choices[slot][:8]) for slot in slots})
