import json

import pytest

from everycall import traces
from everycall.analyzer.traces.read.discovery import find
from everycall.lib_scraping.catalog import Catalog, Entry, VerifiedCall, save


def test_files_are_grouped_into_runs_workers_and_spans(tmp_path):
    root = tmp_path / "log"
    for name in [
        "top.pt.trace.json",
        "a/b/rank10.5.pt.trace.json.gz",
        "a/b/rank2.10.pt.trace.json",
        "a/b/rank2.9.PT.Trace.JSON",
        "a/b/rank2.10.pt.trace.json.gz",
        "a/b/._rank2.11.pt.trace.json",
        "a/config.json",
        "jax/plugins/profile/2026_01_01/host.trace.json.gz",
    ]:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / "a" / "loop").symlink_to(root)
    assert [file[:3] for file in find(root)] == [
        ("a/b", "rank2", "9"),
        ("a/b", "rank2", "10"),
        ("a/b", "rank10", "5"),
        ("jax", "host", "2026_01_01"),
        ("log", "top", ""),
    ]
    assert find(root / "a" / "config.json")[0][:2] == ("a", "config")


def test_exported_traces_are_found_by_any_name_and_other_json_is_left_alone(trace, tmp_path):
    for name in ["trace.json", "trace_rank0.json", "rank-1.json.gz", "trace.pt.trace.json"]:
        trace.gpu_step(1).save(tmp_path / name)
    (tmp_path / "list.JSON").write_text(json.dumps(trace.events), encoding="utf-16")
    (tmp_path / "trace_rank2.json").write_text("damaged")
    (tmp_path / "config.json").write_text('{"trace": true}')
    (tmp_path / "data.json.gz").write_text("no gzip")
    workers = ["list", "rank-1", "trace", "trace", "trace_rank0", "trace_rank2"]
    assert [file.worker for file in find(tmp_path)] == workers
    [problem] = traces.summarize(tmp_path)["problems"]
    assert problem["file"].endswith("trace_rank2.json")


def test_a_workers_spans_are_joined_and_a_repeated_step_is_kept(new_trace, tmp_path):
    for span, step in enumerate([1, 2, 1]):
        new_trace().gpu_step(step).save(tmp_path / "run" / f"w.{span}.pt.trace.json")
    assert list(traces.operations(tmp_path)["run"]["w"]) == ["1", "2", "1@2"]


@pytest.mark.parametrize("processes", [1, 2])
def test_one_bad_file_does_not_hide_the_others(everycall, trace, tmp_path, processes):
    trace.gpu_step(1).save(tmp_path / "run" / "good.pt.trace.json.gz")
    (tmp_path / "run" / "bad.pt.trace.json").write_text("<html>")
    done = everycall("trace", "summary", tmp_path, "--json", "-n", processes)
    assert done.returncode == 0
    assert json.loads(done.stdout) == traces.summarize(tmp_path)
    assert list(json.loads(done.stdout)["runs"]["run"]["workers"]) == ["good"]
    assert "bad.pt.trace.json was left out. It is not a Chrome trace" in done.stderr


def test_the_table_the_dump_and_the_log_level(everycall, trace, tmp_path):
    trace.gpu_step(4).save(tmp_path / "run" / "w\x1b[2J.pt.trace.json")
    dump = tmp_path / "operations.json"
    environment = {"TORCH_PROFILER_LOG_LEVEL": " debug"}
    done = everycall("trace", "summary", tmp_path, "--operations", dump, env=environment)
    rows = [line.split() for line in done.stdout.splitlines()]
    assert ["w?[2J", "4", "nccl:all_reduce", "2", "0.020", "0.500", "12.0", "KiB"] in rows
    assert "DEBUG: " in done.stderr
    step = json.loads(dump.read_text())["run"]["w\x1b[2J"]["4"]
    assert step["optimizer"]["dur"] == pytest.approx(0.030, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["summary", "missing"], "missing does not exist"),
        (["summary", "."], "There is no *.pt.trace.json"),
        (["summary", "model.py"], "model.py: It is not a Chrome trace"),
        (["summary", "model.py", "--operations", "model.py"], "would overwrite"),
        (["record", "model.py"], "names no function"),
        (["record", "other.py:build"], "There is no file other.py"),
        (["record", "model.py:absent"], "defines no function named absent"),
        (["record", "model.py:build"], "it uses none of torch"),
        (["record", "model.py:build", "a/model.py:build"], "Two models are named model:build"),
        (["record", "torch.abs"], "There is no catalog"),
    ],
)
def test_bad_input_gets_one_message(everycall, tmp_path, arguments, message):
    (tmp_path / "a").mkdir()
    for file in ("model.py", "a/model.py"):
        (tmp_path / file).write_text("def build():\n    return abs, (1,)\n")
    done = everycall("trace", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("framework", "name", "argument", "operator"),
    [
        ("jax", "jax.numpy.tanh", "jnp.ones((64, 64))", "tanh"),
        ("tensorflow", "tensorflow.math.tanh", "tf.ones((64, 64))", "Tanh"),
    ],
)
def test_records_catalog_entries_and_goes_on_past_one_that_fails(
    frameworks_python, tmp_path, framework, name, argument, operator
):
    module = name.rpartition(".")[0]
    codes = {name: f"tanh({argument})", f"{module}.sin": "sin('text')"}
    entries = {
        each: Entry(
            name=each,
            kind="function",
            status="verified",
            calls=(VerifiedCall(framework, code, (module,)),),
        )
        for each, code in codes.items()
    }
    save(Catalog(library=framework, entries=entries), "", tmp_path / "result" / framework)
    failed, recorded = traces.record(
        f"{module}.*", tmp_path / "log", steps=2, out=tmp_path / "result", python=frameworks_python
    )
    assert failed.error and not failed.file
    worker = traces.summarize(tmp_path / "log")["runs"][recorded.name]["workers"][framework]
    assert (list(worker["steps"]), worker["warnings"]) == (["0", "1"], [])
    assert any(operator in call["name"] for call in worker["operators"])
