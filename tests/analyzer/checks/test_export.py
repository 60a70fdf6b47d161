"""`everycall tests`: pytest runs the files that it writes, with none of everycall in reach."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import _pytest
import pytest

from everycall.analyzer.checks.probe import recorded
from tests.checkouts import edit
from tests.packages import Project, write_package

FILES = {
    "stats/__init__.py": """
        import numpy as np
        from stats import noise

        def center(x: np.ndarray, how: str = "mean"):
            if how not in ("mean", "max"):
                raise ValueError("unknown way")
            return {"rest": x - (x.max() if how == "max" else x.mean()), "count": x.size}

        def Center(x: np.ndarray): return x + 1
    """,
    "stats/noise.py": """
        import numpy as np

        def jitter(x: np.ndarray): return x + np.random.rand(*x.shape)
    """,
}


@pytest.fixture(scope="module")
def project(everycall, frameworks_python, tmp_path_factory):
    project = Project(
        everycall, tmp_path_factory.mktemp("export"), "stats", FILES, frameworks_python
    )
    project.scrape("--samples")
    project.tests = write_package(project.folder / "my tests", {"conftest.py": "# mine\n"})
    assert write(project).returncode == 0
    return project


def write(project, *more):
    arguments = [
        "stats",
        *more,
        "-o",
        project.tests,
        "--python",
        project.python,
        "--out",
        project.out,
    ]
    return project.everycall("tests", *arguments, env={"PYTHONPATH": str(project.source)})


def run_pytest(project, *more):
    """Of this environment, only pytest's own packages are lent to the library's."""
    lent, home = project.folder / "lent", Path(_pytest.__file__).parents[1]
    lent.mkdir(exist_ok=True)
    for name in ("pytest", "_pytest", "pluggy*", "iniconfig", "pygments", "packaging", "py.py"):
        for package in (each for each in home.glob(name) if not (lent / each.name).exists()):
            (lent / package.name).symlink_to(package)
    command = [project.python, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *more]
    variables = {**os.environ, "PYTHONPATH": f"{project.source}{os.pathsep}{lent}"}
    return subprocess.run(command, cwd=project.tests, env=variables, capture_output=True, text=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("mode", ["prepend", "importlib"])
def test_they_pass_without_everycall(project, mode):
    done = run_pytest(project, "-v", "-v", f"--import-mode={mode}")
    assert done.returncode == 0, done.stdout
    assert "test_center[dtype:float16" in done.stdout and "test_center_refuses[" in done.stdout


def test_they_are_clean_under_ruffs_defaults(project):
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache"]
    done = subprocess.run(command, cwd=project.tests, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_a_random_call_checks_only_its_form(project):
    records = json.loads((project.tests / "expected/test_stats_noise.json").read_text())
    assert records["stats.noise.jitter plain"].keys() == {"call", "forms"}


def test_writing_them_again_changes_no_byte_even_for_a_part(project):
    before = contents(project.tests)
    assert write(project).returncode == write(project, "Center").returncode == 0
    assert contents(project.tests) == before


def test_a_change_fails_them_and_is_taken_on_only_when_asked(project):
    before = contents(project.tests)
    edit(project.source / "stats/__init__.py", ("x.max() if", "x.min() if"))
    assert "test_center[" in run_pytest(project).stdout.partition("FAILED")[2]
    refused = write(project)
    assert refused.returncode == 1 and "add --update" in refused.stdout
    assert contents(project.tests) == before
    assert "stats.center " in write(project, "--update").stdout
    assert run_pytest(project).returncode == 0
    changed = [path.name for path, text in contents(project.tests).items() if text != before[path]]
    assert changed == ["test_stats.json"]


def test_a_file_of_the_users_is_never_replaced(project, tmp_path):
    ours, project.tests = project.tests, write_package(tmp_path, {"test_stats.py": "# mine"})
    try:
        done = write(project)
    finally:
        project.tests = ours
    assert done.returncode == 2 and "was not written by everycall" in done.stderr


class Tensor:
    def __init__(self, elements, dtype):
        self.shape, self.dtype, self.tolist = (len(elements),), dtype, lambda: elements


@pytest.mark.parametrize("seed", range(20))
def test_a_record_allows_rounding_and_notices_any_one_element(seed):
    chance = random.Random(seed)
    dtype = chance.choice(["float32", "float64"])
    elements = [chance.gauss(0, 1) for _ in range(chance.choice([1, 12, 13, 200]))]
    elements.insert(
        chance.randrange(len(elements)), chance.choice([0.0, float("inf"), float("nan")])
    )
    record = json.loads(json.dumps(recorded.describe(Tensor(elements, dtype)), allow_nan=False))
    rounded = [x * (1 + recorded.PRECISIONS[dtype][0] / 10) for x in elements]
    assert not recorded.difference(record, recorded.describe(Tensor(rounded, dtype)))
    elements[chance.randrange(len(elements))] = 50.0
    assert recorded.difference(record, recorded.describe(Tensor(elements, dtype)))
