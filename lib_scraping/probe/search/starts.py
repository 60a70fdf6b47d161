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
from everycall.lib_scraping.calls.model import RECEIVER, Call, Step, receiver_step
from everycall.lib_scraping.calls.names import (
    attribute_of,
    definition_of,
    found_at,
    last_part,
    resolve,
    root_of,
)
from everycall.lib_scraping.calls.parse import bind, parse_call
from everycall.lib_scraping.calls.signature import Parameter, Signature, Type
from everycall.lib_scraping.calls.values import Code, Tensor
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.examples import reduce
from everycall.lib_scraping.probe.examples.effects import calls_after_effects
from everycall.lib_scraping.probe.search.context import Context
from everycall.lib_scraping.probe.search.guess import libraries
from everycall.lib_scraping.probe.search.guess.values import Guesser
from everycall.lib_scraping.probe.signatures.read import doc_of, signatures_of, without_receiver
from everycall.lib_scraping.probe.verify import forms

_STATIC_BUILTINS = (types.ClassMethodDescriptorType, types.BuiltinFunctionType)
_LARGE, _LONG = 20_000, 300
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
    def doc(self) -> str:
        """A method's comes after its class's."""
        around = doc_of(resolve(self.owner)) if self.kind == "method" else ""
        return f"{around}\n{doc_of(self.thing)}"

    @property
    def needs_instance(self) -> bool:
        owner, word = resolve(self.owner), last_part(self.name)
        is_builtin = isinstance(inspect.getattr_static(owner, word, None), _STATIC_BUILTINS)
        return self.kind == "method" and not is_builtin and not is_class_level(owner, word)

    def can_receive(self, call: Call, framework: Framework) -> bool:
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


def from_docstring(target: Target, context: Context, guesser: Guesser) -> list[Call]:
    if last_part(target.name) not in (doc := target.doc):
        return []
    return from_script(reduce.statements_in(doc), target, context, guesser)


def from_script(
    statements: list[ast.stmt],
    target: Target,
    context: Context,
    guesser: Guesser,
    as_written: bool = False,
) -> list[Call]:
    """The calls of the target in some code, with whatever follows each in its chain."""
    near = target.owner if target.kind == "method" else target.name
    reducer = reduce.Reducer(target.name, target.kind, lambda word: context.look_up(word, near))
    calls = []
    later = calls_after_effects(statements, last_part(target.name))
    for node in reducer.calls([*statements, *later]):
        # What `empty` holds changes from run to run.
        code = re.sub(r"(?<=.)\.empty\(", ".zeros(", ast.unparse(node))
        try:
            tree = forms.check_syntax(
                ast.unparse(node) if as_written or "empty" in target.name else code
            )
            call = parse_call(ast.unparse(tree), target.kind)
            forms.check_chain(target.name, target.kind, call, target.name)
        except (ValueError, SyntaxError):
            continue
        if target.kind == "method":
            call = _on_one_receiver(call, tree, _receiver_parameter(target, guesser))
        if as_written or (target.kind != "method" and call.steps[0].callee is None):
            calls.append(call)
            continue
        at = 1 if target.kind == "method" else 0
        callee = call.steps[at].callee or ""
        is_factory = target.kind == "class" and callee != target.name
        signatures = signatures_of(resolve(callee)) if is_factory else target.signatures
        calls.append(call.with_step(at, completed(call.steps[at], signatures[0], guesser)))
    codes = [call.code(guesser.framework) for call in calls]
    # `C(args)` adds nothing to `C(args)(x)`.
    return [d for d, code in zip(calls, codes, strict=True) if not _is_continued(code, codes)]


def _on_one_receiver(call: Call, tree: ast.expr, parameter: Parameter) -> Call:
    """Rules leave an object's earlier steps alone."""
    assert isinstance(tree, ast.Call) and isinstance(tree.func, ast.Attribute)
    receiver = receiver_step(parameter, Code(ast.unparse(tree.func.value)))
    return Call((receiver, replace(call.steps[-1], on="")))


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


