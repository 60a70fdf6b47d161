"""Turns a catalog's call, or a user's `model.py:function`, into a function of tensors.

That is the form that compilers and profilers take.
"""

import ast
import importlib.util
import inspect
import random
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lib_scraping import frameworks
from lib_scraping.calls import syntax
from lib_scraping.probe.run.scope import reader_scope


@dataclass(frozen=True)
class Subject:
    function: Callable[..., Any]
    inputs: tuple[Any, ...]
    """`function(*inputs)` makes the call."""


def seed_everything(seed: int) -> None:
    random.seed(seed)
    for framework in frameworks.loaded():
        framework.seed(seed)


def load(source: Mapping[str, Any]) -> Subject:
    """`source` holds the arguments of `from_file` or of `from_entry`."""
    return from_file(**source) if "file" in source else from_entry(**source)


def from_entry(name: str, kind: str, code: str, imports: Sequence[str], seed: int = 0) -> Subject:
    """The last call of the chain, with every tensor among its arguments as an input.

    What comes before it, such as a module's construction, is evaluated once, here. A method's
    receiver is an input too if it is a tensor.
    """
    scope = reader_scope(name, kind, imports)
    seed_everything(seed)
    call = syntax.parse(code)
    if not isinstance(call, ast.Call):
        raise ValueError(f"the code of {name} is not a call")

    def evaluate(node: ast.expr) -> Any:
        return eval(compile(ast.Expression(node), name, "eval"), scope)

    callee, method = call.func, None
    if isinstance(call.func, ast.Attribute):
        callee, method = call.func.value, call.func.attr
    parts = [
        evaluate(callee),
        [evaluate(argument) for argument in call.args],
        {keyword.arg: evaluate(keyword.value) for keyword in call.keywords},
    ]
    inputs: list[Any] = []
    rebuild = _hoist(parts, inputs)

    def function(*tensors: Any) -> Any:
        owner, positional, keywords = rebuild(iter(tensors))
        return (getattr(owner, method) if method else owner)(*positional, **keywords)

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
        inspect.signature(make).bind()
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
