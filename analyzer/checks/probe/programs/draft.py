"""A program under way. Each step is run as it is added, and refused if its result is undefined."""

from __future__ import annotations

import cmath
import contextlib
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from everycall.analyzer.checks.probe.observe.observation import memory_of
from everycall.analyzer.checks.probe.programs.model import Composed, Input, Line, preamble
from everycall.analyzer.checks.probe.programs.operations import MAY_COPY, MAY_DRAW, MOST_ELEMENTS
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.calls.values import Shape
from everycall.lib_scraping.frameworks.base import Framework

_LARGEST, _LEAST_FINITE, _MOST_RESULTS = 1e4, 0.4, 4


@dataclass(frozen=True)
class Limits:
    """What the backend takes."""

    framework: Framework
    dtypes: Collection[str]
    may_write_inputs: bool


@dataclass
class Variable:
    shape: Shape
    dtype: str
    numbers: list[Any]
    layout: str
    memory: int
    owner: str
    """The first variable that had its memory."""
    line: int | None
    """The one that made it, unless it is an input."""


class Draft:
    def __init__(self, limits: Limits) -> None:
        self.limits, self._framework = limits, limits.framework
        self._elements = limits.framework.part("backends").elements
        self._begin()

    def _begin(self) -> None:
        self.scope, self._imported = scope_for((), self._framework), set[str]()
        self._alive: list[object] = []
        """So that no later tensor gets the address of an earlier one."""
        self.inputs, self.lines = list[Input](), list[Line]()
        self.variables: dict[str, Variable] = {}
        self.targets: dict[int, str] = {}
        """For each line that writes, the variable that it writes to."""

    @classmethod
    def of(cls, program: Composed, limits: Limits) -> Draft | None:
        """None unless each step is fit, and has results for all the names that it has now."""
        draft = cls(limits)
        is_whole = draft._replay(program.inputs, program.lines)
        return draft if is_whole and draft.variables.keys() >= set(program.returned) else None

    def _replay(self, inputs: Sequence[Input], lines: Sequence[Line]) -> bool:
        """It stops at the first line that is refused, since later ones need its results."""
        return all(self.add(x, () if at else inputs, is_named=True) for at, x in enumerate(lines))

    def operands(self, line: Line) -> list[str]:
        return [name for name in line.arguments if name in self.variables]

    def origins(self, name: str) -> list[str]:
        """The first operand of the step that made a variable, that one's, and so on."""
        line = self.variables[name].line
        first = [] if line is None else self.operands(self.lines[line])[:1]
        return [*first, *self.origins(first[0])] if first else []

    def add(self, line: Line, inputs: Sequence[Input] = (), is_named: bool = False) -> bool:
        """With the new inputs that it takes. Its results get names, unless they have them."""
        kept, self._is_spoilt = dict(self.variables), False
        with contextlib.suppress(Exception):
            if (done := self._run(line, inputs, is_named)) is not None:
                self.inputs += inputs
                self.lines.append(done)
                return True
        self.variables = kept
        self.targets.pop(len(self.lines), None)
        if self._is_spoilt:
            inputs, lines = self.inputs, self.lines
            self._begin()
            self._replay(inputs, lines)
        return False

    def _run(self, line: Line, inputs: Sequence[Input], is_named: bool) -> Line | None:
        names = self.scope.names
        for statement in set(line.operation.imports) - self._imported:
            self.scope.evaluate(statement)
            self._imported.add(statement)
        for each in inputs:
            if each.made_by:
                self._framework.seed(0)
            names[each.name] = self.scope.evaluate(each.code(self._framework, is_draft=True))
            if not each.made_by:
                self.variables[each.name] = self._described(each.name, None)
        operands = self.operands(line)
        if not self._is_defined(line, [self.variables[name] for name in operands]):
            return None
        writes = self._writes_to(operands)
        result = self.scope.evaluate(line.expression)
        self._is_spoilt = self._framework.writes_in_place
        written = [name for name in operands if self._is_spoilt and self._has_changed(name)]
        self._is_spoilt = bool(written)
        if written:
            is_alone = result is None or result is names[written[0]]
            return line._replace(results=()) if is_alone and self._wrote(line, written) else None
        is_operand = any(result is names[name] for name in operands)
        if writes != self._writes_to(operands) or (line.operation.kind == "writes" and is_operand):
            return None  # it has changed nothing
        is_several = isinstance(result, (list, tuple))
        results = list(result) if is_several else [result]
        if not is_several < len(results) <= _MOST_RESULTS or (is_named and not line.results):
            return None
        own = line.results if is_named else [f"v{len(self.lines)}_{n}" for n in range(len(results))]
        for name, value in zip(own, results, strict=True):
            names[name] = value
            self.variables[name] = self._described(name, len(self.lines))
            if not self._is_fit(self.variables[name], line):
                return None
        return line._replace(results=tuple(own))

    def _writes_to(self, operands: Sequence[str]) -> list[int]:
        """torch counts them, even those that leave the values as they were."""
        return [getattr(self.scope.names[name], "_version", 0) for name in operands]

    def _described(self, name: str, line: int | None) -> Variable:
        live = self.scope.names[name]
        sizes, dtype = self._framework.describe(live)
        shape = tuple(size or 0 for size in sizes)
        if not self._framework.is_plain_tensor(live) or not 0 < math.prod(shape) <= MOST_ELEMENTS:
            raise ValueError(name)
        memory = memory_of(live) or id(live)
        self._alive.append(live)
        owner = next((x.owner for x in self.variables.values() if x.memory == memory), name)
        return Variable(
            shape, dtype, self._elements(live), _layout(live, shape), memory, owner, line
        )

    def _has_changed(self, name: str) -> bool:
        live, known = self.scope.names[name], self.variables[name]
        form = tuple(live.shape), _layout(live, known.shape), memory_of(live) or id(live)
        if form != (known.shape, known.layout, known.memory):
            raise ValueError("a tensor has been given another shape or memory in place")
        now = self._elements(live)
        return bool(now != known.numbers and str(now) != str(known.numbers))

    def _wrote(self, line: Line, written: Sequence[str]) -> bool:
        """Whether each element was written once, and none of them was also read elsewhere."""
        target = self.variables[written[0]]
        is_input = self.variables[target.owner].line is None
        if written[1:] or target.layout == "expanded" or is_input > self.limits.may_write_inputs:
            return False
        aliases = [x for name, x in self.variables.items() if name != x.owner == target.owner]
        if any(MAY_COPY in self.lines[x.line or 0].operation.traits for x in aliases):
            return False
        self.targets[len(self.lines)] = written[0]
        for name, old in self.variables.items():
            if old.owner == target.owner:
                self.variables[name] = self._described(name, old.line)
        sources = [self.variables[x] for x in self.operands(line) if x != written[0]]
        is_wiped = len(set(self.variables[written[0]].numbers)) == 1 and not sources
        if is_wiped and target.line == len(self.lines) - 1:  # the last step would count for nothing
            return False
        return self._is_fit(self.variables[written[0]], line) and all(
            _holds(target.dtype, source) for source in sources
        )

    def _is_defined(self, line: Line, operands: Sequence[Variable]) -> bool:
        traits = line.operation.traits
        repeating = [x for x in operands if len(set(map(str, x.numbers))) < len(x.numbers)]
        if "breaks ties freely" in traits and repeating:
            return False
        if MAY_DRAW in traits and not any("float" in x.dtype for x in operands):
            return False
        if "writes by strides" in traits and operands[0].layout:  # and so perhaps beyond the view
            return False
        return "scatters" not in traits or not any("int" in x.dtype for x in repeating)

    def _is_fit(self, made: Variable, line: Line) -> bool:
        finite = [abs(x) for x in made.numbers if cmath.isfinite(x)]
        is_tame = len(finite) >= _LEAST_FINITE * len(made.numbers) and max(finite) <= _LARGEST
        sources = [self.variables[name] for name in self.operands(line)]
        is_sound = _is_sound(made, sources, line.operation.traits)
        return is_tame and is_sound and made.dtype in self.limits.dtypes


