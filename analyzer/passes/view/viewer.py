"""The viewer's JSON routes, and a standalone page that holds every answer they could give."""

import itertools
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Request

from analyzer.passes.compare.runs import compare
from analyzer.passes.dumps import Dumps, Folder
from analyzer.passes.model import Change, Model, Vertex
from analyzer.passes.view.drawing import align, draw, parts
from analyzer.web import server
from analyzer.web.pages import Page
from lib_scraping.errors import InputError

_FILES = ("passes.css", "parts.js", "browse.js", "compare.js", "main.js")
_PAGE = Page("Compiler passes", tuple(Path(__file__).with_name("static") / name for name in _FILES))
# Every ordered pair of runs is compared ahead for a standalone page, so their number is bounded.
MAX_SAVED_COMPARISONS = 56

_Query = Mapping[str, str]
_Question = tuple[str, _Query]


def routes(folder: Folder, *, frontend: bool = True) -> server.Routes:
    """`/api/NAME` for each of the answers below, on what the folder holds at the time."""
    lock = threading.Lock()

    def handler(answer: Callable[[Dumps, _Query], object]) -> server.Handler:
        def handle(request: Request) -> object:
            with lock:
                dumps = folder.read()
            return answer(dumps, request.args)

        return handle

    handlers = {f"/api/{name}": handler(answer) for name, answer in _ANSWERS.items()}
    return server.routes(_PAGE if frontend else None, handlers)


def standalone(dumps: Dumps, track: Callable[[list[_Question]], Iterable[_Question]] = iter) -> str:
    """The whole viewer as one HTML file. `track` may wrap the list of work, to show progress."""
    questions = track(list(_questions(dumps)))
    return _PAGE.standalone([(name, ask, _ANSWERS[name](dumps, ask)) for name, ask in questions])


def _runs(dumps: Dumps, _: _Query) -> object:
    runs = [
        {"name": name, "models": [{"name": key, "changes": len(run[key].changes)} for key in run]}
        for name, run in dumps.runs.items()
    ]
    return {"revision": dumps.revision, "runs": runs, "skipped": dumps.problems}


def _model(dumps: Dumps, query: _Query) -> object:
    model = _find_model(dumps, query)
    return {
        "note": model.about.note if model.about else "",
        "pipeline": model.about.pipeline if model.about else None,
        "whole": model.whole and _outline(model.whole),
        "changes": [_outline(change) for change in model.changes],
    }


def _graph(dumps: Dumps, query: _Query) -> object:
    wanted = _get(query, "pass"), _get(query, "index")
    kind, part = _get(query, "type"), query.get("part", "0")
    for change in _all_changes(_find_model(dumps, query)):
        if (change.pass_name, change.index) == wanted and kind in change.graphs:
            for number, keys in enumerate(parts(change.graphs[kind])):
                if str(number) == part:
                    return draw(change.graphs[kind], keys)
    raise NotFound("The model has no graph with that pass, index, type and part.")


def _compare(dumps: Dumps, query: _Query) -> object:
    ref, target = _get(query, "ref"), _get(query, "target")
    comparison = compare(dumps, ref, target, attributes=query.get("attributes") == "1")
    left, right = dumps.runs[ref], dumps.runs[target]
    rows = [
        {"model": name, "rows": align(left.get(name, Model()), right.get(name, Model()), result)}
        for name, result in comparison.models.items()
    ]
    return {"comparison": comparison, "pipelines": rows}


_ANSWERS = {"runs": _runs, "model": _model, "graph": _graph, "compare": _compare}


def _questions(dumps: Dumps) -> Iterator[_Question]:
    yield "runs", {}
    for run, models in dumps.runs.items():
        for name, model in models.items():
            where = {"run": run, "model": name}
            yield "model", where
            for change in _all_changes(model):
                for kind, graph in change.graphs.items():
                    which = {"pass": change.pass_name, "index": change.index, "type": kind}
                    for part in range(len(parts(graph))):
                        yield "graph", where | which | {"part": str(part)}
    pairs = itertools.islice(itertools.permutations(dumps.runs, 2), MAX_SAVED_COMPARISONS)
    for (ref, target), attributes in itertools.product(pairs, "01"):
        yield "compare", {"ref": ref, "target": target, "attributes": attributes}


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
    return {"pass": change.pass_name, "index": change.index, "types": types, **counts}


def _words(nodes: list[Vertex]) -> str:
    return "\n".join(dict.fromkeys(text for node in nodes for text in (node.type, node.name)))


def _all_changes(model: Model) -> list[Change]:
    return [model.whole, *model.changes] if model.whole else model.changes


def _find_model(dumps: Dumps, query: _Query) -> Model:
    run, name = dumps.run(_get(query, "run")), _get(query, "model")
    if name not in run:
        raise NotFound(f"The run has no model named {name!r}.")
    return run[name]


def _get(query: _Query, name: str) -> str:
    if name not in query:
        raise InputError(f"The parameter {name!r} is missing.")
    return query[name]
