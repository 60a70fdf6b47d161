"""Inductor: runs the graph as it is after each pass, which needs no C++ compiler."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch._inductor import compile_fx

from everycall.analyzer.passes.probe.inductor import PassesDone, Watcher
from everycall.analyzer.passes.probe.inductor_patterns import compiling, patterns, uncached
from everycall.analyzer.passes.probe.stages import Attempt
from everycall.analyzer.passes.probe.timeline import Timeline

__all__ = ["arranged", "attempts", "compiling", "patterns"]

_BACKENDS = {"dynamo": "eager", "aot_autograd": "aot_eager"}
_REST = "graph passes"
"""What changes the graph outside any pass that can be switched off."""


def attempts(run: Callable[[], object]) -> list[Attempt]:
    timeline = Timeline(())
    watcher = Watcher(timeline)
    with _run_as_a_graph(watcher):
        run()
    steps = [step for graph in timeline.graphs for step in graph.steps if "." in step[0]]
    changed = [*dict.fromkeys(name for name, rows, _ in steps if rows)]
    # What such a pattern leaves can only be compiled.
    passes = [name for name in changed if name not in watcher.lowering_patterns]
    # A pass that runs in two stages would make up in the second for being off in the first, and
    # so would a pattern for another.
    off = ["pattern.*", *map(_in_any_stage, changed)]
    found = [Attempt(name, "up to") for name in _BACKENDS] + [Attempt(_REST, "up to", off)]
    found += [Attempt(x, "up to", off, passes[: at + 1], True) for at, x in enumerate(passes)]
    # A graph can be right, and yet one that Inductor must not be given. Any decomposition would
    # seem to be at fault so, since its operator then runs eagerly.
    rewrites = (name for name in changed if not name.startswith("decompose."))
    return found + [Attempt(x, "without", [x], (), True) for x in rewrites]


def _in_any_stage(name: str) -> str:
    return f"*.{name.partition('.')[2]}"


class _Switches(Timeline):
    def __init__(self, attempt: Attempt) -> None:
        super().__init__(attempt.off)
        self._on = attempt.on

    def is_disabled(self, pass_name: str) -> bool:
        return pass_name not in self._on and super().is_disabled(pass_name)


@contextlib.contextmanager
def arranged(attempt: Attempt) -> Iterator[None]:
    if attempt.stage in _BACKENDS:
        backend = torch._dynamo.lookup_backend(_BACKENDS[attempt.stage])
        with (
            uncached(),
            mock.patch.object(compile_fx, "compile_fx", lambda g, x, **_: backend(g, x)),
        ):
            yield
    elif attempt.way == "up to":
        with _run_as_a_graph(Watcher(_Switches(attempt))):
            yield
    else:
        off = Timeline(list(map(_in_any_stage, attempt.off)))
        with uncached(), Watcher(off, stops=False).watching():
            yield


@contextlib.contextmanager
def _run_as_a_graph(watcher: Watcher) -> Iterator[None]:
    original = compile_fx._compile_fx_inner

    def inner(module: Any, *arguments: Any, **keywords: Any) -> Any:
        with contextlib.suppress(PassesDone):
            return original(module, *arguments, **keywords)
        module.recompile()
        return torch._functorch.aot_autograd.make_boxed_func(module.forward)

    with uncached(), watcher.watching(), mock.patch.object(compile_fx, "_compile_fx_inner", inner):
        yield
