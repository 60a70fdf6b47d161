"""Reaches into the compiler of a built-in backend."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any

from everycall.analyzer.checks.probe.backends.messages import Way
from everycall.analyzer.passes.probe.stages import Compiled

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


def compiling(way: Way) -> contextlib.AbstractContextManager[Compiled]:
    """It stays empty unless these are programs, and their compiler tells."""
    watch = getattr(way.programs and compiler_of(way), "compiling", None)
    return watch() if watch else contextlib.nullcontext(Compiled([], []))
