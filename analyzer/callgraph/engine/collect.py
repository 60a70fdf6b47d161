"""Reading the graph off a program that has been run to its fixed point."""

from collections import defaultdict
from itertools import groupby

from everycall.analyzer.callgraph.engine.cells import Value
from everycall.analyzer.callgraph.engine.program import Activation, Program
from everycall.analyzer.callgraph.engine.syntax import ir
from everycall.analyzer.callgraph.engine.values import Class, External, Function
from everycall.analyzer.callgraph.model import CallGraph, Edge, EdgeKind, Node, Unresolved


def collect_graph(name: str, program: Program) -> CallGraph:
    nodes: dict[str, Node] = {}

    def include(target: ir.Code | External) -> str:
        if target.name not in nodes:
            nodes[target.name] = _node(program, target)
        return target.name

    # A name that is defined twice, as by `@overload`, is where its last definition is.
    for code, module in reversed(program.homes.items()):
        if module.is_whole:
            include(code)
    ran = [at for at in program.activations if at.function or at.module.is_whole]
    leads_back = _leading_back(program, ran)
    edges: list[Edge] = []
    uses: list[tuple[str, str]] = []
    # One caller at a time, so that nothing as large as the graph is sorted or held twice.
    for caller, contexts in groupby(sorted(ran, key=_name_of), _name_of):
        kinds: dict[tuple[str, int], EdgeKind] = {}
        named: set[Value] = set()
        for at in contexts:
            is_kept = not at.module.is_outline
            for (target, line), kind in at.edges.items():
                if is_kept or target in leads_back:
                    key = (target.name if target.name in nodes else include(target), line)
                    if kind == "call" or key not in kinds:
                        kinds[key] = kind
            if kinds:
                include(at.code)
            if at.module.is_whole:
                named.update(*at.uses)
                # A class in a factory inherits from whatever is passed in, which it does not name.
                if at.cls and at.parent is at.module.top:
                    named.update(at.cls.bases)
        edges += [Edge(caller, *key, kinds[key]) for key in sorted(kinds)]
        used = {include(each.code) for each in named if isinstance(each, (Function, Class))}
        uses += [(caller, each) for each in sorted(used)]
    whole = [module for module in program.modules.values() if module and module.is_whole]
    return CallGraph(
        name,
        dict(sorted(nodes.items())),
        edges,
        frozenset(module.source.name for module in whole),
        uses,
        sorted({(at.code.name, attribute) for at in ran for attribute in at.attributes}),
        _unresolved([at for at in ran if at.module.is_whole]),
        sorted(program.problems),
    )


def _name_of(at: Activation) -> str:
    return at.code.name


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
        if at.module.is_outline:
            for target, _ in at.edges:
                callers[target].append(at.code)
    found = {code for code, home in program.homes.items() if not home.is_outline}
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
