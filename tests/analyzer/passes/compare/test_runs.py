import json
import random

import pytest

from everycall.passes import Node, Recorder, compare


@pytest.fixture
def compared(tmp_path, write_dump):
    """Compare two pipelines, each a list of "PASS chain"."""

    def run(ref, target):
        for name, steps in (("a", ref), ("b", target)):
            for index, step in enumerate(steps, 1):
                write_dump(name, step.split()[0], index, step.partition(" ")[2])
        return compare(tmp_path, "a", "b").models["net"]

    return run


def test_names_and_context_do_not_count(compared):
    model = compared(["Fold x:Relu -a:Add +b:Mul"], ["Fold y:Tanh -c:Add +d:Mul z:Out"])
    assert (model.status, model.first_difference) == ("same", None)


@pytest.mark.parametrize("other", ["-a:Add +b:Div", "+b:Mul -a:Add", "+a:Add -b:Mul"])
def test_operators_edges_and_roles_count(compared, other):
    result = compared(["Fold -a:Add +b:Mul"], [f"Fold {other}"]).passes["Fold"]
    assert (result.status, result.ref, result.target, result.differing) == ("different", 1, 1, 2)


def test_graphs_without_a_colour_are_compared_whole(compared):
    assert compared(["Dump a:Add"], ["Dump a:Mul"]).status == "different"


def test_every_graph_type_must_match(tmp_path, write_dump):
    for run, op in (("a", "Add"), ("b", "Mul")):
        write_dump(run, "Fold", 1, "-x:Neg", kind="eliminated")
        write_dump(run, "Fold", 1, f"+x:{op}", kind="scheduled")
    assert compare(tmp_path, "a", "b").models["net"].passes["Fold"].differing == 2


def test_among_like_sub_graphs_the_one_without_a_shared_name_is_left_over(compared):
    model = compared(["Fold -p:Add", "Fold -q:Add", "Fold -r:Add"], ["Fold -r:Add", "Fold -p:Add"])
    assert model.passes["Fold"].matched == [("1", "2"), ("3", "1")]
    assert model.passes["Fold"].unmatched_ref == ["2"]


def test_new_missing_and_reordered_passes_are_told(compared):
    steps = {name: f"{name} -x:{name}" for name in "ABCDEF"}
    model = compared([steps[name] for name in "ABCDE"], [steps[name] for name in "ACDBF"])
    verdicts = {name: (result.status, result.reordered) for name, result in model.passes.items()}
    assert verdicts == {
        **dict.fromkeys("ACD", ("same", False)),
        "B": ("same", True),
        "E": ("missing", False),
        "F": ("new", False),
    }
    parting = model.first_difference
    assert (parting.shared, parting.ref.pass_name, parting.target.pass_name) == (1, "B", "C")


def test_a_pipeline_that_stops_early_parts_at_its_end(compared):
    parting = compared(["A -x:Add"], ["A -x:Add", "A -y:Add"]).first_difference
    assert (parting.shared, parting.ref, parting.target.index) == (1, None, "2")


def test_the_order_of_matches_within_one_pass_is_no_difference(compared):
    assert compared(["A -x:Add", "A -y:Mul"], ["A -y:Mul", "A -x:Add"]).status == "same"


def test_attributes_count_only_when_asked(tmp_path, write_dump):
    write_dump("a", "Fold", 1, "+x:Pool", attrs={"stride": "1"})
    write_dump("b", "Fold", 1, "+x:Pool", attrs={"stride": "2"})
    write_dump("c", "Fold", 1, "+y:Pool", attrs={"stride": "1"})
    assert not compare(tmp_path, "a", "b").differs
    assert compare(tmp_path, "a", "b", attributes=True).differs
    assert not compare(tmp_path, "a", "c", attributes=True).differs


def test_passes_without_effect_are_counted_in_our_own_recordings(tmp_path):
    graph = {"x": Node("input")}
    for run, times in (("a", 1), ("b", 3)):
        with Recorder(tmp_path, run=run, model="net") as recorder:
            for _ in range(times):
                recorder.record("dce", graph, graph)
    model = compare(tmp_path, "a", "b").models["net"]
    assert (model.status, model.times_run) == ("different", {"dce": (1, 3)})


def test_the_order_of_the_files_does_not_matter(tmp_path, write_dump):
    generator = random.Random(5)
    dumps = [
        (run, generator.choice("AB"), index, f"-{generator.choice('pqr')}:{generator.choice('XY')}")
        for run in "ab"
        for index in range(30)
    ]
    answers = []
    for _ in range(2):
        generator.shuffle(dumps)
        for number, dump in enumerate(dumps):
            write_dump(*dump, file=f"{number}.json")
        answers.append(repr(compare(tmp_path, "a", "b")))
    assert answers[0] == answers[1]


class TestCommand:
    @pytest.fixture(autouse=True)
    def dumps(self, tmp_path, write_dump):
        write_dump("a", "Fold\x1b[2J", 1, "-x:Add")
        write_dump("b", "Fuse", 1, "-x:Add")
        write_dump("b", "Fuse", 1, "-x:Add", model="extra")
        (tmp_path / "bad.json").write_text("{")

    def test_differences_are_listed_and_exit_with_1(self, everycall, tmp_path):
        done = everycall("passes", "compare", tmp_path, "a", "b")
        assert done.returncode == 1
        assert ["Fuse", "0", "1", "1", "new"] in [line.split() for line in done.stdout.splitlines()]
        assert "extra is only in b." in done.stdout
        assert r"Fold\x1b[2J in a, Fuse in b" in done.stdout
        assert "bad.json is not valid JSON" in done.stderr

    def test_a_run_equals_itself(self, everycall, tmp_path):
        done = everycall("passes", "compare", tmp_path, "b", "b", "--json")
        result = json.loads(done.stdout)["models"]["net"]["passes"]["Fuse"]
        assert (done.returncode, result["ref"], result["target"], result["differing"]) == (
            0,
            1,
            1,
            0,
        )

    def test_an_unknown_run_gets_the_list_of_runs(self, everycall, tmp_path):
        done = everycall("passes", "compare", tmp_path, "a", "c")
        assert done.returncode == 2
        assert "no run named 'c'. The runs are: a, b." in done.stderr
