"""What makes a test of a function that ends in `return some_call(...)`."""

from __future__ import annotations

import ast
import contextlib
import copy
import functools
import inspect
import itertools
import json
import operator
import os
import runpy
import sys
import tempfile
import warnings
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from everycall.analyzer.checks.probe.export.records import Record, difference, digest, record_of
from everycall.analyzer.checks.probe.observe.gradients import gradients
from everycall.analyzer.checks.probe.observe.observation import Build, Observation, observe
from everycall.analyzer.checks.probe.observe.parts import MOST_ITEMS

Test = Callable[[], object]

# For each module with a global generator: what seeds it, and something that each draw changes.
_GENERATORS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "random": ("seed", lambda random: random.getstate()),
    "numpy": ("random.seed", lambda numpy: numpy.random.get_state()[2]),
    "torch": ("default_generator.manual_seed", lambda torch: torch.get_rng_state()[:32].tolist()),
    "tensorflow": ("random.set_seed", lambda _: None),
    "mlx.core": ("random.seed", lambda mx: mx.random.state[0].tolist()),
}


def recorded(test: Test) -> Test:
    """Holds all that the test's last call does against the record in `expected/`."""

    @functools.wraps(test)
    def run() -> None:
        __tracebackhide__ = True
        file, name = Path(test.__code__.co_filename).absolute(), test.__name__
        if (expected := _records(file).get(name)) is None:
            raise AssertionError(f"{name} has no record yet. `everycall tests` makes one.")
        framework = expected.get("framework")
        backends = framework and _backends(file.with_name(f"_gradients_{framework}.py"))
        build = _builder_of(test)
        with isolated():
            actual = observed(build, backends, expected)[1]
        if problem := difference(expected, actual):
            advice = "If that is intended: everycall tests --update"
            raise AssertionError(f"{problem}\n\n{inspect.getsource(test)}\n{advice}")

    return run


def raises(error: type[BaseException]) -> Callable[[Test], Test]:
    """The test must raise this."""

    def decorated(test: Test) -> Test:
        @functools.wraps(test)
        def run() -> None:
            __tracebackhide__ = True
            with isolated():
                refuse(lambda: (test, (), {}), error)

        return run

    return decorated


DECORATORS = recorded, raises


def refuse(build: Build, error: type[BaseException]) -> None:
    _seed()
    try:
        function, args, kwargs = build()
        if inspect.isgenerator(result := function(*args, **kwargs)):
            list(itertools.islice(result, MOST_ITEMS))
    except error:
        return
    raise AssertionError(f"it no longer raises {error.__name__}")


def observed(
    build: Build, backends: Any = None, wanted: Container[str] = ()
) -> tuple[Observation, Record]:
    """With gradients, if there are `backends` to take them."""
    _seed()
    untouched = _generators()
    seen = observe(*build(), generators=_generators, reraise=True)
    used = [state for name, state in seen.generators.items() if untouched.get(name, state) != state]
    record = record_of(seen._replace(gradients=backends and gradients(build, backends)), wanted)
    return seen, record | ({"drew": digest(used)} if seen.drew and used else {})


def builder(definition: ast.FunctionDef, names: dict[str, Any], file: str) -> Build:
    """The function up to its last call, which is handed back unmade so that it can be watched."""
    definition = copy.deepcopy(definition)
    definition.decorator_list, last = [], definition.body[-1]
    if not isinstance(last, ast.Return) or last.value is None:
        raise TypeError(f"{definition.name} must end by returning a call")
    call: Any = last.value
    if not isinstance(call, ast.Call):
        call = ast.parse(f"(lambda: ({ast.unparse(call)}))()", mode="eval").body
    unmade = ast.parse("lambda function, /, *a, **k: (function, a, k)", mode="eval").body
    last.value = ast.copy_location(ast.Call(unmade, [call.func, *call.args], call.keywords), last)
    made: dict[str, Any] = {}
    exec(compile(ast.Module([definition], []), file, "exec"), names, made)

    def build() -> Any:
        _seed()
        return made[definition.name]()

    return build


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """In an empty folder, and with warnings ignored whatever the project makes of them."""
    before = Path.cwd()
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)


def _seed() -> None:
    for name in _GENERATORS.keys() & sys.modules.keys():
        operator.attrgetter(_GENERATORS[name][0])(sys.modules[name])(0)


def _generators() -> dict[str, object]:
    return {x: state(sys.modules[x]) for x, (_, state) in _GENERATORS.items() if x in sys.modules}


def _builder_of(test: Test) -> Build:
    file = test.__code__.co_filename
    return builder(_definitions(file)[test.__name__], test.__globals__, file)


@functools.cache
def _definitions(file: str) -> dict[str, ast.FunctionDef]:
    nodes = ast.parse(Path(file).read_bytes()).body
    return {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}


@functools.cache
def _records(file: Path) -> Any:
    by_api = json.loads((file.parent / "expected" / f"{file.stem}.json").read_bytes())
    return {name: record for own in by_api.values() for name, record in own.items()}


@functools.cache
def _backends(file: Path) -> Any:
    return SimpleNamespace(**runpy.run_path(str(file)))
