"""Runs one call, and says what came of it."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import importlib
import inspect
import itertools
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any

from lib_scraping import frameworks
from lib_scraping.calls import syntax
from lib_scraping.calls.model import RECEIVER, Call, Slot, Step
from lib_scraping.calls.names import resolve, root_of
from lib_scraping.frameworks.base import Framework
from lib_scraping.probe import sandbox
from lib_scraping.probe.run.scope import ALIASES
from lib_scraping.probe.run.subjects import seed_everything
from lib_scraping.probe.sandbox import audit

_MAX_DEPTH, _MAX_ITEMS = 4, 64
_HEAVY_WEIGHTS = 100_000


class RefusedError(Exception):
    """The call did something that no catalogued call may do."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


@dataclass
class Outcome:
    call: Call
    code: str
    error: BaseException | None = None
    stage: int = 0
    """The step that was reached."""
    given: dict[Slot, Any] = field(default_factory=dict)
    """The arguments that were evaluated."""
    unevaluated: Slot | None = None
    """The argument whose own code failed."""
    results: list[Any] = field(default_factory=list)
    """What each finished step returned."""
    outputs: list[Any] = field(default_factory=list)
    finite: bool = True
    weights: int = 0
    is_random: bool = False
    """Whether the last step drew random numbers of its own."""
    litter: list[str] = field(default_factory=list)
    """The files that it left in its folder."""

    @property
    def inputs(self) -> list[Any]:
        return list(tensors_in(list(self.given.values())))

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
        if isinstance(value, (list, tuple, dict)):
            for item in itertools.islice(
                dict.values(value) if isinstance(value, dict) else value, _MAX_ITEMS
            ):
                yield from tensors_in(item, depth + 1)


@lru_cache(maxsize=4096)
def _compiled(text: str) -> tuple[CodeType, tuple[str, ...]]:
    tree = syntax.parse(text)
    free = syntax.free_names(tree)
    names = (syntax.dotted(node) or "" for node in syntax.dotted_names(tree))
    return compile(text, "<call>", "eval"), tuple(name for name in names if root_of(name) in free)


class Runner:
    """Evaluates each argument on its own, as readers do.

    With no `scope`, code names everything in full, and packages are imported as it names them.
    """

    def __init__(self, framework: Framework, scope: dict[str, Any] | None = None) -> None:
        self._framework = framework
        self._imports_names = scope is None
        self._scope = {} if scope is None else scope
        self._resolved: set[str] = set()
        self._built: tuple[str, Any, dict[Slot, Any]] | None = None

    def run(self, call: Call, code: str, seed: int | None) -> Outcome:
        """With no `seed` the generators run on: seeding TensorFlow drops all its kernels."""
        outcome = Outcome(call, code)
        if seed is not None:
            seed_everything(seed)
        audit.start_recording()
        pid = os.getpid()
        try:
            self._run_steps(outcome)
            outcome.outputs = list(tensors_in(_forced(outcome.results[-1])))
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

    def evaluate(self, text: str) -> Any:
        code, names = _compiled(text)
        for name in names if self._imports_names else ():
            if name not in self._resolved and not syntax.is_builtin(root := root_of(name)):
                with contextlib.suppress(ImportError, AttributeError):
                    self._scope[root] = importlib.import_module(ALIASES.get(root, root))
                    if root not in ALIASES:
                        resolve(name)
                self._resolved.add(name)
        return eval(code, self._scope)

    def _run_steps(self, outcome: Outcome) -> None:
        for position, step in enumerate(outcome.call.steps):
            outcome.stage = position
            # Only a search may reuse a large model, which can take a second to build.
            key = outcome.call.code(self._framework, 1) if position == 0 else ""
            if self._built and self._built[0] == key and len(outcome.call.steps) > 1:
                outcome.given.update(self._built[2])
                outcome.results.append(self._built[1])
            else:
                outcome.results.append(self._run_step(step, outcome))
            if position == 0:
                outcome.weights = _weight_count(outcome.results[0])
                if outcome.weights > _HEAVY_WEIGHTS and self._imports_names:
                    self._built = (key, outcome.results[0], dict(outcome.given))

    def _run_step(self, step: Step, outcome: Outcome) -> Any:
        positional, keywords = [], {}
        for name, by_name, value in step.written():
            outcome.unevaluated = (outcome.stage, name)
            given = outcome.given[outcome.unevaluated] = self.evaluate(self._framework.spell(value))
            if by_name:
                keywords[name] = given
            else:
                positional.append(given)
        outcome.unevaluated = None
        if step.callee is None:
            return outcome.given[outcome.stage, RECEIVER]
        if outcome.results:
            callee = outcome.results[-1]
            for attribute in step.callee.split(".")[1:]:
                callee = getattr(callee, attribute)
        else:
            callee = self.evaluate(step.callee)
        before = self._framework.random_state()
        result = callee(*positional, **keywords)
        outcome.is_random = self._framework.random_state() != before
        return result


def _forced(result: Any) -> Any:
    """The body of a generator or a coroutine runs only when something asks for its values."""
    if inspect.isgenerator(result) or type(result) in (map, zip, filter):
        return list(itertools.islice(result, 3))
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def _is_finite(tensor: Any) -> bool:
    framework = frameworks.of_tensor(tensor)
    return framework is None or framework.is_finite(tensor)


def _weight_count(result: Any) -> int:
    framework = frameworks.of_module(type(result))
    try:
        return framework.weight_count(result) if framework else 0
    except Exception:
        return 0
