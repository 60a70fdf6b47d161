"""What happens to an object before the call that counts: its mode, and its history."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.names import root_of, text_of
from everycall.lib_scraping.calls.parse import parse_program
from everycall.lib_scraping.calls.program import Step
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.vary.changes.dtypes import converted
from everycall.lib_scraping.probe.vary.runs import Run
from everycall.lib_scraping.probe.vary.source import Source
from everycall.lib_scraping.probe.vary.variant import Act, Change, History, Variant, method_call

_MOST_METHODS = 4


def modes(has_module: bool, source: Source, framework: Framework) -> Iterator[Change]:
    if has_module:
        yield Change("state:mode", "eval", lambda variant: [replace(variant, evaluating=True)])
    # Code may take another way while a gradient is being recorded.
    if framework.tracked and source.mentions(framework.tracked.strip("{}._()")):
        track = edits.wrap(framework.tracked).where(lambda t: "float" in t.dtype and t.wrap == "{}")
        yield Change("state:gradient", "tracked", lambda variant: [variant.edited(track)])


def histories(
    plain: Run, is_method: bool, framework: Framework, attempt: Callable[[Variant], Run | None]
) -> Iterator[Change]:
    """The object is used again, its other methods come in between, and it is trained for a step.

    A method's samples end in that method. A class's may end in any that tells of its state.
    """
    call = plain.variant.call
    made = plain.outcome.results[call.chain[0]]
    if not call.chain[1:] or frameworks.of_tensor(made) or isinstance(made, type):
        return
    bare, fed = _methods(type(made), call.steps[-1])
    yield _change("again", [_use, _use], is_alone=not bare)
    if plain.outcome.weights and framework.training:
        yield _change("trained", [partial(_training, framework.training), _use], is_alone=True)
    readers = []
    for callee in bare:
        run = attempt(replace(plain.variant, history=History("", (_use, method_call(callee)))))
        told = run.outcome.results[-1] if run and run.works else None
        readers += [method_call(callee)] * (told is not None and type(told) is not type(made))
    ending = [] if is_method else readers[:1]
    for callee in bare:
        yield _change(callee[1:], [_use, method_call(callee), _use, *ending], "interleaved")
    for callee in fed:
        feed = partial(_with_same_arguments, callee)
        acts: list[Act] = [_use, feed, *readers[:1], feed, *(ending or [_use])]
        yield _change(callee[1:], acts, "interleaved")


def with_state(is_method: bool, source: Source, framework: Framework) -> Iterator[Change]:
    """A module with a state of its own is cast, is saved, and is used again after loading that."""

    def halved(variant: Variant) -> list[Variant]:
        return [replace(variant.with_data(converted("float16")), weights="float16")]

    if source.mentions(framework.declares_state):
        # Unlike one with weights, it may take any dtype without being cast.
        yield Change("dtype", "float16, with its state", halved, "half")
        yield _change(
            "reloaded", [_use, partial(_reloading, framework.reloading), _use], is_alone=True
        )
        yield from [_change("saved", [_use, method_call(framework.saving)])] * (not is_method)


def _change(name: str, acts: list[Act], group: str = "", is_alone: bool = False) -> Change:
    def ways(variant: Variant) -> list[Variant]:
        return [replace(variant, history=History(name, tuple(acts)))]

    return Change("state:history", name, ways, group, is_alone=is_alone)


def _methods(cls: type, last: Step) -> tuple[list[str], list[str]]:
    """The library's public methods that take nothing, and those that take what `last` is given."""
    framework = frameworks.of_module(cls)
    base = framework and framework.module_base(cls)
    own = [c for c in cls.__mro__ if root_of(text_of(c, "__module__")) == root_of(cls.__module__)]
    bare, fed = [], []
    for name in dict.fromkeys(name for each in own for name in vars(each)):
        function = inspect.getattr_static(cls, name)
        is_public = not name.startswith("_") and not hasattr(base, name)
        if is_public and inspect.isfunction(function) and f".{name}" != last.callee:
            taken = list(inspect.signature(function).parameters.values())[1:]
            required = [each for each in taken if each.default is each.empty]
            is_plain = all(each.kind is each.POSITIONAL_OR_KEYWORD for each in required)
            bare += [f".{name}"] * (not taken)
            fed += [f".{name}"] * (is_plain and 0 < len(required) == len(last.arguments))
    return bare[:_MOST_METHODS], fed[:_MOST_METHODS]


def _use(_: str, use: Sequence[Step]) -> Sequence[Step]:
    return use


def _with_same_arguments(callee: str, name: str, use: Sequence[Step]) -> Sequence[Step]:
    values = (value for *_, value in use[-1].written())
    return [replace(edits.plain_step(callee, *values), on=name)]


def _reloading(code: str, name: str, _: Sequence[Step]) -> Sequence[Step]:
    return parse_program(f"{name} = 0\n{code.format(name, name)}").steps[1:]


def _training(code: str, name: str, use: Sequence[Step]) -> Sequence[Step]:
    steps = parse_program(f"{name} = 0\nresult = 0\n{code.replace('{}', name)}").steps[2:]
    return [*use[:-1], replace(use[-1], name="result"), *steps]
