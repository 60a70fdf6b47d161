"""What counts as a call of a target."""

from __future__ import annotations

import inspect
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.calls.introspection import is_class_level
from everycall.lib_scraping.calls.names import attribute_of, last_part, resolve, text_of
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.run.runner import Outcome

NEVER_RUN = "the module is constructed and never called"

_RUNS_A_MODULE = ("", "__call__", "forward", "call", "apply", "init_with_output")


def must_be_run(target: Any) -> bool:
    """A framework module with a forward pass counts only if it is called."""
    framework = frameworks.of_module(target) if isinstance(target, type) else None
    return bool(framework and framework.defines_forward(target))


def is_constructed_only(kind: str, outcome: Outcome) -> bool:
    """Whether a class's call makes an object that is there to be called, and stops at that."""
    if kind != "class" or outcome.error or len(outcome.call.chain) > 1:
        return False
    if isinstance(made := outcome.results[-1], type) or outcome.call.ends_in_a_value:
        return False
    return must_be_run(type(made)) if frameworks.of_module(type(made)) else callable(made)


def is_run(target: Any, call: Program) -> bool:
    methods = (step.callee.lstrip(".") for step in call.steps[1:] if step.callee is not None)
    return any(method in _ways_to_run(target) for method in methods)


def runs_module(target: Any, receiver: object, method: str) -> bool:
    """Whether calling `receiver`, or its `method`, runs a module that `target` has made."""
    is_module = frameworks.of_module(type(receiver)) is not None
    return is_module and method in _ways_to_run(target)


def _ways_to_run(target: Any) -> tuple[str, ...]:
    framework = frameworks.of_module(target) if isinstance(target, type) else None
    return (*_RUNS_A_MODULE, *(framework.in_place_of_forward(target) if framework else ()))


def makes(target: Any, function: Any, owner: Any, method: str) -> bool:
    """Whether `function` is the target, its factory, or a subclass that the program has defined."""
    if function is target or (inspect.ismethod(function) and function == target):
        return True
    if isinstance(function, type) and text_of(function, "__module__") == "__main__":
        return any(base is target for base in function.__mro__)
    return owner is target and is_factory(target, method)


def is_factory(cls: Any, attribute: str) -> bool:
    if not isinstance(cls, type) or attribute.startswith("_") or hasattr(type, attribute):
        return False
    return is_class_level(cls, attribute)


def enclosure(name: str, kind: str, call: Program, scope: Scope) -> str | None:
    """What a program that has run calls its target inside, unless its last step is the target's.

    That is a function such as `tf.function`, or the first line of a `with` block or a loop.
    """
    first, last = call.steps[call.chain[0]], call.steps[-1]
    if kind == "method" and last_part(last.callee or "") == last_part(name):
        return None
    opener = first.on + (first.callee or "")
    if kind != "method" and opener:
        owner, _, method = opener.rpartition(".")
        function, holder = scope.evaluate(opener), scope.evaluate(owner or "None")
        if opener in (name, last_part(name)) or makes(resolve(name), function, holder, method):
            return None
    if opener:
        return opener
    *earlier, value = syntax.statements(call.code(Plain()))
    return (earlier or [value])[-1].partition("\n")[0].rstrip(":")


def check_results(name: str, kind: str, outcome: Outcome) -> None:
    """Raises `ValueError` if a method's try has called another class's method."""
    *earlier, last = outcome.call.steps
    if kind == "method" and earlier and last.callee == f".{last_part(name)}":
        named = {step.name: result for step, result in zip(earlier, outcome.results, strict=False)}
        receiver = named[last.on] if last.on else outcome.results[len(earlier) - 1]
        if problem := receiver_problem(resolve(name.rpartition(".")[0]), last_part(name), receiver):
            raise ValueError(problem)


def receiver_problem(owner: type, method: str, receiver: object) -> str:
    """Why `receiver.method` is not the one that `owner` has, if it is not."""
    if receiver is owner:
        return ""
    is_protocol = vars(owner).get("_is_protocol")  # which `isinstance` may refuse to look at
    if is_protocol or not isinstance(receiver, owner):
        return f"the receiver is not a {owner.__name__}"
    own, theirs = (inspect.getattr_static(cls, method, None) for cls in (owner, type(receiver)))
    # A framework's tensor type is a front for the class that it really makes.
    if own is not theirs and not frameworks.of_tensor(receiver):
        return f"the receiver's class overrides {method}"
    return ""


def is_abstract(target: Any) -> bool:
    if isinstance(target, type):
        return inspect.isabstract(target) or bool(vars(target).get("_is_protocol"))
    return attribute_of(target, "__isabstractmethod__") is True
