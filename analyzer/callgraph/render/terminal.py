"""A graph's answers for the terminal."""

from collections import Counter

from rich.text import Text
from rich.tree import Tree

from everycall.analyzer.callgraph import queries
from everycall.analyzer.callgraph.model import CallGraph, Edge

#: `self.forward()` has hundreds of overrides, which would bury the rest of a tree.
_MOST_OVERRIDES = 8


def summary(graph: CallGraph) -> str:
    own = Counter(node.kind for node in graph.nodes.values() if node.module in graph.modules)
    kinds = Counter(edge.kind for edge in graph.edges)
    return (
        f"{graph.name}: {own['function'] + own['method']:,} functions "
        f"in {own['module']:,} modules, {len(graph.edges):,} edges "
        f"({kinds['override']:,} override, {kinds['implicit']:,} implicit), "
        f"{len(graph.unresolved):,} calls unresolved."
    )


def unresolved_lines(graph: CallGraph) -> list[str]:
    return [
        f"{graph.nodes[call.caller].file}:{call.line}: {call.expression}(...) in {call.caller}"
        for call in graph.unresolved
    ]


def call_tree(graph: CallGraph, name: str, depth: int, *, upward: bool) -> Tree:
    """Callees or callers. Each function is opened once, where it lies nearest to the top."""
    following = queries.neighbours(graph, upward=upward)
    root = Tree(Text(name, "bold"))
    starts = [each for each in queries.members(graph, name) if each != name and each in following]
    waiting = [(name, root, 0), *((each, root.add(Text(each, "bold")), 0) for each in starts)]
    opened = {name, *starts}
    for current, branch, level in waiting:
        links = sorted(following.get(current, {}).items(), key=lambda link: link[1][0].line or 0)
        overrides = [other for other, edges in links if edges[0].kind == "override"]
        left_out = set() if upward else set(overrides[_MOST_OVERRIDES:])
        for other, edges in links:
            if other not in left_out:
                is_repeat = other in opened and other in following
                twig = branch.add(_entry(other, edges, "opened elsewhere" if is_repeat else ""))
                if other not in opened and level + 1 < depth:
                    opened.add(other)
                    waiting.append((other, twig, level + 1))
        if left_out:
            branch.add(Text(f"{len(left_out)} more overrides; --json lists them", "dim"))
    return root


def path_tree(path: list[Edge]) -> Tree:
    root = branch = Tree(Text(path[0].caller, "bold"))
    for edge in path:
        branch = branch.add(_entry(edge.callee, [edge]))
    return root


def _entry(name: str, edges: list[Edge], remark: str = "") -> Text:
    lines = ", ".join(str(edge.line) for edge in edges if edge.line)
    kind = "" if any(edge.kind == "call" for edge in edges) else edges[0].kind
    notes = filter(None, [lines and f"line {lines}", kind, remark])
    return Text.assemble(name, (f"  {'; '.join(notes)}", "dim"))
