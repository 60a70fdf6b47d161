"""What a comparison must have run before it may pass: each statement that only one side has, and
each such condition both ways.

Other names for variables and other words in an error are nothing new.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from everycall.analyzer.checks.commit.edits import Edit
from everycall.analyzer.checks.commit.modules import Definition
from everycall.analyzer.checks.probe.conditions import Condition
from everycall.lib_scraping.calls import syntax


@dataclass(frozen=True)
class Goal:
    """A statement that is to be run, with something true at that moment if `holds` is given."""

    edit: Edit
    side: int
    file: str
    lines: range
    text: str
    """The statement, or the part of a condition that this is about."""
    outcome: bool | None = None
    holds: str = ""

    def __str__(self) -> str:
        text = self.text.partition("\n")[0]
        if self.outcome is None:
            return f"runs `{text}`"
        return f"makes `{text}` {str(self.outcome).lower()}"

    def condition(self, path: str) -> Condition:
        return Condition(path, self.lines[0], self.lines[-1], self.holds)


def goals_of(edits: Sequence[Edit]) -> list[Goal]:
    """Code that has moved from one of these functions to another is not new either."""
    functions = [[own for edit in edits if (own := edit.sides[side])] for side in (0, 1)]
    variables = [{n for f in own for n in syntax.all_bound_names(f.node)} for own in functions]
    renamed = variables[0] ^ variables[1]

    def gist(goal: Goal) -> str:
        text = re.sub(r"^(raise [\w.]+)\(.*", r"\1", goal.text, flags=re.DOTALL)
        return re.sub(r"""(?<![\w.'"])\w+""", lambda m: "_" if m[0] in renamed else m[0], text)

    every = [[*(goal for edit in edits for goal in _goals(edit, side))] for side in (0, 1)]
    known = [{*map(gist, own)} for own in every]
    return [goal for side in (1, 0) for goal in every[side] if gist(goal) not in known[1 - side]]


def _goals(edit: Edit, side: int) -> Iterator[Goal]:
    if not (function := edit.sides[side]):
        return
    for lines, node, _ in function.statements:
        if not isinstance(node, ast.Pass | ast.FunctionDef):
            yield Goal(edit, side, function.file, lines, ast.unparse(node))
        for part, reached in _parts_of_conditions(node, function):
            text = ast.unparse(part)
            for outcome in (True, False):
                holds = " and ".join([*reached, f"{'not ' * (not outcome)}({text})"])
                yield Goal(edit, side, function.file, lines, text, outcome, holds)


def _parts_of_conditions(
    statement: ast.AST, function: Definition
) -> Iterator[tuple[ast.expr, list[str]]]:
    """A part that reads no variable, as one about a version, is the same for every call."""
    variables = syntax.all_bound_names(function.node)
    for node in syntax.in_own_scope(statement):
        if isinstance(node, ast.If | ast.While | ast.IfExp):
            parts = _parts(node.test, [])
            yield from (each for each in parts if syntax.free_names(each[0]) & variables)


def _parts(test: ast.expr, reached: list[str]) -> Iterator[tuple[ast.expr, list[str]]]:
    """What `and`, `or` and `not` join, each with what must hold for Python to evaluate it."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            yield from _parts(operand, reached)
        case ast.BoolOp(operator, values):
            for value in values:
                yield from _parts(value, reached)
                negation = "not " * isinstance(operator, ast.Or)
                reached = [*reached, f"{negation}({ast.unparse(value)})"]
        case _:
            yield test, reached
