"""`everycall tests`: pytest runs the files that it writes, with none of everycall in reach."""

import json
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from everycall.analyzer.checks.probe.export import decorators
from everycall.analyzer.checks.probe.export.records import difference, record_of
from everycall.analyzer.checks.probe.observe.comparison import TOLERANCES
from everycall.analyzer.checks.probe.observe.leaves import Leaf
from everycall.analyzer.checks.probe.observe.observation import Observation, observe
from everycall.lib_scraping.frameworks import ADAPTERS
from tests.analyzer.checks.libraries import Library
from tests.checkouts import edit
from tests.packages import write_package

pytestmark = pytest.mark.slow

SOURCE = """
    import itertools, os, random, warnings

    MODE, TICKETS = "fast", itertools.count()

    def center(x, how="mean"):
        if how not in ("mean", "max"):
            raise ValueError("unknown way")
        middle = max(x) if how == "max" else sum(x) / len(x)
        return [each - middle for each in x]

    def Center(x): warnings.warn("old", DeprecationWarning); return x + 1
    def jitter(x): return x + random.random()
    def stamped(x): return x * 3, os.urandom(4), next(TICKETS)
    def words(x): return list(set(x))
    def adder(x): return lambda y: x + y
    def recorded(x): return x
    def test_split(x): return x
    def configure(mode): globals()["MODE"] = mode
    def __getattr__(name):
        if name != "legacy":
            raise AttributeError(name)
        warnings.warn("moved", DeprecationWarning)
        return Center
"""
CALLS = [
    *("center([1.0, 2.0])", "Center(1)", "jitter(1)", "stamped(1)", "words(['a', 'b'])"),
    *("adder(1)", "recorded(1)", "test_split(1)", "configure('slow')", "legacy(1)"),
]
SAMPLES = [
    *("center([3.0, 5.0])", "center([1.0, 4.0], 'max')", "center([1.0, 4.0, 8.0], 'max')"),
    ("center([1.0], 'x')", "ValueError"),
]
FILE, RECORDS = "test_stats_recorded.py", "expected/test_stats_recorded.json"


class Project(Library):
    def write(self, *more):
        return self.run("tests", *more, "-o", self.tests)

    def pytest(self, *more, hash_seed="0"):
        """Whatever imports everycall there fails."""
        hidden = write_package(self.folder / "hidden", {"everycall.py": "raise ImportError"})
        for name in ("pytest", "_pytest", "pluggy", "iniconfig", "py.py", "pygments"):
            if not (hidden / name).exists():  # the frameworks' environment has no pytest
                (hidden / name).symlink_to(Path(pytest.__file__).parents[1] / name)
        options = ["-q", "-p", "no:cacheprovider", "-W", "error", *more]
        variables = {"PYTHONPATH": f"{self.source}:{hidden}", "PYTHONHASHSEED": hash_seed}
        return subprocess.run(
            [self.python, "-B", "-m", "pytest", *options],
            cwd=self.tests.parent,
            env=os.environ | variables | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            text=True,
        )

    @property
    def tests(self):
        return self.folder / "tests" / "generated"

    def contents(self):
        return {path: path.read_bytes() for path in self.tests.rglob("*") if path.is_file()}

    def edit(self, old, new):
        edit(self.source / self.name / "__init__.py", (old, new))


