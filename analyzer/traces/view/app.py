"""The viewer's page and routes, which TensorBoard and `trace view` both serve."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar, cast, get_args
from wsgiref.types import WSGIApplication

from werkzeug.exceptions import BadRequest, NotFound
from werkzeug.wrappers import Request

from everycall.analyzer.traces.model import Json, Phase, Profile, TraceStep
from everycall.analyzer.traces.view import communication, dag, lanes, ranks, summary
from everycall.analyzer.traces.view.monitor import Monitor
from everycall.analyzer.web import server
from everycall.analyzer.web.pages import Page

_T = TypeVar("_T")

STATIC = Path(__file__).with_name("static")
_VIEWS = ("overview", "ranks", "timeline", "flow", "communication", "operators")
_SCRIPTS = ("figures", "chart", *_VIEWS, "traces")
PAGE = Page("Traces · everycall", (STATIC / "traces.css", *(STATIC / f"{s}.js" for s in _SCRIPTS)))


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
        return {name: communication.timing(workers) for name, workers in known.items()}

    def comparison(request: Request) -> object:
        known = monitor.snapshot().log.runs
        names = request.args.getlist("run") or list(known)
        return communication.compare({name: _known("run", name, known) for name in names})

    def arrivals(request: Request) -> object:
        workers = run(request)
        _chosen(request, "step", {s.name: s for each in workers.values() for s in each.steps})
        return ranks.arrivals(workers, request.args["step"])

    return server.routes(
        PAGE,
        {
            "/runs": runs,
            "/workers": lambda request: sorted(run(request)),
            "/summary": lambda request: summary.summarize_run(run(request)),
            "/runtime": by_step(lambda step, request: _lanes(step, request).runtime()),
            "/dag": by_step(_dag),
            "/arrivals": arrivals,
            "/communication": comparison,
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


def _dag(step: TraceStep, request: Request) -> Json:
    phases: dict[str, Phase] = {phase: phase for phase in get_args(Phase)}
    fold = [
        _known("phase", name, phases) for name in request.args.get("fold", "").split(",") if name
    ]
    return dag.graph(_lanes(step, request), fold) | {"critical_path": summary.critical_path(step)}


def _require(request: Request, *parameters: str) -> None:
    for parameter in parameters:
        if not request.args.get(parameter):
            raise BadRequest(f"The parameter {parameter} is missing.")


def _chosen(request: Request, parameter: str, choices: Mapping[str, _T]) -> _T:
    _require(request, parameter)
    return _known(parameter, request.args[parameter], choices)


def _known(kind: str, name: str, choices: Mapping[str, _T]) -> _T:
    if name not in choices:
        raise NotFound(f"There is no {kind} {name!r}.")
    return choices[name]
