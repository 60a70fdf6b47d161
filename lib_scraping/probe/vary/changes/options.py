"""Other values for what is not data: each optional parameter, each choice, each overload."""

from __future__ import annotations

import enum
import itertools
import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace

from everycall.lib_scraping.calls.program import Slot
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
from everycall.lib_scraping.probe.vary.reading import Overloads
from everycall.lib_scraping.probe.vary.source import Source
from everycall.lib_scraping.probe.vary.variant import Change, Variant

# These say where a result goes or what is fetched, and not what is computed.
_LEFT_ALONE = re.compile(
    r"out|name|_\w*|device|layout|generator|pin_memory|memory_format|requires_grad|verbose|self"
    r"|non_blocking|\w*(pretrained|download|checkpoint|progress|sharding|path|stream|workers)\w*"
)
_AXIS = re.compile(r"(\w+_)?(dims?|axis|axes)\d?")
_WORD_LIST = re.compile(
    r"(?:one of|either|are|be|from|supported)\W+((?:\w+(?:,? or |,? and |, ))+\w+)"
)
INVALID_WORD = "invalid"
_GUESSES, _WORDS = 5, 12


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
                if repr(value) != repr(now):
                    yield _set(variant, slot, [value])
            if slot in variant.call and not parameter.required:
                yield Change([variant.unset(slot)])
            elif slot not in variant.call and now is None and not self.takes_words(variant, slot):
                yield _set(variant, slot, self._first_values(variant, slot, parameter), repairs=4)

    def amounts(self, variant: Variant) -> Iterator[Change]:
        """Other numbers, and the other types that a parameter takes."""
        for slot in self.slots(variant):
            parameter, now = _about(variant, slot)
            for values in self._amounts(variant, parameter, now):
                change = _set(variant, slot, [v for v in values if repr(v) != repr(now)], repairs=1)
                # A lower and an upper bound may both have to be tensors, or neither.
                twins = [s for s in self.slots(variant) if _are_twins(variant, s, slot)]
                others = [v for v in values[:1] if twins[1:] and type(v) is not type(now)]
                both = (variant.call.set_all(dict.fromkeys(twins, value)) for value in others)
                yield replace(
                    change, ways=[*change.ways, *(replace(variant, call=c) for c in both)]
                )

    def invalid(self, variant: Variant) -> Iterator[Change]:
        for slot in self.slots(variant):
            parameter, now = _about(variant, slot)
            for value in self._invalid_values(parameter, now):
                yield Change([variant.set(slot, value)], is_invalid=True)

    def overloads(self, variant: Variant, others: Overloads) -> Iterator[Change]:
        for position, signatures in others.items():
            step = variant.call.steps[position]
            for signature in signatures:
                names = (p.name for p in signature.parameters if p.type.admits("tensor"))
                lent = {n: step.arguments[n] for n in names if tensors_of(step.arguments.get(n))}
                guessed = replace(self.guesser, borrowed=lent).first_steps("", [signature])
                steps = (
                    replace(step, signature=g.signature, arguments=g.arguments) for g in guessed
                )
                calls = (variant.call.with_step(position, each) for each in steps)
                yield Change([replace(variant, call=call) for call in calls][:2], repairs=6)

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
            yield from [*self.source.words(slot[1]), *stated, *quoted_words(parameter.doc)][
                : 2 * _WORDS
            ]
        if kinds.admits("none") and (parameter.required or parameter.default is not None):
            yield None

    def _first_values(self, variant: Variant, slot: Slot, parameter: Parameter) -> list[Value]:
        """For a parameter that is None by default."""
        guesses = list(itertools.islice(self.guesser.values(parameter), _GUESSES))
        tensors = [guess for guess in guesses[:2] if isinstance(guess, Tensor)]
        if not tensors or not variant.first:
            return [guess for guess in guesses if guess is not None]
        # A weight, a bias or a mask takes its sizes from the tensors that are given.
        shape, model = variant.first.shape, tensors[0]
        last = variant.tensors[-1][1].shape
        shapes = [
            shape,
            shape[1:2],
            shape[-1:],
            last[:1],
            last,
            shape[:1],
            shape[-2:],
            shape[:1] + shape[2:],
        ]
        dtypes = dict.fromkeys(
            [variant.dtype if model.dtype == "float32" else model.dtype, variant.dtype]
        )
        fitted = [Tensor(each, dtype, is_exact=True) for dtype in dtypes for each in shapes]
        return list(unique([*fitted[: len(shapes)], *guesses[:3], *fitted[len(shapes) :]]))

    def _amounts(self, variant: Variant, parameter: Parameter, now: Value) -> Iterator[list[Value]]:
        """Lists of values, of which the first that works is enough."""
        kinds, name = parameter.type, parameter.name
        compared = self.source.numbers(name)
        if _AXIS.fullmatch(name) and variant.first and not tensors_of(now):
            rank = len(variant.first.shape)
            yield from ([[axis, (axis,)] for axis in (-1, 0, 1)])
            yield [(0, -1), tuple(range(rank))[::-1]]
        elif type(now) is int:
            yield [now + 1, now + 2, now * 2]
            yield from ([number] for number in (1, 0, *map(int, compared), *[now - 1] * (now > 2)))
        elif type(now) is float and math.isfinite(now):
            yield [_rounded(now * 0.6 or 0.3), _rounded(now * 1.5), 0.5]
            yield [_rounded(now * 2.5 if abs(now) > 0.2 else 0.5)]
            yield from ([number] for number in (0.0, *compared))
        elif isinstance(now, (list, tuple)) and now:
            yield from _other_sequences(now)
        if name in ("p", "ord", "norm_type") and type(now) is not bool:
            yield from ([number] for number in (1, 3.0, math.inf))
        if isinstance(now, Code) or (now is None and kinds.is_known):
            yield from ([v] for v in itertools.islice(self.guesser.values(parameter), 1, 3))
        yield from _other_types(variant, parameter, now)

    def _invalid_values(self, parameter: Parameter, now: Value) -> Iterator[Value]:
        # One bad item among good ones comes first, since a check of all may look at only some.
        if isinstance(now, (list, tuple)) and now[1:] and type(now[-1]) in (int, float):
            yield type(now)([*now[:-1], type(now[-1])(0)])
        elif type(now) is int and parameter.type.admits("tuple"):
            yield now, 0
        if type(now) in (int, float):
            beyond = (
                type(now)(n + step) for n in self.source.numbers(parameter.name) for step in (-1, 1)
            )
            yield from (type(now)(-1), *beyond, 7 if _AXIS.fullmatch(parameter.name) else 1.5)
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
    is_plain = re.fullmatch(r"([-\d.e, ()\[\]]|True|False|None)*", repr(default)[:200])
    return parameter, default if is_plain or type(default) is str else Code(parameter.name)


