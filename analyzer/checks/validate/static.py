"""The static call graph of as much of a library as a run needs and can afford."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from everycall.analyzer.callgraph.engine.analysis import analyze
from everycall.analyzer.callgraph.locate import Codebase, locate
from everycall.analyzer.callgraph.model import CallGraph
from everycall.analyzer.callgraph.settings import Settings
from everycall.analyzer.callgraph.sources import Extent, Source, Sources
from everycall.lib_scraping.calls.names import is_within, root_of
from everycall.lib_scraping.errors import InputError

MAX_SOURCE_BYTES = 8 << 20
"""The analysis takes a few seconds for each MiB, and more as a program grows."""


@dataclass(frozen=True)
class StaticGraph:
    scope: str
    """What it covers, or why it is empty."""
    callees: dict[str, set[str]] = field(default_factory=dict)
    """For each function that was analyzed, those of the library that it may call."""


@dataclass
class _Chosen(Sources):
    """Reads only some modules whole."""

    modules: Collection[str] = ()

    def extent(self, source: Source) -> Extent:
        return Extent.WHOLE if source.name in self.modules else Extent.OUTLINE


def static_graph(
    modules: Collection[str], python: Path, out: Path, say: Callable[[str], None]
) -> StaticGraph:
    """Of the package that holds these modules or, if that is too large, of the modules alone."""
    if not modules:
        return StaticGraph("none, because these APIs are not written in Python")
    package = min(modules)
    while not all(is_within(module, package) for module in modules):
        package = package.rpartition(".")[0]
    scope = package
    try:
        codebase = locate(Settings(lib=package, python=python, out=out))
    except InputError as error:
        return StaticGraph(f"none. {error}")
    if _size(codebase.start) > MAX_SOURCE_BYTES:
        scope = f"the {len(modules):,} modules of {package} that define these APIs"
        start = [source for source in codebase.start if source.name in modules]
        codebase = Codebase(package, _Chosen(codebase.sources.roots, modules=modules), start)
    if (size := _size(codebase.start)) > MAX_SOURCE_BYTES:
        return StaticGraph(
            f"none, because {scope} have {size / 2**20:.0f} MiB of source, and the limit is "
            f"{MAX_SOURCE_BYTES >> 20} MiB. Validate a sub-package to get one"
        )
    say(f"Building the static call graph of {scope}")
    graph = analyze(
        package,
        codebase.sources,
        codebase.start,
        max_depth=Settings().max_depth,
        with_attributes=False,
        progress=lambda *_: None,
    )
    return StaticGraph(scope, _callees(graph))


def _size(sources: Iterable[Source]) -> int:
    return sum(source.file.stat().st_size for source in sources if source.file)


def _callees(graph: CallGraph) -> dict[str, set[str]]:
    # At run time, the lambdas of one function all have the same name.
    names = {
        node.name: re.sub(r"<lambda\d+>", "<lambda>", node.name)
        for node in graph.nodes.values()
        if node.kind in ("function", "method") and root_of(node.name) == root_of(graph.name)
    }
    callees = defaultdict(set)
    for edge in graph.edges:
        if edge.caller in names and edge.callee in names:
            callees[names[edge.caller]].add(names[edge.callee])
    analyzed = (names[name] for name in names if graph.nodes[name].module in graph.modules)
    return {name: callees[name] for name in analyzed}