@pytest.fixture(scope="module")
def first(everycall, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    write_package(folder, {"ruff.toml": "line-length = 79"})
    project = Project(everycall, folder, sys.executable, "stats", None, SOURCE, CALLS, SAMPLES)
    project.done = project.json("tests", "-o", project.tests)
    return project


@pytest.fixture
def project(first, everycall, tmp_path):
    shutil.copytree(first.folder, tmp_path, dirs_exist_ok=True)
    return Project(everycall, tmp_path, sys.executable, "stats", None, SOURCE, CALLS, SAMPLES)


@pytest.mark.parametrize(("mode", "hash_seed"), [("prepend", "11"), ("importlib", "12")])
def test_they_pass_beside_a_namesake_with_warnings_as_errors(project, mode, hash_seed):
    write_package(project.tests.parent, {FILE: "def test_mine(): pass"})
    done = project.pytest(f"--import-mode={mode}", hash_seed=hash_seed)
    assert "12 passed" in done.stdout, done.stdout


def test_they_are_few_and_clean_and_say_what_they_leave_out(first):
    assert (first.tests / FILE).read_text().count("return center(") == 3
    for command in (["check", "--select=E,W,F", "--ignore=F403"], ["format", "--check"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--no-cache", first.tests]
        done = subprocess.run(ruff, cwd=first.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout
    assert first.done["left_out"] == {
        f"{FILE}::test_configure": "it changes MODE, which other tests would see"
    }
    assert first.done["partly_checked"] == {
        f"{FILE}::test_adder": "result cannot be read: a function",
        f"{FILE}::test_stamped": "left to chance: result[1]",
        f"{FILE}::test_words": "left to chance: result[0]",
    }


def test_nothing_is_lost_for_a_part_or_without_samples_and_the_users_edits_stay(project):
    edit(project.tests / FILE, ("@recorded\ndef test_jitter():", "def test_mine():  # mine"))
    before = project.contents()
    assert project.write().returncode == project.write("Center").returncode == 0
    assert project.contents() == before
    (project.results / "samples.jsonl").unlink()  # they are made again, and may add tests
    assert project.write("Center", "--update").returncode == 0
    lines = [
        set(files[project.tests / FILE].splitlines()) for files in (before, project.contents())
    ]
    assert lines[0] <= lines[1]


def test_a_change_fails_them_and_is_taken_on_only_when_asked(project):
    with (project.tests / FILE).open("a") as file:
        file.write("\n\ndef test_mine():\n    assert center([1.0]) == [0.0]  # mine\n")
    before = project.contents()
    project.edit("max(x) if", "x.largest if")
    project.edit("x * 3,", "x * 4,")
    project.edit("x + random", "2 * x + random")
    assert "3 failed, 9 passed" in project.pytest().stdout
    project.edit("def adder(", "def other(")
    refused = project.write()
    assert refused.returncode == 1 and "no longer pass: 4" in refused.stdout
    assert project.contents() == before
    done = project.json("tests", "-o", project.tests, "--update")
    assert len(done["changed"]) == 4
    assert done["removed"] == [f"{FILE}::test_adder", f"{FILE}::test_center_2"]
    assert "10 passed" in project.pytest().stdout
    assert "# mine" in (project.tests / FILE).read_text()


def test_every_sample_becomes_a_test_when_asked(project):
    assert project.json("tests", "center", "-o", project.tests, "--every-sample")["added"] == 2


@pytest.mark.parametrize(
    ("file", "message"),
    [(FILE, "was not written by"), ("_recorded.py", "was edited"), (RECORDS, "is damaged")],
)
def test_a_file_of_the_users_is_never_replaced(project, file, message):
    (project.tests / file).write_text("# mine")
    done = project.write("--update")
    assert done.returncode == 2 and message in done.stderr


def test_those_of_an_earlier_release_stay_until_they_are_converted(project):
    shutil.rmtree(project.tests)
    shutil.copytree(Path(__file__).parents[2] / "release" / "tables", project.tests)
    for path in project.tests.glob("*.txt"):
        path.rename(path.with_suffix(""))
    before = project.contents()
    assert project.write("center").returncode == 0
    assert project.contents() == before and "5 passed" in project.pytest().stdout
    project.edit("max(x) if", "min(x) if")
    assert "test_stats.py::test_center[plain-3]" in project.write("center").stdout
    assert project.write("center", "--update").returncode == 0
    assert "5 passed" in project.pytest().stdout
    assert not before.keys() & project.contents().keys()


def test_gradients_are_held_and_other_processors_allowed_for(
    everycall, frameworks_python, tmp_path, monkeypatch
):
    source = """
        import torch

        def wave(x): return x.sin()

        class Scale(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.weight = torch.nn.Parameter(torch.ones(3))

            def forward(self, x): return x * self.weight
    """
    calls = ["wave(torch.randn(64).double())", "Scale()(torch.rand(3))"]
    project = Project(everycall, tmp_path, frameworks_python, "layers", "torch", source, calls)
    assert project.write().returncode == 0
    project.edit("x * self.weight", "x * self.weight.detach()")
    monkeypatch.setenv("ATEN_CPU_CAPABILITY", "default")
    said = project.pytest().stdout
    assert "1 failed, 1 passed" in said and "gradients.weight is missing" in said


def test_they_seed_every_framework():
    seeded = {name.partition(".")[0] for name in decorators._GENERATORS}
    assert seeded >= {framework.name for framework in ADAPTERS if framework.seed_line}


def stored(observation):
    return json.loads(json.dumps(record_of(observation), allow_nan=False))


@pytest.mark.parametrize("seed", range(30))
def test_a_record_allows_rounding_and_notices_any_one_element(seed):
    def record(elements):
        return stored(Observation([Leaf("", dtype, [len(elements)], elements)]))

    chance = random.Random(seed)
    dtype = chance.choice(["float32", "float64"])
    elements = [chance.gauss(0, 1) for _ in range(chance.choice([1, 7, 8, 200, 3000]))]
    elements.append(chance.choice([0.0, 1e30, float("inf"), float("nan")]))
    chance.shuffle(elements)
    rounded = [x * (1 + chance.uniform(-0.2, 0.2) * TOLERANCES[dtype][0]) for x in elements]
    assert not difference(record(elements), record(rounded))
    at = chance.randrange(len(elements))
    rounded[at] = elements[at] + 0.1 if abs(elements[at]) < 9 else 1.0
    assert difference(record(elements), record(rounded))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (lambda x: x.pop() * 0, lambda x: 0),
        (lambda x: None, lambda x: x.append(1)),
        (lambda x: x[:], lambda x: x),
        (lambda x: 0.0, lambda x: -0.0),
        (lambda x: "a" * 999, lambda x: "a" * 998 + "b"),
        (lambda x: [[n] for n in range(99)], lambda x: [[n % 98] for n in range(99)]),
    ],
)
def test_a_record_holds_all_of_a_run(old, new):
    expected = stored(observe(old, [[5]]))
    assert not difference(expected, record_of(observe(old, [[5]]), expected))
    assert difference(expected, record_of(observe(new, [[5]]), expected))


def test_a_result_that_audit_doubts_is_listed_and_not_pinned(everycall, tmp_path):
    source = """
        import numpy as np
        def distance(x, y):
            if x.dtype.kind == "u":
                x = x.copy()
            return np.abs(x - y).mean()
    """
    calls = ["distance(np.array([1.0, 2.0]), np.array([3.0, 5.0]))"]
    wraps, sound = (
        f"distance(np.array({x}, dtype=np.uint8), np.array([3, 5], dtype=np.uint8))"
        for x in ([1, 2], [11, 12])
    )
    project = Project(
        everycall, tmp_path, sys.executable, "stats", "numpy", source, calls, [wraps, sound]
    )
    assert [*project.json("tests", "-o", project.tests)["doubted"]] == [wraps]
    text = (project.tests / FILE).read_text()
    assert "[11, 12]" in text and "[1, 2]" not in text
