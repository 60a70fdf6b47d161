"""Starts for a method, on an object that has been through the call of an earlier one."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import found_at, last_part, resolve
from everycall.lib_scraping.calls.parse import bind, parse_last_call
from everycall.lib_scraping.calls.program import OBJECT, RECEIVER, Program, Step
from everycall.lib_scraping.calls.signature import Parameter
from everycall.lib_scraping.calls.values import Code, Value
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.search import starts
from everycall.lib_scraping.probe.search.guess.values import Guesser
from everycall.lib_scraping.probe.search.problem import Problem
from everycall.lib_scraping.probe.search.related.order import CALL, STATE, earlier_methods
from everycall.lib_scraping.probe.search.starts import Target
from everycall.lib_scraping.probe.signatures.read import signatures_of


@dataclass(frozen=True)
class History:
    """An object and the steps that it has been through."""

    before: tuple[str, ...]
    """The statements that make the object and take all steps but the last."""
    variable: str
    last: Step
    feeds: bool

    def receiver(self, result: str = "", shared: str = "") -> Code:
        """`result` names what the last step returns, and `shared` its first argument."""
        lines, step = list(self.before), replace(self.last, on=self.variable)
        for name, value in itertools.islice(step.arguments.items(), bool(shared)):
            lines.append(f"{shared} = {value.text}")
            step = replace(step, arguments={**step.arguments, name: Code(shared)})
        made = Program((step,)).code(Plain())
        return Code("\n".join([*lines, f"{result} = {made}" if result else made, self.variable]))

    def unused(self, word: str) -> str:
        return syntax.unused_name(word, syntax.bound_names(syntax.module("\n".join(self.before))))


def after_earlier_steps(problem: Problem) -> Iterator[Program]:
    target, guesser = problem.target, problem.guesser
    if target.kind != "method" or guesser.framework.is_tensor_type(target.owner):
        return
    for first in itertools.islice(starts.from_signature(target, guesser), 1):
        for history in _histories(_class_of(first[0, RECEIVER], target), problem):
            yield from _continued(history, first, problem)


def _class_of(receiver: Value, target: Target) -> str:
    """An abstract class's method is called on one of its subclasses."""
    maker = parse_last_call(receiver.text).steps[0].callee if isinstance(receiver, Code) else None
    cls = found_at(maker) if maker else None
    is_subclass = isinstance(cls, type) and resolve(target.owner) in cls.__mro__
    return maker if maker and is_subclass else target.owner


def _histories(cls: str, problem: Problem) -> Iterator[History]:
    method = last_part(problem.target.name)
    for earlier, feeds in earlier_methods(resolve(cls), method, problem.complaint()):
        target = Target(cls, "class") if earlier == CALL else Target(f"{cls}.{earlier}", "method")
        call = parse_last_call(problem.earlier_call(target) or "None", target.kind)
        # Neither one that is only constructed, nor one that is called on the class itself.
        if len(call.steps) > 1 and (made := _named(call.code(Plain(), len(call.steps) - 1))):
            signature = signatures_of(resolve(f"{cls}.{earlier}"))[0]
            own = replace(signature, parameters=signature.parameters[1:], names_are_real=False)
            yield History(*made, bind(call.steps[-1], own), feeds)


def _named(code: str) -> tuple[tuple[str, ...], str] | None:
    """Statements that leave the object that some code makes in a variable, and that variable."""
    *before, last = syntax.statements(code)
    variables = syntax.bound_names(syntax.module(code))
    if last in variables:
        return tuple(before), last
    name = syntax.unused_name(OBJECT, variables)
    return ((*before, f"{name} = {last}"), name) if syntax.opening(syntax.parse(last)) else None


def _continued(history: History, first: Program, problem: Problem) -> Iterator[Program]:
    """The target's call after a history. `first` is the first guess for it on a new object."""
    target, earlier = problem.target, dict(history.last.arguments)
    # The 10 of `sample(10)` is no input for `filter`.
    placed = enumerate(earlier.values())
    lent = earlier | {f"#{place}": value for place, value in placed if not value.text.isdigit()}
    needed = [p for p in target.signatures[0].parameters if p.required and p.kind != "variadic"]

    def start(receiver: Code, borrowed: dict[str, Value]) -> Program:
        lender = replace(problem.guesser, borrowed=borrowed)
        step = next(lender.first_steps(f".{last_part(target.name)}", target.signatures))
        return first.set((0, RECEIVER), receiver).with_step(1, step)

    plain = start(history.receiver(), lent)
    if not history.feeds:
        yield plain
    if needed:
        for result, fed in _feedings(history, needed):
            yield start(history.receiver(result), lent | fed)
    yield plain
    if needed and "#0" in lent:  # an encoder knows only what it has seen
        shared = history.unused("data")
        same = {key: Code(shared) for key, value in lent.items() if value is lent["#0"]}
        yield start(history.receiver(shared=shared), lent | same)
    for example in (*problem.examples[:1], first):
        yield first.set((0, RECEIVER), history.receiver()).with_step(1, example.steps[-1])


def _feedings(history: History, needed: list[Parameter]) -> Iterator[tuple[str, dict[str, Value]]]:
    """A name for the last result, and the parameters that get it or its parts."""
    states = [parameter.name for parameter in needed if STATE.fullmatch(parameter.name)]
    objects = [parameter.name for parameter in needed if parameter.type.kind == "instance"]
    taker = (states or objects or [needed[0].name])[0]
    result = history.unused("state" if states else "result")
    yield result, {taker: Code(result)}
    if history.feeds:
        yield from ((result, {taker: Code(f"{result}[{at}]")}) for at in (0, 1))


def with_own_state(outcome: Outcome, step: Step, guesser: Guesser) -> Iterator[Program]:
    """A layer that keeps its state outside itself is called with `State(layer)`."""
    made, needed = outcome.call, (p for p in step.signature.parameters if p.name in step.arguments)
    for state in (p for p in needed if STATE.fullmatch(p.name) and p.type.kind == "instance"):
        if len(made.steps) == 1 and (cls := guesser.objects.path_of(state.type.detail)):
            named = made.with_step(0, replace(made.steps[0], name=OBJECT)).then(step)
            yield named.set((1, state.name), Code(f"{cls}({OBJECT})"))
