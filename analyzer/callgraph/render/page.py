"""A graph as one HTML file."""

from pathlib import Path

from everycall.analyzer.callgraph.model import CallGraph
from everycall.analyzer.callgraph.render.drawing import overview
from everycall.analyzer.web.pages import Page

_FILES = tuple(Path(__file__).with_name(name) for name in ("callgraph.css", "callgraph.js"))


def to_html(graph: CallGraph) -> str:
    """Edges name their ends by number, which keeps the page of a large library small."""
    number = {name: index for index, name in enumerate(graph.nodes)}
    layout, labels = overview(graph)
    data = {
        "name": graph.name,
        "nodes": [(n.name, n.kind, n.module, n.line, n.level) for n in graph.nodes.values()],
        "edges": [(number[e.caller], number[e.callee], e.line, e.kind) for e in graph.edges],
        "unresolved": [(number[u.caller], u.line, u.expression) for u in graph.unresolved],
        "files": {n.module: _short(n.file, n.module) for n in graph.nodes.values() if n.file},
        "own": sorted(graph.modules),
        "problems": graph.problems,
        "overview": {"layout": layout, "labels": labels},
    }
    return Page(f"{graph.name} call graph", _FILES).standalone(data)


def _short(file: str, module: str) -> str:
    """A file's path from its import root: a page gets shared, and the rest is the reader's own."""
    path = Path(file)
    return "/".join(path.parts[-(module.count(".") + 1 + (path.stem == "__init__")) :])
