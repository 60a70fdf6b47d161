"""The viewer's page and routes, which TensorBoard and `trace view` both serve."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar, cast, get_args
from wsgiref.types import WSGIApplication

from werkzeug.exceptions import BadRequest, NotFound
from werkzeug.wrappers import Request

from analyzer.traces.model import Profile, TraceStep
from analyzer.traces.view import dag, lanes, summary
from analyzer.traces.view.monitor import Monitor
from analyzer.web import server
from analyzer.web.pages import Page

_T = TypeVar("_T")

STATIC = Path(__file__).with_name("static")
_FILES = ("traces.css", "figures.js", "timeline.js", "flow.js", "tables.js", "traces.js")
PAGE = Page("Traces · everycall", tuple(STATIC / name for name in _FILES))


def routes(monitor: Monitor) -> dict[str, WSGIApplication]:
    def runs(_: Request) -> object:
        now = monitor.snapshot()
        return {
            "runs": list(now.log.runs),
            "loading": now.loading,
            "waiting": now.waiting,
            "version": now.version,
            "problems": now.log.problems,
        }

    def run(request: Request) -> Mapping[str, Profile]:
        return _chosen(request, "run", monitor.snapshot().log.runs)

    def by_step(answer: Callable[[TraceStep, Request], object]) -> server.Handler:
        def handler(request: Request) -> object:
            _require(request, "run", "worker")
            steps = {step.name: step for step in _chosen(request, "worker", run(request)).steps}
            if "step" in request.args:
                steps = {request.args["step"]: _chosen(request, "step", steps)}
            return {name: answer(step, request) for name, step in steps.items()}

        return handler

    def timing(_: Request) -> object:
        known = monitor.snapshot().log.runs
        return {name: summary.communication_timing(workers) for name, workers in known.items()}

    return server.routes(
        PAGE,
        {
            "/runs": runs,
            "/workers": lambda request: sorted(run(request)),
            "/summary": lambda request: summary.summarize_run(run(request)),
            "/runtime": by_step(lambda step, request: _lanes(step, request).runtime()),
            "/dag": by_step(lambda step, request: dag.graph(_lanes(step, request))),
            "/operators": by_step(lambda step, _: step.threads),
            "/all_operator_trees": lambda _: lanes.operations(monitor.snapshot().log),
            "/communication_timing": timing,
        },
    )


def _lanes(step: TraceStep, request: Request) -> lanes.Lanes:
    clock = request.args.get("clock")
    if clock not in (None, *get_args(lanes.Clock)):
        raise BadRequest("The parameter clock is either host or device.")
    return lanes.Lanes(step, cast("lanes.Clock | None", clock))


def _require(request: Request, *parameters: str) -> None:
    for parameter in parameters:
        if not request.args.get(parameter):
            raise BadRequest(f"The parameter {parameter} is missing.")


def _chosen(request: Request, parameter: str, choices: Mapping[str, _T]) -> _T:
    _require(request, parameter)
    name = request.args[parameter]
    if name not in choices:
        raise NotFound(f"There is no {parameter} {name!r}.")
    return choices[name]
