"""Other values for what is not data: each optional parameter, each choice, each overload."""

from __future__ import annotations

import enum
import itertools
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from everycall.lib_scraping.calls.program import Slot, Step
from everycall.lib_scraping.calls.signature import Parameter
from everycall.lib_scraping.calls.values import (
    Code,
    Tensor,
    Value,
    map_leaves,
    map_tensors,
    tensors_of,
)
from everycall.lib_scraping.probe.search.guess.values import Guesser, quoted_words, unique
from everycall.lib_scraping.probe.vary.changes.shapes import AXIS, fitted
from everycall.lib_scraping.probe.vary.reading import Overloads
from everycall.lib_scraping.probe.vary.source import Source
from everycall.lib_scraping.probe.vary.variant import Change, Variant

# These say where a result goes or what is fetched, and not what is computed.
_LEFT_ALONE = re.compile(
    r"out|name|_\w*|device|layout|generator|pin_memory|memory_format|requires_grad|verbose|self"
    r"|non_blocking|\w*(pretrained|download|checkpoint|progress|sharding|path|stream|workers)\w*"
    r"|\*\*\d+"  # and `**options` is no one value
)
_WORD_LIST = re.compile(
    r"(?:one of|either|are|be|from|supported)\W+((?:\w+(?:,? or |,? and |, ))+\w+)"
)
INVALID_WORD = "invalid"
_GUESSES, _WORDS = 5, 12
_SMALL = 6
"""Below it, a half and a third of an integer are often rounded alike."""


