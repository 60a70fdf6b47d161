"""Who waits for whom, which rank is blamed for it, and what is compared between runs."""

import random

import pytest

from everycall import traces
from everycall.analyzer.traces import loading
from everycall.analyzer.traces.view import communication

PHASES = {"data": 1000, "forward": 3000, "backward": 5000, "optimizer": 1000}


@pytest.fixture
def job(new_trace, tmp_path):
    """Writes a CPU job whose ranks meet in an all-reduce after the backward pass of each step.

    `delay(rank, step, place)` gives extra microseconds. Each rank's clock is off by `skew` more.
    """

    def write(delay, *, ranks=4, steps=5, skew=0, **header):
        files = [new_trace(rank, **header) for rank in range(ranks)]
        now = [0.0] * ranks

        def work(rank, step, place, name):
            length = PHASES.get(place, 0) + delay(rank, step, place)
            if name:
                add = files[rank].add if "::" in name else files[rank].range
                add(name, now[rank] + rank * skew, length)
            now[rank] += length

        for step in range(steps):
            began = list(now)
            for rank in range(ranks):
                work(rank, step, "data", "enumerate(DataLoader)#Iter.__next__")
                work(rank, step, "forward", "aten::linear")
                work(rank, step, "backward", "autograd::engine::evaluate_function: MmBackward0")
            end = max(now) + 500
            for rank, file in enumerate(files):
                file.range("gloo:all_reduce", now[rank] + rank * skew, end - now[rank], tid=9)
                now[rank] = end
                work(rank, step, "python", None)
                work(rank, step, "optimizer", "Optimizer.step#SGD.step")
                start = began[rank] + rank * skew
                file.range(f"ProfilerStep#{step}", start, now[rank] - began[rank])
        for file in files:
            file.save(tmp_path / "run" / f"w{file.rank}.pt.trace.json")
        return summary(tmp_path)

    return write


def summary(folder):
    return traces.summarize(folder)["runs"]["run"]


def blamed(run):
    return [step["worker"] for step in run["slowest"].values()]


def named(run):
    return {each["rank"]: (each["phase"], "".join(each["in_steps"])) for each in run["stragglers"]}


@pytest.mark.parametrize(
    ("run", "delays"),
    [
        ("data_2", {2: "data"}),
        ("forward_0+optimizer_3", {0: "forward", 3: "optimizer"}),
    ],
)
def test_in_a_real_job_the_delayed_ranks_and_their_phases_are_named(straggler_log, run, delays):
    [figures] = traces.summarize(straggler_log / run)["runs"].values()
    assert {each["rank"]: each["phase"] for each in figures["stragglers"]} == delays


@pytest.mark.parametrize("phase", PHASES)
@pytest.mark.parametrize("clocks", [{"host_name": "one"}, {"skew": 7e6}], ids=["shared", "apart"])
def test_the_slow_phase_is_named_whatever_the_clocks_say(job, phase, clocks):
    run = job(lambda rank, _, place: 2000 * ((rank, place) == (2, phase)), **clocks)
    found = run["straggler"]
    assert (found["worker"], found["rank"], found["phase"]) == ("w2", 2, phase)
    assert (found["behind_us"], found["extra_us"]) == pytest.approx((2000, 2000), abs=0.01)
    late = 4 if phase == "optimizer" else 5  # The optimizer holds up the step after its own.
    assert blamed(run) == [None] * (5 - late) + ["w2"] * late
    assert run["slowest"]["3"]["behind_fastest_us"] == pytest.approx(2000, abs=0.01)
    assert run["waiting"]["w2"]["caused_us"] == pytest.approx(3 * late * 2000, abs=0.1)
    assert run["waiting"]["w0"]["waited_us"] == pytest.approx(late * 2000, abs=0.1)


