"""The one way to run a call: step by step, and each argument on its own, as its text would."""

from __future__ import annotations

import functools
from dataclasses import KW_ONLY, dataclass, field
from types import CodeType
from typing import Any, NamedTuple

from everycall.lib_scraping.calls.model import Call, Slot
from everycall.lib_scraping.calls.values import Speller

FILE = "<call>"
"""What tracebacks name as the file of a call's own code."""


class Scope:
    """The names that a call's code can use."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.names = names

    def evaluate(self, code: str) -> Any:
        return eval(_compiled(code), self.names)


@functools.lru_cache(maxsize=4096)
def _compiled(code: str) -> CodeType:
    return compile(code, FILE, "eval")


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

    call: Call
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
        self.stage = len(self.results)
        finished = zip(self.call.steps, self.results, strict=False)
        scope.names.update((step.name, result) for step, result in finished if step.name)
        step, args, kwargs = self.call.steps[self.stage], [], {}
        for name, by_name, value in step.written():
            self.unevaluated = (self.stage, name)
            given = self.given[self.unevaluated] = scope.evaluate(speller.spell(value))
            if by_name:
                kwargs[name] = given
            else:
                args.append(given)
        self.unevaluated = None
        if step.callee is None:
            return Invocation(lambda value: value, "", tuple(args), {})
        if not self.results:
            return Invocation(scope.evaluate(step.callee), "", tuple(args), kwargs)
        *path, method = step.callee.lstrip(".").split(".")
        owner = scope.names[step.on] if step.on else self.results[-1]
        return Invocation(functools.reduce(getattr, path, owner), method, tuple(args), kwargs)

    def last_step(self, scope: Scope, speller: Speller) -> Invocation:
        """Make every step but the last."""
        while len(self.results) < len(self.call.steps) - 1:
            self.results.append(self.next_step(scope, speller)())
        return self.next_step(scope, speller)
