"""From settings to a graph: find the source, run an engine, add levels, and apply the filters."""

from msgspec.structs import replace

from everycall.analyzer.callgraph import queries
from everycall.analyzer.callgraph.engine.analysis import Progress, analyze
from everycall.analyzer.callgraph.levels import with_levels
from everycall.analyzer.callgraph.locate import Codebase, locate
from everycall.analyzer.callgraph.model import CallGraph
from everycall.analyzer.callgraph.settings import Settings


def build(settings: Settings, progress: Progress = lambda *_: None) -> CallGraph:
    """The graph that the settings describe. Levels are those of the graph before any filter."""
    codebase = locate(settings)
    graph = with_levels(
        _run_engine(codebase, settings, progress), is_script=settings.ext is not None
    )
    if settings.used_by:
        graph = _without_unused(graph, settings, progress)
    if settings.function:
        graph = queries.reached(graph, settings.function)
    if settings.namespace:
        graph = queries.within(graph, settings.namespace)
    return graph


def _run_engine(codebase: Codebase, settings: Settings, progress: Progress) -> CallGraph:
    def own_engine(max_depth: int) -> CallGraph:
        return analyze(
            codebase.name,
            codebase.sources,
            codebase.start,
            max_depth=max_depth,
            with_attributes=bool(settings.ext or settings.attribute_dump),
            progress=progress,
        )

    if settings.engine == "everycall":
        return own_engine(settings.max_depth)
    from everycall.analyzer.callgraph import pyan

    if settings.lib:
        return pyan.analyze(codebase.name, codebase.start)
    # pyan3 follows no imports, so it has to be told which modules a script uses.
    imported = map(codebase.sources.find, sorted(own_engine(0).modules))
    return pyan.analyze(codebase.name, list(filter(None, imported)))


def _without_unused(graph: CallGraph, settings: Settings, progress: Progress) -> CallGraph:
    """Of the level at the cut-off, keep what the scripts and libraries in `used_by` reach."""
    used: set[str] = set()
    for user in settings.used_by:
        theirs = replace(
            settings.aimed_at(user),
            include_modules=(*settings.include_modules, *_packages(graph)),
            engine="everycall",
        )
        other = _run_engine(locate(theirs), theirs, progress)
        used |= queries.used_from(other, other.modules - graph.modules)
    level = settings.max_level or Settings().max_level
    kept = {name for name, node in graph.nodes.items() if node.level != level or name in used}
    return queries.restricted(graph, kept)


def _packages(graph: CallGraph) -> list[str]:
    return [name for name in graph.modules if name.rpartition(".")[0] not in graph.modules]
