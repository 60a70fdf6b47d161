"""Joins operations into programs at random, and changes a program a little."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence

from everycall.analyzer.checks.probe.programs import edits
from everycall.analyzer.checks.probe.programs.draft import Draft, Limits, Variable
from everycall.analyzer.checks.probe.programs.drawing import Drawing
from everycall.analyzer.checks.probe.programs.model import Composed, Input, Line, Operation, Slot
from everycall.analyzer.checks.probe.programs.operations import INDEX, MOST_ELEMENTS
from everycall.lib_scraping.calls.values import Shape

_LENGTHS = (2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 5, 6, 8)
_TRIES = 6
_SHARE_AT_HAND = 0.36
_FAVOUR = 2.5
"""How much more often a step moves, writes or casts data than it would by chance."""


class Composer:
    """`chosen` are the entries that the user has asked for. The other operations are at hand."""

    def __init__(
        self,
        operations: Sequence[Operation],
        chosen: Collection[str],
        limits: Limits,
        draw: Drawing,
    ) -> None:
        self._limits, self._draw, self._chance, self._chosen = limits, draw, draw.chance, chosen
        self._ways = defaultdict[str, list[Operation]](list)
        for operation in operations:
            self._ways[operation.entry].append(operation)
        weights = {name: _weight(ways, name in chosen) for name, ways in self._ways.items()}
        totals = {own: sum(w for x, w in weights.items() if (x in chosen) == own) for own in (0, 1)}
        shares = {0: _SHARE_AT_HAND, 1: 1 - _SHARE_AT_HAND}
        self._weights = [w / totals[x in chosen] * shares[x in chosen] for x, w in weights.items()]

    def program(self, chain: Sequence[str] = ()) -> Composed | None:
        """It begins with the entries of `chain`, each on the last one's result."""
        draft, length = Draft(self._limits), self._chance.choice(_LENGTHS)
        if not all(self._add(draft, entry, is_chained=True) for entry in chain):
            return None
        length = len(chain) + self._chance.randrange(2) if chain else length
        for entry in self._chance.choices(list(self._ways), self._weights, k=3 * length):
            if len(draft.lines) < length:
                self._add(draft, entry)
        is_wanted = any(line.entry in self._chosen for line in draft.lines)
        return self._finished(draft) if draft.lines[1:] and is_wanted else None

    def _finished(self, draft: Draft) -> Composed:
        returned = edits.loose_ends(draft)
        # What has been written somewhere must still be a tensor of its own.
        stored = (name for at in draft.targets for name in draft.operands(draft.lines[at])[1:])
        made = [name for name in stored if draft.variables[name].line is not None]
        returned += [name for name in made if self._draw.now_and_then(0.4)]
        others = [name for name in draft.variables if name not in returned]
        if others and self._draw.now_and_then(0.2):
            returned.insert(0, self._chance.choice(others))
        returned = returned or [draft.targets[len(draft.lines) - 1]]
        return Composed(tuple(draft.inputs), tuple(draft.lines), tuple(returned)).tidied()

    def changed(self, program: Composed) -> Composed | None:
        """With another option, dtype or size, or with one step more."""
        draft, pick = Draft.of(program, self._limits), self._chance.choice
        if not draft:
            return None
        way = pick(("literal",) * 4 + ("form", "dtype", "size", "step"))
        at = self._chance.randrange(len(program.lines))
        line, tensors = program.lines[at], [x for x in program.inputs if x.dtype]
        operands = draft.operands(line)
        shape = draft.variables[operands[0]].shape if operands else self._draw.shape()
        literals = [n for n, slot in enumerate(line.operation.slots) if _is_literal(slot)]
        if way == "literal" and literals:
            arguments, slot = list(line.arguments), pick(literals)
            arguments[slot] = self._draw.literal(arguments[slot], shape)
            return edits.with_line(program, at, line._replace(arguments=tuple(arguments)))
        if way == "form" and line.entry in self._ways:
            return edits.with_form(program, at, pick(self._ways[line.entry]))
        if way == "dtype" and tensors:
            old, new = (
                pick(tensors).dtype,
                pick([x for x in self._limits.dtypes if x != "bool"] or ["bool"]),
            )
            return edits.with_dtype(program, old, new)
        if way == "size" and (sizes := [size for each in tensors for size in each.shape]):
            return edits.with_size(program, pick(sizes), pick((1, 2, 5, 16)))
        entry = self._chance.choices(list(self._ways), self._weights)[0]
        return self._finished(draft) if way == "step" and self._add(draft, entry) else None

    def _add(self, draft: Draft, entry: str, is_chained: bool = False) -> bool:
        for _ in range(_TRIES * (1 + is_chained)):
            taken = self._earlier(draft, is_chained, self._ways[entry][0].kind == "writes")
            operation = self._suiting(self._ways[entry], draft.variables.get(taken or ""))
            step = _Step(draft, operation, self._draw)
            if draft.add(Line(operation, step.arguments(taken)), step.inputs):
                return True
        return False

    def _earlier(self, draft: Draft, is_chained: bool, writes: bool) -> str | None:
        """The variable that a step is to take. Now and then it begins another branch."""
        if not draft.lines:
            return None
        is_chained = is_chained or not draft.operands(draft.lines[-1])  # a constant
        if not is_chained and self._draw.now_and_then(0.05):
            return None
        if (latest := draft.lines[-1].results) and (is_chained or self._draw.now_and_then(0.75)):
            return self._chance.choice(latest)
        # After a write comes a read of that memory, or a write to what the first one has read.
        operands = draft.operands(draft.lines[-1])[writes:]
        near = [x for name in operands for x in (name, *draft.origins(name)[-1:])]
        is_near = near and self._draw.now_and_then(0.7)
        return self._chance.choice(near if is_near else list(draft.variables))

    def _suiting(self, ways: Sequence[Operation], taken: Variable | None) -> Operation:
        def weight(way: Operation) -> float:
            first = next((slot for slot in way.slots if slot.dtype), None)
            if not first or not taken:
                return 4 if not first or "float" in first.dtype else 1
            is_alike = ("float" in first.dtype) == ("float" in taken.dtype)
            joins = sum(bool(slot.dtype) for slot in way.slots) > 1
            return (
                (1 + 3 * is_alike) * (1 + 3 * (len(first.shape) == len(taken.shape))) * (1 + joins)
            )

        # A compiler has other code for a tensor than for a number, however few samples show that.
        kinds = [tuple(at for at, slot in enumerate(way.slots) if slot.dtype) for way in ways]
        weights = [weight(way) / kinds.count(kind) for way, kind in zip(ways, kinds, strict=True)]
        return self._chance.choices(ways, weights)[0]


