"""The engine's entry point: run the program to its fixed point."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from everycall.analyzer.callgraph.engine.collect import collect_graph
from everycall.analyzer.callgraph.engine.evaluator import interpret
from everycall.analyzer.callgraph.engine.natives import dispatch
from everycall.analyzer.callgraph.engine.program import Program
from everycall.analyzer.callgraph.engine.rules import functions, patches
from everycall.analyzer.callgraph.model import CallGraph
from everycall.analyzer.callgraph.sources import Source, Sources

#: Told the stage, the steps done and the steps in all.
Progress = Callable[[str, int, int], None]

#: Room for about 3,000 levels of nesting in one expression.
_RECURSION_LIMIT = 10_000


def analyze(
    name: str,
    sources: Sources,
    start: Sequence[Source],
    *,
    max_depth: int,
    with_attributes: bool,
    progress: Progress,
) -> CallGraph:
    """The graph of the `start` modules and of all that `sources` lets them reach."""
    program = Program(
        sources, interpret, dispatch.call, max_depth=max_depth, with_attributes=with_attributes
    )
    with _room_to_work():
        for done, source in enumerate(start):
            progress("Reading modules", done, len(start))
            program.load(source.name)
        while program.defined or program.next_queue():
            _run_uncalled(program, progress)
            if not program.defined:
                program.settle()
            if not program.defined:  # Settling may have found more closures.
                _enter_overrides(program)
        return collect_graph(name, program)


def _run_uncalled(program: Program, progress: Progress) -> None:
    # Constructors go first, so that the other methods find the fields assigned.
    waiting = sorted(program.defined, key=lambda each: not each.code.name.endswith("__init__"))
    program.defined.clear()
    for done, function in enumerate(waiting):
        progress("Following calls", done, len(waiting))
        if (
            not function.is_called
            and not (shared := functions.activation_of(program, function)).runs
        ):
            program.run(shared)


def _enter_overrides(program: Program) -> None:
    for at in list(program.activations):
        for wide in sorted(set(at.wide_uses)):
            at.line = wide.line
            for function in patches.callees(program, wide):
                functions.enter(at, function, "override")


@contextmanager
def _room_to_work() -> Iterator[None]:
    """Nearly all that is allocated lives to the end, so collecting would only cost time."""
    limit, was_collecting = sys.getrecursionlimit(), gc.isenabled()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    gc.disable()
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        if was_collecting:
            # This ages all that was made, so that the next allocation starts no collection.
            gc.freeze()
            gc.unfreeze()
            gc.enable()