@dataclass
class Options:
    guesser: Guesser
    source: Source
    named_by_errors: dict[Slot, list[str]] = field(default_factory=dict)
    """The words that the library listed when it refused `INVALID_WORD`."""
    only: Collection[str] | None = None
    """The names of the parameters to change, if not all."""

    def slots(self, variant: Variant) -> list[Slot]:
        return [
            slot
            for slot, parameter in variant.call.parameters().items()
            if parameter.kind != "variadic" and not _LEFT_ALONE.fullmatch(parameter.name)
            if self.only is None or parameter.name in self.only
        ]

    def takes_words(self, variant: Variant, slot: Slot) -> bool:
        parameter, now = _about(variant, slot)
        is_open = now is None and not parameter.type.is_known and bool(quoted_words(parameter.doc))
        return isinstance(now, str) or parameter.type.admits("str", "choice") or is_open

    def learn(self, slot: Slot, message: str) -> None:
        listed = _WORD_LIST.search(message)
        words = [
            *quoted_words(message),
            *(re.split(r",? or |,? and |, ", listed[1]) if listed else ()),
        ]
        self.named_by_errors[slot] = [w for w in words if w not in (INVALID_WORD, slot[1], "None")]

    def switches(self, variant: Variant) -> Iterator[Change]:
        """The values that choose between ways of working: flags, words, and None or not."""
        for slot in self.slots(variant):
            parameter, now = _about(variant, slot)
            for value in unique(self._switch_values(variant, slot, parameter, now)):
                if _is_new(value, parameter, now):
                    yield _change(slot, [value], repairs=2)
            if slot in variant.call and not parameter.required:
                yield Change(f"option:{slot}", "default", partial(_unset, slot))
            elif now is None and not self.takes_words(variant, slot):
                yield from self._first_values(slot, parameter)

    def amounts(self, variant: Variant) -> Iterator[Change]:
        """Other numbers, and the other types that a parameter takes."""
        for slot in self.slots(variant):
            parameter, now = _about(variant, slot)
            # A lower and an upper bound may both have to be tensors, or neither.
            twins = [other for other in self.slots(variant) if _are_twins(variant, other, slot)]
            if type(now) is int and not AXIS.fullmatch(parameter.name):
                yield Change(
                    f"option:{slot}", f"above {now}", partial(_above, slot, now), repairs=1
                )
            for values in self._amounts(variant, parameter, now):
                if others := [value for value in values if _is_new(value, parameter, now)]:
                    together = twins if type(others[0]) is not type(now) else []
                    yield replace(_change(slot, others, 1, together), group="amount")
        if (slots := [x for x in self.slots(variant) if _may_be_a_tensor(*_about(variant, x))])[1:]:
            yield Change(f"option:{slots[0]}", "all as tensors", partial(_as_tensors, slots))

    def invalid(self, variant: Variant) -> Iterator[Change]:
        for slot in self.slots(variant):
            for value in self._invalid_values(*_about(variant, slot)):
                yield replace(_change(slot, [value]), is_invalid=True)

    def without_rates(self, variant: Variant) -> Iterator[Variant]:
        """With each fraction at zero in turn, and then with all of them."""
        now = {slot: _about(variant, slot)[1] for slot in self.slots(variant)}
        rates = [slot for slot, value in now.items() if type(value) is float and 0.01 < value < 1]
        for slot in rates:
            is_default = repr(variant.call.parameters()[slot].default) in ("0", "0.0")
            yield variant.unset(slot) if is_default else variant.set(slot, 0.0)
        yield replace(variant, call=variant.call.set_all(dict.fromkeys(rates, 0.0)))

    def _switch_values(
        self, variant: Variant, slot: Slot, parameter: Parameter, now: Value
    ) -> Iterator[Value]:
        kinds = parameter.type
        if type(now) is bool or kinds.admits("bool"):
            yield from (True, False)
        for member in kinds.members:
            is_enum = isinstance(member.detail, type) and issubclass(member.detail, enum.Enum)
            if member.kind in ("choice", "dtype") or is_enum:
                yield from self.guesser.values(Parameter("", type=member))
        if self.takes_words(variant, slot):
            stated = self.named_by_errors.get(slot, [])
            yield from [*self.source.words(slot[1], now), *stated, *quoted_words(parameter.doc)][
                : 2 * _WORDS
            ]
        if kinds.admits("none"):
            yield None

    def _first_values(self, slot: Slot, parameter: Parameter) -> Iterator[Change]:
        """For a parameter that is None by default."""
        guesses = list(itertools.islice(self.guesser.values(parameter), _GUESSES))
        guesses = [guess for guess in guesses if guess is not None]
        layer = self.guesser.framework.plain_layer
        if layer and guesses[:1] == list(self.guesser.special("module"))[:1]:
            guesses.insert(0, Code(layer))  # the search's first guess is one that does nothing
        if not (models := [guess for guess in guesses[:2] if isinstance(guess, Tensor)]):
            yield from [_change(slot, guesses, repairs=4)] * bool(guesses)
            return
        dtypes = dict.fromkeys([models[0].dtype, *["float32", "bool"] * ("mask" in slot[1])])
        for dtype in dtypes:
            ways = partial(_fitted_tensors, slot, dtype, guesses[:3])
            yield Change(f"option:{slot}", f"a tensor of {dtype}", ways, repairs=4)

    def _amounts(self, variant: Variant, parameter: Parameter, now: Value) -> Iterator[list[Value]]:
        """Lists of values, of which the first that works is enough."""
        kinds, name = parameter.type, parameter.name
        compared = self.source.numbers(name)
        if AXIS.fullmatch(name) and variant.first and not tensors_of(now):
            rank = len(variant.first.shape)
            yield from ([[axis, (axis,)] for axis in (-1, 0, 1)])
            yield [(0, -1), tuple(range(rank))[::-1]]
        elif type(now) is int:
            yield from ([number] for number in (1, 0, *map(int, compared), *[now - 1] * (now > 2)))
            yield [2 * now + 1, 2 * now + 2] * (1 < now < _SMALL)
        elif type(now) is float and math.isfinite(now):
            yield [_rounded(now * 0.6 or 0.3), _rounded(now * 1.5), 0.5]
            yield [_rounded(now * 2.5 if abs(now) > 0.2 else 0.5)]
            # A factor so near to one that a small size is rounded back to what it was.
            yield from ([number] for number in (0.0, *compared, *[1.1] * (1 <= now <= 2)))
        elif isinstance(now, (list, tuple)) and now:
            yield from _other_sequences(now)
        # A gain or an angle has no upper end. An example may have set it to zero.
        real = (float, int) if kinds.admits("float") else (float,)
        known: list[Value] = [now, parameter.default]
        yield [_rounded(100 * x) for x in known if type(x) in real and 2 < x < math.inf][:1]
        if name in ("p", "ord", "norm_type") and type(now) is not bool:
            yield from ([number] for number in (1, 3.0, math.inf))
        if isinstance(now, Code) or (now is None and kinds.is_known):
            yield from ([v] for v in itertools.islice(self.guesser.values(parameter), 1, 3))
        yield from _other_types(variant, parameter, now)

    def _invalid_values(self, parameter: Parameter, now: Value) -> Iterator[Value]:
        # One bad item among good ones comes first, since a check of all may look at only some.
        if isinstance(now, (list, tuple)) and now[1:] and type(now[-1]) in (int, float):
            yield type(now)([*now[:-1], type(now[-1])(0)])
            yield from [type(now)([now[0] + 0.5, *now[1:]])] * (type(now[0]) is int)
        elif type(now) is int and parameter.type.admits("tuple"):
            yield now, 0
        if type(now) in (int, float):
            beyond = (
                type(now)(n + step) for n in self.source.numbers(parameter.name) for step in (-1, 1)
            )
            yield from (type(now)(-1), *beyond, 7 if AXIS.fullmatch(parameter.name) else 1.5)
        if isinstance(now, (list, tuple)) and now:
            yield from (type(now)(), type(now)([*now, now[-1]]), now[:-1])
            yield map_leaves(now, lambda leaf: -leaf if type(leaf) in (int, float) else leaf)
        if isinstance(now, Tensor):
            yield [1.0, 2.0]
        elif now is not None or parameter.type.is_known:
            yield 1 if isinstance(now, str) or type(now) is bool else INVALID_WORD


