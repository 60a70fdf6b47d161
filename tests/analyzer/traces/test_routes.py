import logging
import time

import networkx
import pytest
import requests

from analyzer.traces import loading
from analyzer.traces.analyse.profile import analyze
from analyzer.traces.view import app, dag
from analyzer.traces.view.lanes import Lanes
from analyzer.traces.view.monitor import Monitor
from analyzer.web.server import Server


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def get(new_trace, tmp_path_factory):
    log = tmp_path_factory.mktemp("log")
    for run, wait in [("Ring", 400), ("Tree", 200)]:
        for rank in range(2):
            trace = new_trace(rank).gpu_step(1, wait=wait).gpu_step(2, 3000, wait + 100 * rank)
            trace.save(log / run / f"rank{rank}.pt.trace.json")
    with Monitor(log) as monitor, Server(app.routes(monitor)) as server:
        wait_until(lambda: not monitor.snapshot().loading)
        yield lambda route: requests.get(server.url + route, timeout=30)


def test_lists_runs_and_workers(get):
    runs = get("runs").json()
    assert (runs["runs"], runs["loading"]) == (["Ring", "Tree"], False)
    assert get("workers?run=Ring").json() == ["rank0", "rank1"]


@pytest.mark.parametrize(
    ("route", "status"),
    [
        ("workers", 400),
        ("runtime?run=Ring", 400),
        ("dag?run=None", 400),
        ("dag?run=Ring&worker=rank0&clock=wall", 400),
        ("workers?run=None", 404),
        ("runtime?run=Ring&worker=None", 404),
        ("operators?run=Ring&worker=rank0&step=9", 404),
    ],
)
def test_a_missing_parameter_is_400_and_an_unknown_name_404(get, route, status):
    assert get(route).status_code == status


def test_runtime_is_scaled_to_ten_with_milliseconds_beside_it(get):
    step = get("runtime?run=Ring&worker=rank0").json()["1"]
    assert step["broadcasts"][0]["start_time"] == 0
    assert step["optimizer"]["end_time"] == 10
    assert step["optimizer"]["end_ms"] == pytest.approx(0.732, abs=1e-5)
    assert [node["name"] for node in (*step["forward"], step["loss"])] == ["linear", "mse_loss"]
    reductions = [child for node in step["backward"] for child in node["children"]]
    assert [child["dur_ms"] for child in reductions] == pytest.approx([0.1, 0.4], abs=1e-5)
    assert reductions[1]["dur"] == pytest.approx(10 * 400 / 732, abs=1e-4)


def test_on_the_hosts_clock_a_collective_is_its_enqueue(get):
    [step] = get("runtime?run=Ring&worker=rank0&step=2&clock=host").json().values()
    assert step["backward"][1]["children"][0]["dur_ms"] == pytest.approx(0.01, abs=1e-5)


def test_all_operator_trees_are_in_milliseconds(get):
    step = get("all_operator_trees").json()["Tree"]["rank1"]["2"]
    assert step["forward"][0]["dur"] == pytest.approx(0.1, abs=1e-5)


def test_communication_timing_is_the_mean_of_each_steps_nth_collective(get):
    assert get("communication_timing").json() == {
        "Ring": {"broadcast_0": 0.02, "all_reduce_0": 0.1, "all_reduce_1": 0.425},
        "Tree": {"broadcast_0": 0.02, "all_reduce_0": 0.1, "all_reduce_1": 0.225},
    }


def test_the_critical_path_takes_the_exposed_all_reduce_and_not_the_hidden_one(get):
    graph = get("dag?run=Ring&worker=rank0").json()["1"]
    lanes = {(node["id"][:4], node["lane"], node["category"]) for node in graph["nodes"]}
    assert lanes == {("comp", "top", "computation"), ("comm", "bottom", "communication")}
    reductions = [node for node in graph["nodes"] if node["label"] == "nccl:all_reduce"]
    assert [node["critical"] for node in reductions] == [False, True]
    into_optimizer = {e["kind"]: e["critical"] for e in graph["edges"] if "optimizer" in e["kind"]}
    assert into_optimizer == {"to_optimizer": False, "allreduce_to_optimizer": True}


def test_a_blocking_collective_between_two_phases_is_on_the_critical_path(trace, tmp_path):
    trace.range("ProfilerStep#1", 0, 1000).add("aten::mm", 0, 99).node("MmBackward0", 100, 99)
    trace.add("c10d::allreduce_", 200, 5).range("gloo:all_reduce", 210, 500, tid=9)
    trace.add("aten::div_", 712, 7).range("Optimizer.step#SGD.step", 720, 50)
    graph = dag.graph(Lanes(analyze(trace.save(tmp_path / "t.json")).steps[0]))
    assert all(node["critical"] for node in graph["nodes"])


def test_a_real_run_has_every_kind_of_edge_and_no_cycle(gloo_log):
    files = (gloo_log / "small_buckets").iterdir()
    graphs = [dag.graph(Lanes(step)) for file in files for step in analyze(file).steps]
    assert {edge["kind"] for graph in graphs for edge in graph["edges"]} == {
        *("seq", "bcast_to_first_forward", "backward_to_allreduce"),
        *("allreduce_to_next_backward", "allreduce_to_optimizer", "to_optimizer"),
    }
    for graph in graphs:
        links = [(edge["source"], edge["target"]) for edge in graph["edges"]]
        assert networkx.is_directed_acyclic_graph(networkx.DiGraph(links))


def test_files_that_come_change_and_go_are_noticed(new_trace, tmp_path):
    run = tmp_path / "log" / "run"

    def steps():
        workers = monitor.snapshot().log.runs.get("run", {})
        return {worker: len(profile.steps) for worker, profile in workers.items()}

    with Monitor(run.parent, interval=0.05) as monitor:
        wait_until(lambda: not monitor.has_traces())
        first = new_trace().gpu_step(1).save(run / "a.pt.trace.json")
        wait_until(lambda: steps() == {"a": 1})
        (run / "b.pt.trace.json").touch()
        wait_until(lambda: monitor.snapshot().log.problems)
        new_trace().gpu_step(1).gpu_step(2, 3000).save(run / "b.pt.trace.json")
        first.unlink()
        wait_until(lambda: steps() == {"b": 2})
        assert not monitor.snapshot().log.problems


def test_a_second_viewer_takes_the_same_profile_from_the_cache(trace, tmp_path, caplog):
    trace.gpu_step(1).save(tmp_path / "w.pt.trace.json")
    caplog.set_level(logging.INFO, "analyzer.traces")
    for cached in (False, True):
        with Monitor(tmp_path) as monitor:
            wait_until(lambda: not monitor.snapshot().loading)
            assert monitor.snapshot().log == loading.load(tmp_path)
        assert (f"{tmp_path}/w.pt.trace.json is in the cache" in caplog.text) == cached
