"""Reaches into the compiler of a built-in backend."""

from __future__ import annotations

import contextlib
import importlib
from collections.abc import Sequence
from typing import Any

from everycall.analyzer.checks.probe.backends.messages import Way

MODULES = {
    ("torch", "inductor"): "inductor_stages",
    ("jax", "jit"): "xla_stages",
    ("tensorflow", "xla"): "tensorflow_xla_stages",
    ("tensorflow", "function"): "grappler_stages",
}
"""By framework and backend. `analyzer.passes.probe.stages` says what such a module has."""


def compiler_of(way: Way) -> Any:
    name = MODULES.get((way.framework, way.backend))
    return name and importlib.import_module(f"everycall.analyzer.passes.probe.{name}")


def firing(way: Way) -> contextlib.AbstractContextManager[Sequence[tuple[str, str]]]:
    """Each pattern that fires in a program, with the tracebacks of what it has matched."""
    watch = getattr(way.programs and compiler_of(way), "firing", None)
    return watch() if watch else contextlib.nullcontext(())
