"""What each JSON route answers."""

from collections import Counter
from collections.abc import Mapping

from werkzeug.exceptions import NotFound

from everycall.analyzer.passes.compare.nodes import differences
from everycall.analyzer.passes.compare.runs import Comparison, compare
from everycall.analyzer.passes.dumps import Dumps
from everycall.analyzer.passes.model import Change, Graph, Model, Vertex
from everycall.analyzer.passes.view.drawing import Row, align, draw, parts
from everycall.lib_scraping.errors import InputError

Query = Mapping[str, str]


def _runs(dumps: Dumps, _: Query) -> object:
    runs = [
        {"name": name, "models": [{"name": key, "changes": len(run[key].changes)} for key in run]}
        for name, run in dumps.runs.items()
    ]
    notes = {"skipped": dumps.problems, "advice": dumps.advice}
    return {"revision": dumps.revision, "runs": runs, **notes}


def _model(dumps: Dumps, query: Query) -> object:
    model = _find_model(dumps, query)
    return {
        "note": model.about.note if model.about else "",
        "pipeline": model.about.pipeline if model.about else None,
        "whole": model.whole and _outline(model.whole),
        "changes": [_outline(change) for change in model.changes],
    }


def _nodes(dumps: Dumps, query: Query) -> object:
    """The type and name of every node, for searching: by change, graph type and part."""

    def labels(graph: Graph) -> list[list[str]]:
        lots = ([graph.nodes[key] for key in keys] for keys in parts(graph))
        return [[f"{node.type}\n{node.name}" for node in lot] for lot in lots]

    return [
        {
            "pass": change.pass_name,
            "index": change.index,
            "types": {kind: labels(graph) for kind, graph in change.graphs.items()},
        }
        for change in _find_model(dumps, query).all_changes
    ]


def _graph(dumps: Dumps, query: Query) -> object:
    kind, part = _get(query, "type"), query.get("part", "0")
    change = _find_change(dumps, query)
    if change and kind in change.graphs:
        for number, keys in enumerate(parts(change.graphs[kind])):
            if str(number) == part:
                return draw(change.graphs[kind], keys)
    raise NotFound("The model has no graph with that pass, index, type and part.")


def pipelines(dumps: Dumps, query: Query) -> tuple[Comparison, dict[str, list[Row]]]:
    """The comparison that a query asks for, and each model's pipelines side by side."""
    ref, target = _get(query, "ref"), _get(query, "target")
    comparison = compare(dumps, ref, target, attributes=query.get("attributes") == "1")
    left, right = dumps.runs[ref], dumps.runs[target]
    return comparison, {
        name: align(left.get(name, Model()), right.get(name, Model()), result)
        for name, result in comparison.models.items()
    }


def _compare(dumps: Dumps, query: Query) -> object:
    comparison, aligned = pipelines(dumps, query)
    rows = [{"model": name, "rows": rows} for name, rows in aligned.items()]
    return {"comparison": comparison, "pipelines": rows}


def _differences(dumps: Dumps, query: Query) -> object:
    """For each graph type, the nodes in which the reference's `a` and the target's `b` differ."""
    ref, target = _find_change(dumps, query, "ref", "a"), _find_change(dumps, query, "target", "b")
    if ref is None or target is None:
        raise NotFound("The model has no sub-graph with that pass and index.")
    answer = {}
    for kind, found in differences(ref, target).items():
        left, right = _as_drawn(ref, kind), _as_drawn(target, kind)
        answer[kind] = [
            {
                "ref": None if each.ref is None else left[each.ref],
                "target": None if each.target is None else right[each.target],
                "attributes": each.attributes,
                "inputs": each.inputs
                and [[left[key] for key in each.inputs[0]], [right[key] for key in each.inputs[1]]],
            }
            for each in found
        ]
    return answer


ANSWERS = {
    "runs": _runs,
    "model": _model,
    "nodes": _nodes,
    "graph": _graph,
    "compare": _compare,
    "differences": _differences,
}


def _as_drawn(change: Change, kind: str) -> dict[str, dict[str, str]]:
    """For each key of a graph, which node of which drawing it is."""
    graph = change.graphs.get(kind, Graph({}, {}))
    return {
        key: {"part": str(part), "id": str(at), "type": node.type, "name": node.name}
        for part, keys in enumerate(parts(graph))
        for at, (key, node) in enumerate((key, graph.nodes[key]) for key in keys)
    }


def _outline(change: Change) -> object:
    """Enough of a change to list and search it: its operators, and the words in each part."""
    graphs = change.graphs.values()
    nodes = {(key, node.role, node.type) for graph in graphs for key, node in graph.nodes.items()}
    counts = {
        role: Counter(sorted(kind for _, its_role, kind in nodes if its_role == role)).most_common()
        for role in ("created", "eliminated")
    }
    types = [
        {
            "name": kind,
            "nodes": len(graph.nodes),
            "parts": [_words([graph.nodes[key] for key in keys]) for keys in parts(graph)],
        }
        for kind, graph in sorted(change.graphs.items())
    ]
    place = {"pass": change.pass_name, "index": change.index, "name": _name(change)}
    return {**place, "types": types, **counts}


def _name(change: Change) -> str:
    """What a link calls it, since its index moves: a node that it eliminates, or else changes."""
    nodes = (node for own in change.compared_nodes().values() for node in own.values())
    first = min(nodes, key=lambda n: (n.role != "eliminated", n.name, n.type), default=Vertex())
    return f"{first.type} {first.name}".strip() or "empty"


def _words(nodes: list[Vertex]) -> str:
    return "\n".join(dict.fromkeys(text for node in nodes for text in (node.type, node.name)))


def _find_change(
    dumps: Dumps, query: Query, run: str = "run", index: str = "index"
) -> Change | None:
    wanted = _get(query, "pass"), _get(query, index)
    changes = _find_model(dumps, query, run).all_changes
    return next((each for each in changes if (each.pass_name, each.index) == wanted), None)


def _find_model(dumps: Dumps, query: Query, run: str = "run") -> Model:
    models, name = dumps.run(_get(query, run)), _get(query, "model")
    if name not in models:
        raise NotFound(f"The run has no model named {name!r}.")
    return models[name]


def _get(query: Query, name: str) -> str:
    if name not in query:
        raise InputError(f"The parameter {name!r} is missing.")
    return query[name]
