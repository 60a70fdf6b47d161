"""Makes several changes at once to an API's calls, by lot, for edits that no rule has told apart.

An argument keeps its type unless the edited code names another. A refactoring may well treat
differently what its function was never meant to take.
"""

import ast
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from everycall.analyzer.checks.commit.aim.clues import Clues
from everycall.analyzer.checks.commit.aim.draft import NOT_LITERAL, Draft, Slot
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.catalog.labels import Labels

IMPORTS = [
    f"import {each}" for each in ("datetime as dt", "decimal", "fractions", "numpy as np", "torch")
]
"""For the names that these changes bring into a call."""

_ELEMENTS = (
    *("-{}", "abs({})", "{} * 0", "{} * 0 + 1", "{} // 1", "{} % 1", "{} % 2", "1 - {}"),
    *("{} * 3", "{} * 100", "{} * 0.001", "{} + 1", "{} + 1000", "{} - 0.5", "{0} * ({0} > 0.5)"),
)
_INDICES = (
    *("[:1]", "[1:]", "[[0, 0]]", "[:, :1]", "[:, 1:]", "[..., :1]", "[..., 1:]"),
    *("[..., 1:, :]", "[0]", "[..., 0]", "[None]", "[:, None]", "[..., None]"),
)
_ZONES = [f"dt.timezone(dt.timedelta(hours={hours}))" for hours in (14, -12)]
_BY_TYPE = {
    "None": ["None"],
    "bool": ["True", "False"],
    "int": ["1", "2", "3", "int({})"],
    "float": ["0.5", "2.5", "float({})"],
    "complex": ["{} * 1j"],
    "str": ["str({})"],
    "bytes": ["{}.encode()"],
    "list": ["list({})", "[{}]", "[{0}, {0}]", "{}.tolist()"],
    "tuple": ["tuple({})", "({},)", "({0}, {0})"],
    "set": ["set({})"],
    "ndarray": ["np.asarray({})"],
    "Tensor": ["torch.as_tensor({})"],
    "Decimal": ["decimal.Decimal(str({}))"],
    "Fraction": ["fractions.Fraction({})"],
    "timedelta": ["dt.timedelta(days=1, seconds=1.5)", "dt.timedelta(seconds={})"],
    "date": ["dt.date.today()", "dt.date(2020, 2, 29)"],
    "datetime": [
        f"dt.datetime{made}tz{zone})"
        for made, tz in ((".now(", "="), ("(2020, 2, 29, 23, ", "info="))
        for zone in (f"{tz}{each}" for each in ("None", *_ZONES))
    ],
}
_LARGEST_INTEGER = 2000
"""An integer may be a size."""


