"""`analyzer` and `lib_scraping` are names that a user's own packages may have."""

import json
import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.packages import write_package

THEIRS = {
    "analyzer/__init__.py": "from lib_scraping import theirs\ndef mine(x: int): return theirs(x)",
    "analyzer/checks.py": "def also_mine(): ...",
    "lib_scraping/__init__.py": "def theirs(x): return x",
}
BOTH_PYTHONS = ["--old-python", sys.executable, "--new-python", sys.executable]
STEP = {"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#1"}
STEP |= {"pid": 1, "tid": 1, "ts": 1, "dur": 100}


@pytest.fixture
def run(tmp_path):
    variables = {
        "PYTHONPATH": f"{write_package(tmp_path / 'theirs', THEIRS)}:{ROOT}",
        "EVERYCALL_CACHE": str(tmp_path / "cache"),
    }

    def run(*arguments):
        command, env = [sys.executable, *arguments], os.environ | variables
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_their_package_is_the_one_that_is_scraped_and_analyzed(run, tmp_path):
    run("-m", "everycall", "scrape", "analyzer")
    entries = json.loads((tmp_path / "result/analyzer/catalog.json").read_text())["entries"]
    assert {name: entry["status"] for name, entry in entries.items()} == {
        "analyzer.checks.also_mine": "verified",
        "analyzer.mine": "verified",
    }
    run("-m", "everycall", "validate", "analyzer")
    run("-m", "everycall", "diff", "result/analyzer", "result/analyzer", *BOTH_PYTHONS)


def test_a_program_can_import_both_theirs_and_everycall(run, tmp_path):
    (tmp_path / "w.pt.trace.json").write_text(json.dumps({"traceEvents": [STEP]}))
    program = """if True:
        import everycall, pathlib
        everycall.checks, everycall.graph, everycall.passes, everycall.traces, everycall.Entry
        from everycall.analyzer.traces.loading import read_apart
        assert not isinstance(read_apart(pathlib.Path("w.pt.trace.json")), str)
        try: everycall.load("nowhere")
        except everycall.InputError: import analyzer; print(analyzer.mine(7))
    """
    assert run("-c", program) == "7\n"
