"""Turns a catalog's call, or a user's `model.py:function`, into a function of tensors.

That is the form that compilers and profilers take.
"""

import importlib.util
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.execute import Execution, Invocation, Scope
from everycall.lib_scraping.calls.introspection import inspect_signature
from everycall.lib_scraping.calls.parse import parse_last_call
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.run.preambles import imports_in


@dataclass(frozen=True)
class Subject:
    function: Callable[..., Any]
    inputs: tuple[Any, ...]
    """`function(*inputs)` makes the call."""


class EntryCall(NamedTuple):
    name: str
    kind: str
    code: str
    """Its steps, and its last expression."""
    preamble: Sequence[str]
    """The statements that import what it names."""


class ModelFile(NamedTuple):
    file: str
    function: str


def seed_everything(seed: int) -> None:
    random.seed(seed)
    for framework in frameworks.loaded():
        framework.seed(seed)


def load(source: EntryCall | ModelFile) -> Subject:
    return from_file(*source) if isinstance(source, ModelFile) else from_entry(source)


def prepared(source: EntryCall, seed: int = 0) -> Scope:
    """A scope with the call's imports made, after which the generators are seeded."""
    scope = Scope("\n".join(imports_in(source.preamble)))
    seed_everything(seed)
    return scope


def last_step(source: EntryCall, seed: int = 0) -> Invocation:
    """An entry's call, with all that comes before its last step done, such as a construction."""
    scope = prepared(source, seed)
    step = Execution(parse_last_call(source.code, source.kind)).last_step(scope, Plain())
    # Dynamo would look for the globals of the call's own functions in the module of that name.
    del scope.names["__name__"]
    return step


def from_entry(source: EntryCall, seed: int = 0) -> Subject:
    """The last step, with every tensor among its arguments as an input, a method's receiver too."""
    inputs: list[Any] = []
    rebuild = _hoist(list(last_step(source, seed)), inputs)

    def function(*tensors: Any) -> Any:
        owner, method, args, kwargs = rebuild(iter(tensors))
        return (getattr(owner, method) if method else owner)(*args, **kwargs)

    return Subject(function, tuple(inputs))


def from_file(file: str, function: str, seed: int = 0) -> Subject:
    """Call a function in a user's file, without arguments. It returns `(model, inputs)`.

    `inputs` is one tensor, or a tuple or list of arguments. The file's folder must be readable in
    the sandbox; modules beside the file can be imported.
    """
    path = Path(file)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    if spec is None or spec.loader is None:
        raise ValueError(f"{path.name} is not a Python file")
    sys.path.insert(0, str(path.parent))
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    make = getattr(module, function, None)
    if not callable(make):
        raise ValueError(f"{path.name} defines no function named {function}")
    contract = f"{path.name}:{function} must take no arguments and return (model, inputs)"
    try:
        inspect_signature(make).bind()
    except TypeError:
        raise ValueError(contract) from None
    seed_everything(seed)
    match make():
        case (model, inputs) if callable(model):
            return Subject(model, tuple(inputs) if isinstance(inputs, (list, tuple)) else (inputs,))
    raise ValueError(contract)


def _hoist(value: Any, tensors: list[Any]) -> Callable[[Iterator[Any]], Any]:
    """Collect the tensors in `value`, and return a function that rebuilds it around others."""
    if frameworks.of_tensor(value):
        tensors.append(value)
        return next
    if type(value) in (list, tuple):
        items = [_hoist(item, tensors) for item in value]
        return lambda fresh: type(value)([item(fresh) for item in items])
    if type(value) is dict:
        fields = {key: _hoist(item, tensors) for key, item in value.items()}
        return lambda fresh: {key: field(fresh) for key, field in fields.items()}
    return lambda _: value
