"""Writes a catalog's call as a program. A check runs that program, and so does its reproducer."""

from __future__ import annotations

import ast
import importlib.util
import inspect
import itertools
import sys
import textwrap
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from everycall.analyzer.checks.probe.values import parts
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.probe.run import preambles
from everycall.lib_scraping.probe.run.subjects import EntryCall, prepared

_file_numbers = itertools.count()
_TEMPLATE = '''\
def {name}(seed=1):
    """The call and its inputs, the same every time. `seed` is for what the call itself draws."""
{imports}
    class Call{base}:
{constructor}        def {method}({parameters}):
            return {call}

    seed_with(0)
{earlier}    call = Call()
    inputs = {inputs}
    seed_with(seed)
    return call, inputs
'''


class Program:
    """Python source that defines `build()`, and whatever else is added."""

    def __init__(self, framework: str, source: EntryCall, function: str = "build") -> None:
        _, kind, code, preamble = source
        scope = prepared(source)
        self.setup = setup = preambles.for_function(preamble, code)
        *earlier, last = syntax.statements(code)
        if earlier:  # binds the variables that the last step's arguments may use
            scope.evaluate("\n".join(earlier))
        split = _Split(
            framework, scope, syntax.free_names(syntax.module(code)) | scope.names.keys()
        )
        call = split.call(syntax.parse(last), may_have_tensor_receiver=kind == "method")
        base, method = frameworks.BY_NAME[framework].call_class
        seeded = [f for f in frameworks.loaded() if f.name in (framework, "numpy")]
        self._imports = {"import random", *(f.import_line for f in seeded)}
        # Bound only inside `build`, a library's `sum` or `random` hides nothing from the rest.
        local = [line for line in setup if line not in self._imports]
        held = ["super().__init__()"] * bool(base) + split.held
        constructor = _block(["def __init__(self):", _block(held, 1), "\n"], 2)
        seeding = ["random.seed(seed)", *(f.seed_line for f in seeded if f.seed_line)]
        self.form = (*earlier, *split.held, ast.unparse(call))
        """All that it does but make its inputs."""
        self._definitions = [
            f"def seed_with(seed):\n{_block(seeding, 1)}",
            _TEMPLATE.format(
                name=function,
                imports=_block([*local, ""], 1),
                earlier=_block([*earlier, ""], 1),
                base=base and f"({base})",
                constructor=constructor if split.held else "",
                method=method,
                parameters=", ".join(["self", *split.inputs]),
                call=ast.unparse(call),
                inputs=ast.unparse(ast.Tuple(list(split.inputs.values()))),
            ),
        ]

    def add(self, source: str) -> None:
        if source not in self._definitions:
            self._definitions.append(source)

    def include(self, other: Program) -> None:
        for source in other._definitions:
            self.add(source)

    def copy_in(self, *functions: Callable[..., Any]) -> None:
        """Add functions of ours, with the modules and the other functions that they use."""
        for function in map(inspect.unwrap, functions):
            source, names = _plain_source(function)
            if source in self._definitions:
                continue
            self.add(source)
            for name in names:
                used = function.__globals__.get(name)
                if isinstance(used, ModuleType):
                    self._imports.add(
                        f"import {used.__name__}" + f" as {name}" * (name != used.__name__)
                    )
                elif isinstance(used, FunctionType):
                    self.copy_in(used)

    def __str__(self) -> str:
        blocks = ["\n".join(sorted(self._imports)), *self._definitions]
        return "\n\n\n".join(block.strip() for block in blocks) + "\n"


class _Split:
    """Divides a chain's last call into tensor inputs, and what is made once and held."""

    def __init__(self, framework: str, scope: Scope, taken: set[str]) -> None:
        self._framework, self._scope, self._taken = frameworks.BY_NAME[framework], scope, taken
        self.inputs: dict[str, ast.expr] = {}
        self.held: list[str] = []

    def call(self, node: ast.expr, may_have_tensor_receiver: bool) -> ast.Call:
        assert isinstance(node, ast.Call)
        callee = node.func
        if isinstance(callee, ast.Attribute) and not syntax.dotted(callee):
            place = self._argument if may_have_tensor_receiver else self._hold
            callee = ast.Attribute(place(callee.value), callee.attr)
        elif not syntax.dotted(callee):
            callee = self._hold(callee)
        positional = [self._argument(argument) for argument in node.args]
        keywords = [ast.keyword(k.arg, self._argument(k.value)) for k in node.keywords]
        return ast.Call(callee, positional, keywords)

    def _argument(self, node: ast.expr) -> ast.expr:
        if isinstance(node, (ast.List, ast.Tuple)):
            return type(node)([self._argument(item) for item in node.elts])
        if isinstance(node, ast.Dict):
            return ast.Dict(node.keys, [self._argument(item) for item in node.values])
        if isinstance(node, ast.Lambda) or not any(isinstance(n, ast.Call) for n in ast.walk(node)):
            return node
        # An optimizer's state is an input too: tensors in tuples and dicts, and nothing else.
        value = self._scope.evaluate(ast.unparse(node))
        inside = {path: part for path, part in parts(value) if part is not None}
        are_tensors = all(map(self._framework.is_tensor, inside.values()))
        if not inside or not are_tensors or any("." in path for path in inside):
            return self._hold(node)
        name = f"x{len(self.inputs)}"
        while name in self._taken:
            name += "_"
        self.inputs[name] = node
        return ast.Name(name)

    def _hold(self, node: ast.expr) -> ast.expr:
        name = f"self.made{len(self.held) or ''}"
        self.held.append(f"{name} = {ast.unparse(node)}")
        return syntax.parse(name)


def _block(lines: Sequence[str], level: int) -> str:
    return textwrap.indent("\n".join(lines), "    " * level)


@cache
def _plain_source(function: FunctionType) -> tuple[str, list[str]]:
    """Without annotations, which would need imports of their own. Also the names that it uses."""
    tree = ast.parse(inspect.getsource(function))
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
    return ast.unparse(tree), sorted(syntax.free_names(tree))


def imported(source: str) -> ModuleType:
    """From a real file, because AutoGraph and TorchScript read a function's source."""
    path = Path(f"call_{next(_file_numbers)}.py").absolute()
    path.write_text(source, encoding="utf-8")
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
