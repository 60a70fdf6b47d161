"""Runs a test from its very text, as pytest will."""

from __future__ import annotations

import ast
import cmath
import contextlib
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from everycall.analyzer.checks.probe import chance
from everycall.analyzer.checks.probe.causes import explain
from everycall.analyzer.checks.probe.export.branches import Branches
from everycall.analyzer.checks.probe.export.decorators import builder, isolated, observed, refuse
from everycall.analyzer.checks.probe.export.records import Record, difference, digest, steadied
from everycall.analyzer.checks.probe.observe.leaves import Leaf
from everycall.analyzer.checks.probe.observe.observation import Build, Observation, observe
from everycall.analyzer.checks.probe.observe.parts import portable
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.state import StateChangedError, Watch

_USUAL_DTYPES = ("float32", "float64", "int32", "int64", "bool")
_USUAL_SIZE = 10_000
"""Neither the number of an ordinary input's elements nor any one of them is larger."""


class Script(NamedTuple):
    """A test by itself."""

    api: str
    text: str
    """The statements that it needs, and last its function, without decorators."""
    raises: str | None = None
    framework: str | None = None


@dataclass(frozen=True)
class Reach:
    problem: str | None = None
    reached: Sequence[str] = ()
    """A digest of each line, branch and operator."""
    oddness: int = 0
    """1 for inputs that are extreme, all equal or of a rare dtype, 2 for a NaN or infinity."""
    has_negatives: bool = False


@dataclass(frozen=True)
class Outcome:
    problem: str | None = None
    record: Record | None = None
    unread: str | None = None
    uses_sets: bool = False


def reach(script: Script) -> Reach:
    mark(script.api)
    branches, ran = Branches(script.api), Counter[str]()
    framework = frameworks.BY_NAME.get(script.framework or "")
    try:
        with isolated():
            build, error = _prepared(script)
            with branches.tracing():
                if error:
                    refuse(build, error)
                seen = Observation() if error else observe(*build(), reraise=True)
            if framework and not error:
                function, args, kwargs = build()
                with contextlib.suppress(Exception):  # not every call can be recorded
                    framework.recording(lambda: function(*args, **kwargs), ran, set())
    except (Exception, SystemExit) as failure:
        return Reach(_problem(failure))
    given = [x for leaf in seen.given if leaf.is_numeric for x in leaf.tolist()[:_USUAL_SIZE]]
    has_negatives = any(isinstance(x, (int, float)) and x < 0 for x in given)
    reached = sorted(map(digest, [*branches.taken, *ran]))
    return Reach(None, reached, _oddness(seen), has_negatives)


def _oddness(seen: Observation) -> int:
    def numbers(leaves: Sequence[Leaf]) -> list[complex]:
        own = (x for leaf in leaves if leaf.is_inexact for x in leaf.tolist()[:_USUAL_SIZE])
        return [x for x in own if isinstance(x, (float, complex))]

    if not all(map(cmath.isfinite, numbers(seen.result))):
        return 2
    tensors = [leaf for leaf in seen.given if leaf.shape is not None]
    is_usual = len({x.type for x in tensors if x.is_inexact}) < 2 and all(
        x.type in _USUAL_DTYPES and 0 < len(x.elements) < _USUAL_SIZE for x in tensors
    )
    # Of one element, or of equal ones, a sum cannot be told from a mean.
    is_usual &= not tensors or any(len(set(x.tolist())) > 1 for x in tensors)
    return int(not is_usual or not all(abs(x.real) < _USUAL_SIZE for x in numbers(seen.given)))


