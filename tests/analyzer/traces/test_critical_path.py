import random
from itertools import pairwise

import networkx
import pytest

from everycall.analyzer.traces.analyse.profile import analyze
from everycall.analyzer.traces.model import PHASES
from everycall.analyzer.traces.view import dag
from everycall.analyzer.traces.view.lanes import Lanes
from everycall.analyzer.traces.view.summary import critical_path


@pytest.fixture
def step(trace, tmp_path):
    return lambda: analyze(trace.save(tmp_path / "t.json")).steps[0]


def parts(step):
    path = critical_path(step)
    return [path[f"{part}_us"] for part in ("computation", "communication", "waiting")]


def exposed_during(step, steps):
    """How long the collectives of any of a worker's steps were exposed within this one."""
    spans = [
        (other.start_us - step.start_us + start, other.start_us - step.start_us + end)
        for other in steps
        for collective in other.collectives
        for start, end in collective.exposed
    ]
    total = reached = 0.0
    for start, end in sorted(spans):
        start, end = max(start, reached), min(end, step.duration_us)
        if end > start:
            total, reached = total + end - start, end
    return total


def assert_is_sound(graph):
    """No cycle, and one heavy line that passes through every critical node and no other."""
    links = [(edge["source"], edge["target"]) for edge in graph["edges"]]
    assert networkx.is_directed_acyclic_graph(networkx.DiGraph(links))
    nodes = sorted(graph["nodes"], key=lambda node: node["order"])
    heavy = {(edge["source"], edge["target"]) for edge in graph["edges"] if edge["critical"]}
    assert heavy == set(pairwise(node["id"] for node in nodes if node["critical"]))


def test_the_path_takes_the_exposed_all_reduce_and_not_the_hidden_one(trace, step):
    trace.gpu_step(1)
    graph = dag.graph(Lanes(step()))
    lanes = {(node["id"][:4], node["lane"], node["category"]) for node in graph["nodes"]}
    assert lanes == {("comp", "top", "computation"), ("comm", "bottom", "communication")}
    reductions = [node for node in graph["nodes"] if node["label"] == "nccl:all_reduce"]
    assert [node["critical"] for node in reductions] == [False, True]
    into_optimizer = {e["kind"]: e["critical"] for e in graph["edges"] if "optimizer" in e["kind"]}
    assert into_optimizer == {"to_optimizer": False, "allreduce_to_optimizer": True}
    assert critical_path(step())["device_lag_us"] == pytest.approx(732.125, abs=0.005)


def test_all_reduces_that_take_turns_with_one_blocks_kernels_are_on_the_path(trace, step):
    trace.range("ProfilerStep#1", 0, 1000).node("CompiledFunctionBackward", 0, 900)
    for at in range(0, 900, 100):
        trace.kernel("gemm", at + 1, at + 10, 50).collective(
            "all_reduce", at + 20, (at + 60, 30), 8
        )
    assert parts(step()) == pytest.approx([450, 270, 280], abs=0.01)
    nodes = dag.graph(Lanes(step()))["nodes"]
    assert [node["critical"] for node in nodes] == [True, True]
    assert [node["work_ms"] for node in nodes] == pytest.approx([0.45, 0.27])
    assert [node["critical_ms"] for node in nodes] == pytest.approx([0.45, 0.27], abs=1e-5)


def test_a_blocking_collective_between_two_phases_is_on_the_path(trace, step):
    trace.range("ProfilerStep#1", 0, 1000).add("aten::mm", 0, 99).node("MmBackward0", 100, 99)
    trace.add("c10d::allreduce_", 200, 5).range("gloo:all_reduce", 210, 500, tid=9)
    trace.add("aten::div_", 712, 7).range("Optimizer.step#SGD.step", 720, 50)
    assert all(node["critical"] for node in dag.graph(Lanes(step()))["nodes"])
    assert parts(step()) == pytest.approx([205, 500, 295], abs=0.01)


def test_a_collective_that_outlasts_its_step_is_on_the_path_of_the_next(trace, tmp_path):
    trace.range("ProfilerStep#1", 0, 1000).add("aten::mm", 0, 700).add("c10d::allreduce_", 700, 5)
    trace.range("gloo:all_reduce", 800, 500, tid=9)
    trace.range("ProfilerStep#2", 1000, 1000).add("aten::mm", 1250, 750)
    steps = analyze(trace.save(tmp_path / "t.json")).steps
    assert [step.exposed_us for step in steps] == pytest.approx([450, 0], abs=0.01)
    assert [parts(step)[1] for step in steps] == pytest.approx([200, 250], abs=0.01)
    assert [exposed_during(step, steps) for step in steps] == pytest.approx([200, 250], abs=0.01)


def test_a_device_that_waits_for_a_batch_says_so(trace, step):
    trace.range("ProfilerStep#1", 0, 1000).range("enumerate(DataLoader)#Iter.__next__", 0, 600)
    trace.add("aten::mm", 600, 400).kernel("gemm", 601, 610, 390)
    waiting = critical_path(step())["waiting_in_us"]
    assert (waiting["data"], waiting["forward"]) == pytest.approx((600, 10), abs=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_the_parts_are_those_of_a_count_microsecond_by_microsecond(trace, step, seed):
    choose = random.Random(seed)
    trace.range("ProfilerStep#1", 0, 1000)
    computing, communicating = set(), set()
    for at in range(10, 990, 40):
        start, length = at + choose.randrange(200), choose.randrange(1, 60)
        if choose.random() < 0.3:
            trace.collective("all_reduce", at, (start, length), 8)
            communicating.update(range(start, min(start + length, 1000)))
        else:
            add = choose.choice([trace.add, trace.node, trace.range])
            add(choose.choice(["aten::mm", "Optimizer.step#SGD.step"]), at, 20)
            trace.kernel("gemm", at + 1, start, length)
            computing.update(range(start, min(start + length, 1000)))
    counted = [computing, communicating - computing, set(range(1000)) - computing - communicating]
    assert parts(step()) == pytest.approx(list(map(len, counted)), abs=0.05)
    for fold in ((), PHASES):
        assert_is_sound(dag.graph(Lanes(step()), fold))


def test_a_real_run_has_every_kind_of_edge_and_folds_without_losing_work(gloo_log):
    workers = [analyze(file).steps for file in (gloo_log / "small_buckets").iterdir()]
    kinds = set()
    for step, steps in ((each, worker) for worker in workers for each in worker):
        whole, folded = dag.graph(Lanes(step)), dag.graph(Lanes(step), PHASES)
        kinds.update(edge["kind"] for edge in whole["edges"])
        assert_is_sound(whole)
        assert_is_sound(folded)
        names = [node["label"] for node in folded["nodes"] if node["phase"] in PHASES]
        assert names == ["forward", "loss", "backward", "optimizer"]
        work = [sum(node["work_ms"] for node in graph["nodes"]) for graph in (whole, folded)]
        assert work[0] == pytest.approx(work[1])
        assert sum(parts(step)) == pytest.approx(step.duration_us)
        assert parts(step)[1] == pytest.approx(exposed_during(step, steps), abs=1)
        own = sum(each.critical_us for each in step.collectives)
        assert step.exposed_us == pytest.approx(own, abs=1)
    assert kinds == {
        *("seq", "bcast_to_first_forward", "backward_to_allreduce"),
        *("allreduce_to_next_backward", "allreduce_to_optimizer", "to_optimizer"),
    }
