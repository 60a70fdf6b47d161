import json

import pytest

from everycall import traces
from everycall.analyzer.traces.analyse.profile import analyze


def only_step(trace, folder):
    [run] = traces.summarize(trace.save(folder / "w.pt.trace.json"))["runs"].values()
    [step] = run["workers"]["w"]["steps"].values()
    return step


def test_a_kernel_belongs_to_the_step_that_launched_it_wherever_it_runs(trace, tmp_path):
    trace.gpu_step(4).gpu_step(5, at=1000, wait=900)
    steps = traces.summarize(trace.save(tmp_path / "run" / "w.pt.trace.json"))["runs"]["run"]
    steps = steps["workers"]["w"]["steps"]
    assert list(steps) == ["4", "5"]
    assert steps["4"]["step_us"] == 1000
    assert steps["4"]["collectives"]["nccl:all_reduce"] == {
        "count": 2,
        "host_us": 20,
        "device_us": 500.125,
        "kernels": 2,
        "bytes": 12288,
        "host_us_each": [10, 10],
        "device_us_each": [100, 400.125],
        "bytes_each": [4096, 8192],
    }
    assert steps["5"]["collectives"]["nccl:all_reduce"]["device_us"] == 1000


def test_communication_is_hidden_only_while_a_kernel_computes(trace, tmp_path):
    step = only_step(trace.gpu_step(1), tmp_path)
    overlap = [step[f"{part}_us"] for part in ("communication", "hidden", "exposed")]
    assert overlap == pytest.approx([520.125, 150, 370.125], abs=0.005)


def test_without_device_events_an_enqueue_is_not_taken_for_communication(trace, tmp_path):
    trace.gpu_step(1)
    trace.events = [event for event in trace.events if event["pid"] == 1]
    step = only_step(trace, tmp_path)
    assert step["collectives"]["nccl:all_reduce"]["count"] == 2
    assert step["communication_us"] == 0


def test_a_collective_in_a_cuda_graph_is_known_by_its_kernel(trace, tmp_path):
    trace.range("ProfilerStep#1", 0, 100).kernel("ncclDevKernel_ReduceScatter_Sum_f32", 5, 50, 30)
    step = only_step(trace, tmp_path)
    assert step["collectives"] == {}
    assert step["bare_kernels"]["kernel:reduce_scatter"]["device_us"] == step["exposed_us"] == 30


@pytest.mark.parametrize(
    ("shapes", "types", "size"),
    [
        ([[4, 8]], ["c10::BFloat16"], 64),
        ([[3], [5], []], ["long int", "float", "Scalar"], 44),
        ([["3"], [5.0]], ["float", "float"], 32),
        ([[3]], ["c10::complex<double>"], 48),
        ([[3]], ["a type of the future"], None),
        ("nonsense", ["float"], None),
    ],
)
def test_sizes_come_from_shapes_or_are_unknown(trace, tmp_path, shapes, types, size):
    trace.range("gloo:all_gather", 0, 10, args={"Input Dims": shapes, "Input type": types})
    assert only_step(trace, tmp_path)["collectives"]["gloo:all_gather"]["bytes"] == size


def test_gloo_is_paired_with_its_call_by_order_even_if_it_starts_late(trace, tmp_path):
    trace.range("ProfilerStep#1", 0, 1000).range("gloo:all_reduce", 1, 5, tid=9)
    for index, name in enumerate(["FirstBackward0", "SecondBackward0", "ThirdBackward0"]):
        trace.node(name, 100 * index + 10, 90)
    trace.add("c10d::allreduce_", 90, 2).range("gloo:all_reduce", 150, 100, tid=9)
    trace.add("c10d::allreduce_", 190, 2).range("gloo:all_reduce", 260, 100, tid=9)
    [step] = analyze(trace.save(tmp_path / "t.json")).steps
    assert [each.launched_by for each in step.collectives] == [None, 0, 1]


def test_a_layer_that_waits_for_its_own_collective_hides_nothing(trace, tmp_path):
    trace.range("ProfilerStep#1", 0, 1000).add("nn.Module: SyncNorm_0", 0, 500, "python_function")
    trace.add("aten::mean", 1, 99).add("c10d::allreduce_", 110, 5).add("aten::div", 400, 90)
    step = only_step(trace.range("gloo:all_reduce", 120, 300, tid=9), tmp_path)
    assert step["hidden_us"] == pytest.approx(20, abs=0.005)


def test_a_real_gloo_run_has_every_phase_and_reduces_every_gradient(gloo_log):
    runs = traces.summarize(gloo_log)["runs"]
    assert list(runs) == ["one_bucket", "small_buckets"]
    parameters = 448 + 32 + 524_800 + 262_656 + 5130
    for name, run in runs.items():
        assert [worker["rank"] for worker in run["workers"].values()] == [0, 1]
        for worker in run["workers"].values():
            assert list(worker["steps"]) == ["2", "3", "4"]
            for step in worker["steps"].values():
                assert all(time > 0 for phase, time in step["phases_us"].items() if phase != "data")
                reductions = step["collectives"]["gloo:all_reduce"]
                assert reductions["bytes"] == 4 * parameters
                assert (reductions["count"] == 1) == (name == "one_bucket")


def test_a_real_gloo_runs_times_are_the_files_own(gloo_log):
    [file] = (gloo_log / "small_buckets").glob("rank0.*")
    events = json.loads(file.read_text())["traceEvents"]
    steps = analyze(file).steps
    assert [step.duration_us for step in steps] == [
        event["dur"] for event in events if event["name"].startswith("ProfilerStep#")
    ]
    assert sorted(each.host_us for step in steps for each in step.collectives) == sorted(
        event["dur"] for event in events if event["name"].startswith("gloo:")
    )
    launchers = [steps[0].blocks[each.launched_by] for each in steps[0].collectives]
    assert [block.phase for block in launchers] == ["forward"] * 2 + ["backward"] * 3
    assert launchers[-1].name == "Conv2d_0.backward"
