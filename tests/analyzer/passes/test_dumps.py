import json
import re

import pytest

from everycall.analyzer.passes.dumps import Folder
from everycall.passes import Node, Recorder

BEFORE = {"x": Node("graph"), "é": Node("aten.neg", ["x"], {"type": 1}, "[2]")}
AFTER = {"x": Node("graph")}


def record(folder, *passes, model="../a net"):
    with Recorder(folder, run="r/1", model=model) as recorder:
        recorder.record("idle", BEFORE, dict(BEFORE))
        for name in passes:
            recorder.record(name, BEFORE, AFTER)


def test_a_recording_is_read_back(tmp_path):
    record(tmp_path, "drop")
    model = Folder(tmp_path).read().runs["r/1"]["../a net"]
    assert model.about.pipeline == ["idle", "drop"]
    assert [len(graph.nodes) for graph in model.whole.graphs.values()] == [2, 1]
    (change,) = model.changes
    context, gone = change.graphs["eliminated"].nodes.values()
    assert (change.pass_name, change.index, context.role) == ("drop", "2", "context")
    assert (gone.type, gone.name, gone.role) == ("aten.neg", "é", "eliminated")
    assert gone.details == {"shape": "[2]", "attr_type": "1"}


def test_every_file_has_what_passviz_reads(tmp_path):
    record(tmp_path, "drop")
    documents = [json.loads(path.read_text("ascii")) for path in tmp_path.iterdir()]
    assert len(documents) == 4
    for document in documents:
        for key in ("run_name", "model_name", "pass_name", "index", "type"):
            assert isinstance(document[key], str)
        assert isinstance(document["edges"], dict)
        for node in document["nodes"].values():
            assert node["attrs"]["type"] in ("_graph", "aten_neg")  # identifiers, in DOT
            assert node["attrs"]["name"]
            assert node["dot_attrs"] in ({}, {"color": "orange"})


def test_recording_again_replaces_that_model_only(tmp_path):
    record(tmp_path, "one", "two")
    record(tmp_path, "other", model="../a_net")
    record(tmp_path, "three")
    run = Folder(tmp_path).read().runs["r/1"]
    passes = {name: [change.pass_name for change in model.changes] for name, model in run.items()}
    assert passes == {"../a net": ["three"], "../a_net": ["other"]}


def test_changes_are_in_the_order_of_their_numbers(tmp_path, write_dump):
    for index in (100, 9, 20):
        write_dump("a", "Fold", index, "+x:Add")
    changes = Folder(tmp_path).read().runs["a"]["net"].changes
    assert [change.index for change in changes] == ["9", "20", "100"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_reads_alike_however_it_was_saved(tmp_path, write_dump, encoding):
    path = write_dump("a", "Fold", 1, "+café:Add")
    clean = Folder(tmp_path).read().runs
    text = path.read_text("utf-8").replace("\n", "\r\n").replace('"1"', "1")
    path.rename(path.with_suffix(".JSON")).write_bytes(text.encode(encoding))
    assert Folder(tmp_path).read().runs == clean


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda text: "", "not valid JSON"),
        (lambda text: text[:200], "not valid JSON: .* line"),
        (lambda text: "[1]", "not a pass dump: Expected `object`"),
        (lambda text: text.replace("pass_name", "pass"), "missing required field `pass_name`"),
        (lambda text: text.replace('"1:Add": {', '"2:Add": {'), "edge at '1:Add'"),
        (lambda text: text.replace('"x"', "[" * 100_000), "nested too deeply"),
        (lambda text: text, "same run, model, pass, index and type as a-net-1"),
    ],
)
def test_a_bad_file_is_named_and_costs_only_itself(tmp_path, write_dump, spoil, reason):
    good = write_dump("a", "Fold", 1, "x:Input +y:Add")
    (tmp_path / "bad.json").write_text(spoil(good.read_text()))
    dumps = Folder(tmp_path).read()
    (problem,) = dumps.problems
    assert re.search(f"bad.json .*{reason}", problem)
    assert len(dumps.runs["a"]["net"].changes) == 1


def test_a_folder_follows_its_files(tmp_path, write_dump):
    folder = Folder(tmp_path)
    first = write_dump("a", "Fold", 1, "+x:Add")
    assert folder.read() is folder.read()
    write_dump("b", "Fold", 1, "+x:Add")
    first.unlink()
    assert list(folder.read().runs) == ["b"]
