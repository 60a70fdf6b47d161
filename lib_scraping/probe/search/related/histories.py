"""Starts for a method, on an object that has been through the call of an earlier one."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import attribute_of, found_at, last_part, resolve
from everycall.lib_scraping.calls.parse import bind, parse_last_call
from everycall.lib_scraping.calls.program import OBJECT, RECEIVER, Program, Step
from everycall.lib_scraping.calls.signature import Parameter
from everycall.lib_scraping.calls.values import Code, Value
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.search.guess.values import Guesser
from everycall.lib_scraping.probe.search.related.order import CALL, STATE, earlier_methods, makes
from everycall.lib_scraping.probe.search.starts import Target
from everycall.lib_scraping.probe.signatures.read import signatures_of

Derive = Callable[[Target], "str | None"]
"""Gives the code of a whole call of a target, if a search finds one."""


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


def histories(cls: str, method: str, error: str, derive: Derive) -> Iterator[History]:
    for earlier, feeds in earlier_methods(resolve(cls), method, error):
        target = Target(cls, "class") if earlier == CALL else Target(f"{cls}.{earlier}", "method")
        call = parse_last_call(derive(target) or "None", target.kind)
        # Neither one that is only constructed, nor one that is called on the class itself.
        if len(call.steps) > 1 and (made := _named(call.code(Plain(), len(call.steps) - 1))):
            signature = signatures_of(resolve(f"{cls}.{earlier}"))[0]
            own = replace(signature, parameters=signature.parameters[1:], names_are_real=False)
            yield History(*made, bind(call.steps[-1], own), feeds)


def after_with_block(receiver: Value, cls: str) -> Iterator[History]:
    """A profiler or a recorder has its results once it has been entered and left."""
    is_manager = isinstance(receiver, Code) and hasattr(resolve(cls), "__exit__")
    if is_manager and (made := _named(receiver.text)):
        before, variable = made
        leaving = parse_last_call(f"{variable}.__exit__(None, None, None)", "method").steps[-1]
        yield History((*before, f"{variable}.__enter__()"), variable, leaving, False)


def _named(code: str) -> tuple[tuple[str, ...], str] | None:
    """Statements that leave the object that some code makes in a variable, and that variable."""
    *before, last = syntax.statements(code)
    variables = syntax.bound_names(syntax.module(code))
    if last in variables:
        return tuple(before), last
    name = syntax.unused_name(OBJECT, variables)
    return ((*before, f"{name} = {last}"), name) if syntax.opening(syntax.parse(last)) else None


def class_of(receiver: Value, target: Target) -> str:
    """An abstract class's method is called on one of its subclasses."""
    maker = receiver.text.partition("(")[0] if isinstance(receiver, Code) else ""
    cls = found_at(maker) if maker.replace(".", "").isidentifier() else None
    return maker if isinstance(cls, type) and resolve(target.owner) in cls.__mro__ else target.owner


def continued(
    history: History, target: Target, first: Program, examples: Sequence[Program], guesser: Guesser
) -> Iterator[Program]:
    """The target's call after a history. `first` is the first guess for it on a new object."""
    earlier: dict[str, Value] = dict(history.last.arguments)
    # The 10 of `sample(10)` is no input for `filter`.
    placed = enumerate(earlier.values())
    lent = earlier | {f"#{place}": value for place, value in placed if not value.text.isdigit()}
    needed = [p for p in target.signatures[0].parameters if p.required and p.kind != "variadic"]

    def start(receiver: Code, borrowed: dict[str, Value]) -> Program:
        lender = replace(guesser, borrowed=borrowed)
        step = next(lender.first_steps(f".{last_part(target.name)}", target.signatures))
        return first.set((0, RECEIVER), receiver).with_step(1, step)

    plain = start(history.receiver(), lent)
    if not history.feeds:
        yield plain
    if needed:
        for result, fed in _feedings(history, needed):
            yield start(history.receiver(result), lent | fed)
    yield plain
    if (
        needed and "#0" in lent and "rand" in lent["#0"].text
    ):  # an encoder knows only what it has seen
        shared = history.unused("data")
        same = {key: Code(shared) for key, value in lent.items() if value is lent["#0"]}
        yield start(history.receiver(shared=shared), lent | same)
    for example in (*examples[:1], first):
        yield first.set((0, RECEIVER), history.receiver()).with_step(1, example.steps[-1])


def _feedings(history: History, needed: list[Parameter]) -> Iterator[tuple[str, dict[str, Value]]]:
    """A name for the last result, and the parameters that get it or its parts."""
    states = [parameter.name for parameter in needed if STATE.fullmatch(parameter.name)]
    objects = [parameter.name for parameter in needed if parameter.type.kind == "instance"]
    named = [p.name for p in needed if makes(history.last.callee or "", p.name)]
    taker = (named or states or objects or [needed[0].name])[0]
    result = history.unused("state" if states else "result")
    yield result, {taker: Code(result)}
    if history.feeds:
        parts = [Code(f"{result}[0]"), Code(f"{result}[1]")]
        yield from ((result, {taker: part}) for part in parts)
        for names in itertools.permutations(p.name for p in needed[:2]) if needed[1:] else ():
            yield result, dict(zip(names, parts, strict=True))


def with_own_state(outcome: Outcome, step: Step, guesser: Guesser) -> Iterator[Program]:
    """A layer that keeps its state outside itself is called with `State(layer)`."""
    made, can_start = outcome.call, callable(attribute_of(outcome.results[-1], "init_state"))
    for parameter in step.signature.parameters if len(made.steps) == 1 else ():
        if STATE.fullmatch(parameter.name) and parameter.name in step.arguments:
            is_class = parameter.type.kind == "instance"
            cls = guesser.objects.path_of(parameter.type.detail) if is_class else None
            named = made.with_step(0, replace(made.steps[0], name=OBJECT)).then(step)
            for code in [f"{cls}({OBJECT})"] * bool(cls) + [f"{OBJECT}.init_state()"] * can_start:
                yield named.set((1, parameter.name), Code(code))