def _about(variant: Variant, slot: Slot) -> tuple[Parameter, Value]:
    """A parameter, and the value that it has now, if that is a plain one."""
    parameter = variant.call.parameters()[slot]
    if slot in variant.call:
        return parameter, variant.call[slot]
    default = parameter.default
    if type(default) in (list, tuple) and not default:  # as a schema says that it is unset
        return parameter, None
    is_plain = re.fullmatch(r"([-\d.e, ()\[\]]|True|False|None)*", repr(default)[:200])
    return parameter, default if is_plain or type(default) is str else Code(parameter.name)


def _is_new(value: Value, parameter: Parameter, now: Value) -> bool:
    """A default is tried by leaving the argument out."""
    usual = [] if parameter.required else [parameter.default]
    if usual and type(usual[0]) is list and len(set(map(repr, usual[0]))) == 1:
        usual.append(usual[0][0])
    return repr(value) not in map(repr, [now, *usual])


def _are_twins(variant: Variant, one: Slot, other: Slot) -> bool:
    (first, was), (second, now) = _about(variant, one), _about(variant, other)
    return first.type.is_known and first.type == second.type and type(was) is type(now)


def overloads(variant: Variant, others: Overloads, guesser: Guesser) -> Iterator[Change]:
    for position, signatures in others.items():
        step = variant.call.steps[position]
        for number, signature in enumerate(signatures):
            names = (p.name for p in signature.parameters if p.type.admits("tensor"))
            lent = {n: step.arguments[n] for n in names if tensors_of(step.arguments.get(n))}
            guessed = replace(guesser, borrowed=lent).first_steps("", [signature])
            steps = [replace(step, signature=g.signature, arguments=g.arguments) for g in guessed]
            ways = partial(_with_steps, position, steps[:2])
            yield Change("overload", f"{position} {number}", ways, repairs=6)


def _with_steps(position: int, steps: list[Step], variant: Variant) -> list[Variant]:
    return [replace(variant, call=variant.call.with_step(position, step)) for step in steps]


def _change(
    slot: Slot, values: list[Value], repairs: int = 0, twins: Sequence[Slot] = ()
) -> Change:
    ways = partial(_set, slot, values, twins=twins)
    return Change(f"option:{slot}", repr(values[0]), ways, repairs=repairs)


def _set(
    slot: Slot, values: list[Value], variant: Variant, twins: Sequence[Slot] = ()
) -> Iterator[Variant]:
    if slot not in (parameters := variant.call.parameters()):
        return
    yield from (variant.set(slot, value) for value in values)
    if twins[1:] and all(twin in parameters for twin in twins):
        yield replace(variant, call=variant.call.set_all(dict.fromkeys(twins, values[0])))
    # Two parameters that are None by default often exclude each other, as a size and a factor do.
    unset = [s for s, each in parameters.items() if not each.required and each.default is None]
    rivals = [other for other in unset if other in variant.call]
    if slot in unset and slot not in rivals and len(rivals) == 1:
        yield from (variant.set(slot, value).unset(rivals[0]) for value in values[:3])