def continuations(call: Call, usual: Step, shown: list[Call], guesser: Guesser) -> Iterator[Call]:
    """How the examples go on from a first step, where that is a step like the `usual` one."""
    if len(call.steps) > 1 or not libraries.learns_from_examples(usual):
        return
    opening = call.code(guesser.framework)
    for example in (each for each in shown if each.code(guesser.framework, 1) == opening):
        for step in example.steps[1:]:
            if libraries.shows_arguments_for(step, usual):
                renamed = replace(step, callee=usual.callee)
                yield call.then(completed(renamed, usual.signature, guesser))


def by_bulk(calls: list[Call], framework: Framework) -> tuple[list[Call], list[Call]]:
    """The light examples, and those so long or slow that a guess of our own comes first."""
    light: list[Call] = []
    bulky: list[Call] = []
    for call in calls:
        code = call.code(framework)
        is_bulky = len(code) > _LONG or reduce.element_count(syntax.parse(code)) > _LARGE
        (bulky if is_bulky else light).append(call)
    return light, bulky


def from_signature(target: Target, guesser: Guesser) -> Iterator[Call]:
    if target.kind == "method":
        if forms.is_abstract(target.thing) and not guesser.framework.is_tensor_type(target.owner):
            return
        parameter = _receiver_parameter(target, guesser)
        receivers = guesser.values(parameter) if target.needs_instance else [Code(target.owner)]
        for receiver in itertools.islice(receivers, 1 + bool(parameter.type.name)):
            first = receiver_step(parameter, receiver)
            steps = guesser.first_steps(f".{last_part(target.name)}", target.signatures)
            yield from (Call((first, step)) for step in steps)
        return
    if target.kind == "class" and issubclass(target.thing, enum.Enum):
        yield from _enum_lookups(target)
        return
    if target.kind == "class" and (applied := guesser.framework.applied_by(target.thing)):
        method, forward = applied
        signatures = [_without_context(signature) for signature in signatures_of(forward)]
        steps = guesser.first_steps(f"{target.name}.{method}", signatures)
        yield from (Call((step,)) for step in steps)
    elif not forms.is_abstract(target.thing):
        yield from (Call((step,)) for step in guesser.first_steps(target.name, target.signatures))


def _without_context(signature: Signature) -> Signature:
    """The framework passes `ctx` itself, and everything else by position."""
    own = (each for each in signature.parameters if each.name not in ("ctx", "context", "self"))
    placed = (replace(each, kind="positional") if each.kind == "either" else each for each in own)
    return replace(signature, parameters=tuple(placed), names_are_real=False)


def with_open_construction(target: Target, guesser: Guesser) -> Iterator[Call]:
    """A method's first guess, in a form in which rules can change how its object is built."""
    for call in itertools.islice(from_signature(target, guesser), target.kind == "method"):
        receiver = call[0, RECEIVER]
        if isinstance(receiver, Code) and _builds(receiver.text, target.owner):
            made = parse_call(receiver.text).steps
            if len(made) == 1:
                yield call.with_step(0, bind(made[0], signatures_of(resolve(target.owner))[0]))


def from_factories(target: Target, guesser: Guesser) -> Iterator[Call]:
    """`C.identity()`, `C.from_config(...)`."""
    names = dir(target.thing) if target.kind == "class" else ()
    for name in names:
        is_factory = _FACTORIES.fullmatch(name) and forms.is_factory(target.thing, name)
        if is_factory and not forms.is_abstract(factory := attribute_of(target.thing, name)):
            steps = guesser.first_steps(f"{target.name}.{name}", signatures_of(factory))
            yield Call((next(steps),))


def _builds(code: str, cls: str) -> bool:
    maker, bracket, _ = code.partition("(")
    return bool(bracket and re.fullmatch(r"[\w.]+", maker)) and found_at(maker) is resolve(cls)


def _enum_lookups(target: Target) -> Iterator[Call]:
    for name, member in list(target.thing.__members__.items())[:1]:
        is_plain = type(member.value) in (int, str)
        value = member.value if is_plain else Code(f"{target.name}.{name}.value")
        signature = Signature((Parameter("value", "positional"),))
        yield Call((Step(target.name, signature, {"value": value}),))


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
