"""Runs one call, and says what came of it."""

from __future__ import annotations

import contextlib
import dataclasses
import importlib
import itertools
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.execute import Execution, Invocation, Scope
from everycall.lib_scraping.calls.names import is_dict, resolve, root_of
from everycall.lib_scraping.calls.program import Program, Slot
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe import sandbox
from everycall.lib_scraping.probe.run.lazy import forced
from everycall.lib_scraping.probe.run.scope import ALIASES
from everycall.lib_scraping.probe.run.subjects import seed_everything
from everycall.lib_scraping.probe.sandbox import audit

_MAX_DEPTH, _MAX_ITEMS = 4, 64
_HEAVY_WEIGHTS = 100_000
_NAME = re.compile(r"(?<![\w.])[^\W\d][\w.]*(?![\w.]|=[^=])")
"""A dotted name that is no keyword argument's, or anything in a string that looks like one."""


class RefusedError(Exception):
    """The call did something that no catalogued call may do."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


@dataclass
class Outcome(Execution):
    code: str
    error: BaseException | None = None
    outputs: list[Any] = field(default_factory=list)
    finite: bool = True
    weights: int = 0
    is_random: bool = False
    """Whether the last step drew random numbers of its own."""
    litter: list[str] = field(default_factory=list)
    """The files that it left in its folder."""

    @property
    def inputs(self) -> list[Any]:
        """The tensors among its arguments. One that a variable passes twice counts once."""
        return list({id(each): each for each in tensors_in(list(self.given.values()))}.values())

    @property
    def message(self) -> str:
        return describe_error(self.error) if self.error else ""


def describe_error(error: BaseException) -> str:
    """An error's text, less whatever differs from one process to the next."""
    if isinstance(error, RefusedError):
        return str(error)
    try:
        text = str(error)[:3000]
    except Exception:
        text = ""
    text = re.sub(
        r"\x1b\[\d*m|(?<=[a-zA-Z])_\d+\b| at 0x[0-9a-f]+|0x[0-9a-f]{6,}|\b\d{9,}\b", "", text
    )
    text = re.sub(r"[^\s'\"]*/everycall-\w+(/worker-\w+)?(/tmp\w+)?", "", text)
    text = re.sub(r"\{\{function_node [^}]*\}\}|/[^\s'\"]*/site-packages/", "", text)
    return f"{type(error).__name__}: {text.strip()}".encode(errors="replace").decode()


def tensors_in(value: Any, depth: int = 0) -> Iterator[Any]:
    if frameworks.of_tensor(value):
        yield value
    elif depth < _MAX_DEPTH:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            value = getattr(value, "__dict__", None)
        if is_dict(value) or isinstance(value, (list, tuple)):
            items = dict.values(value) if is_dict(value) else value
            for item in itertools.islice(items, _MAX_ITEMS):
                yield from tensors_in(item, depth + 1)


class FullNames(Scope):
    """For code that names everything in full: packages are imported as it names them."""

    def __init__(self) -> None:
        super().__init__()
        self._resolved: set[str] = set()

    def evaluate(self, code: str) -> Any:
        is_known = self._resolved.issuperset(_NAME.findall(code))  # which spares parsing it twice
        for name in () if is_known else _dotted_names(code):
            root = root_of(name)
            is_variable = root in self.names and self.names[root] is not self._imported.get(root)
            if name not in self._resolved and not is_variable and not syntax.is_builtin(root):
                with contextlib.suppress(ImportError, AttributeError):
                    module = importlib.import_module(ALIASES.get(root, root))
                    self.names[root] = self._imported[root] = module
                    if root not in ALIASES:
                        resolve(name)
                self._resolved.add(name)
        return super().evaluate(code)


@lru_cache(maxsize=4096)
def _dotted_names(code: str) -> tuple[str, ...]:
    tree = syntax.module(code)
    free = syntax.free_names(tree)
    names = (syntax.dotted(node) or "" for node in syntax.dotted_names(tree))
    return tuple(name for name in names if root_of(name) in free)


class Runner:
    """Runs calls in the sandbox's folder, and notes what they do beside returning."""

    def __init__(
        self,
        framework: Framework,
        scope: Scope,
        reuses_models: bool = False,
        make: Callable[[Invocation], Any] = Invocation.__call__,
    ) -> None:
        """`make` makes one step, and may watch it."""
        self._make = make
        self._framework, self._scope, self._reuses_models = framework, scope, reuses_models
        self._built: tuple[str, Any, dict[Slot, Any]] | None = None

    def run(self, call: Program, code: str, seed: int) -> Outcome:
        outcome = Outcome(call, code)
        self._scope.forget_variables()
        seed_everything(seed)
        audit.start_recording()
        pid = os.getpid()
        try:
            result = self._result(outcome)
            outcome.outputs = list(tensors_in(result))
            outcome.finite = all([_is_finite(tensor) for tensor in outcome.outputs])  # noqa: C419
        except BaseException as error:
            outcome.error = error
        if os.getpid() != pid:
            os._exit(0)
        if refused := audit.stop_recording():
            trace = outcome.error.__traceback__ if outcome.error else None
            outcome.error = RefusedError(*refused[0]).with_traceback(trace)
        outcome.litter = sandbox.sweep()
        return outcome

    def _result(self, outcome: Outcome) -> Any:
        # A large model can take a second to build.
        steps = outcome.call.steps
        opening = outcome.call.code(self._framework, 1) if self._reuses_models else ""
        if self._built and self._built[0] == opening and len(steps) > 1:
            outcome.results, outcome.given = [self._built[1]], dict(self._built[2])
        else:
            self._run_step(outcome)
        outcome.weights = _weight_count(outcome.results[0])
        if outcome.weights > _HEAVY_WEIGHTS and self._reuses_models and "\n" not in opening:
            self._built = (opening, outcome.results[0], dict(outcome.given))
        for _ in steps[1:]:
            self._run_step(outcome)
        return forced(outcome.results)

    def _run_step(self, outcome: Outcome) -> None:
        invocation = outcome.next_step(self._scope, self._framework)
        is_last = outcome.stage == len(outcome.call.steps) - 1
        before = is_last and self._framework.random_state()
        outcome.results.append(self._make(invocation))
        outcome.is_random = is_last and self._framework.random_state() != before


def _is_finite(tensor: Any) -> bool:
    framework = frameworks.of_tensor(tensor)
    return framework is None or framework.is_finite(tensor)


def _weight_count(result: Any) -> int:
    framework = frameworks.of_module(type(result))
    try:
        return framework.weight_count(result) if framework else 0
    except Exception:
        return 0
