"""`--cluster`, with a real Dask scheduler and two workers on loopback."""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.packages import write_package

PROJECT = {
    "kit/__init__.py": """
        import numpy as np

        def double(x: np.ndarray): return x * 2
        def negate(x: np.ndarray): return -x
        def total(x: np.ndarray): return x.sum()
    """,
    "off.py": "def by_one(call): return lambda *inputs: call(*inputs) + (call(*inputs).ndim == 0)",
    ".env": "SECRET=1",
}


@pytest.fixture
def dask(tmp_path):
    """The scheduler's address, and the workers. They cannot see the project by its path."""
    (home := tmp_path / "workers").mkdir()
    started = []

    def start(role, *more):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *local, *more]
        variables = os.environ | {"PYTHONPATH": str(ROOT), "TMPDIR": str(home)}
        started.append(subprocess.Popen(command, cwd=home, env=variables))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", file := home / "scheduler.json")
        for _ in range(2):
            start("worker", "--scheduler-file", file, "--nthreads", "1", "--no-nanny")
        scheduler = started[0]
        wait_for(lambda: scheduler.poll() or (file.exists() and file.read_text().endswith("}")))
        yield json.loads(file.read_text())["address"], started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_at_work(worker):
    files = Path(f"/proc/{worker.pid}/task").glob("*/children")
    return any(file.read_text() for file in files)


@pytest.mark.slow
def test_two_workers_give_what_one_run_does_though_one_is_killed(everycall, dask, tmp_path):
    address, workers = dask
    project = write_package(tmp_path / "project", PROJECT)

    def results(out, *more):
        given = ["--out", out, *more]
        scraped = everycall(
            "scrape", ".", "--samples", "--python", sys.executable, *given, cwd=project
        )
        assert scraped.returncode == 0, scraped.stderr
        checked = everycall(
            "check", "kit", "--under", "off.py:by_one", "--json", *given, cwd=project
        )
        assert checked.returncode == 1, checked.stderr
        stored = [
            (project / out / "kit" / n).read_text() for n in ("samples.jsonl", "findings.json")
        ]
        return json.loads(checked.stdout), stored

    killer = threading.Thread(
        target=lambda: (wait_for(lambda: is_at_work(workers[0])), workers[0].kill()), daemon=True
    )
    killer.start()
    shared = results("shared", "--cluster", address)
    assert workers[0].poll() is not None
    assert shared == results("alone")
    assert [finding["names"] for finding in shared[0]["findings"]] == [["kit.total"]]
    assert not list((tmp_path / "workers").rglob(".env"))


@pytest.mark.parametrize(
    ("more", "words"), [([], "No Dask scheduler answers"), (["--shard", "1/2"], "does not go with")]
)
def test_bad_use_is_refused(everycall, tmp_path, more, words):
    arguments = ["json", "--python", sys.executable, "--cluster", "nonsense://127.0.0.1:1", *more]
    done = everycall("scrape", *arguments, cwd=tmp_path)
    assert done.returncode == 2 and words in done.stderr
