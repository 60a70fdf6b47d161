"""What an edit touches: the names and constants of its lines, and of the conditions around them."""

import ast
import contextlib
import itertools
import math
import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from everycall.analyzer.checks.commit.edits import Edit
from everycall.analyzer.checks.commit.modules import Definition

Constant = str | bytes | int | float | bool | None

_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}
_LONGEST_WORD, _LARGEST_EXPONENT, _MOST_LOOKUPS = 40, 400, 4
_SIZES = {"len", "shape", "size", "numel"}


@dataclass
class Clues:
    words: set[str] = field(default_factory=set)
    """Variables and attributes, without leading underscores."""
    constants: list[Constant] = field(default_factory=list)
    """Each number comes with its neighbours, which lie on either side of a condition."""
    compared: dict[str, list[Constant]] = field(default_factory=dict)
    """By variable, those among them that it is compared with."""
    sizes: list[int] = field(default_factory=list)
    """Those that a length is compared with."""
    floats: set[str] = field(default_factory=set)
    """The parameters that are annotated as taking a float."""
    has_threshold: bool = False


def clues_of(edits: Iterable[Edit]) -> Clues:
    clues = Clues()
    for edit in edits:
        for side, changed in zip(edit.sides, edit.changed, strict=True):
            if side:
                typed = (each for each in ast.walk(side.node.args) if isinstance(each, ast.arg))
                clues.floats |= {
                    a.arg for a in typed if a.annotation and "float" in _words(a.annotation)
                }
                for node in _touched(side, [each.start for each in changed]):
                    _note(node, side.constants, clues)
    numbers = [each for each in clues.constants if type(each) is int and 1 < each < 1000][:6]
    # As for `n % 7 == 0 and n > 20`.
    clues.constants += [a * b for a, b in itertools.combinations(numbers[::3], 2)]
    clues.constants = distinct(clues.constants)
    return clues


def distinct(values: Iterable[Constant]) -> list[Constant]:
    """For Python, 1 equals True."""
    return [*{repr(value): value for value in values}.values()]


def _touched(function: Definition, changed: list[int]) -> Iterator[ast.AST]:
    """The expressions of the changed statements, and the tests of the blocks that hold those."""
    for node in ast.walk(function.node):
        if isinstance(node, ast.stmt) and not isinstance(node, ast.Raise):
            is_own = node.lineno in changed and node is not function.node
            holds = any(node.lineno <= line <= (node.end_lineno or 0) for line in changed)
            if is_own or (holds and isinstance(node, ast.If | ast.While | ast.Match)):
                yield from (
                    each for each in ast.iter_child_nodes(node) if isinstance(each, ast.expr)
                )
            if holds and isinstance(node, ast.Match):
                yield from (case.pattern for case in node.cases)


def _note(tree: ast.AST, known: Mapping[str, ast.expr], clues: Clues) -> None:
    for node in ast.walk(tree):
        if isinstance(node, ast.Compare):
            parts = [node.left, *node.comparators]
            values = [near for part in parts for each in _in(part, known) for near in _near(each)]
            clues.constants += values
            clues.has_threshold |= any(
                type(op) in (ast.Lt, ast.LtE, ast.Gt, ast.GtE) for op in node.ops
            )
            if (words := _words(node)) & _SIZES:
                clues.sizes += [each for each in values if type(each) is int and each >= 0]
                continue
            for word in sorted(words):
                clues.compared[word] = distinct([*clues.compared.get(word, ()), *values])
    clues.words |= _words(tree)
    clues.constants += [near for each in _in(tree, known) for near in _near(each)]


def _words(tree: ast.AST) -> set[str]:
    names = (getattr(node, "id", None) or getattr(node, "attr", "") for node in ast.walk(tree))
    return {name.lstrip("_") for name in names if name}


def _in(node: ast.AST, known: Mapping[str, ast.expr], lookups: int = 0) -> Iterator[Constant]:
    """The constants in some code, and in the module's constants and tables that it names."""
    name = node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")
    with contextlib.suppress(ValueError, TypeError, ArithmeticError):
        yield _computed(node)
        return
    if name in known and lookups < _MOST_LOOKUPS:
        yield from _in(known[name], known, lookups + 1)
    elif not isinstance(node, ast.JoinedStr):
        for child in ast.iter_child_nodes(node):
            yield from _in(child, known, lookups)


def _computed(node: ast.AST) -> Any:
    match node:
        case ast.Constant(int() | float() | None as value):
            return value
        case ast.Constant(str() | bytes() as text) if len(text) <= _LONGEST_WORD:
            return text
        case ast.UnaryOp(ast.USub(), operand):
            return -_computed(operand)
        case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
            a, b = _computed(left), _computed(right)
            is_small = abs(b) <= _LARGEST_EXPONENT or not isinstance(op, ast.Pow | ast.LShift)
            if (
                is_small
                and math.isfinite(a)
                and math.isfinite(result := _ARITHMETIC[type(op)](a, b))
            ):
                return result
    raise ValueError("not a constant")


def _near(value: Constant) -> list[Constant]:
    if type(value) is int:
        return [value, value + 1, value - 1]
    if type(value) is float and math.isfinite(value):
        return [value, float(f"{value * 1.01:.4g}"), float(f"{value * 0.99:.4g}")]
    return [] if type(value) is float else [value]
