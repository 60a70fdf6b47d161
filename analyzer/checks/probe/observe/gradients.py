"""The gradients of a call: for its float inputs, and for the parameters of its modules."""

from __future__ import annotations

import contextlib
import warnings
from types import SimpleNamespace
from typing import Any

from everycall.analyzer.checks.probe.observe.leaves import Leaf, leaves
from everycall.analyzer.checks.probe.observe.observation import Build, receiver_of
from everycall.lib_scraping.calls.trees import flat


def gradients(build: Build, backends: Any) -> list[Leaf] | None:
    """Those of inputs have paths like `[0]`, and those of parameters like `.weight`.

    None if the call has none. `backends` is that module of a framework, or a copy of it.
    """
    found: list[Leaf] = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for measure in (_of_inputs, _of_parameters):
            with contextlib.suppress(Exception, SystemExit):  # many calls cannot be differentiated
                found += leaves(measure(*build(), backends) or None)
    return [leaf for leaf in found if leaf.is_numeric] or None


def _of_inputs(function: Any, args: Any, kwargs: Any, backends: Any) -> Any:
    receiver = receiver_of(function)
    own = [receiver] if backends.is_smooth(receiver) else []

    def call(own: Any, args: Any, kwargs: Any) -> Any:
        return (getattr(own[0], function.__name__) if own else function)(*args, **kwargs)

    has_floats = any(map(backends.is_smooth, flat([own, args, kwargs])))
    return has_floats and backends.gradients_of(call)(own, args, kwargs)


def _of_parameters(function: Any, args: Any, kwargs: Any, backends: Any) -> Any:
    holders = [receiver_of(function), *flat([args, kwargs])]
    by_name = backends.parameter_gradients(lambda: function(*args, **kwargs), holders)
    return by_name and SimpleNamespace(**by_name)
