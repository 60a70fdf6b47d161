"""Whether an expression really calls its target, in the form that every reader can run."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.introspection import is_class_level
from everycall.lib_scraping.calls.model import Call
from everycall.lib_scraping.calls.names import attribute_of, last_part, resolve
from everycall.lib_scraping.calls.statements import opening
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.run.runner import Outcome

MAX_CODE_LENGTH = 2000

_RUNS_A_MODULE = ("", ".forward", ".call", ".apply", ".init_with_output")
_FORBIDDEN = (ast.Await, ast.Yield, ast.YieldFrom)


def check_syntax(code: str) -> ast.expr:
    if len(code) > MAX_CODE_LENGTH:
        raise ValueError(f"the expression is longer than {MAX_CODE_LENGTH} characters")
    tree = syntax.parse(code)
    if any(isinstance(node, _FORBIDDEN) for node in ast.walk(tree)):
        raise ValueError("the expression yields or awaits")
    return tree


def must_be_run(target: Any) -> bool:
    """A framework module with a forward pass counts only if it is called."""
    framework = frameworks.of_module(target) if isinstance(target, type) else None
    return bool(framework and framework.defines_forward(target))


def is_constructed_only(kind: str, outcome: Outcome) -> bool:
    """Whether a class's call makes an object that is there to be called, and stops at that."""
    if kind != "class" or len(outcome.call.steps) > 1 or outcome.error:
        return False
    if isinstance(made := outcome.results[-1], type):
        return False
    return must_be_run(type(made)) if frameworks.of_module(type(made)) else callable(made)


def is_run(target: Any, call: Call) -> bool:
    framework = frameworks.of_module(target) if isinstance(target, type) else None
    others = [f".{name}" for name in framework.in_place_of_forward(target)] if framework else []
    return any(step.callee in (*_RUNS_A_MODULE, *others) for step in call.steps[1:])


def check_chain(name: str, kind: str, call: Call, root: str) -> None:
    """Raises `ValueError` unless the chain starts at `root`, or for a method ends at it."""
    if kind == "method":
        if call.steps[-1].callee != f".{last_part(name)}":
            raise ValueError(f"the last call is not .{last_part(name)}()")
        return
    start = opening(syntax.parse(call.code(Plain()))) if call.steps[0].callee is None else None
    first = (syntax.dotted(start.func) if start else call.steps[0].callee) or ""
    owner, _, factory = first.rpartition(".")
    if first != root and not (owner == root and is_factory(resolve(name), factory)):
        raise ValueError(f"the first call is neither {last_part(name)} nor a factory of it")
    if any("._" in (step.callee or "") for step in call.steps[1:]):
        raise ValueError("the chain calls a private method")


def enclosure(name: str, tree: ast.expr, look_up: Callable[[str], Any]) -> str | None:
    """What opens the block in which some code calls the target, if that is where it does."""
    start = opening(tree)
    opener = start and syntax.dotted(start.func)
    if (
        not start
        or not opener
        or start is tree
        or not start.args
        or look_up(opener) is resolve(name)
    ):
        return None
    calls = (node for node in ast.walk(start.args[0]) if isinstance(node, ast.Call))
    callees = filter(None, (syntax.dotted(call.func) for call in calls))
    if not any(
        last_part(each) == last_part(name) and look_up(each) is resolve(name) for each in callees
    ):
        return None
    known = (block.opener for framework in frameworks.loaded() for block in framework.blocks)
    return next((k for k in known if last_part(k) == last_part(opener)), None)


def is_factory(cls: Any, attribute: str) -> bool:
    if not isinstance(cls, type) or attribute.startswith("_") or hasattr(type, attribute):
        return False
    return is_class_level(cls, attribute)


def check_results(name: str, kind: str, outcome: Outcome) -> None:
    """Raises `ValueError` if what ran was not the target after all."""
    if kind == "method":
        *earlier, last = outcome.call.steps
        named = {step.name: result for step, result in zip(earlier, outcome.results, strict=False)}
        receiver = named[last.on] if last.on else outcome.results[len(earlier) - 1]
        _check_receiver(resolve(name.rpartition(".")[0]), last_part(name), receiver)


def _check_receiver(owner: type, method: str, receiver: object) -> None:
    is_protocol = vars(owner).get("_is_protocol")  # which `isinstance` may refuse to look at
    if receiver is not owner and (is_protocol or not isinstance(receiver, owner)):
        raise ValueError(f"the receiver is not a {owner.__name__}")
    # A framework's tensor type is a front for the class that it really makes.
    if receiver is not owner and not frameworks.of_tensor(receiver):
        found = inspect.getattr_static(type(receiver), method, None)
        if found is not inspect.getattr_static(owner, method, None):
            raise ValueError(f"the receiver's class overrides {method}")


def is_abstract(target: Any) -> bool:
    if isinstance(target, type):
        return inspect.isabstract(target) or bool(vars(target).get("_is_protocol"))
    return attribute_of(target, "__isabstractmethod__") is True
