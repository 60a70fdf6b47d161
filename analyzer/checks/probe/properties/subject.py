"""One call with a name for each of its tensors, so that code can run it in other ways."""

from __future__ import annotations

import ast
import contextlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from everycall.analyzer.checks.probe import chance
from everycall.analyzer.checks.probe.observe.leaves import Leaf, leaves
from everycall.analyzer.checks.probe.observe.observation import Observation, observe
from everycall.analyzer.checks.probe.observe.oracle import NotCompared
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.calls.introspection import inspect_signature
from everycall.lib_scraping.calls.names import found_at, root_of
from everycall.lib_scraping.calls.shorten import shortened
from everycall.lib_scraping.calls.trees import flat, mapped
from everycall.lib_scraping.probe.run import preambles
from everycall.lib_scraping.probe.run.handover import hand_over
from everycall.lib_scraping.probe.run.subjects import EntryCall, seed_everything

_LEAST, _MOST = 1e-6, 1e6
"""The sizes of ordinary numbers."""


class Run(NamedTuple):
    """A way to make the call, as code. By default it is made as it stands."""

    steps: Sequence[str] = ()
    """Statements that come between the making of the arguments and the call."""
    result: str = ""
    """The expression that takes the call's place."""
    within: str = ""
    """A context manager around both."""


