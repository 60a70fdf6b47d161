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
from everycall.lib_scraping.calls.names import last_part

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
_MEANT_BY = {"List": ["list"], "Tuple": ["tuple"], "Sequence": ["list", "tuple"]}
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
    types: dict[str, list[str]] = field(default_factory=dict)
    """By variable, the types that its annotation or an `isinstance` names."""
    has_threshold: bool = False


def clues_of(edits: Iterable[Edit]) -> Clues:
    clues = Clues()
    for edit in edits:
        for side, changed in zip(edit.sides, edit.changed, strict=True):
            if side:
                for name, kind in _typed(side):
                    clues.types[name] = [*dict.fromkeys([*clues.types.get(name, ()), kind])]
                known = {**side.constants, **_local_constants(side)}
                for node in _touched(side, [each.start for each in changed]):
                    _note(node, known, clues)
    numbers = [each for each in clues.constants if type(each) is int and 1 < each < 1000][:6]
    # As for `n % 7 == 0 and n > 20`.
    clues.constants += [a * b for a, b in itertools.combinations(numbers[::3], 2)]
    clues.constants = distinct(clues.constants)
    return clues


def distinct(values: Iterable[Constant]) -> list[Constant]:
    """For Python, 1 equals True."""
    return [*{repr(value): value for value in values}.values()]


def _typed(function: Definition) -> Iterator[tuple[str, str]]:
    for node in ast.walk(function.node):
        match node:
            case ast.arg(name, ast.expr() as kinds) | ast.Call(
                ast.Name("isinstance"), [ast.Name(name), kinds]
            ):
                yield from ((name, kind) for kind in _types_in(kinds))


def _types_in(node: ast.expr) -> list[str]:
    """The members of a union, without what they contain."""
    match node:
        case ast.BinOp(left, _, right):
            return _types_in(left) + _types_in(right)
        case ast.Tuple(members):
            return [kind for member in members for kind in _types_in(member)]
        case ast.Subscript(outer, inner) if _types_in(outer) in (["Union"], ["Optional"]):
            return _types_in(inner) + ["None"] * (_types_in(outer) == ["Optional"])
        case ast.Subscript(outer):
            return _types_in(outer)
    name = last_part(ast.unparse(node))
    return _MEANT_BY.get(name, [name])


def _local_constants(function: Definition) -> dict[str, ast.expr]:
    """Numbers that the function keeps in variables, such as a default for `eps`."""
    given = function.node.args
    pairs = [
        *zip(reversed(given.posonlyargs + given.args), reversed(given.defaults), strict=False),
        *zip(given.kwonlyargs, given.kw_defaults, strict=True),
    ]
    found = {each.arg: default for each, default in pairs if default}
    for node in ast.walk(function.node):
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant() | ast.IfExp() as value):
                found[name] = value
    return found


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
