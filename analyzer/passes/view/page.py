"""The viewer: served with its JSON routes, or as one file that holds every answer."""

import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import cast

from werkzeug.wrappers import Request

from everycall.analyzer.passes.dumps import Dumps, Folder
from everycall.analyzer.passes.model import Change
from everycall.analyzer.passes.view.answers import ANSWERS, Query, pipelines
from everycall.analyzer.passes.view.drawing import Row, parts
from everycall.analyzer.web import server
from everycall.analyzer.web.pages import Page

_STATIC = Path(__file__).with_name("static")
_FILES = "passes.css parts.js search.js drawing.js differences.js browse.js compare.js main.js"
_PAGE = Page("Compiler passes", tuple(_STATIC / name for name in _FILES.split()))
# A saved page has its comparisons worked out ahead, and pairs of runs grow by the square.
MAX_PAIRED_RUNS = 8

_Question = tuple[str, Query]


def routes(folder: Folder, *, frontend: bool = True) -> server.Routes:
    """`/api/NAME` for each of the answers, on what the folder holds at the time."""
    lock = threading.Lock()

    def handler(answer: Callable[[Dumps, Query], object]) -> server.Handler:
        def handle(request: Request) -> object:
            with lock:
                dumps = folder.read()
            return answer(dumps, request.args)

        return handle

    handlers = {f"/api/{name}": handler(answer) for name, answer in ANSWERS.items()}
    return server.routes(_PAGE if frontend else None, handlers)


def standalone(
    dumps: Dumps,
    track: Callable[[list[_Question]], Iterable[_Question]] = iter,
    back: tuple[str, str] | None = None,
) -> str:
    """The whole viewer as one HTML file. `track` may wrap the list of work, to show progress.

    `back` is the title and the URL of the page that links to this one.
    """
    questions = track(list(_questions(dumps)))
    answers = [(name, query, ANSWERS[name](dumps, query)) for name, query in questions]
    return _PAGE.standalone({"answers": answers, "leftOut": left_out(dumps), "back": back})


def left_out(dumps: Dumps) -> str | None:
    """Which comparisons a standalone page lacks, if any."""
    names = list(dumps.runs)
    if len(names) <= MAX_PAIRED_RUNS:
        return None
    return (
        f"A saved page holds every comparison among its first {MAX_PAIRED_RUNS} runs, and compares "
        f"{', '.join(names[MAX_PAIRED_RUNS:])} only with {names[0]}. "
        "`everycall passes view` without --html compares any two."
    )


def _questions(dumps: Dumps) -> Iterator[_Question]:
    yield "runs", {}
    for run, models in dumps.runs.items():
        for name, model in models.items():
            where = {"run": run, "model": name}
            yield "model", where
            yield "nodes", where
            for change in model.all_changes:
                for kind, graph in change.graphs.items():
                    which = {"pass": change.pass_name, "index": change.index, "type": kind}
                    for part in range(len(parts(graph))):
                        yield "graph", where | which | {"part": str(part)}
    for (a, ref), (b, target) in itertools.permutations(enumerate(dumps.runs), 2):
        if max(a, b) < MAX_PAIRED_RUNS or min(a, b) == 0:
            yield from _comparisons(dumps, {"ref": ref, "target": target})


def _comparisons(dumps: Dumps, runs: dict[str, str]) -> Iterator[_Question]:
    unlike = {}
    for attributes in "01":
        query = runs | {"attributes": attributes}
        yield "compare", query
        comparison, aligned = pipelines(dumps, query)
        for model, rows in aligned.items():
            if comparison.models[model].whole_differs:
                a, b = (cast("Change", dumps.runs[run][model].whole) for run in runs.values())
                rows.append(Row(a.pass_name, a.index, b.index, matched=False, side="both"))
            for row in rows:
                if not row.matched and row.ref is not None and row.target is not None:
                    pair = {"model": model, "pass": row.pass_name, "a": row.ref, "b": row.target}
                    unlike[tuple(pair.values())] = runs | pair
    yield from (("differences", query) for query in unlike.values())
