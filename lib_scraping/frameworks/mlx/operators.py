"""MLX: the primitives of the graph that a call builds, such as `Matmul`.

An array holds its graph only until it is evaluated. So all that a call starts from is evaluated
first, and a graph is read just before anything evaluates it.
"""

import contextlib
import gc
import io
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import mlx.core as mx

_PRIMITIVE = re.compile(r'\[label ="([^"]+)"')
_EVALUATING = (
    *((mx, name) for name in ("eval", "async_eval")),
    *((mx.array, name) for name in ("item", "tolist", "__bool__", "__int__", "__float__")),
)


def record(call: Callable[[], Any], ran: Counter[str], options: set[str]) -> Any:
    evaluate = mx.eval

    def count(*holders: object) -> None:
        arrays, graph = _arrays_in(*holders), io.StringIO()
        mx.export_to_dot(graph, arrays)
        ran.update(_PRIMITIVE.findall(graph.getvalue()))
        evaluate(arrays)

    evaluate(_arrays_in(call), mx.random.state[0])
    with _unfused(), _before_evaluating(count):
        result = call()
    count(result, call)  # an optimizer returns nothing, and leaves new arrays in its model
    return result


def _arrays_in(*holders: object) -> list[Any]:
    """Those in containers, objects and closures, and none that only a module's globals hold."""
    seen: dict[int, object] = {}
    pending = list(holders)
    while pending:
        value = pending.pop()
        if id(value) not in seen and not isinstance(value, (type, ModuleType)):
            seen[id(value)] = value
            is_function = isinstance(value, FunctionType)
            pending += (
                getattr(value, "__closure__", None) or ()
                if is_function
                else gc.get_referents(value)
            )
    return [value for value in seen.values() if isinstance(value, mx.array)]


@contextlib.contextmanager
def _unfused() -> Iterator[None]:
    """A compiled function would show as one primitive, with all its parts in its name."""
    mx.disable_compile()
    try:
        yield
    finally:
        if "MLX_DISABLE_COMPILE" not in os.environ:
            mx.enable_compile()


@contextlib.contextmanager
def _before_evaluating(notice: Callable[..., None]) -> Iterator[None]:
    def noticing(original: Any) -> Any:
        def wrapper(*arguments: object) -> Any:
            notice(*arguments)
            return original(*arguments)

        return wrapper

    with contextlib.ExitStack() as stack:
        for owner, name in _EVALUATING:
            stack.callback(setattr, owner, name, original := getattr(owner, name))
            setattr(owner, name, noticing(original))
        yield
