"""Runs a program, and sees whether it calls its target by fair means."""

from __future__ import annotations

import ast
import contextlib
import inspect
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.execute import FILE, Scope, compile_program
from everycall.lib_scraping.calls.names import attribute_of, last_part, resolve, root_of, text_of
from everycall.lib_scraping.probe.verify import forms

_MOCKS = ("unittest.mock", "mock.mock")
_CATCH_ALLS = ("__getattr__", "__getattribute__")
_SETTERS = ("setattr", "delattr", "__setattr__", "__delattr__")
_DICT_WRITERS = ("update", "setdefault", "pop", "__setitem__")


class Witness(Scope):
    """A scope in which each call and each assignment into an object is looked at first."""

    def __init__(self, name: str, kind: str, preamble: str) -> None:
        self._name, self._kind, self._word = name, kind, last_part(name)
        self._target, self._owner = resolve(name), resolve(name.rpartition(".")[0] or name)
        self._objection = ""
        self._near_miss = ""
        self._was_called = self._was_run = self._was_subclassed = False
        self.has_seen_target = False
        """Whether the program has come to a call of it, which may have raised."""
        self.functions_run: set[CodeType] = set()
        """Those of the library, while it is `tracing`."""
        super().__init__(preamble, {"_calling": self._calling, "_changing": self._changing})
        # Some libraries give a new object each time that the target is looked up.
        self._paths = {name, *({self._word} & self.names.keys())}

    def evaluate(self, code: str) -> Any:
        tree = syntax.module(code)
        for node in ast.walk(tree) if "class" in code else ():
            if isinstance(node, ast.ClassDef) and {*_CATCH_ALLS} & syntax.all_bound_names(node):
                self._object(f"{node.name} answers to any attribute, as a mock does")
        rebound = syntax.all_bound_names(tree)
        self._paths = {path for path in self._paths if root_of(path) not in rebound}
        return self._run(compile_program(_Watch(self._word).visit(tree)))

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        root = root_of(self._name)

        def note(frame: FrameType, event: str, _: object) -> None:
            if event == "call" and root_of(str(frame.f_globals.get("__name__"))) == root:
                self.functions_run.add(frame.f_code)

        sys.setprofile(note)
        try:
            yield
        finally:
            sys.setprofile(None)

    @property
    def objection(self) -> str:
        """Why the program that has run is no call of the target, if it is none."""
        if self._objection or not (self._was_called or self._was_subclassed):
            return self._objection or self._near_miss or f"the code does not call {self._name}"
        if not self._was_called and not self.functions_run:
            return f"none of the code of {self._word} runs"
        is_idle = self._kind == "class" and forms.must_be_run(self._target) and not self._was_run
        return forms.NEVER_RUN if is_idle else ""

    def _object(self, why: str) -> None:
        """Also noted, since the program may catch what is raised."""
        self._objection = self._objection or why
        raise ValueError(why)

    def _calling(self, owner: Any, method: str, path: str) -> Any:
        """What the program calls in place of `owner`, or of its `method`."""
        function = getattr(owner, method) if method else owner
        module = text_of(function, "__module__") or text_of(type(function), "__module__")
        if module in _MOCKS and root_of(module) != root_of(self._name):
            self._object("it passes or installs a mock, and must use real objects")
        if method in _DICT_WRITERS and type(owner) is dict:
            self._changing(owner, "")
        if text_of(function, "__name__") in _SETTERS:
            return self._as_setter(function)
        if self._kind == "class" and forms.runs_module(self._target, owner, method):
            self._was_run = True
        if not self._is_target(function, owner, method, path):
            return function

        def target(*args: Any, **kwargs: Any) -> Any:
            self.has_seen_target = True
            result = function(*args, **kwargs)
            is_subclass = self._kind == "class" and _is_programs_own(function)
            self._was_called |= not is_subclass
            self._was_subclassed |= is_subclass
            return result

        return target

    def _is_target(self, function: Any, owner: Any, method: str, path: str) -> bool:
        if self._kind != "method":
            return path in self._paths or forms.makes(self._target, function, owner, method)
        if method != self._word or _is_programs_own(function):
            return False
        problem = forms.receiver_problem(self._owner, method, owner)
        self._near_miss = problem or self._near_miss
        return not problem or attribute_of(function, "__func__") is self._target  # by `super()`

    def _as_setter(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def setter(*args: Any) -> Any:
            is_bound = not inspect.isbuiltin(function) and hasattr(function, "__self__")
            self._changing(*((attribute_of(function, "__self__"),) * is_bound + args)[:2])
            return function(*args)

        return setter

    def _changing(self, thing: Any, attribute: str) -> Any:
        """An object that the program assigns into. Its own objects are its own business."""
        holder = _module_behind(thing) if type(thing) is dict else thing
        if isinstance(holder, (ModuleType, type, FunctionType)) and not _is_programs_own(holder):
            self._object(f"it patches {holder.__name__}, and must work with the library as it is")
        if attribute == self._word and self._kind == "method" and isinstance(thing, self._owner):
            self._object(f"it replaces {self._word}")
        return thing


def _module_behind(table: dict[Any, Any]) -> ModuleType | None:
    module = sys.modules.get(str(table.get("__name__")))
    if table is sys.modules:
        return sys
    return module if attribute_of(module, "__dict__") is table else None


def _is_programs_own(thing: Any) -> bool:
    if isinstance(thing, type):
        return text_of(thing, "__module__") == "__main__"
    return text_of(attribute_of(thing, "__code__"), "co_filename") == FILE


class _Watch(ast.NodeTransformer):
    """`a.f(x)` becomes `_calling(a, 'f', 'a.f')(x)`, and `a.b = c` `_changing(a, 'b').b = c`."""

    def __init__(self, word: str) -> None:
        self._word, self._lambdas = word, 0

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self._lambdas += 1
        self.generic_visit(node)
        self._lambdas -= 1
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        path = syntax.dotted(node.func) or ""
        self.generic_visit(node)
        method = node.func.attr if isinstance(node.func, ast.Attribute) else ""
        # A compiler that is handed a callback would trace into the witness.
        if not self._lambdas or (method or path) in (self._word, *_SETTERS):
            owner = node.func.value if isinstance(node.func, ast.Attribute) else node.func
            node.func = _call("_calling", owner, method, path)
        return node

    def visit_Attribute(self, node: ast.Attribute | ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            node.value = _call("_changing", node.value, getattr(node, "attr", ""))
        return node

    visit_Subscript = visit_Attribute


def _call(function: str, first: ast.expr, *words: str) -> ast.Call:
    callee, given = ast.Name(function, ast.Load()), [ast.Constant(word) for word in words]
    call = ast.Call(callee, [first, *given], [])
    for node in (call, callee, *given):
        ast.copy_location(node, first)
    return call
