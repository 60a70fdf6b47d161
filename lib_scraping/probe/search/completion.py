"""Goes on from a call that works until its result is put to use: runs a module, calls a closure."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import edits
from everycall.lib_scraping.calls.names import attribute_of, root_of, text_of
from everycall.lib_scraping.calls.parse import bind
from everycall.lib_scraping.calls.program import Program, Step
from everycall.lib_scraping.calls.signature import Parameter, Signature
from everycall.lib_scraping.calls.values import Code, Tensor
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.run import reasons
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.search import starts
from everycall.lib_scraping.probe.search.engine import Engine, Failure, Solution
from everycall.lib_scraping.probe.search.guess.values import Guesser
from everycall.lib_scraping.probe.search.problem import Problem
from everycall.lib_scraping.probe.search.related.histories import with_own_state
from everycall.lib_scraping.probe.search.tries import Tries
from everycall.lib_scraping.probe.signatures import docstrings
from everycall.lib_scraping.probe.signatures.read import doc_of, signatures_of
from everycall.lib_scraping.probe.verify import forms

_MAX_STEPS, _TRIES_IF_OPTIONAL = 3, 20
_SHARE_FOR_CALLING = 0.7
"""The rest of the budget is for another way to build the object."""
_LARGE_MODEL = 5_000_000
_READERS = ("sample", "to_dense", "todense", "matrix", "to_tensor", "result", "stack", "concat")
"""Methods by which an object customarily gives the tensor that it stands for."""


def completed(made: Solution, problem: Problem, tries: Tries) -> Solution | Failure:
    """A failure if the call makes an object that is there to be called, and that fails."""
    target, guesser = problem.target, replace(problem.guesser, builds_layer=False)
    while len((outcome := made.outcome).call.steps) < _MAX_STEPS and target.kind != "method":
        required = forms.must_be_run(target.thing) and not forms.is_run(target.thing, outcome.call)
        required = required or forms.is_constructed_only(target.kind, outcome)
        steps = list(_next_steps(outcome, guesser))
        if not steps or (not required and outcome.weights > _LARGE_MODEL):
            break
        allowance = tries.budget * _SHARE_FOR_CALLING if required else _TRIES_IF_OPTIONAL
        engine = Engine(tries, guesser, reserve=tries.budget - allowance)
        shown = list(_as_in_examples(outcome.call, steps[0], problem))
        light, bulky = starts.by_bulk(shown, problem.framework)
        engine.add_starts("example", light, starts.EXAMPLES)
        engine.add_starts("own state", with_own_state(outcome, steps[0], guesser), -1)
        engine.add_starts("signature", map(outcome.call.then, steps), 0, spacing=2)
        engine.add_starts("bulky example", bulky, starts.BULKY_EXAMPLES)
        further = engine.solve()
        if not further:
            failure = engine.failure or Failure("", "", reasons.NO_ARGUMENTS)
            return failure if required else made
        if not (required or further.outcome.outputs or not further.outcome.call.steps[-1].callee):
            break
        made = Solution(further.outcome, (*made.rules, *further.rules))
    return made


def _as_in_examples(call: Program, usual: Step, problem: Problem) -> Iterator[Program]:
    """How the examples go on from a first step. Flax's `.init` serves for `.init_with_output`."""
    # An optimizer's example computes a gradient first, which is long and adds nothing.
    if len(call.steps) > 1 or usual.callee == ".update":
        return
    opening = call.code(problem.framework)
    for example in (e for e in problem.examples if e.code(problem.framework, 1) == opening):
        for step in example.steps[1:]:
            is_shorter = step.callee and (usual.callee or "").startswith(step.callee)
            if is_shorter or step.callee == usual.callee:
                renamed = replace(step, callee=usual.callee)
                yield call.then(bind(renamed, usual.signature))


def _next_steps(outcome: Outcome, guesser: Guesser) -> Iterator[Step]:
    """Ways to use a result, the usual one first."""
    result = outcome.results[-1]
    framework = frameworks.of_module(type(result))
    is_function = callable(result) and not framework and not frameworks.of_tensor(result)
    if framework and framework.defines_forward(type(result)):
        yield from _module_steps(result, framework, guesser)
    elif isinstance(result, type) or (outcome.outputs and not is_function):
        return
    elif all(callable(attribute_of(result, name)) for name in ("init", "update")):
        yield from _optimizer_steps(outcome.call, guesser.framework)
    elif is_function:
        is_plain = inspect.isroutine(result) or attribute_of(result, "__wrapped__") is not None
        yield from guesser.first_steps("", signatures_of(result if is_plain else result.__call__))
    elif root_of(text_of(type(result), "__module__")) != "builtins":
        known = (name for name in _READERS if inspect.isroutine(attribute_of(type(result), name)))
        yield from (Step(f".{name}", Signature(()), {}) for name in known)


def _optimizer_steps(made: Program, framework: Framework) -> list[Step]:
    """A pair of `init` and `update` is a functional optimizer, which works in `update`."""
    begin = edits.plain_step(".init", weights := Tensor((3,), fill="ones"))
    state = Code(made.then(begin).code(framework))
    return [edits.plain_step(".update", weights, state, weights), begin]


def _module_steps(module: Any, framework: Framework, guesser: Guesser) -> Iterator[Step]:
    if methods := framework.in_place_of_forward(type(module)):
        # A container shows itself at work when it is given an item.
        for name in sorted(methods, key=lambda n: (n not in ("append", "setdefault"), len(n)))[:8]:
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