class Subject:
    def __init__(self, source: EntryCall, framework: str) -> None:
        self.source, self.framework = source, frameworks.BY_NAME.get(framework, frameworks.NUMPY)
        used = [each for each in (self.framework, frameworks.NUMPY) if each.name in sys.modules]
        own = [line for each in used for line in each.import_lines]
        self.imports = [*own, *preambles.for_function(source.preamble, source.code)]
        self.scope = Scope("\n".join(self.imports))
        self.given_names: dict[str, Any] = {"mapped": mapped}
        """Functions that runs may use, and that a test has to define."""
        seed_everything(0)
        handed = hand_over(source.code, self.scope, self._is_data)
        self.call, self.objects = handed.body[0], dict[str, str]()
        """The last expression, and the code for each object that it names."""
        for held, code in handed.held.items():
            is_variable = held == f"self.own_{code}"
            name = code if is_variable else self.unused("obj", *self.objects)
            self.call = re.sub(rf"\b{re.escape(held)}\b", name, self.call)
            self.objects[name] = code
        made = (self.objects | handed.inputs).items()
        self._made = {name: code for name, code in made if name != code}
        self.making = [*handed.earlier, *(f"{x} = {code}" for x, code in self._made.items())]
        self.make()
        self.inputs = {name: self.scope.names[name] for name in handed.inputs}
        """Tensors, and containers of nothing else."""
        self.held = {name: self.scope.names[name] for name in self.objects}

    def _is_data(self, value: object) -> bool:
        """A library's own kind of tensor is an object, whose attributes a new layout would lose."""
        home = root_of(type(value).__module__)
        is_own = home == root_of(self.source.name) and not frameworks.BY_NAME.get(home)
        return self.framework.is_tensor(value) and not is_own

    @property
    def short_name(self) -> str:
        """A method's has its class too."""
        return ".".join(self.source.name.split(".")[-1 - (self.source.kind == "method") :])

    def unused(self, word: str, *taken: str) -> str:
        return syntax.unused_name(word, {*re.findall(r"\w+", self.source.code), *taken})

    def make(self) -> None:
        """Bind the names of the arguments anew."""
        self.scope.forget_variables()
        self.scope.names |= self.given_names
        seed_everything(0)
        self.scope.evaluate("\n".join([*self.making, "None"]))

    @contextlib.contextmanager
    def ready(self, run: Run, then: Callable[[], object] = tuple) -> Iterator[Callable[[], Any]]:
        """Gives a function that ends the run. `then` may change the arguments before its steps."""
        with contextlib.ExitStack() as stack:
            try:
                self.make()
                then()
                if run.within:
                    stack.enter_context(self.scope.evaluate(run.within))
                self.scope.evaluate("\n".join([*run.steps, "None"]))
            except (Exception, SystemExit) as error:
                raise NotCompared(f"refused with {type(error).__name__}") from None
            yield lambda: self.scope.evaluate(run.result or self.call)

    def observe(self, run: Run, then: Callable[[], object] = tuple) -> Observation:
        """Of the result alone."""
        with self.ready(run, then) as end:
            return observe(end)

    @cached_property
    def first(self) -> Observation:
        """Of the call as it stands, and of its arguments."""
        with self.ready(Run()):
            if not isinstance(self.node, ast.Call):
                return observe(lambda: self.scope.evaluate(self.call))
            function = self.scope.evaluate(self.callee)
            args, kwargs = self.scope.evaluate(self.arguments)
            return observe(
                lambda *args, **kwargs: function(*args, **kwargs),
                args,
                kwargs,
                generators=chance.generators,
            )

    @cached_property
    def node(self) -> ast.expr:
        return syntax.parse(self.call)

    @property
    def callee(self) -> str:
        return ast.unparse(getattr(self.node, "func", self.node))

    @property
    def arguments(self) -> str:
        """Code for the call's arguments, as a tuple and a dict."""
        return self.calling("(lambda *args, **kwargs: (args, kwargs))")

    def calling(self, callee: str, *more: str, skip: int = 0) -> str:
        """Code that hands the arguments to another function."""
        if not isinstance(self.node, ast.Call):
            raise NotCompared("it does not end in a call")
        own = map(ast.unparse, [*self.node.args[skip:], *self.node.keywords])
        return f"{callee}({', '.join([*own, *more])})"

    def as_function(self, names: Sequence[str]) -> str:
        return f"lambda {', '.join(names)}: {self.call}"

    def as_program(self, run: Run) -> str:
        """For people: with each changed input in its place, where that can be."""
        changed = {x: syntax.parse(code) for x, code in self._made.items() if x in self.inputs}
        is_inline, result = "lambda" not in run.result, run.result or self.call
        for step in run.steps:
            name, _, code = step.partition(" = ")
            if is_inline := is_inline and name in changed and code.count(name) <= 1:
                changed[name] = syntax.replace_names(syntax.parse(code), {name: changed[name]})
        if run.within:
            return self.source.code
        if not is_inline:
            return "\n".join([*self.making, *run.steps, result])
        lines = [x for x in self.making if x.partition(" = ")[0] not in changed]
        last = syntax.replace_names(syntax.parse(result), changed)
        return shortened("\n".join([*lines, ast.unparse(last)]))

    def describe(self, name: str) -> tuple[tuple[Any, ...], str]:
        shape, dtype = self.framework.describe(self.inputs[name])
        return tuple(shape), dtype

    @cached_property
    def tensors(self) -> list[str]:
        """The names of the inputs that are plain, dense tensors."""
        return [name for name, x in self.inputs.items() if self.framework.is_plain_tensor(x)]

    @cached_property
    def floats(self) -> list[str]:
        return [name for name in self.tensors if "float" in self.describe(name)[1]]

    @property
    def alike(self) -> list[list[str]]:
        """Steps that make the first two inputs equal, if they can be: a perfect prediction."""
        pair = self.floats[:2]
        is_pair = len(pair) == 2 and len(set(map(self.describe, pair))) == 1
        return [[f"{pair[0]} = 1 * {pair[1]}"]] if is_pair else []

    @cached_property
    def given(self) -> list[Leaf]:
        return [leaf for leaf in leaves(self.inputs) if leaf.shape is not None]

    @cached_property
    def modules(self) -> list[str]:
        return [name for name, each in self.held.items() if frameworks.of_module(type(each))]

    @cached_property
    def is_self_made(self) -> bool:
        """Whether its objects are unused modules, which have made every tensor that they hold."""
        made = (ast.walk(syntax.parse(code)) for code in self.objects.values())
        is_plain = all(sum(isinstance(x, ast.Call) for x in nodes) == 1 for nodes in made)
        return is_plain and self.modules == list(self.held)

    def cast(self, dtype: str, kind: str = "float") -> list[str]:
        """Steps that give this dtype to the inputs of one kind, and to the weights with them."""
        framework, steps = self.framework, []
        for name, value in self.inputs.items():
            own = {framework.describe(x)[1] for x in flat(value) if framework.is_tensor(x)}
            if not any(kind in each for each in own - {dtype}):
                continue
            if framework.is_tensor(value):
                steps.append(f"{name} = {framework.cast(name, dtype)}")
            else:
                change = f"{framework.cast('x', dtype)} if {kind!r} in str(x) else x"
                change = change.replace("str(x)", "str(getattr(x, 'dtype', ''))")
                steps.append(f"{name} = mapped(lambda x: {change}, {name})")
        if framework.module_cast and kind == "float":
            cast = f"{framework.module_cast}({framework.dtype(dtype)})"
            steps += [f"{name} = {name}{cast}" for name in self.modules]
        return steps

    @cached_property
    def is_ordinary(self) -> bool:
        """Whether its inputs are such as everyday data has: not empty, finite, of moderate size."""
        floats = [leaf for leaf in self.given if leaf.is_inexact]
        is_extreme = any(
            has_size(leaf, lambda x: (x != x) | (x > _MOST) | ((x > 0) & (x < _LEAST)))
            for leaf in floats
        )
        return all(len(leaf.elements) for leaf in self.given) and not is_extreme

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        """Of what is called last, as far as they can be told."""
        with contextlib.suppress(Exception):
            called = self.scope.evaluate(self.callee)
            if self.callee in self.modules:
                called = getattr(called, self.framework.forward_methods[0], called)
            return dict(inspect_signature(called).parameters)
        return {}

    @cached_property
    def bound(self) -> dict[str, str]:
        """The code of each argument, by its parameter's name."""
        if not isinstance(self.node, ast.Call):
            return {}
        named = (x.name for x in self.parameters.values() if x.kind < x.VAR_POSITIONAL)
        given = dict(zip(named, self.node.args, strict=False))
        given |= {str(each.arg): each.value for each in self.node.keywords}
        return {name: ast.unparse(node) for name, node in given.items()}

    @property
    def is_of_the_framework(self) -> bool:
        """A framework's own functions are meant for all numbers and all shapes."""
        return root_of(self.source.name) == self.framework.name

    @cached_property
    def target(self) -> Any:
        return found_at(self.source.name)

    @cached_property
    def docs(self) -> str:
        """In lower case, and without examples, which make tensors of every kind."""
        own = (inspect.getdoc(each) or "" for each in self._documented)
        return re.sub(r"(?ms)^ *>>>.*?(^ *$|\Z)", "", "\n\n".join(own)).strip().lower()

    @cached_property
    def signatures(self) -> str:
        found = []
        for each in self._documented:
            with contextlib.suppress(TypeError, ValueError):
                found.append(str(inspect_signature(each)))
        return " ".join(found).lower()

    @property
    def _documented(self) -> list[Any]:
        """The API, and for a class its constructor and what runs when an object is called."""
        hooks = ("__init__", *self.framework.forward_methods) * isinstance(self.target, type)
        own = (getattr(self.target, name, None) for name in hooks)
        root = root_of(self.source.name)
        return [self.target, *(x for x in own if root_of(getattr(x, "__module__", "")) == root)]


def has_size(leaf: Leaf, test: Callable[[Any], Any]) -> bool:
    """Whether any element's absolute value passes a test, which works on arrays too."""
    if hasattr(leaf.elements, "dtype"):
        return bool(test(abs(leaf.elements)).any())
    return any(test(abs(x)) for x in leaf.elements)
