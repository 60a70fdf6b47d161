"""`check --samples`, under NumPy backends whose faults are planted."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest

from tests.packages import write_package

SOURCE = """
    import os
    import numpy as np

    def clip(x, top=9.0): return np.minimum(x, top)
    def halve(x): return x / 2
    def third(x): return x / 3
    def positive(x):
        if (x < 0).any(): raise ValueError("negative")
        return x + 1
    def fill(x): x[...] = 1; return x.sum()
    def dies(x): return os.abort() if np.isinf(x).any() else x + 1
"""
BACKENDS = """
    import numpy as np

    def same(call): return lambda x: call(x) * 1

    def faulty(call):
        name = call.__call__.__code__.co_freevars[0]
        def run(x):
            if x.dtype == np.float16:
                raise RuntimeError("Failed to export") from NotImplementedError("no half kernels")
            return {
                "clip": lambda: call(np.nan_to_num(x, nan=0.0, posinf=np.inf)),
                "positive": lambda: x + 1,
                "fill": lambda: call(x.copy()),
            }.get(name, lambda: call(x))() * 1
        return run
"""
X = "np.array([1.0, 2.0, 3.0])"
CALLS = [f"{name}({X})" for name in ("clip", "halve", "third", "positive", "fill", "dies")]
SAMPLES = [
    "clip(np.array([0.123456, 2.0, np.nan, 4.0, 1e30] * 8).reshape(2, 20), top=5.0)",
    "clip(np.array([np.nan, 1.0]))",
    "halve(np.ones((4, 6), 'float16'))",
    "third(np.ones(50, 'float16'))",
    "dies(np.array([np.inf]))",
    ("positive(np.array([-1.0]))", "ValueError"),
]


def library_with_backends(make_library):
    library = make_library("kernels", "numpy", SOURCE, CALLS, SAMPLES)
    write_package(library.folder, {"mine.py": BACKENDS})
    return library


@pytest.fixture(scope="module")
def checked(make_library):
    library = library_with_backends(make_library)
    verdict = library.json("check", "--samples", "--under", "mine:faulty", "--junit", "checks.xml")
    return (
        library,
        verdict,
        {finding["names"][0].partition(".")[2]: finding for finding in verdict["findings"]},
    )


def test_each_cause_is_one_finding_and_the_grave_ones_come_first(checked):
    assert [(f["backend"], f["cause"], len(f["names"])) for f in checked[1]["findings"]] == [
        ("eager", "a crash in dies, with infinite input", 1),
        ("mine:faulty", "NaN is dropped", 1),
        ("mine:faulty", "the inputs are not written to", 1),
        ("mine:faulty", "no exception in positive", 1),
        ("mine:faulty", "NotImplementedError: no half kernels", 2),
    ]


def test_a_failure_is_shrunk_to_literal_values(checked):
    finding = checked[2]["clip"]
    assert finding["code"] == "clip(np.array([np.nan], dtype=np.float64))"
    first = finding["failures"][0]
    assert (first["expected"], first["got"]) == ("float64[1] [nan]", "float64[1] [0]")


@pytest.mark.parametrize("name", ["dies", "fill", "clip", "positive", "halve"])
def test_a_finding_has_a_script_that_fails_and_a_text_that_holds_it(checked, name):
    library, _, findings = checked
    assert library.reproduce(findings[name]).returncode != 0
    text = (library.results / findings[name]["text"]).read_text()
    script = (library.results / findings[name]["reproducer"]).read_text()
    assert script.strip() in text and "- `numpy " in text and "| Expected | Got |" in text


def test_junit_has_the_samples_failures(checked):
    cases = ElementTree.parse(checked[0].folder / "checks.xml").iter("testcase")
    failed = [case.get("name") for case in cases if case.find("failure") is not None]
    assert any(name.startswith("clip[numpy-mine:faulty-NaN") for name in failed)


def test_a_backend_that_changes_nothing_has_no_finding_of_its_own(make_library):
    verdict = library_with_backends(make_library).json("check", "--samples", "--under", "mine:same")
    assert [finding["backend"] for finding in verdict["findings"]] == ["eager"]
    assert verdict["samples"] == {"mine:same": {"matches": 4, "fell back": 1, "not comparable": 1}}


def test_a_baseline_accepts_the_samples_that_failed_and_keeps_them_in_a_run_without_samples(
    make_library,
):
    library = library_with_backends(make_library)
    arguments = ["clip", "--under", "mine:faulty", "--baseline", "known.txt", "--update-baseline"]
    assert library.run("check", *arguments, "--samples").returncode == 0
    written = (library.folder / "known.txt").read_text()
    assert re.search(r"kernels.clip mine:faulty differs cause:values calls:\w+\+\w+ ", written)
    assert library.run("check", *arguments).returncode == 0
    assert (library.folder / "known.txt").read_text() == written
    assert len(json.loads((library.results / "findings.json").read_text())["findings"]) == 1


def test_shards_merge_to_the_findings_of_one_run(checked, everycall, tmp_path):
    library, whole = checked[0], checked[0].out
    parts = [shutil.copytree(whole, tmp_path / name) for name in "ab"]
    merge = ["merge", *parts, "--out", tmp_path / "all"]
    for part in parts:  # each starts from an earlier run, whose findings have since been mended
        file = part / "kernels/findings.json"
        file.write_text(re.sub(r'"finding": "', '"finding": "old ', file.read_text()))
    try:
        for index, library.out in enumerate(parts, 1):
            library.json("check", "--samples", "--under", "mine:faulty", "--shard", f"{index}/2")
            done = everycall(*merge)
            assert ("is missing shard 2/2" in done.stderr) == (index == 1)
            assert (tmp_path / "all").exists() == (done.returncode == 0) == (index == 2)
    finally:
        library.out = whole

    def found(out):
        findings = json.loads((out / "kernels/findings.json").read_text())["findings"]
        assert all((out / "kernels" / finding["text"]).is_file() for finding in findings)
        return [(finding["id"], finding["names"]) for finding in findings]

    assert found(tmp_path / "all") == found(whole)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--under", "mine:same", "--dynamic"], "does not take --dynamic"),
        (["--under", "add=mine:same"], "cannot replace an operator for numpy"),
        (["--device", "cuda"], "cannot choose a device for numpy"),
        (["--device", "a b"], "is not a device"),
        (["--under", "eager"], "unless with --device"),
    ],
)
def test_what_a_framework_cannot_do_is_said(checked, arguments, message):
    done = checked[0].run("check", *arguments)
    assert done.returncode == 2 and message in done.stderr


def test_a_large_sample_shrinks_to_the_smallest_size_that_fails_and_labels_leave_it_out(
    make_library,
):
    samples = ["halve(np.random.rand(2, 5000))", "halve(np.ones(2, 'complex64'))"]
    library = make_library("kernels", "numpy", SOURCE, [f"halve({X})"], samples)
    file = library.results / "samples.jsonl"
    file.write_text(
        file.read_text().replace(
            '"code": "halve(np.ra', '"varies": ["shape:long"], "code": "halve(np.ra'
        )
    )
    write_package(
        library.folder, {"mine.py": "def tiled(f): return lambda x: f(x) + (x.size > 4096)"}
    )
    arguments = ["check", "--samples", "--under", "mine:tiled"]
    [finding] = library.json(*arguments)["findings"]
    assert "(4097)" in finding["code"] and finding["cause"].endswith("with long input")
    verdict = library.json(*arguments, "--leave-out", "float64,long")
    assert not verdict["findings"] and verdict["left_out"] == {"samples, by their labels": 1}
