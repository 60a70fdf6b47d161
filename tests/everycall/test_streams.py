"""Output that cannot be written costs no work, and is never called a fault of the tool."""

import errno
import json
import os
import subprocess
import sys

import pytest

from everycall.lib_scraping.errors import explained
from tests.conftest import ROOT

STEP = {"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#1"}
STEP |= {"pid": 1, "tid": 1, "ts": 1, "dur": 100}


@pytest.fixture
def summarize(tmp_path):
    (tmp_path / "w.pt.trace.json").write_text(json.dumps({"traceEvents": [STEP]}))

    def run(redirection="", stdout=subprocess.PIPE, file="ops.json"):
        command = [sys.executable, "-m", "everycall", "trace", "summary", ".", "--operations", file]
        return subprocess.run(
            ["sh", "-c", f'exec "$@" {redirection}', "sh", *command],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(ROOT), "EVERYCALL_CACHE": str(tmp_path / "cache")},
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )

    return run


@pytest.mark.parametrize(
    ("redirection", "cause"),
    [(">/dev/full", "No space left on device"), (">&-", "Bad file descriptor")],
)
def test_a_full_or_closed_stdout_is_named(summarize, tmp_path, redirection, cause):
    done = summarize(redirection)
    assert done.returncode == 2
    assert done.stderr.endswith(f"Error: Cannot write to standard output: {cause}.\n")
    assert json.loads((tmp_path / "ops.json").read_text())


def test_a_reader_that_left_and_a_closed_stderr_change_nothing(summarize, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    assert summarize("2>&-", stdout=writer).returncode == 0
    os.close(writer)
    assert json.loads((tmp_path / "ops.json").read_text())


def test_a_full_disk_is_bad_input_wherever_it_is_met():
    error = explained(OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), "/scratch/copy"))
    assert error.exit_code == 2
    assert str(error).startswith("Cannot write /scratch/copy: No space left on device.")
    assert explained(OSError(errno.EINVAL, "Invalid argument")).exit_code == 4
