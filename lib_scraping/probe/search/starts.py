"""The calls that a search begins with: from examples, from the signature, from a sibling."""

from __future__ import annotations

import ast
import enum
import inspect
import itertools
import re
import types
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.introspection import is_class_level
from everycall.lib_scraping.calls.names import (
    attribute_of,
    definition_of,
    found_at,
    last_part,
    resolve,
    root_of,
)
from everycall.lib_scraping.calls.parse import bind, parse_last_call
from everycall.lib_scraping.calls.program import RECEIVER, Program, Step, receiver_step
from everycall.lib_scraping.calls.signature import Parameter, Signature, Type
from everycall.lib_scraping.calls.values import Code, Tensor
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.examples import reduce
from everycall.lib_scraping.probe.examples.written import Script
from everycall.lib_scraping.probe.search.context import Context
from everycall.lib_scraping.probe.search.guess import libraries
from everycall.lib_scraping.probe.search.guess.values import Guesser
from everycall.lib_scraping.probe.signatures.read import doc_of, signatures_of, without_receiver
from everycall.lib_scraping.probe.verify import forms

_STATIC_BUILTINS = (types.ClassMethodDescriptorType, types.BuiltinFunctionType)
_LARGE, _LONG, _LONGEST = 20_000, 300, 2000
_FACTORIES = re.compile(
    r"identity|default|random|zeros|empty|create|build|get|(from|create)_\w+|make\w*"
)