def scope_for(imports: Sequence[str], framework: Framework) -> Scope:
    """A draft's inputs may be spelled through another framework, as jax's are through NumPy."""
    loaded = [line for each in frameworks.loaded() for line in each.import_lines]
    return Scope("\n".join([*loaded, *preamble(imports, framework)]))


def _is_sound(made: Variable, sources: Sequence[Variable], traits: Sequence[str]) -> bool:
    """False for results that show their step to have done something undefined."""
    if "reinterprets" in traits and made.dtype == "bool":  # of bytes other than 0 and 1
        return False
    if "writes by strides" in traits:  # which overlap, if an element is lost
        return Counter(sources[-1].numbers) <= Counter(made.numbers)
    return "casts" not in traits or all(_holds(made.dtype, x) for x in sources)


def _holds(dtype: str, source: Variable) -> bool:
    """What a float becomes in an integer that has no room for it is undefined."""
    if "int" not in dtype or "float" not in source.dtype:
        return True
    least, most = 0 if dtype[0] == "u" else -127, 127 if dtype.endswith("t8") else _LARGEST
    return all(least * most / 127 <= x <= most for x in source.numbers)


def _layout(live: Any, shape: Shape) -> str:
    if not hasattr(live, "stride"):
        return ""
    axes = [(step, size) for step, size in zip(live.stride(), shape, strict=True) if size > 1]
    reach = 1
    for step, size in sorted(axes):
        if step < reach:
            return "expanded"
        reach += step * (size - 1)
    if axes != sorted(axes, reverse=True):
        return "transposed"
    return "part" if reach > math.prod(shape) or live.storage_offset() else ""
