"""Turns a call that works into one that can be changed: real parameters, and described values."""

from __future__ import annotations

import ast
import contextlib
import keyword
from dataclasses import replace
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.execute import Execution, Scope
from everycall.lib_scraping.calls.parse import bind, parse_program
from everycall.lib_scraping.calls.program import Program, Step
from everycall.lib_scraping.calls.signature import Signature
from everycall.lib_scraping.calls.values import Code, Tensor, Value, tensors_of
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.run.tensors import described
from everycall.lib_scraping.probe.signatures.read import doc_of, signatures_of, without_receiver

_MAX_PARTS_TRIED = 6
Overloads = dict[int, list[Signature]]
"""For a step's position, the signatures that it does not use."""


class Reader:
    def __init__(self, framework: Framework, scope: Scope) -> None:
        self.framework, self._scope = framework, scope
        self._variables: set[str] = set()

    def read(self, code: str) -> tuple[Program, Overloads]:
        """Runs all but the last step, because a step's signature is that of a live object."""
        self._scope.forget_variables()
        code = _with_plain_keywords(code)
        self._variables = syntax.bound_names(syntax.module(code))
        call = parse_program(code, self._makes_a_tensor)
        execution, steps, overloads = Execution(call), [], {}
        for position, step in enumerate(call.steps):
            invocation = execution.next_step(self._scope, self.framework)
            values = {
                name: self._described(self.framework.spell(value), execution.given[position, name])
                for name, value in step.arguments.items()
            }
            step = replace(step, arguments=values)
            if step.callee is not None:
                found = _signatures(invocation.owner, invocation.method)
                best, *overloads[position] = sorted(found, key=lambda s: _misfit(step, s))
                step = bind(step, best)
            steps.append(step)
            if position < len(call.steps) - 1:
                execution.results.append(invocation())
        return Program(tuple(steps)), overloads

    def _makes_a_tensor(self, node: ast.expr) -> bool:
        """Any other object is made by steps of its own, so that their arguments vary too."""
        if syntax.dotted(node) or syntax.free_names(node) & self._variables:
            return False
        return frameworks.of_tensor(self._scope.evaluate(ast.unparse(node))) is not None

    def _described(self, code: str, live: Any) -> Value:
        if code.startswith("*") or syntax.free_names(node := syntax.parse(code)) & self._variables:
            return Code(code)
        with contextlib.suppress(ValueError, TypeError):
            return ast.literal_eval(node)
        if isinstance(node, (ast.List, ast.Tuple)) and len(node.elts) == len(live):
            return type(live)(map(self._described, map(ast.unparse, node.elts), live))
        if isinstance(node, ast.Dict) and all(isinstance(k, ast.Constant) for k in node.keys):
            texts = map(ast.unparse, node.values)
            return {key: self._described(t, live[key]) for key, t in zip(live, texts, strict=False)}
        return self.tensor(code, live) or self._around_a_tensor(node) or Code(code)

    def tensor(self, code: str, live: Any) -> Tensor | None:
        return described(code, live, self.framework)

    def _around_a_tensor(self, node: ast.expr) -> Tensor | None:
        """`Quaternion(torch.rand(4))` is a tensor with code around it."""
        code = ast.unparse(node)
        inner = [each for each in ast.walk(node) if isinstance(each, ast.Call) and each is not node]
        for part in map(ast.unparse, inner[:_MAX_PARTS_TRIED] if "{}" not in code else ()):
            with contextlib.suppress(Exception):  # it may need a lambda's parameters
                if tensor := self.tensor(part, self._scope.evaluate(part)):
                    return tensor.but(wrap=code.replace(part, "{}"))
        return None


def _with_plain_keywords(code: str) -> str:
    """`f(**{'p': 2})` becomes `f(p=2)`, in which `p` can be changed."""
    if "**{" not in code:
        return code
    tree = syntax.module(code)
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        call.keywords = [plain for each in call.keywords for plain in _unpacked(each)]
    return ast.unparse(tree)


def _unpacked(argument: ast.keyword) -> list[ast.keyword]:
    if argument.arg or not isinstance(table := argument.value, ast.Dict):
        return [argument]
    names = [str(key.value) if isinstance(key, ast.Constant) else "" for key in table.keys]
    if not all(name.isidentifier() and not keyword.iskeyword(name) for name in names):
        return [argument]
    return list(map(ast.keyword, names, table.values))


def _signatures(owner: Any, method: str) -> list[Signature]:
    function = getattr(owner, method) if method else owner
    framework = frameworks.of_module(type(owner))
    if framework and method in ("", *framework.forward_methods):
        return signatures_of(framework.module_call(owner).forward, doc_of(type(owner)))
    if method and frameworks.of_tensor(owner):
        return list(map(without_receiver, signatures_of(getattr(type(owner), method, function))))
    return signatures_of(function)


def _misfit(step: Step, signature: Signature) -> int:
    """How many of a step's arguments an overload would not take, or would miss."""
    bound, names = bind(step, signature), {p.name for p in signature.parameters}

    def is_wrong(parameter: Any) -> bool:
        if parameter.name not in bound.arguments:
            return bool(parameter.required)
        value, kinds = bound.arguments[parameter.name], parameter.type
        is_mistyped = kinds.is_known and kinds.admits("tensor") != isinstance(value, Tensor)
        return parameter.name not in names or (is_mistyped and not tensors_of([value])[1:])

    return sum(map(is_wrong, bound.signature.parameters))