def _are_twins(variant: Variant, one: Slot, other: Slot) -> bool:
    (first, was), (second, now) = _about(variant, one), _about(variant, other)
    return first.type.is_known and first.type == second.type and type(was) is type(now)


def _set(variant: Variant, slot: Slot, values: Iterable[Value], repairs: int = 2) -> Change:
    ways = [variant.set(slot, value) for value in values]
    # Two parameters that are None by default often exclude each other, as a size and a factor do.
    others = variant.call.parameters()
    rivals = [
        s for s in variant.call.slots() if not others[s].required and others[s].default is None
    ]
    if ways and slot not in variant.call and others[slot].default is None and len(rivals) == 1:
        ways += [way.unset(rivals[0]) for way in ways[:3]]
    return Change(ways, repairs)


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
        yield [build([number] * len(now)) for number in (type(last)(1), type(last)(2))]
        yield [last]


def _other_types(variant: Variant, parameter: Parameter, now: Value) -> Iterator[list[Value]]:
    kinds = parameter.type
    is_number, batch = type(now) in (int, float), variant.first.shape[:1] if variant.first else ()
    if is_number and (kinds.admits("tuple", "list") or not kinds.is_known):
        other = now + (2 if type(now) is int else 0.5)
        yield [(now, other), (now, now, other), [now, other], (now, now), (now,)]
    if kinds.admits("tensor") and not isinstance(now, Tensor) and now is not None:
        length = (len(now),) if isinstance(now, (list, tuple)) else ()
        shapes = dict.fromkeys([(*batch, *length), length, (1, *length)])
        yield from ([Tensor(shape, is_exact=True)] for shape in shapes)
    is_operand = variant.first is not now and not kinds.admits("list")
    if isinstance(now, Tensor) and (kinds.admits("float", "int") or is_operand):
        yield [map_tensors(now, lambda tensor: 0.5 if "float" in tensor.dtype else 1), 2]


def _rounded(number: float) -> float:
    return float(f"{number:.2g}")