@dataclass
class Target:
    name: str
    kind: str

    @classmethod
    def named(cls, name: str) -> Target:
        if isinstance(resolve(name.rpartition(".")[0] or name), type):
            return cls(name, "method")
        return cls(name, "class" if isinstance(resolve(name), type) else "function")

    @cached_property
    def thing(self) -> Any:
        return resolve(self.name)

    @property
    def owner(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def near(self) -> str:
        """The name beside which an example's undefined names are looked up."""
        return self.owner if self.kind == "method" else self.name

    @property
    def doc(self) -> str:
        """A method's comes after its class's."""
        around = doc_of(resolve(self.owner)) if self.kind == "method" else ""
        return f"{around}\n{doc_of(self.thing)}"

    @property
    def needs_instance(self) -> bool:
        owner, word = resolve(self.owner), last_part(self.name)
        is_builtin = isinstance(inspect.getattr_static(owner, word, None), _STATIC_BUILTINS)
        return self.kind == "method" and not is_builtin and not is_class_level(owner, word)

    def can_receive(self, call: Program, framework: Framework) -> bool:
        """Rules change any argument, and only some values can stand before a method."""
        receiver = call[0, RECEIVER] if call.steps[0].callee is None else Code("")
        is_tensor = isinstance(receiver, Tensor) and framework.is_tensor_type(self.owner)
        return is_tensor or (isinstance(receiver, Code) and not receiver.text.startswith("lambda"))

    @cached_property
    def signatures(self) -> list[Signature]:
        if self.kind != "method":
            return signatures_of(self.thing)
        found = signatures_of(self.thing)
        return list(map(without_receiver, found)) if self.needs_instance else found


def from_docstring(target: Target, context: Context, guesser: Guesser) -> list[Program]:
    if last_part(target.name) not in (doc := target.doc):
        return []
    return from_script(reduce.statements_in(doc), target, context, guesser, is_sketch=True)


def from_script(
    statements: list[ast.stmt],
    target: Target,
    context: Context,
    guesser: Guesser,
    is_sketch: bool = False,
) -> list[Program]:
    """The calls of the target in some code, with whatever follows each in its chain.

    Each comes with the steps that it needs, and then with every variable written out. For a
    docstring, which `is_sketch`, the second form comes first.
    """
    look_up = context.looking_up_near(target.near)
    written = Script(statements, target.name, target.kind, look_up).slices()
    reduced = map(ast.unparse, reduce.Reducer(target.name, target.kind, look_up).calls(statements))
    several = [code for code in written if "\n" in code]
    calls = []
    for code in dict.fromkeys([*reduced, *several] if is_sketch else [*several, *reduced]):
        # What `empty` holds changes from run to run.
        steady = code if "empty" in target.name else re.sub(r"(?<=.)\.empty\(", ".zeros(", code)
        if len(code) <= _LONGEST and (call := _start_from(steady, target, guesser)):
            calls.append(call)
    codes = [call.code(guesser.framework) for call in calls]
    # `C(args)` adds nothing to `C(args)(x)`.
    return [d for d, code in zip(calls, codes, strict=True) if not _is_continued(code, codes)]


def _start_from(code: str, target: Target, guesser: Guesser) -> Program | None:
    """With the target's arguments matched to its parameters, so that rules can change them."""
    call = parse_last_call(code, target.kind)
    first = call.steps[0]
    if call.ends_in_a_value:
        return call
    if any("._" in (step.callee or "") for step in call.steps[1:]) and target.kind != "method":
        return None
    if target.kind == "method":
        receiver = receiver_step(_receiver_parameter(target, guesser), call[0, RECEIVER])
        return Program((receiver, completed(call.steps[-1], target.signatures[0], guesser)))
    if first.callee == target.name:
        return call.with_step(0, completed(first, target.signatures[0], guesser))
    owner, _, factory = (first.callee or "").rpartition(".")
    if owner != target.name:
        return call
    if not forms.is_factory(target.thing, factory):
        return None
    signature = signatures_of(attribute_of(target.thing, factory))[0]
    return call.with_step(0, completed(first, signature, guesser))


def _is_continued(code: str, codes: list[str]) -> bool:
    return any(other != code and other.startswith(code) for other in codes)


def completed(step: Step, signature: Signature, guesser: Guesser) -> Step:
    """An example's step, with guesses for the arguments that the example never defined."""
    bound = bind(step, signature)
    guessed = {
        parameter.name: next(guesser.values(parameter))
        for parameter in bound.signature.parameters
        if isinstance(value := bound.arguments.get(parameter.name), Code)
        and re.search(rf"\b{reduce.UNDEFINED}\b", value.text)
    }
    return replace(bound, arguments={**bound.arguments, **guessed})


def continuations(
    call: Program, usual: Step, shown: list[Program], guesser: Guesser
) -> Iterator[Program]:
    """How the examples go on from a first step, where that is a step like the `usual` one."""
    if len(call.steps) > 1 or not libraries.learns_from_examples(usual):
        return
    opening = call.code(guesser.framework)
    for example in (each for each in shown if each.code(guesser.framework, 1) == opening):
        for step in example.steps[1:]:
            if libraries.shows_arguments_for(step, usual):
                renamed = replace(step, callee=usual.callee)
                yield call.then(completed(renamed, usual.signature, guesser))


def by_bulk(calls: list[Program], framework: Framework) -> tuple[list[Program], list[Program]]:
    """The light examples, and those so long or slow that a guess of our own comes first."""
    light: list[Program] = []
    bulky: list[Program] = []
    for call in calls:
        code = call.code(framework)
        is_bulky = len(code) > _LONG or reduce.element_count(syntax.module(code)) > _LARGE
        (bulky if is_bulky else light).append(call)
    return light, bulky


def from_signature(target: Target, guesser: Guesser) -> Iterator[Program]:
    if target.kind == "method":
        if forms.is_abstract(target.thing) and not guesser.framework.is_tensor_type(target.owner):
            return
        parameter = _receiver_parameter(target, guesser)
        receivers = guesser.values(parameter) if target.needs_instance else [Code(target.owner)]
        for receiver in itertools.islice(receivers, 1 + bool(parameter.type.name)):
            first = receiver_step(parameter, receiver)
            steps = guesser.first_steps(f".{last_part(target.name)}", target.signatures)
            yield from (Program((first, step)) for step in steps)
        return
    if target.kind == "class" and issubclass(target.thing, enum.Enum):
        yield from _enum_lookups(target)
        return
    if target.kind == "class" and (applied := guesser.framework.applied_by(target.thing)):
        method, forward = applied
        signatures = [_without_context(signature) for signature in signatures_of(forward)]
        steps = guesser.first_steps(f"{target.name}.{method}", signatures)
        yield from (Program((step,)) for step in steps)
    elif not forms.is_abstract(target.thing):
        yield from (
            Program((step,)) for step in guesser.first_steps(target.name, target.signatures)
        )


def _without_context(signature: Signature) -> Signature:
    """The framework passes `ctx` itself, and everything else by position."""
    own = (each for each in signature.parameters if each.name not in ("ctx", "context", "self"))
    placed = (replace(each, kind="positional") if each.kind == "either" else each for each in own)
    return replace(signature, parameters=tuple(placed), names_are_real=False)


def with_open_construction(target: Target, guesser: Guesser) -> Iterator[Program]:
    """A method's first guess, in a form in which rules can change how its object is built."""
    for call in itertools.islice(from_signature(target, guesser), target.kind == "method"):
        receiver = call[0, RECEIVER]
        if isinstance(receiver, Code) and _builds(receiver.text, target.owner):
            made = parse_last_call(receiver.text).steps
            if len(made) == 1:
                yield call.with_step(0, bind(made[0], signatures_of(resolve(target.owner))[0]))


def from_factories(target: Target, guesser: Guesser) -> Iterator[Program]:
    """`C.identity()`, `C.from_config(...)`."""
    names = dir(target.thing) if target.kind == "class" else ()
    for name in names:
        is_factory = _FACTORIES.fullmatch(name) and forms.is_factory(target.thing, name)
        if is_factory and not forms.is_abstract(factory := attribute_of(target.thing, name)):
            steps = guesser.first_steps(f"{target.name}.{name}", signatures_of(factory))
            yield Program((next(steps),))


def _builds(code: str, cls: str) -> bool:
    maker, bracket, _ = code.partition("(")
    return bool(bracket and re.fullmatch(r"[\w.]+", maker)) and found_at(maker) is resolve(cls)


def _enum_lookups(target: Target) -> Iterator[Program]:
    for name, member in list(target.thing.__members__.items())[:1]:
        is_plain = type(member.value) in (int, str)
        value = member.value if is_plain else Code(f"{target.name}.{name}.value")
        signature = Signature((Parameter("value", "positional"),))
        yield Program((Step(target.name, signature, {"value": value}),))


def _receiver_parameter(target: Target, guesser: Guesser) -> Parameter:
    owner = resolve(target.owner)
    if not target.needs_instance:
        return Parameter(RECEIVER, type=Type("choice", detail=()))
    if guesser.framework.is_tensor_type(target.owner):
        return Parameter(RECEIVER, type=Type("tensor"))
    # A framework's adapter may know how its own classes are made, and cannot know a library's.
    name = definition_of(owner).lower() if root_of(target.owner) == guesser.framework.name else ""
    is_known = any(True for _ in guesser.special(name))
    return Parameter(RECEIVER, type=Type("instance", name=name * is_known, detail=owner))