def _unset(slot: Slot, variant: Variant) -> list[Variant]:
    return [variant.unset(slot)]


def _above(slot: Slot, now: int, variant: Variant) -> Iterator[Variant]:
    if slot in variant.call.parameters():
        yield from (variant.set(slot, number) for number in (now + 1, now + 2, now * 2 or 3))
        yield from fitted(slot, now, now + 1, variant) if now > 0 else ()


def _fitted_tensors(
    slot: Slot, dtype: str, guesses: list[Value], variant: Variant
) -> Iterator[Variant]:
    """A weight, a bias or a mask takes its sizes from the tensors that are given."""
    shape, last = variant.shape, variant.tensors[-1][1].shape if variant.tensors else ()
    shapes = [(*shape[-2:-1], *last[-2:-1])] * ("mask" in slot[1] and len(variant.tensors) > 2)
    shapes += [shape, shape[1:2], shape[-1:], last[:1], last, shape[:1], shape[-2:]]
    shapes.append(shape[:1] + shape[2:])
    data = variant.dtype or dtype
    likely = [Tensor(each, data if dtype == "float32" else dtype, is_exact=True) for each in shapes]
    others = [tensor.but(dtype=data) for tensor in likely]
    return _set(slot, [*likely * bool(variant.tensors), *guesses, *others], variant)


def _other_sequences(now: Value) -> Iterator[list[Value]]:
    build, last = type(now), now[-1]
    if tensors := tensors_of(now):
        yield [build([*now, last])]
        yield [now[:1]] if len(tensors) > 1 else []
    elif type(last) in (int, float):
        bigger = (
            [last + 2, last + 1, last - 1] if type(last) is int else [_rounded(last * 1.5 or 0.5)]
        )
        yield [build([*now[:-1], number]) for number in bigger]
        if now[1:] and type(now[0]) is int and 0 < now[0] < _SMALL:
            yield [build([number, *now[1:]]) for number in (now[0] + 1, 2 * now[0] + 1)]
        yield [build([number] * len(now)) for number in (type(last)(1), type(last)(2))]
        yield [last]


def _other_types(variant: Variant, parameter: Parameter, now: Value) -> Iterator[list[Value]]:
    kinds = parameter.type
    is_number, batch = type(now) in (int, float), variant.first.shape[:1] if variant.first else ()
    if is_number and (kinds.admits("tuple", "list") or not kinds.is_known):
        other = now + (2 if type(now) is int else 0.5)
        yield [(now, other), (now, now, other), [now, other], (now, now), (now,)]
        yield [(now + 1, now)] * (type(now) is int and kinds.is_known)
    if _may_be_a_tensor(parameter, now):
        length = _shape_of(now)
        shapes = dict.fromkeys([(*batch, *length), length, (1, *length)])
        yield from ([Tensor(shape, is_exact=True)] for shape in shapes)
    is_operand = variant.first is not now and not kinds.admits("list")
    if isinstance(now, Tensor) and (kinds.admits("float", "int") or is_operand):
        yield [map_tensors(now, lambda tensor: 0.5 if "float" in tensor.dtype else 1), 2]


def _may_be_a_tensor(parameter: Parameter, now: Value) -> bool:
    return parameter.type.admits("tensor") and not isinstance(now, Tensor) and now is not None


def _shape_of(value: Value) -> tuple[int, ...]:
    return (len(value),) if isinstance(value, (list, tuple)) else ()


def _as_tensors(slots: Sequence[Slot], variant: Variant) -> Iterator[Variant]:
    """With a row for each item of a batch, which may be taken only from all of them at once."""
    if all(slot in variant.call.parameters() for slot in slots):
        batch = variant.shape[:1] or (2,)
        shapes = {slot: (*batch, *_shape_of(_about(variant, slot)[1])) for slot in slots}
        tensors = {slot: Tensor(shape, is_exact=True) for slot, shape in shapes.items()}
        yield replace(variant, call=variant.call.set_all(tensors))


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")
