"""Other ranks, sizes and layouts, with the sizes that seem to agree kept in agreement."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial

from everycall.lib_scraping.calls.values import Shape, Tensor
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.search.guess.shapes import usual_shape
from everycall.lib_scraping.probe.search.repairs.sizes import substitute
from everycall.lib_scraping.probe.vary.kinds import LONG
from everycall.lib_scraping.probe.vary.variant import Change, Variant

_BULKY, _SIDE = 1500, 9


def improvements() -> list[Callable[[Variant], list[Variant]]]:
    """Ways to a small input on which mixed-up axes and batch items show in the result."""

    def smaller(variant: Variant) -> list[Variant]:
        def shrunk(tensor: Tensor) -> Tensor:
            return tensor.but(shape=tuple(min(size, _SIDE) for size in tensor.shape))

        return [variant.each(shrunk)] if any(t.size > _BULKY for _, t in variant.tensors) else []

    def longer(variant: Variant) -> list[Variant]:
        return resized(variant, -1, 6) if variant.first and variant.first.size < 6 else []

    def batched(variant: Variant) -> list[Variant]:
        shape = variant.first.shape if variant.first else ()
        return resized(variant, 0, 2) if len(shape) > 1 and shape[0] == 1 else []

    def uneven(variant: Variant) -> list[Variant]:
        shape = variant.first.shape if variant.first else ()
        is_square = len(shape) > 1 and shape[-1] == shape[-2]
        return resized(variant, -1, shape[-1] + 2)[:2] if is_square else []

    return [smaller, longer, batched, uneven]


def ranks(variant: Variant, framework: Framework) -> Iterator[Change]:
    if not (first := variant.first):
        return
    rank = len(first.shape)
    for wanted in sorted({*range(5), rank + 1} - {rank}, key=lambda each: abs(each - rank)):
        more = wanted - rank
        grown = _grown(first, more).shape
        usual = usual_shape(wanted, framework.channels_last)
        ways = [
            _like_first(variant, grown),
            variant.each(partial(_grown, more=more)),
            variant.but([variant.tensors[0][0]], shape=grown),
            # The new axis may be a spatial one, or the one for channels.
            variant.each(partial(_grown, more=more, at_end=True)),
            _like_first(variant, usual),
        ]
        yield Change(ways, repairs=3 if abs(more) == 1 else 0)
        if 0 < more <= 2 and variant.tensors[1:]:  # matrices on both sides, and stacks of them
            yield Change([ways[1], ways[3]])


def sizes(variant: Variant) -> Iterator[Change]:
    if not variant.first or not (shape := variant.first.shape):
        return
    wanted = [(-1, LONG), (-1, shape[-1] + 1), (-1, 1), (0, 0), (-1, 0), (0, 1)]
    if len(shape) > 1:
        wanted += [(-1, shape[-2]), (-2, shape[-1] + 1), (-2, 1)]
    if len(shape) > 2:  # the number of channels, wherever they stand
        wanted += [(1, size) for size in (1, 3, 4)] + [(-1, 2)]
    for axis, size in dict.fromkeys(wanted):
        yield Change(resized(variant, axis, size)[: 4 if size else 2], repairs=2 * (size > 1))


def broadcasts(variant: Variant) -> Iterator[Change]:
    shape = variant.first.shape if variant.first else ()
    alike = [slot for slot, t in variant.tensors[1:] if shape and t.shape == shape][:1]
    for narrow in ((1, *shape[1:]) if shape[1:] else (1,), (*shape[:-1], 1), ()) if alike else ():
        yield Change([variant.but(alike, shape=narrow)])


def layouts(variant: Variant, framework: Framework) -> Iterator[Change]:
    for layout in framework.layouts if variant.tensors else ():
        ways = (variant.but(slots, layout=layout) for slots in (None, [variant.tensors[0][0]]))
        yield Change(list(ways))


def mismatches(variant: Variant, only: Collection[str] | None = None) -> Iterator[Change]:
    """One tensor that disagrees with the others."""
    for slot, tensor in variant.tensors[:4] if variant.tensors[1:] else ():
        if only is not None and slot[1] not in only:
            continue
        shape = tensor.shape
        wrong = (
            [(*shape[:-1], shape[-1] + 1), (shape[0] + 1, *shape[1:]), shape[1:]] if shape else []
        )
        wrong += [(shape[0], shape[1] + 1, *shape[2:])] if len(shape) > 2 else []
        for other in dict.fromkeys([*wrong, (2, *shape)]):
            changed = variant.but([slot], shape=other)
            yield Change([changed], is_invalid=True)


def resized(variant: Variant, axis: int, size: int) -> list[Variant]:
    """Ways to give one axis of the first tensor a new size, and the others too if they share it."""
    if not variant.first or not (shape := variant.first.shape):
        return []
    old, from_front = shape[axis], axis % len(shape)
    if old == size:
        return []

    def along(at: int, tensor: Tensor) -> Tensor:
        sizes = list(tensor.shape)
        if -len(sizes) <= at < len(sizes) and sizes[at] == old:
            sizes[at] = size
        return tensor.but(shape=tuple(sizes))

    opposite = from_front - len(shape) if axis >= 0 else from_front
    everywhere = {slot: substitute(variant.call[slot], old, size) for slot in variant.call.slots()}
    ways = [
        variant.each(partial(along, axis)),
        variant.each(partial(along, axis), [variant.tensors[0][0]]),
        variant.each(partial(along, opposite)),
        variant.each(lambda tensor: substitute(tensor, old, size)),
        replace(variant, call=variant.call.set_all(everywhere)),
    ]
    return ways if old > 1 else ways[:3]


def _like_first(variant: Variant, shape: Shape) -> Variant:
    was = variant.first and variant.first.shape
    return variant.each(lambda tensor: tensor.but(shape=shape) if tensor.shape == was else tensor)


def _grown(tensor: Tensor, more: int, at_end: bool = False) -> Tensor:
    """With more axes, or fewer."""
    shape = tensor.shape
    if more < 0:
        return tensor.but(shape=shape[:more] if at_end else shape[-more:])
    added = (2, 3, 2, 1, 2)[:more]
    return tensor.but(shape=(*shape, *(shape[-1:] or (2,)) * more) if at_end else (*added, *shape))