class Mutator:
    """`seen` are all the API's calls that work, whose arguments are lent to each other."""

    def __init__(
        self,
        seen: Iterable[Draft],
        framework: str | None,
        clues: Clues,
        labels: Labels,
        lot: random.Random,
    ) -> None:
        self._clues, self._lot = clues, lot
        own = frameworks.BY_NAME.get(framework or "")
        dtypes = labels.among([f"dtype:{each}" for each in own.dtypes]) if own else []
        self._casts = [partial(own.cast, dtype=d.removeprefix("dtype:")) for d in dtypes if own]
        self._indices = [*_INDICES, *["[:0]"] * len(labels.among(["shape:empty"]))]
        self._values: defaultdict[Slot, dict[str, None]] = defaultdict(dict)
        for draft in seen:
            for slot in filter(draft.stands_alone, draft.slots):
                self._values[slot][draft.text(slot)] = None

    def changed(self, draft: Draft) -> str:
        ways: Sequence[Callable[[Draft], str | None]] = (
            *(self._lend, self._lend, self._literal, self._literal, self._retype),
            *(self._elements, self._elements, self._index, self._cast, self._equal, self._number),
        )
        for _ in range(self._lot.randint(1, 3)):
            tries = (way(draft) for way in self._lot.sample(ways, len(ways)))
            draft = draft.redrafted(next(filter(None, tries), draft.code))
        return draft.code

    def _slot(self, slots: Iterable[Slot]) -> Slot | None:
        """More likely one that the edit reads."""
        weighted = [s for s in slots for _ in range(4 if s[1] in self._clues.words else 1)]
        return self._lot.choice(weighted) if weighted else None

    def _lend(self, draft: Draft) -> str | None:
        slot = self._slot(slot for slot in draft.slots if len(self._values[slot]) > 1)
        return slot and draft.but({slot: self._lot.choice([*self._values[slot]])})

    def _literal(self, draft: Draft) -> str | None:
        slot = self._slot(s for s in draft.slots if draft.literal(s) not in (None, NOT_LITERAL))
        if not slot:
            return None
        value = self._like(draft.literal(slot))
        if type(value) in (int, float) and self._lot.random() < 0.1:  # as if from an array
            return draft.but({slot: f"np.{type(value).__name__}32({value!r})"})
        return draft.but({slot: repr(value)})

    def _retype(self, draft: Draft) -> str | None:
        types = self._clues.types
        ways = {
            s: [w for t in types.get(s[1], ()) for w in _BY_TYPE.get(t, ())] for s in draft.slots
        }
        if not (slot := self._slot(slot for slot in ways if ways[slot])):
            return None
        now = draft.text(slot) if slot in draft.given or draft.stands_alone(slot) else "1"
        return draft.but({slot: self._lot.choice(ways[slot]).format(syntax.atom(now))})

    def _elements(self, draft: Draft) -> str | None:
        return self._some_tensors(draft, self._lot.choice(_ELEMENTS).format, share_of_all=0.3)

    def _index(self, draft: Draft) -> str | None:
        return self._some_tensors(
            draft, f"{{}}{self._lot.choice(self._indices)}".format, share_of_all=0.7
        )

    def _cast(self, draft: Draft) -> str | None:
        if not self._casts:
            return None
        return self._some_tensors(draft, self._lot.choice(self._casts), share_of_all=0.5)

    def _some_tensors(
        self, draft: Draft, way: Callable[[str], str], share_of_all: float
    ) -> str | None:
        if not (tensors := draft.tensors):
            return None
        is_all = self._lot.random() < share_of_all
        return draft.each(tensors if is_all else [self._lot.choice(tensors)], way)

    def _equal(self, draft: Draft) -> str | None:
        """As a perfect prediction equals its target, which no two drawn tensors do."""
        tensors = [*filter(draft.stands_alone, draft.tensors)]
        if len(tensors) < 2:
            return None
        one, other = self._lot.sample(tensors, 2)
        name = syntax.unused_name("same", draft.variables)
        return f"{name} = {draft.text(one)}\n{draft.but({one: name, other: f'{name} * 1'})}"

    def _number(self, draft: Draft) -> str | None:
        """Anywhere in the program, as in a shape. Its equals mostly change with it."""
        tree = syntax.module(draft.code)
        nodes = [node for node in ast.walk(tree) if type(node) is ast.Constant]
        if not (numbers := [node for node in nodes if type(node.value) in (int, float)]):
            return None
        chosen = self._lot.choice(numbers)
        was, now, is_alone = repr(chosen.value), self._like(chosen.value), self._lot.random() < 0.3
        for node in [chosen] if is_alone else [n for n in numbers if repr(n.value) == was]:
            node.value = min(now, 64) if type(now) is int and not is_alone else now
        return ast.unparse(tree)

    def _like(self, value: Any) -> Any:
        """Another value of the same type."""
        named: list[Any] = [each for each in self._clues.constants if type(each) is type(value)]
        others: list[Any] = [value]
        if type(value) is bool:
            return not value
        if type(value) is int:
            near = [value - 1, value + 1, value + 2, value * 2, -value, 0, 1, 2, 3, 5, 8, *named]
            others = [n for n in near if abs(n) <= max(_LARGEST_INTEGER, abs(value))]
        elif type(value) is float and abs(value) < 1e300:
            drawn = float(f"{10 ** self._lot.uniform(-4, 4):.3g}")
            others = [-value, value / 2, value * 10, 0.0, 0.5, 1.0, 2.0, drawn, drawn, *named]
        elif type(value) is str:
            others = ["", value.upper(), f" {value} ", f"{value} {value}", f"{value}é.", *named]
        elif type(value) in (list, tuple) and value:
            at = self._lot.randrange(len(value))
            other = type(value)([*value[:at], self._like(value[at]), *value[at + 1 :]])
            others = [other, other, other, value[:0], value[:1], value[::-1], value + value[:1]]
        return self._lot.choice(others)
