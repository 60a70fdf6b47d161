"""What to do with a result so that the call is whole: run a module, exercise a function."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import attribute_of, root_of, text_of
from everycall.lib_scraping.calls.program import Step
from everycall.lib_scraping.calls.signature import Parameter, Signature
from everycall.lib_scraping.calls.values import Code
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.search.guess import libraries
from everycall.lib_scraping.probe.search.guess.values import Guesser
from everycall.lib_scraping.probe.signatures import docstrings
from everycall.lib_scraping.probe.signatures.read import doc_of, signatures_of

# Methods by which an object customarily gives the tensor that it stands for.
_READERS = ("sample", "to_dense", "todense", "matrix", "to_tensor", "result", "stack", "concat")
_FILLERS = ("append", "setdefault")
"""What shows a container at work."""
_LARGE_MODEL = 5_000_000


@dataclass
class FollowUp:
    steps: list[Step]
    tries: int | None
    """How many tries it is worth, or None for all that are left."""


def follow_up(outcome: Outcome, guesser: Guesser, required: bool) -> FollowUp | None:
    result = outcome.results[-1]
    framework = frameworks.of_module(type(result))
    if framework and framework.defines_forward(type(result)):
        if not required and outcome.weights > _LARGE_MODEL:
            return None
        return FollowUp(list(_module_steps(result, guesser)), None if required else 25)
    holds_only_weights = callable(result) and not frameworks.of_tensor(result)
    if (outcome.outputs and not holds_only_weights) or isinstance(result, type) or framework:
        steps = list(_reader_steps(result)) if framework and not outcome.outputs else []
        return FollowUp(steps, len(steps)) if steps else None
    if steps := libraries.optimizer_steps(result, outcome.code, guesser.framework):
        return FollowUp(steps, 8)
    if callable(result):
        called = (
            result
            if inspect.isroutine(result) or attribute_of(result, "__wrapped__") is not None
            else result.__call__
        )
        guesser = replace(guesser, builds_layer=False)
        return FollowUp(list(guesser.first_steps("", signatures_of(called))), 20)
    steps = list(_reader_steps(result))
    return FollowUp(steps, len(steps)) if steps else None


def _module_steps(module: Any, guesser: Guesser) -> Iterator[Step]:
    framework = frameworks.of_module(type(module))
    assert framework is not None
    guesser = replace(guesser, builds_layer=False)
    if methods := framework.in_place_of_forward(type(module)):
        for name in sorted(methods, key=lambda name: (name not in _FILLERS, len(name)))[:8]:
            yield next(guesser.first_steps(f".{name}", signatures_of(getattr(module, name))))
        return
    forward, method, leading = framework.module_call(module)
    class_doc = doc_of(type(module))
    with contextlib.suppress(Exception):  # a subclass may have left out its base's `__init__`
        guesser = replace(guesser, input_shape=framework.input_shape(module))
    signatures = [_with_input_doc(s, class_doc) for s in signatures_of(forward, class_doc)]
    fixed = {f"#{position}": Code(code) for position, code in enumerate(leading)}
    for step in guesser.first_steps(f".{method}" if method else "", signatures):
        parameters = (*(Parameter(n, "positional") for n in fixed), *step.signature.parameters)
        signature = replace(step.signature, parameters=parameters, names_are_real=False)
        yield Step(step.callee, signature, {**fixed, **step.arguments})


def _with_input_doc(signature: Signature, class_doc: str) -> Signature:
    """A class's "Shape: Input: ..." is about the first argument, whatever that is called."""
    entry = docstrings.parameter_entries(class_doc).get("input")
    if not entry or not signature.parameters:
        return signature
    first, *rest = signature.parameters
    return replace(signature, parameters=(replace(first, doc=f"{first.doc} {entry.text}"), *rest))


def _reader_steps(result: Any) -> Iterator[Step]:
    if root_of(text_of(type(result), "__module__")) != "builtins":
        for name in _READERS:
            if inspect.isroutine(attribute_of(type(result), name)):
                yield Step(f".{name}", Signature(()), {})