def test_a_delay_outside_all_phases_is_placed_by_its_neighbour(job):
    run = job(lambda rank, _, place: 2000 * ((rank, place) == (1, "python")))
    assert (run["straggler"]["rank"], run["straggler"]["phase"]) == (1, "other")
    assert (
        "2.0 ms more than they do in code outside all phases, just before the o" in run["verdict"]
    )


@pytest.mark.parametrize("ranks", [2, 4, 8])
@pytest.mark.parametrize("seed", range(4))
def test_noise_blames_nobody(job, ranks, seed):
    noise = random.Random(seed)
    run = job(lambda *_: noise.expovariate(1 / 700), ranks=ranks)
    assert (run["straggler"], blamed(run)) == (None, [None] * 5)
    assert run["verdict"].startswith("No rank is behind")


@pytest.mark.parametrize(
    "delays",
    [
        {3: ("data", "2")},
        {1: ("data", "0134")},
        {1: ("backward", "135")},
        {0: ("data", "012345"), 2: ("forward", "012345")},
        {0: ("forward", "012345"), 1: ("forward", "012345"), 3: ("forward", "012345")},
        {0: ("data", "0"), 1: ("data", "2"), 2: ("data", "3"), 3: ("data", "5")},
    ],
    ids=["once", "mostly", "every second step", "two", "three", "in turn"],
)
def test_each_slow_rank_is_named_with_its_steps_in_spite_of_noise(job, delays):
    noise = random.Random(0)

    def delay(rank, step, place):
        phase, steps = delays.get(rank, (None, ""))
        return noise.expovariate(1 / 700) + 50_000 * (place == phase and str(step) in steps)

    run = job(delay, steps=6)
    assert named(run) == delays
    assert all(f"wait for rank {rank} (w{rank}) in" in run["verdict"] for rank in delays)
    held_up = {step for _, steps in delays.values() for step in steps}
    assert {step for step, each in run["slowest"].items() if each["worker"]} == held_up


def test_a_slow_optimizer_holds_up_the_next_step(job):
    run = job(lambda rank, step, place: 50_000 * ((rank, step % 2, place) == (1, 0, "optimizer")))
    assert run["verdict"] == (
        "The others wait for rank 1 (w1) in steps 1 and 3. It is 50.0 ms behind. "
        "It spends 50.0 ms more than they do in the optimizer."
    )


def test_one_delay_that_is_too_short_to_blame_is_still_said(job):
    run = job(lambda *where: 9000 * (where == (3, 2, "data")), steps=20)
    assert (named(run), "for up to 9.0 ms in a step" in run["verdict"]) == ({}, True)


def test_hiccups_that_all_ranks_have_blame_nobody_and_are_not_called_well(job):
    noise = random.Random(0)
    run = job(lambda _, __, place: 6000 * (place == "backward" and noise.random() < 0.2), steps=40)
    assert named(run) == {}
    assert "for up to 6.0 ms in a step, so a delay of that size could go unseen" in run["verdict"]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda text: text[: text.rindex("gloo")], "the file of w0 is cut short"),
        (lambda text: text.replace('"rank": 0', '"rank": 1'), "several files are of rank 1"),
    ],
)
def test_files_that_cannot_be_compared_get_no_verdict(job, tmp_path, spoil, reason):
    assert job(lambda rank, *_: 2000 * (rank == 2))["straggler"]
    file = tmp_path / "run" / "w0.pt.trace.json"
    file.write_text(spoil(file.read_text()))
    run = summary(tmp_path)
    assert (run["straggler"], set(blamed(run))) == (None, {None})
    assert reason in run["verdict"]


def test_a_verdict_says_when_ranks_are_missing(job):
    assert (
        "Only 2 of the job's 16"
        in job(lambda *_: 0, ranks=2, distributedInfo={"world_size": 16})["verdict"]
    )


