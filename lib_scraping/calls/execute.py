"""The one way to run a program: step by step, and each argument on its own, as its text would."""

from __future__ import annotations

import ast
import functools
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from types import CodeType
from typing import Any, NamedTuple

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.program import Program, Slot, has_statements
from everycall.lib_scraping.calls.values import Speller

FILE = "<call>"
"""What tracebacks name as the file of a call's own code."""


class Scope:
    """The names that a program can use."""

    def __init__(self, preamble: str = "", given: Mapping[str, Any] | None = None) -> None:
        self._imported: dict[str, Any] = {"__name__": "__main__", **(given or {})}
        for part in _compiled(preamble):
            eval(part, self._imported)
        self.forget_variables()

    def forget_variables(self) -> None:
        self.names = dict(self._imported)

    def evaluate(self, code: str) -> Any:
        """Run statements, and give the value of the last one if that is an expression."""
        return self._run(_compiled(code))

    def _run(self, parts: tuple[CodeType, ...]) -> Any:
        for part in parts:
            value = eval(part, self.names)
        return value


@functools.lru_cache(maxsize=4096)
def _compiled(code: str) -> tuple[CodeType, ...]:
    return compile_program(syntax.module(code))


def compile_program(tree: ast.Module) -> tuple[CodeType, ...]:
    """Its statements, and apart from them its last expression, so that this gives a value."""
    match tree.body:
        case [*earlier, ast.Expr(last)]:
            value = compile(ast.Expression(last), FILE, "eval", dont_inherit=True)
            return (_executable(earlier), value) if earlier else (value,)
    return (_executable(tree.body),)


def _executable(statements: list[ast.stmt]) -> CodeType:
    return compile(ast.Module(statements, []), FILE, "exec", dont_inherit=True)


class Invocation(NamedTuple):
    """A step whose arguments are evaluated, and which is yet to be made."""

    owner: Any
    """The function itself, or the object that has it as `method`."""
    method: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @property
    def function(self) -> Any:
        return getattr(self.owner, self.method) if self.method else self.owner

    def __call__(self) -> Any:
        return self.function(*self.args, **self.kwargs)


@dataclass
class Execution:
    """A call under way. After a failure, it tells how far the call got."""

    call: Program
    _: KW_ONLY
    stage: int = 0
    """The step that was reached."""
    given: dict[Slot, Any] = field(default_factory=dict)
    """The arguments that were evaluated."""
    unevaluated: Slot | None = None
    """The argument whose own code failed."""
    results: list[Any] = field(default_factory=list)
    """What each finished step returned."""

    def next_step(self, scope: Scope, speller: Speller) -> Invocation:
        """The caller makes the step, and adds what it returns to `results`."""
        self.stage, steps = len(self.results), self.call.flat.steps
        if self.results and (name := steps[self.stage - 1].name):
            scope.names[name] = self.results[-1]
        step, args, kwargs = steps[self.stage], list[Any](), dict[str, Any]()
        if step.before:
            own = self.call.steps[self.stage].arguments
            self.unevaluated = next(((self.stage, n) for n in own if has_statements(own[n])), None)
            scope.evaluate("\n".join(step.before))
        for name, by_name, value in step.written():
            self.unevaluated, code = (self.stage, name), speller.spell(value)
            given = self.given[self.unevaluated] = scope.evaluate(code.lstrip("*"))
            if by_name or code.startswith("**"):
                kwargs.update({name: given} if by_name else given)
            else:
                args += given if code.startswith("*") else [given]
        self.unevaluated = None
        if step.callee is None:
            return Invocation(lambda value: value, "", tuple(args), {})
        if not step.on and not step.is_chained:
            return Invocation(scope.evaluate(step.callee), "", tuple(args), kwargs)
        *path, method = step.callee.lstrip(".").split(".")
        owner = scope.names[step.on] if step.on else self.results[-1]
        return Invocation(functools.reduce(getattr, path, owner), method, tuple(args), kwargs)

    def last_step(self, scope: Scope, speller: Speller) -> Invocation:
        """Make every step but the last."""
        while len(self.results) < len(self.call.steps) - 1:
            self.results.append(self.next_step(scope, speller)())
        return self.next_step(scope, speller)
