"""Gives a call the arguments that an edit's lines may tell apart. Each rule yields programs."""

import ast
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from everycall.analyzer.checks.commit.aim.clues import Clues, Constant
from everycall.analyzer.checks.commit.aim.draft import NOT_LITERAL, Draft, Slot
from everycall.lib_scraping.calls import syntax

_LARGEST_SIZE = 200_000
"""A larger number may be taken for a size, so only a parameter that is compared with it gets it."""
_MAGNITUDES = (1e-2, 1e-4, 1e3, 1e-8, 1e6)


def compared_with(draft: Draft, clues: Clues) -> Iterator[str]:
    """Every parameter that a condition names gets a value from it: all at once, then one by one."""
    choices = {
        slot: [repr(each) for each in clues.compared[slot[1]] if _fits(draft.literal(slot), each)]
        for slot in draft.slots
        if slot[1] in clues.compared
    }
    for slot in draft.slots:
        if slot[1] in clues.words and type(draft.literal(slot)) is bool:
            choices[slot] = ["True", "False"]
    choices = {slot: own for slot, own in choices.items() if own}
    for together in itertools.islice(itertools.product(*choices.values()), 27):
        yield draft.but(dict(zip(choices, together, strict=True)))
    yield from (draft.but({slot: each}) for slot, own in choices.items() for each in own)


def constants(draft: Draft, clues: Clues) -> Iterator[str]:
    """A helper may know an argument by another name, so each constant goes wherever it fits."""
    slots = sorted(draft.slots, key=lambda slot: slot[1] not in clues.words)
    for constant in filter(_is_harmless, clues.constants):
        for slot in slots:
            if slot in draft.given or slot[1] in clues.words:
                yield from (
                    draft.but({slot: repr(v)}) for v in _with(draft.literal(slot), constant)
                )
        numbers = [slot for slot in draft.given if type(draft.literal(slot)) is type(constant)]
        yield draft.but(dict.fromkeys(numbers, repr(constant)))


def magnitudes(draft: Draft, clues: Clues) -> Iterator[str]:
    """Numbers at and just below each power of 1000, for the thresholds that code computes.

    Only for floats: an integer may be a size, and code for integers need not take a float. But an
    integer may stand wherever a float is asked for, and is exact where that is not.
    """
    typed = [slot for slot in draft.given if "float" in clues.types.get(slot[1], ())]
    numbers = [slot for slot in draft.given if type(draft.literal(slot)) is float or slot in typed]
    powers = [float(f"{lead}e{exponent}") for exponent in range(0, 34, 3) for lead in (0.999999, 1)]
    for number in (2.5, -2.5, 0.0, 1e-3, 1e-9, *powers):
        yield from (draft.but({slot: repr(number)}) for slot in numbers[:2])
    whole = (f"10**{exponent}{less}" for exponent in range(3, 34, 3) for less in ("", " - 1"))
    for code in (*whole, "np.int32(2**31 - 1)"):
        yield from (draft.but({slot: code}) for slot in typed[:2] if slot not in draft.tensors)


def elements(draft: Draft, clues: Clues) -> Iterator[str]:
    """Tensors at and around each number, and of each magnitude for a computed threshold."""
    tensors = draft.tensors
    numbers = [n for n in clues.constants if isinstance(n, int | float) and 0 < abs(n) < 1e300]
    ways = [f"* {scale}" for scale in _MAGNITUDES if clues.has_threshold]
    ways += [way for each in numbers for way in (f"* 0 + {each!r}", f"* {float(each)}")]
    for way in ways:
        for chosen in (tensors, *([slot] for slot in tensors[:2])):
            yield draft.each(chosen, f"{{}} {way}".format)


def sizes(draft: Draft, clues: Clues) -> Iterator[str]:
    """Lists and strings of each length that a condition names, and tensors with such an axis."""
    literals = {slot: draft.literal(slot) for slot in draft.given}
    lists = [slot for slot, own in literals.items() if isinstance(own, list | tuple | str) and own]
    tensors = draft.tensors
    axes = dict.fromkeys(node.value for slot in tensors for node in _integers(draft.given[slot]))
    for size in filter(_is_harmless, dict.fromkeys(clues.sizes)):
        for chosen in (lists, *([slot] for slot in lists)):
            yield draft.but({slot: f"({draft.text(slot)} * {size})[:{size}]" for slot in chosen})
        for axis in axes:
            yield draft.but({slot: _resized(draft.text(slot), axis, size) for slot in tensors})


def ranks(draft: Draft, _: Clues) -> Iterator[str]:
    """An axis more or less, on the way that this call takes. Checks of a rank guard most code."""
    for index in ("0", "None", "..., 0", "0, 0", ":1", "..., :1"):
        yield draft.each(draft.tensors, f"{{}}[{index}]".format)


def crossed(reaching: Sequence[Draft], others: Sequence[Draft], clues: Clues) -> Iterator[str]:
    """The options that lead to the edit, and those that it reads, on the data of all other calls.

    Samples cover each trait, and each option, but a bug in one branch needs the two together.
    """
    settings: dict[str, dict[Slot, str]] = {}
    for draft in reaching:
        options = {s: draft.text(s) for s in draft.given if _is_option(draft, s)}
        touched = {slot: text for slot, text in options.items() if slot[1] in clues.words}
        for own in (touched, options) if len(settings) < 2 else (touched,):
            settings |= {repr(own): own} if own else {}
    for draft in others:
        yield from (draft.but(options) for options in settings.values())


def _is_option(draft: Draft, slot: Slot) -> bool:
    return slot in draft.defaults and draft.literal(slot) is not NOT_LITERAL


def _is_harmless(constant: Constant) -> bool:
    return type(constant) is not int or abs(constant) <= _LARGEST_SIZE


def _fits(value: Any, constant: Constant) -> bool:
    """Whether the constant can stand where the value does."""
    is_wider = type(value) is float and type(constant) is int
    return type(value) is type(constant) or is_wider or value is None


def _with(value: Any, constant: Constant) -> Iterator[Any]:
    """The constant in place of a value, or of a part of it."""
    if _fits(value, constant):
        yield float(constant) if type(value) is float else constant  # type: ignore[arg-type]
        if isinstance(value, str) and isinstance(constant, str):
            yield from (constant + value, value + constant)
        elif type(constant) in (int, float):
            yield -constant  # type: ignore[operator]
    elif isinstance(value, list | tuple) and value and value[0] is not None:
        yield from (type(value)([each, *value[1:]]) for each in _with(value[0], constant))
    elif isinstance(value, dict) and value and isinstance(constant, str):
        yield value | {constant: next(iter(value.values()))}


def _integers(tree: ast.AST) -> list[Any]:
    return [n for n in ast.walk(tree) if isinstance(n, ast.Constant) and type(n.value) is int]


def _resized(code: str, axis: int, size: int) -> str:
    """A tensor that would grow too large, as one with that size on several axes, stays as it is."""
    numbers = _integers(tree := syntax.parse(code))
    for node in numbers:
        node.value = size if node.value == axis else node.value
    is_small = math.prod(node.value or 1 for node in numbers) <= 10 * _LARGEST_SIZE
    return ast.unparse(tree) if is_small else code
