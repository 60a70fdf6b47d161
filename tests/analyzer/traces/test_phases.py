import gzip
import json
from itertools import groupby

import pytest

from everycall import traces
from everycall.analyzer.traces.analyse import blocks
from everycall.analyzer.traces.analyse.profile import analyze

TRAINING = ["forward", "loss", "backward", "optimizer"]


def order(step):
    phases = (block.phase for block in step.blocks if block.phase != "other")
    return [phase for phase, _ in groupby(phases)]


def names(step, phase):
    return [block.name for block in step.blocks if block.phase == phase]


@pytest.fixture
def recorded(loops_log, tmp_path):
    """The profile of a loop, from its trace without the events whose names start with `without`."""

    def read(loop, without=()):
        [file] = (loops_log / f"loops.{loop}").iterdir()
        events = json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
        kept = [event for event in events if not event.get("name", "").startswith(without)]
        (tmp_path / "trace.json").write_text(json.dumps(kept))
        return analyze(tmp_path / "trace.json")

    return read


@pytest.mark.parametrize("without", [(), ("nn.Module",)])
@pytest.mark.parametrize(
    ("loop", "expected"),
    [
        ("usual", TRAINING),
        ("by_hand", TRAINING),
        ("closure", TRAINING),
        ("accumulating", TRAINING[:3] + TRAINING),
        ("inference", ["forward"]),
    ],
)
def test_finds_the_phases_of_any_loop_with_or_without_modules(recorded, loop, expected, without):
    steps = recorded(loop, without).steps
    assert [order(step) for step in steps] == [expected] * 3
    for step in steps:
        assert 0 < sum(step.phases_us().values()) <= step.duration_us


def test_layers_are_the_models_children_in_both_passes(recorded):
    step = recorded("usual").steps[0]
    assert names(step, "forward") == ["Linear_0", "Tanh_0", "Linear_1"]
    assert names(step, "loss") == ["SmoothL1Loss_0"]
    assert names(step, "backward") == [
        f"{name}.backward" for name in ("SmoothL1Loss_0", "Linear_1", "Tanh_0", "Linear_0")
    ]
    assert names(step, "optimizer") == ["Optimizer.step#AdamW.step"]


def test_a_loss_written_by_hand_is_not_part_of_the_model(recorded):
    step = recorded("by_hand", ("nn.Module",)).steps[0]
    assert names(step, "forward") == ["linear", "tanh", "linear"]


@pytest.mark.parametrize("loop", ["usual", "closure", "accumulating"])
def test_without_markers_each_optimizer_step_ends_a_step(recorded, loop):
    profile = recorded(loop, ("ProfilerStep",))
    assert not profile.marked
    assert [order(step) for step in profile.steps] == [order(s) for s in recorded(loop).steps]


def test_a_trace_of_2021_has_other_categories_and_no_prefix_on_its_nodes(trace, tmp_path):
    for name, start, duration, tid in [
        ("ProfilerStep#5", 0, 1000, "1"),
        ("aten::zeros", 1, 2, "1"),
        ("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", 5, 95, "1"),
        ("aten::conv2d", 110, 190, "1"),
        ("aten::cross_entropy_loss", 310, 20, "1"),
        ("NllLossBackward", 400, 50, "2"),
        ("aten::sum", 460, 10, "2"),
        ("torch::autograd::AccumulateGrad", 480, 220, "2"),
        ("Optimizer.step#SGD.step", 800, 100, "1"),
    ]:
        trace.add(name, start, duration, "Operator", tid)
    trace.add("cudaLaunchKernel", 120, 5, "Runtime", 1, args={"correlation": 9})
    trace.add("conv", 130, 70, "Kernel", "stream 7", 0, {"correlation": 9})
    [step] = analyze(trace.save(tmp_path / "old.json")).steps
    expected = {"data": 95, "forward": 190, "loss": 20, "backward": 300, "optimizer": 100}
    assert step.phases_us() == pytest.approx(expected, abs=0.01)
    assert step.phases_device_us()["forward"] == 70


def test_a_range_around_the_whole_loop_does_not_swallow_the_steps(trace, tmp_path):
    trace.range("epoch", -5, 5000).gpu_step(1).gpu_step(2, at=2000)
    assert [order(step) for step in analyze(trace.save(tmp_path / "t.json")).steps] == [
        TRAINING
    ] * 2


def test_waiting_for_the_next_batch_after_the_model_is_not_the_loss(trace, tmp_path):
    trace.range("ProfilerStep#1", 0, 1000).range("## forward ##", 0, 100).add("aten::linear", 1, 90)
    trace.range("## wait_sparse_data_dist ##", 110, 500).add("aten::to", 111, 490)
    trace.range("## backward ##", 620, 200).add("aten::sum", 621, 9).node("SumBackward0", 640, 50)
    [step] = analyze(trace.save(tmp_path / "t.json")).steps
    assert step.phases_us()["loss"] == pytest.approx(9, abs=0.01)


def test_a_range_owns_its_python_and_the_rest_is_outside_all_phases(trace, tmp_path):
    trace.range("ProfilerStep#1", 0, 1000).range("DistributedDataParallel.forward", 50, 400)
    trace.add("aten::linear", 300, 100).node("MmBackward0", 500, 200)
    [run] = traces.summarize(trace.save(tmp_path / "t.json"))["runs"].values()
    step = run["workers"]["t"]["steps"]["1"]
    times = step["phases_us"]["forward"], step["phases_us"]["backward"], step["other_us"]
    assert times == pytest.approx((400, 200, 400), abs=0.01)


def test_in_inference_a_graph_that_is_replayed_outside_any_module_is_forward(trace, tmp_path):
    trace.kernel("decode", 0, 10, 500).add("nn.Module: Sampler_0", 20, 30, "python_function")
    [step] = analyze(trace.save(tmp_path / "t.json")).steps
    assert step.phases_device_us()["forward"] == 500


def test_outside_torch_the_users_own_ranges_name_the_phases(trace, tmp_path):
    trace.add("train", 0, 100, "", args={"step_num": "7"})
    trace.add("forward", 1, 30, "").add("dot", 2, 10, "").add("backward", 40, 50, "")
    trace.add("$train.py:3 main", -10, 200, "").events.append({})
    [step] = analyze(trace.save(tmp_path / "t.json")).steps
    assert (step.name, order(step)) == ("7", ["forward", "backward"])
    assert step.phases_us()["backward"] == pytest.approx(50, abs=0.01)


def test_a_long_step_is_thinned_to_what_a_page_can_draw_without_losing_time(trace, tmp_path):
    for index in range(3000):
        trace.add(f"aten::op{index % 7}", 10 * index, 5).kernel("k", 10 * index + 1, 10 * index, 2)
    [step] = analyze(trace.save(tmp_path / "t.json")).steps
    assert len(step.blocks) == blocks.MAX_BLOCKS
    assert step.phases_device_us()["forward"] == 6000
