"""The engine's entry point: run the program to its fixed point and read the graph off it."""

import gc
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby

from analyzer.callgraph.engine import calls, classes, ir
from analyzer.callgraph.engine.evaluator import interpret
from analyzer.callgraph.engine.program import Activation, Program
from analyzer.callgraph.engine.values import Class, External, Function, Value
from analyzer.callgraph.model import CallGraph, Edge, EdgeKind, Node, Unresolved
from analyzer.callgraph.sources import Reach, Source, Sources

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
    program = Program(sources, interpret, max_depth=max_depth, with_attributes=with_attributes)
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
        return _graph(name, program)


def _run_uncalled(program: Program, progress: Progress) -> None:
    # Constructors go first, so that the other methods find the fields assigned.
    functions = sorted(program.defined, key=lambda each: not each.code.name.endswith("__init__"))
    program.defined.clear()
    for done, function in enumerate(functions):
        progress("Following calls", done, len(functions))
        if not function.is_called:
            program.run(calls.activation_of(function))


def _enter_overrides(program: Program) -> None:
    for at in list(program.activations):
        for wide in sorted(set(at.wide_uses)):
            at.line = wide.line
            for function in classes.overrides(wide):
                calls.enter(at, function, "override")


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


def _graph(name: str, program: Program) -> CallGraph:
    nodes: dict[str, Node] = {}

    def include(target: ir.Code | External) -> str:
        if target.name not in nodes:
            nodes[target.name] = _node(program, target)
        return target.name

    # A name that is defined twice, as by `@overload`, is where its last definition is.
    for code, module in reversed(program.homes.items()):
        if module.reach is Reach.WHOLE:
            include(code)
    ran = [at for at in program.activations if at.runs and (at.function or _is_whole(at))]
    leads_back = _leading_back(program, ran)
    edges: list[Edge] = []
    uses: list[tuple[str, str]] = []
    # One caller at a time, so that nothing as large as the graph is sorted or held twice.
    for caller, contexts in groupby(sorted(ran, key=_name_of), _name_of):
        kinds: dict[tuple[str, int], EdgeKind] = {}
        named: set[Value] = set()
        for at in contexts:
            is_kept = at.module.reach is not Reach.OUTLINE
            for (target, line), kind in at.edges.items():
                if is_kept or target in leads_back:
                    include(at.code)
                    key = (include(target), line)
                    if kind == "call" or key not in kinds:
                        kinds[key] = kind
            if _is_whole(at):
                named.update(*at.uses, at.cls.bases if at.cls else ())
        edges += [Edge(caller, *key, kinds[key]) for key in sorted(kinds)]
        used = {include(each.code) for each in named if isinstance(each, (Function, Class))}
        uses += [(caller, each) for each in sorted(used)]
    whole = [module for module in program.modules.values() if module and _is_whole(module.top)]
    return CallGraph(
        name,
        dict(sorted(nodes.items())),
        edges,
        frozenset(module.source.name for module in whole),
        uses,
        sorted({(at.code.name, attribute) for at in ran for attribute in at.attributes}),
        _unresolved([at for at in ran if _is_whole(at)]),
        sorted(program.problems),
    )


def _name_of(at: Activation) -> str:
    return at.code.name


def _is_whole(at: Activation) -> bool:
    return at.module.reach is Reach.WHOLE


def _node(program: Program, target: ir.Code | External) -> Node:
    if isinstance(target, External):
        return Node(target.name, "external", target.name.rpartition(".")[0])
    source = program.homes[target].source
    return Node(
        target.name,
        target.kind,
        source.name,
        str(source.file) if source.file else None,
        target.line,
    )


def _leading_back(program: Program, ran: list[Activation]) -> set[ir.Code]:
    """The functions that are analyzed for their own sake, and the inherited ones that call them."""
    callers = defaultdict(list)
    for at in ran:
        if at.module.reach is Reach.OUTLINE:
            for target, _ in at.edges:
                callers[target].append(at.code)
    found = {code for code, home in program.homes.items() if home.reach is not Reach.OUTLINE}
    waiting = list(found)
    while waiting:
        new = set(callers.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found


def _unresolved(ran: list[Activation]) -> list[Unresolved]:
    """The call sites that no context of their function could resolve."""
    sites: dict[ir.Code, set[ir.Call]] = {}
    for at in ran:
        sites[at.code] = sites.get(at.code, set(at.unresolved)).intersection(at.unresolved)
    return sorted(
        Unresolved(code.name, site.line, ir.describe(site.callee))
        for code, open_sites in sites.items()
        for site in open_sites
    )
