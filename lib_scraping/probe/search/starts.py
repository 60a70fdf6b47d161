"""The calls that a search begins with from examples and from the signature."""

from __future__ import annotations

import ast
import enum
import inspect
import itertools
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
from everycall.lib_scraping.probe.run.scope import loaded_at
from everycall.lib_scraping.probe.search.context import Context
from everycall.lib_scraping.probe.search.guess.values import Guesser
from everycall.lib_scraping.probe.signatures.read import doc_of, signatures_of, without_receiver
from everycall.lib_scraping.probe.verify import forms

EXAMPLES, BULKY_EXAMPLES = -4, 6
"""How many tries later than the first guess these starts are made."""

_STATIC_BUILTINS = (types.ClassMethodDescriptorType, types.BuiltinFunctionType)
_LARGE, _LONG, _LONGEST = 20_000, 300, 2000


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
    reduced = list(map(reduce.written_out, written))
    calls = []
    for code in dict.fromkeys([*reduced, *written] if is_sketch else [*written, *reduced]):
        if len(code) <= _LONGEST and (call := _start_from(_steady(code, target), target, guesser)):
            calls.append(call)
    # `C(args)` adds nothing to `C(args)(x)`.
    begun = [call.steps[:end] for call in calls for end in range(1, len(call.steps))]
    return [call for call in calls if call.steps not in begun]


def _steady(code: str, target: Target) -> str:
    """With `zeros` for `empty`, whose elements are whatever the process held there before."""
    tree = syntax.module(code)
    for node in ast.walk(tree) if "empty" not in target.name else ():
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "empty":
            node.func.attr = "zeros"  # type: ignore[attr-defined]
    return ast.unparse(tree)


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
        return Program((receiver, bind(call.steps[-1], target.signatures[0])))
    owner, _, factory = (callee := first.callee or "").rpartition(".")
    if loaded_at(callee) is target.thing or callee == target.name:
        return call.with_step(0, bind(replace(first, callee=target.name), target.signatures[0]))
    if loaded_at(owner) is not target.thing:
        return call
    if not forms.is_factory(target.thing, factory):
        return None
    return call.with_step(0, bind(first, signatures_of(attribute_of(target.thing, factory))[0]))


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