def _weight(ways: Sequence[Operation], is_chosen: bool) -> float:
    """Among what is at hand, indexing and casts would be lost between so many operators."""
    if not is_chosen and (INDEX in ways[0].slots or "casts" in ways[0].traits):
        return _FAVOUR * (3 if INDEX in ways[0].slots else 1)
    is_favoured = 2 * sum(way.kind != "computes" for way in ways) > len(ways)
    return (_FAVOUR if is_chosen else 1.5) if is_favoured else 1


def _is_literal(slot: Slot) -> bool:
    return not slot.dtype and not slot.is_object and slot != INDEX


class _Step:
    """Fits a sample's arguments to the variable that takes the place of one of its tensors."""

    def __init__(self, draft: Draft, operation: Operation, draw: Drawing) -> None:
        self._variables, self._operation, self._draw = draft.variables, operation, draw
        self._draft, self._chance = draft, draw.chance
        self.inputs: list[Input] = []

    def arguments(self, taken: str | None) -> tuple[str, ...]:
        slots, draw = self._operation.slots, self._draw
        if INDEX in slots and taken:
            return self._indexed(taken)
        tensors = [at for at, slot in enumerate(slots) if slot.dtype]
        if not tensors:
            shape = draw.shape()
            return tuple(self._argument(slot, Slot(), shape, "") for slot in slots)
        alike = [at for at in tensors if _family(slots[at]) == _family(slots[tensors[0]])]
        place = tensors[0] if draw.now_and_then(0.4) else self._chance.choice(alike)
        target = None
        if taken and self._operation.kind == "writes" and alike[1:]:
            is_source = self._variables[taken].line is not None and draw.now_and_then(0.75)
            place = alike[is_source]
            target = self._target(taken, self._variables[taken].shape.__eq__) if is_source else None
        if taken:
            shape, dtype = self._variables[taken].shape, self._variables[taken].dtype
        else:
            shape = slots[place].shape if draw.now_and_then(0.35) else draw.shape()
            is_float = "float" in slots[place].dtype or draw.now_and_then(0.5)
            dtype = draw.dtype() if is_float else slots[place].dtype
            taken = self._new(shape, dtype)
        given = {tensors[0]: target, place: taken}
        return tuple(
            given.get(at) or self._argument(slot, slots[place], shape, dtype)
            for at, slot in enumerate(slots)
        )

    def _indexed(self, taken: str) -> tuple[str, ...]:
        own, last = self._variables[taken], self._operation.slots[-1]
        if not last.dtype:
            number = [self._draw.literal(last.code, ())] * (last != INDEX)
            return taken, self._draw.index(own.shape), *number

        def has_room(shape: Shape) -> bool:
            sizes = zip(reversed(own.shape), reversed(shape), strict=False)
            return len(shape) >= len(own.shape) and all(a <= b for a, b in sizes)

        if target := self._target(taken, has_room):
            return target, self._draw.index(self._variables[target].shape, own.shape), taken
        part = tuple(self._chance.randint(1, size) for size in own.shape)
        return taken, self._draw.index(own.shape, part), self._new(part, own.dtype)

    def _target(self, source: str, fits: Callable[[Shape], bool]) -> str | None:
        """Where to write a variable. Often that is back to the input that it has come from."""
        origins = self._draft.origins(source)
        for names, share in ((origins[-1:], 0.6), (origins or self._variables, 0.3)):
            fitting = [x for x in names if x != source and fits(self._variables[x].shape)]
            if fitting and self._draw.now_and_then(share):
                return self._chance.choice(fitting)
        return None

    def _argument(self, slot: Slot, model: Slot, shape: Shape, dtype: str) -> str:
        """`model` is the sample's tensor whose place one of this shape and dtype has taken."""
        draw, sizes = self._draw, dict(zip(model.shape[::-1], shape[::-1], strict=False))
        if slot.is_object:
            self.inputs.append(Input(self._name(), made_by=slot.code))
            return self.inputs[-1].name
        if slot == INDEX:
            return draw.index(shape)
        if not slot.dtype:
            literals = sum(map(_is_literal, self._operation.slots))
            if draw.now_and_then(0.7 / math.sqrt(literals)):
                return draw.literal(slot.code, shape)
            return edits.resized_literal(slot.code, sizes) if draw.now_and_then(0.5) else slot.code
        wanted = self._shape(slot.shape, model.shape, shape, sizes)
        is_index = _family(slot) != _family(model) and "int" in slot.dtype
        dtype = dtype if _family(slot) == _family(model) else slot.dtype
        fitting = [
            name
            for name, each in self._variables.items()
            if each.shape == wanted and (each.dtype == dtype or draw.now_and_then(0.3))
        ]
        if fitting and draw.now_and_then(0.55):
            return self._chance.choice(fitting)
        below = self._chance.choice((2, *shape, max(shape, default=1) + 2)) if is_index else None
        return self._new(wanted, dtype, below)

    def _shape(self, own: Shape, model: Shape, shape: Shape, sizes: dict[int, int]) -> Shape:
        """The sample's sizes change as those of its other tensor have."""
        if own == model:
            is_broadcast = len(shape) > 1 and self._draw.now_and_then(0.15)
            return self._chance.choice((shape[1:], (*shape[:-1], 1))) if is_broadcast else shape
        mapped = tuple(sizes.get(size, size) for size in own)
        if len(own) == len(model) and len(shape) > len(own) and self._draw.now_and_then(0.5):
            mapped = (*shape[: -len(own)], *mapped)
        return mapped if math.prod(mapped) <= MOST_ELEMENTS else own

    def _new(self, shape: Shape, dtype: str, below: int | None = None) -> str:
        self.inputs.append(self._draw.input(self._name(), shape, dtype, below))
        return self.inputs[-1].name

    def _name(self) -> str:
        return f"new{len(self._draft.inputs) + len(self.inputs)}"


def _family(slot: Slot) -> str:
    return next((word for word in ("int", "bool") if word in slot.dtype), "float")