def record(script: Script) -> Outcome:
    """A test that changes the process is refused: it would spoil a whole suite."""

    def first(build: Build, error: Any) -> Outcome:
        watch, branches = Watch(script.api), Branches(script.api)
        with contextlib.suppress(Exception):  # the call will tell if its name is gone
            watch.focus(script.api)
        with isolated(), branches.tracing():
            if error:
                refuse(build, error)
            seen, found = (
                (Observation(), {}) if error else observed(build, _backends(script.framework))
            )
        watch.check()
        watch.check_library()
        has_sets = any(map(_has_members, (seen.given, seen.inputs, seen.initial, seen.state)))
        # A framework's own code is full of sets, and its numbers do not depend on their order.
        has_text = any(leaf.type.endswith("str") for leaf in seen.result)
        may_matter = has_text or root_of(script.api) not in frameworks.BY_NAME
        uses_sets = may_matter and not error and (branches.uses_sets or has_sets)
        unread = next((f"result{x.path} cannot be read: {x.unread}" for x in seen.unread), None)
        return Outcome(None, _with_sound_gradients(found, script), unread, uses_sets)

    return _attempt(script, first)


def _has_members(leaves: Sequence[Leaf]) -> bool:
    """Whether any set among them has. An empty one, as in every torch module, has no order."""
    sets = tuple(f"{leaf.path}{{" for leaf in leaves if leaf.type in ("set", "frozenset"))
    return any(leaf.path.startswith(sets) for leaf in leaves)


def _with_sound_gradients(found: Record, script: Script) -> Record:
    """A gradient that is not finite is more likely a fault than a promise, and is left out."""
    slopes = {key: entry for key, entry in found.items() if key.startswith("gradients")}
    words = {x for entry in slopes.values() for x in entry[1:] if isinstance(x, str)}
    if slopes and words <= {"..."}:
        return found | {"framework": script.framework}
    return {key: entry for key, entry in found.items() if key not in slopes}


def hold(script: Script, expected: Record) -> Outcome:
    """Whether a test passes."""

    def held(build: Build, error: Any) -> Outcome:
        with isolated():
            if error:
                refuse(build, error)
                return Outcome()
            backends = _backends(expected.get("framework"))
            return Outcome(difference(expected, observed(build, backends, expected)[1]))

    return _attempt(script, held)


def steady(script: Script, first: Record) -> Outcome:
    """Twice more, since a call may depend on how many came before it."""

    def again(build: Build, error: Any) -> Outcome:
        found, backends = first, _backends(first.get("framework"))
        for filler in (17, 34):
            with isolated(), chance.fresh_memory_holding(filler):
                if error:
                    refuse(build, error)
                else:
                    found = steadied(found, observed(build, backends, first)[1])
        return Outcome(None, found)

    return _attempt(script, again)


def passes(script: Script) -> Outcome:
    """For a test in the form of earlier releases, which brings its own comparison."""
    mark(script.api)
    try:
        with isolated():
            exec(script.text, {})
    except (Exception, SystemExit) as error:
        return Outcome(_problem(error))
    return Outcome()


def warning_imports(statements: Sequence[str]) -> list[str]:
    """Those that warn, as a deprecated name does."""
    found = []
    for statement in statements:
        mark(statement)
        with warnings.catch_warnings(record=True) as caught, contextlib.suppress(Exception):
            warnings.simplefilter("always")
            exec(statement, {})
        found += [statement] * bool(caught)
    return found


def _attempt(script: Script, work: Callable[[Build, Any], Outcome]) -> Outcome:
    mark(script.api)
    try:
        return work(*_prepared(script))
    except StateChangedError as change:
        return Outcome(f"it changes {change}, which other tests would see")
    except (Exception, SystemExit) as error:
        return Outcome(_problem(error))


def _problem(error: BaseException) -> str:
    line = portable(explain(error)[1]).partition("\n")[0]
    return line.removeprefix("AssertionError: ").partition(". If that is intended")[0]


def _prepared(script: Script) -> tuple[Build, Any]:
    """Also the class that it must raise, if any."""
    *setup, definition = ast.parse(script.text).body
    assert isinstance(definition, ast.FunctionDef)
    names: dict[str, Any] = {"__name__": "test"}
    exec(compile(ast.Module(setup, []), "<test>", "exec"), names)
    return builder(definition, names, "<test>"), script.raises and eval(script.raises, names)


def _backends(framework: str | None) -> Any:
    backends = framework and frameworks.BY_NAME[framework].part("backends")
    return backends if hasattr(backends, "gradients_of") else None