def test_the_rank_that_came_last_is_blamed_and_not_the_one_with_most_work(new_trace, tmp_path):
    for rank, (start, work) in enumerate([(0, 100), (0, 300), (700, 100)]):
        trace = new_trace(rank).range("ProfilerStep#1", start, 1000 - start)
        trace.add("aten::mm", start, 10).kernel("gemm", start + 1, start + 20, work)
        arrives = start + 20 + work
        trace.collective("all_to_all", start + 15, (arrives, 830 - arrives), 8)
        trace.save(tmp_path / "run" / f"w{rank}.pt.trace.json")
    run = summary(tmp_path)
    assert (blamed(run), run["straggler"]["phase"]) == (["w2"], None)
    assert "it begins the step 0.700 ms after them" in run["verdict"]


def test_collectives_are_matched_within_their_process_group(new_trace, tmp_path):
    for rank, (group, lasts) in enumerate([("a", 500), ("a", 480), ("b", 90), ("b", 20)]):
        trace = new_trace(rank).range("ProfilerStep#1", 0, 1000)
        trace.collective("all_reduce", 10, (600 - lasts, lasts), 8, group=group)
        trace.save(tmp_path / "run" / f"w{rank}.pt.trace.json")
    caused = [each["caused_us"] for each in summary(tmp_path)["waiting"].values()]
    assert caused == pytest.approx([0, 20, 0, 70], abs=0.01)


def totals(folder):
    rows = communication.compare(loading.load(folder).runs)["rows"]
    return {(row["operation"], row["clock"]): row for row in rows if row["number"] is None}


def test_a_collective_of_every_fourth_step_costs_a_quarter_per_step(trace, tmp_path):
    for step in range(4):
        trace.range(f"ProfilerStep#{step}", 20_000 * step, 20_000)
    trace.range("gloo:all_reduce", 100, 12_000, tid=9).save(tmp_path / "run" / "trace.json")
    figures = totals(tmp_path)["all_reduce", "host"]["runs"]["run"]
    assert (figures["count"], figures["time_ms"]) == (0.25, 3)


def test_no_run_is_fastest_beside_a_cut_one_or_on_another_clock(new_trace, tmp_path):
    new_trace().gpu_step(1, wait=400).save(tmp_path / "slow" / "trace.json")
    bare = new_trace().gpu_step(1)
    bare.events = [event for event in bare.events if event["pid"] == 1]
    bare.save(tmp_path / "no kernels" / "trace.json")
    fast = new_trace().gpu_step(1, wait=200).save(tmp_path / "fast" / "trace.json")
    rows = totals(tmp_path)
    assert list(rows["all_reduce", "enqueue"]["runs"]) == ["no kernels"]
    assert rows["all_reduce", "device"]["fastest"] == "fast"
    assert rows["broadcast", "device"]["fastest"] is None
    fast.write_text(fast.read_text()[:-200])
    assert totals(tmp_path)["all_reduce", "device"]["fastest"] is None


def test_collectives_that_overlap_count_once(trace, tmp_path):
    trace.range("ProfilerStep#1", 0, 20_000)
    for thread, start in enumerate([1000, 2000, 3000]):
        trace.range("gloo:all_reduce", start, 15_000, tid=thread)
    trace.save(tmp_path / "run" / "trace.json")
    assert totals(tmp_path)["all_reduce", "host"]["runs"]["run"]["time_ms"] == pytest.approx(17)


def test_only_runs_that_move_the_same_bytes_are_compared(new_trace, tmp_path):
    for run, elements, lasts in [("tiny", 112, 10), ("ring", 8000, 400), ("tree", 8000, 200)]:
        trace = new_trace().range("ProfilerStep#1", 0, 1000)
        trace.collective("all_reduce", 10, (20, lasts), elements).save(tmp_path / run / "t.json")
    row = totals(tmp_path)["all_reduce", "device"]
    assert (row["compared"], row["fastest"]) == (["ring", "tree"], "tree")
    # One rank of two cannot tell how long it waited.
    assert row["runs"]["tree"]["bytes_per_second"] == pytest.approx(32_000 / 200e-6)
    assert row["runs"]["tree"]["bytes_per_second_without_waiting"] is None
