import logging
import time

import pytest
import requests

from everycall.analyzer.traces import loading
from everycall.analyzer.traces.view import app
from everycall.analyzer.traces.view.monitor import Monitor
from everycall.analyzer.web.server import Server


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
        ("arrivals?run=Ring", 400),
        ("arrivals?run=Ring&step=9", 404),
        ("communication?run=Ring&run=None", 404),
        ("dag?run=Ring&worker=rank0&fold=lunch", 404),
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


def test_communication_gives_each_runs_time_size_and_bandwidth(get):
    rows = get("communication?run=Tree&run=Ring").json()["rows"]
    [row] = [row for row in rows if (row["operation"], row["number"]) == ("all_reduce", None)]
    assert (row["clock"], row["fastest"], list(row["runs"])) == ("device", "Tree", ["Tree", "Ring"])
    # One of the four steps waits 0.1 ms for its peer, and that is not time spent moving data.
    expected = {"count": 2, "time_ms": 0.525, "waited_ms": 0.025, "exposed_ms": 0.375}
    expected |= {"bytes": 12288, "bytes_per_second": 12288 / 0.000525}
    expected["bytes_per_second_without_waiting"] = 12288 / 0.0005
    assert row["runs"]["Ring"] == pytest.approx(expected, rel=1e-4)
    assert list(get("communication?run=Tree").json()["runs"]) == ["Tree"]


def test_arrivals_are_on_one_clock(get):
    last = get("arrivals?run=Ring&step=2").json()["collectives"][-1]
    assert (last["name"], last["last"]) == ("nccl:all_reduce", "rank0")
    assert last["arrivals"]["rank1"]["waited_ms"] == pytest.approx(0.1, abs=1e-5)


NODE = {"category", "phase", "start_time", "end_time", "dur", "start_ms", "end_ms", "dur_ms"}
NODE |= {"host_ms", "device_ms"}
COLLECTIVE = NODE | {"hidden_ms", "bytes"}
RUNTIME = {
    "broadcasts": [COLLECTIVE | {"name"}],
    "forward": [NODE | {"name"}],
    "loss": NODE | {"name"},
    "backward": [dict.fromkeys(NODE | {"name"}, object) | {"children": [COLLECTIVE | {"name"}]}],
    "optimizer": NODE | {"name"},
    "other": list,
}
PHASES = dict.fromkeys(["data", "forward", "loss", "backward", "optimizer"], float)
STEP = dict.fromkeys(["step_us", "communication_us", "hidden_us", "exposed_us"], float) | {
    "phases_us": PHASES,
    "phases_device_us": PHASES,
    "bare_kernels": dict,
    "collectives": {
        "nccl:all_reduce": {"count", "host_us", "device_us", "kernels", "bytes"}
        | {"host_us_each", "device_us_each", "bytes_each"}
    },
}
WORKER = {"rank": int, "steps_marked": bool, "steps": {"1": STEP}, "warnings": list}
WORKER["operators"] = [{"name", "calls", "self_us", "device_us"}]
RELEASED = {
    "runs": {"runs": [str], "loading": bool, "waiting": int, "version": int, "problems": list},
    "workers?run=Ring": [str],
    "summary?run=Ring": {
        "workers": {"rank0": WORKER},
        "slowest": {"2": {"worker", "rank", "behind_fastest_us", "longest_step"}},
    },
    "runtime?run=Ring&worker=rank0": {"1": RUNTIME, "2": RUNTIME},
    "runtime?run=Ring&worker=rank0&step=2&clock=host": {"2": RUNTIME},
    "dag?run=Ring&worker=rank0&step=1&clock=host": {
        "1": {
            "nodes": [NODE | {"id", "label", "lane", "critical"}],
            "edges": [{"source": str, "target": str, "kind": str, "critical": bool}],
        }
    },
    "operators?run=Ring&worker=rank0": {
        "1": [{"name", "calls", "host_us", "self_us", "device_us", "children"}]
    },
    "all_operator_trees": {"Ring": {"rank0": {"1": RUNTIME}}},
    "communication_timing": {"Ring": {"broadcast_0": float, "all_reduce_1": float}},
}


def holds(answer, shape):
    """A shape is a type, a set of fields, fields with shapes, or a list of one shape."""
    if isinstance(shape, type):
        return isinstance(answer, shape)
    if isinstance(shape, list):
        return bool(answer) and all(holds(item, shape[0]) for item in answer)
    fields = shape if isinstance(shape, dict) else dict.fromkeys(shape, object)
    return all(key in answer and holds(answer[key], inner) for key, inner in fields.items())


@pytest.mark.parametrize("route", RELEASED)
def test_every_released_route_keeps_its_fields(get, route):
    assert holds(get(route).json(), RELEASED[route])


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
    caplog.set_level(logging.INFO, "everycall.analyzer.traces")
    for cached in (False, True):
        with Monitor(tmp_path) as monitor:
            wait_until(lambda: not monitor.snapshot().loading)
            assert monitor.snapshot().log == loading.load(tmp_path)
        assert (f"{tmp_path}/w.pt.trace.json is in the cache" in caplog.text) == cached
