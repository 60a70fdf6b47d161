"""Grappler: switches off each optimizer in turn."""

import contextlib
from collections.abc import Callable, Iterator

import tensorflow as tf

from everycall.analyzer.passes.probe.stages import Attempt

_OPTIONS = {
    "function": "function_optimization",
    "constfold": "constant_folding",
    "shape": "shape_optimization",
    "arithmetic": "arithmetic_optimization",
    "layout": "layout_optimizer",
    "remap": "remapping",
    "loop": "loop_optimization",
    "dependency": "dependency_optimization",
}


def attempts(run: Callable[[], object]) -> list[Attempt]:
    return [Attempt(name, "without") for name in _OPTIONS]


@contextlib.contextmanager
def arranged(attempt: Attempt) -> Iterator[None]:
    tf.config.optimizer.set_experimental_options({_OPTIONS[attempt.stage]: False})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({_OPTIONS[attempt.stage]: True})
