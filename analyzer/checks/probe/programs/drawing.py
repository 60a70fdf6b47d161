"""Draws a step's arguments: sizes, inputs, indices, and other values for a sample's literals."""

from __future__ import annotations

import ast
import contextlib
import math
import random
from collections.abc import Sequence

from everycall.analyzer.checks.probe.programs.draft import Limits
from everycall.analyzer.checks.probe.programs.model import Input
from everycall.lib_scraping.calls.values import Shape

MOST_LISTED = 23
"""A prime, so that the rows of a larger tensor, in which they repeat, still differ."""
_RANKS = (1, 1, 2, 2, 2, 2, 2, 3, 3, 4)
_SIZES = (1, 2, 2, 3, 3, 3, 4, 4, 6)
_LONG = (8, 16, 19, 37)
"""Vector loops, and what is left after them, have code of their own."""
# Rewrites look for 0, 1, -1, 2 and a half.
_FLOATS = (0.0, 1.0, -1.0, 2.0, 2.0, 0.5, 0.5, 3.0, -2.5, 0.37, 10.0)
_GUARD = 1e-3
"""A smaller number is an epsilon, without which a step may divide zero by zero."""
_SPECIAL = ("nan", "inf", "-inf", "0.0")


class Drawing:
    def __init__(self, limits: Limits, chance: random.Random, may_be_special: bool) -> None:
        self.chance, self._may_be_special = chance, may_be_special
        self._usual = [x for x in limits.dtypes if "complex" not in x] or ["float32"]
        self._dtypes = [limits.framework.dtype(name) for name in self._usual]

    def now_and_then(self, share: float) -> bool:
        return self.chance.random() < share

    def shape(self) -> Shape:
        pick, rank = self.chance.choice, self.chance.choice(_RANKS)
        sizes = [pick(_SIZES[: 6 if rank > 2 else None]) for _ in range(rank)]
        if rank == 1 or self.now_and_then(0.2):
            sizes[-1] = pick(_LONG if self.now_and_then(0.7) else _SIZES[3:])
        elif self.now_and_then(0.2):
            sizes[-1] = sizes[-2]
        return tuple(sizes)

    def dtype(self) -> str:
        others = [name for name in self._usual if name != "bool"] or self._usual
        return others[0] if self.now_and_then(0.8) else self.chance.choice(others)

    def input(self, name: str, shape: Shape, dtype: str, below: int | None = None) -> Input:
        """Integers are indices `below` a size, if one is given."""
        count, chance = min(math.prod(shape), MOST_LISTED), self.chance
        numbers: Sequence[object]
        if dtype == "bool":
            numbers = [chance.randrange(2) for _ in range(count)]
        elif "int" in dtype and below:
            numbers = (chance.sample(range(below), below) * count)[:count]
        elif "int" in dtype:
            numbers = chance.sample(range(0 if dtype[0] == "u" else -12, 24), count)
        else:
            tenths = chance.choice((range(-30, 31), range(-30, 31), range(1, 31)))
            numbers = [x / 10 for x in chance.sample(tenths, count)]
            if self.now_and_then(0.12):  # ties, and whole exponents
                numbers = [float(round(x / 10)) for x in chance.sample(tenths, count)]
            if self._may_be_special and count > 2 and self.now_and_then(0.04):
                numbers = [chance.choice(_SPECIAL), *numbers[1:]]
        return Input(name, shape, dtype, tuple(map(str, numbers)))

    def index(self, shape: Shape, part: Shape | None = None) -> str:
        """Into a tensor. With `part`, it selects a piece of that shape where there is room."""
        chance, items = self.chance, []
        wanted = [None] * (len(shape) - len(part or ())) + list(part or ())
        for size, length in zip(shape, wanted[len(wanted) - len(shape) :], strict=True):
            if part is not None and length is None:
                items.append(chance.choice((":", str(chance.randrange(size)))))
            elif part is not None:
                items.append(self._slice(size, min(length or 1, size)))
            elif self.now_and_then(0.2):
                items.append(str(chance.randrange(-1, size)))
            else:
                is_whole = bool(items) and self.now_and_then(0.6)
                length = size if is_whole else chance.choice((size - 1, chance.randint(1, size)))
                items.append(self._slice(size, length or 1))
        while items[1:] and items[-1] == ":":
            items.pop()
        if part is None and self.now_and_then(0.08):
            items.insert(chance.randint(0, len(items)), "None")
        return ", ".join(items) or "..."

    def _slice(self, size: int, length: int) -> str:
        if 1 < length == (size + 1) // 2 and self.now_and_then(0.3):
            return "::2"
        start = self.chance.choice((0, size - length, self.chance.randint(0, size - length)))
        return f"{start or ''}:{start + length if start + length < size else ''}"

    def literal(self, code: str, shape: Shape) -> str:
        """Another of the same kind, for a step on a tensor of this shape."""
        if code in self._dtypes:
            return self.chance.choice(self._dtypes)
        with contextlib.suppress(ValueError, SyntaxError):
            value = ast.literal_eval(code)
            if type(value) is bool:
                return repr(not value)
            if type(value) is float and not 0 < value < _GUARD:
                return repr(self.chance.choice((*_FLOATS, 2)))
            if type(value) is int:
                return repr(self._integer(shape))
            if isinstance(value, (list, tuple)) and {*map(type, value)} == {int}:
                new = type(value)(self._integers(value, shape))
                return repr(new) if code[0] in "([" else ", ".join(map(str, new))
        return code

    def _integer(self, shape: Shape) -> int:
        axes = range(-1, max(len(shape), 1))
        return self.chance.choice([*axes, *axes, 1, 2, 3, *shape, self.chance.choice((-2, 4, 5))])

    def _integers(self, old: Sequence[int], shape: Shape) -> Sequence[int]:
        """They may be sizes, axes or strides."""
        chance, rank, size = self.chance, len(shape), math.prod(shape)
        part = chance.choice([n for n in range(1, size + 1) if size % n == 0])
        ways = (
            [self._integer(shape) if self.now_and_then(0.5) else x for x in old],
            [chance.randint(1, 3) for _ in old],
            shape,
            [chance.randint(2, 3) if x == 1 else x for x in shape],
            [2, *shape],
            chance.sample(shape, rank),
            chance.sample(range(rank), rank),
            chance.sample(range(rank), rank)[: len(old)],
            [part, size // part],
            [math.prod(shape[at + 1 :]) for at in range(rank)],
        )
        return chance.choice(ways) or old
