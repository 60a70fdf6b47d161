"""Rewrites example code so that its calls are seen, and one bad statement costs only itself."""

from __future__ import annotations

import ast
import builtins
import copy
import signal
import sys
from collections.abc import Sequence
from types import CodeType, FrameType, FunctionType
from typing import Any

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.probe.examples.spelling import Knowledge
from everycall.lib_scraping.probe.examples.watcher import Watcher
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.runner import describe_error
from everycall.lib_scraping.probe.run.subjects import seed_everything

_HOOK = "__everycall__"
_CALLS_A_STEP = 2000
FATAL_STEPS = 3
"""A run that has died this often stops where it died last, and keeps what it saw until then."""


class _Enough(BaseException):
    """A training loop has shown its calls long before it ends."""


class _Missing:
    """Stands for what could not be imported. As a decorator it leaves a function as it is."""

    def __getattr__(self, name: str) -> _Missing:
        if name.startswith(("_", "pytest")):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **_: Any) -> Any:
        return args[0] if len(args) == 1 and isinstance(args[0], (FunctionType, type)) else self


class Instruments:
    """There is one in a process. `fatal` holds the steps that have killed earlier ones."""

    def __init__(self, known: Knowledge, fatal: Sequence[str], seconds: float, most: int) -> None:
        self._known, self._fatal, self._seconds = known, fatal, seconds
        self.watcher = Watcher(known, most)
        self.errors: list[str] = []
        """What its statements and tests have failed with."""
        self._calls_left = _CALLS_A_STEP
        self._is_over = False
        self._files: set[str] = set()
        setattr(builtins, _HOOK, self)
        signal.signal(signal.SIGPROF, self._interrupt)

    def compile(self, statements: list[ast.stmt], file: str) -> CodeType:
        self._files.add(file)
        for node in ast.walk(ast.Module(statements, [])):
            if isinstance(node, (ast.FunctionDef, ast.Lambda)):
                self._known.definitions.setdefault((file, node.lineno), []).append(node)
        rewritten = (_Calls().visit(each) for each in copy.deepcopy(statements))
        single = (each for statement in rewritten for each in _one_name_at_a_time(statement))
        body = [_guarded(each, f"{file}:{n}") for n, each in enumerate(single)]
        module = ast.fix_missing_locations(ast.Module(body, []))
        return compile(module, file, "exec", dont_inherit=True)

    def begin(self, step: str, is_import: bool = False) -> bool:
        """Start a statement or a test, and say whether it is to be run.

        Another package is imported several times faster if its calls are not watched.
        """
        self.rest()
        self._is_over |= len(self._fatal) >= FATAL_STEPS and step == self._fatal[-1]
        if self._is_over or step in self._fatal:
            return False
        mark(step)
        seed_everything(0)
        self._calls_left = _CALLS_A_STEP
        self._known.names.refresh()
        signal.setitimer(signal.ITIMER_PROF, self._seconds, 0.2)
        sys.setprofile(None if is_import else self.watcher.profile)
        return True

    def rest(self) -> None:
        sys.setprofile(None)
        signal.setitimer(signal.ITIMER_PROF, 0)

    def failed(self, error: BaseException, imported: Sequence[str] = ()) -> None:
        """Tests import packages for their decorators and reference results, which need not work."""
        self.errors += [describe_error(error).partition("\n")[0]] * isinstance(error, Exception)
        if isinstance(error, ModuleNotFoundError):
            sys._getframe(1).f_globals.update(dict.fromkeys(imported, _Missing()))

    def call(self, callee: Any, written: str) -> Any:
        self._calls_left -= 1
        if self._calls_left < 0:
            raise _Enough
        return self.watcher.wrap(callee, written, sys._getframe(1).f_globals)

    def _interrupt(self, _: int, frame: FrameType | None) -> None:
        """Stop the example, but neither pytest nor an import, which would be left half done."""
        while frame and "importlib" not in frame.f_code.co_filename:
            if frame.f_code.co_filename in self._files:
                raise _Enough
            frame = frame.f_back


class _Calls(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.Call:
        written = ast.Constant(syntax.dotted(node.func) or "")
        self.generic_visit(node)
        node.func = ast.Call(syntax.parse(f"{_HOOK}.call"), [node.func, written], [])
        ast.copy_location(node.func, node)
        return node


def _one_name_at_a_time(statement: ast.stmt) -> list[ast.stmt]:
    """A name that this version of the library lacks is not to cost the others."""
    if not isinstance(statement, ast.ImportFrom):
        return [statement]
    singles = (
        ast.ImportFrom(statement.module, [name], statement.level) for name in statement.names
    )
    return [ast.copy_location(each, statement) for each in singles]


def _guarded(statement: ast.stmt, step: str) -> ast.stmt:
    if isinstance(statement, ast.ImportFrom) and statement.module == "__future__":
        return statement
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant):
        return statement  # a docstring, which `__future__` may follow
    is_import = isinstance(statement, (ast.Import, ast.ImportFrom))
    names = sorted(syntax.bound_names(statement)) if is_import else []
    guard: Any = ast.parse(
        f"try:\n if {_HOOK}.begin({step!r}, {is_import}): pass\n"
        f"except BaseException as {_HOOK}error: {_HOOK}.failed({_HOOK}error, {names})"
    )
    guard.body[0].body[0].body = [statement]
    guarded: ast.stmt = guard.body[0]
    return guarded
