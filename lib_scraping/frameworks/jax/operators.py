"""jax: primitives such as `dot_general`. Those in the body of a loop count once."""

import sys
from collections import Counter
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

import jax
from jax._src import core

# These only wrap a jaxpr, and leave nothing of their own for a backend to implement.
_WRAPPERS = {
    *("jit", "pjit", "closed_call", "core_call", "checkpoint", "remat2", "stage"),
    *("custom_jvp_call", "custom_vjp_call", "custom_vjp_call_jaxpr"),
}


class _Counting(core.EvalTrace):  # type: ignore[misc]
    """Under any trace but jax's own, jitted functions leave their fast path and can be seen."""

    def __init__(self, ran: Counter[str], options: set[str]) -> None:
        super().__init__()
        self._ran, self._options = ran, options

    def process_primitive(self, primitive: Any, args: Any, params: Any) -> Any:
        self.count(primitive, params)
        return super().process_primitive(primitive, args, params)

    def process_custom_jvp_call(self, *args: Any, **params: Any) -> Any:
        with core.set_current_trace(self):
            return super().process_custom_jvp_call(*args, **params)

    def process_custom_vjp_call(self, *args: Any, **params: Any) -> Any:
        with core.set_current_trace(self):
            return super().process_custom_vjp_call(*args, **params)

    def count(self, primitive: Any, params: Mapping[str, Any]) -> None:
        if primitive.name not in _WRAPPERS:
            self._ran[primitive.name] += 1
            settings = (pair for pair in params.items() if isinstance(pair[1], (bool, str, Enum)))
            self._options.update(f"{primitive.name} {key}={value}" for key, value in settings)
        for jaxpr in core.jaxprs_in_params(params):
            for equation in jaxpr.eqns:
                self.count(equation.primitive, equation.params)


def record(call: Callable[[], Any], ran: Counter[str], options: set[str]) -> Any:
    with core.set_current_trace(_Counting(ran, options)):
        return call()


def trace(call: Callable[[], Any], ran: Counter[str], options: set[str]) -> bool:
    """Counts a call's primitives without compiling them. False if it needs their results."""
    traced = _traced(call)
    for equation in traced.eqns if traced else ():
        _Counting(ran, options).count(equation.primitive, equation.params)
    return bool(traced)


def elements_made(call: Callable[[], Any]) -> int | None:
    def made_by(jaxpr: Any) -> int:
        own = (getattr(out.aval, "size", 0) for each in jaxpr.eqns for out in each.outvars)
        return sum(own) + sum(map(made_by, core.subjaxprs(jaxpr)))

    return made_by(traced) if (traced := _traced(call)) else None


def _traced(call: Callable[[], Any]) -> Any:
    try:
        return jax.make_jaxpr(lambda: [call(), None][1])().jaxpr
    except (jax.errors.JAXTypeError, jax.errors.JAXIndexError):
        return None


def names() -> list[str]:
    """jax keeps no register of its primitives, but each is a global of some module."""
    modules = [module for name, module in sys.modules.copy().items() if name.startswith("jax.")]
    values = (value for module in modules for value in vars(module).values())
    return [value.name for value in values if issubclass(type(value), core.Primitive)]
