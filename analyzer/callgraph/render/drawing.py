"""A graph as DOT and as SVG."""

from collections import Counter
from html import escape

from everycall.analyzer.callgraph.model import CallGraph, EdgeKind, Node
from everycall.analyzer.web.layout import Layout, lay_out, text_size

#: A picture of more functions than this cannot be read, so it shows their modules instead.
MOST_DRAWN = 250
_MOST_MODULES = 40

_LINE_STYLES = {"call": "solid", "override": "dashed", "implicit": "dotted"}
_MARGIN = 12
_SVG_STYLE = """
svg{background:#fff} rect{fill:#f6f7f9;stroke:#5f6877} rect.own{fill:#e3eaf8;stroke:#2459c9}
text{font:12px ui-monospace,Menlo,"DejaVu Sans Mono",monospace;fill:#1d232c;text-anchor:middle}
text+text{font-size:11px;fill:#5f6877} marker path{fill:#5f6877}
.edge{fill:none;stroke:#5f6877;marker-end:url(#arrow)}
.override{stroke-dasharray:5 3} .implicit{stroke-dasharray:1.5 3}
"""


def label(node: Node) -> tuple[str, ...]:
    """A node's name within its module, and that module."""
    if node.kind == "module" or not node.module:
        return (node.name,)
    return node.name.removeprefix(f"{node.module}."), node.module


def _links(graph: CallGraph) -> dict[tuple[str, str], EdgeKind]:
    """One link for each caller and callee, of the plainest kind among their edges."""
    ordered = sorted(graph.edges, key=lambda edge: edge.kind == "call")
    return {(edge.caller, edge.callee): edge.kind for edge in ordered}


def to_dot(graph: CallGraph) -> str:
    def quoted(*lines: str) -> str:
        return '"' + "\\n".join(each.replace("\\", "/").replace('"', '\\"') for each in lines) + '"'

    lines = [f"digraph {quoted(graph.name)} {{", "rankdir=LR", "node [shape=box style=rounded]"]
    lines += [
        f"{quoted(name)} [label={quoted(*label(node))}]" for name, node in graph.nodes.items()
    ]
    lines += [
        f"{quoted(caller)} -> {quoted(callee)} [style={_LINE_STYLES[kind]}]"
        for (caller, callee), kind in _links(graph).items()
    ]
    return "\n  ".join(lines) + "\n}\n"


def overview(graph: CallGraph) -> tuple[Layout, dict[str, tuple[str, ...]]]:
    """The graph's modules, joined into packages until they are few, and who calls whom most."""
    nodes = [node for node in graph.nodes.values() if node.file and node.kind != "module"]
    own = [node for node in nodes if node.module in graph.modules]
    nodes = own if len(graph.modules) > _MOST_MODULES / 4 else nodes
    group = {node.module: node.module for node in nodes}
    while len(set(group.values())) > _MOST_MODULES:
        # Fold the package with the most modules, among those that lie deepest.
        depth = max(name.count(".") for name in group.values())
        siblings = Counter(
            name.rpartition(".")[0] for name in set(group.values()) if name.count(".") == depth
        )
        folded, _ = siblings.most_common(1)[0]
        if not folded or folded == graph.name:
            break
        group = {
            key: folded if name.startswith(f"{folded}.") else name for key, name in group.items()
        }
    sizes = Counter(group[node.module] for node in nodes)
    ends = (
        (group.get(graph.nodes[a].module), group.get(graph.nodes[b].module))
        for a, b in _links(graph)
    )
    weights = Counter((a, b) for a, b in ends if a and b and a != b)
    labels = {
        name: (name, f"defines {count:,}") for name, count in sizes.most_common(_MOST_MODULES * 2)
    }
    links = [pair for pair, _ in weights.most_common() if labels.keys() >= set(pair)]
    boxes = {name: text_size(*lines) for name, lines in labels.items()}
    return lay_out(boxes, links[: len(labels) * 3 // 2], "LR"), dict(labels)


def to_svg(graph: CallGraph) -> str:
    links = _links(graph)
    if len(graph.nodes) > MOST_DRAWN:
        layout, labels = overview(graph)
        links = {}
    else:
        labels = {name: label(node) for name, node in graph.nodes.items()}
        layout = lay_out({name: text_size(*lines) for name, lines in labels.items()}, links, "LR")
    width, height = layout.width + 2 * _MARGIN, layout.height + 2 * _MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="{-_MARGIN} {-_MARGIN} {width:.0f} {height:.0f}">',
        f"<title>{escape(graph.name)}</title><style>{_SVG_STYLE}</style>",
        '<marker id="arrow" refY="3" orient="auto" overflow="visible">'
        '<path d="M0,0L7,3L0,6Z"/></marker>',
    ]
    for route in layout.edges:
        kind = links.get((route.source, route.target), "call")
        parts.append(f'<path class="edge {kind}" d="{route.path}"/>')
    for name, box in layout.nodes.items():
        is_own = name not in graph.nodes or graph.nodes[name].module in graph.modules
        top = box.y - box.height / 2
        parts.append(
            f'<g><rect class="{"own" if is_own else "other"}" x="{box.x - box.width / 2:.1f}" '
            f'y="{top:.1f}" width="{box.width:.1f}" height="{box.height}" rx="5"/>'
            + "".join(
                f'<text x="{box.x}" y="{top + 18 + 15 * row:.1f}">{escape(line)}</text>'
                for row, line in enumerate(labels[name])
            )
            + "</g>"
        )
    return "\n".join([*parts, "</svg>\n"])
