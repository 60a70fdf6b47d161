"""Calls that mean something: earlier steps, telling inputs, files, hints, and advice on a miss."""

import json
import subprocess
import sys

import pytest

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.scraper.inputs import read_hints
from tests.packages import Project, code_of

FILES = {
    "life/__init__.py": "",
    "life/checks.py": "def require(condition): assert condition\n",
    "life/api.py": '''
        import abc, functools
        import numpy as np
        from life.checks import require

        class Scaler:
            def fit(self, x): self.peak_ = abs(x).max()
            def transform(self, x): return x / self.peak_
            def inverse_transform(self, x): return x * self.peak_

        class Meter:
            def __init__(self): self.seen = []
            def update(self, x): self.seen.append(x.sum())
            def result(self): return sum(self.seen)

        class Solver:
            def init(self, x): return {"at": x.copy()}
            def step(self, state): return state["at"] * 2

        class Group(abc.ABC):
            @classmethod
            @abc.abstractmethod
            def identity(cls): "Left to subclasses."

        class Phase:
            def __init__(self, angle): self.angle = angle
            @classmethod
            def from_degrees(cls, degrees: float): return cls(degrees / 57.3)
            @staticmethod
            def wrap(angle: float): return angle % 6.28

        for name in ("from_degrees", "wrap"):
            setattr(Phase, name, functools.lru_cache(getattr(Phase, name)))

        class Stage:
            def __init__(self, strict: bool = False): self.strict = strict

        class Chain(Stage):
            def __init__(self, *stages: Stage, **kwargs): self.first = stages[0].strict

        class Shift:
            def __call__(self, x): return x + 1

        class Locked:
            def __call__(self, word): require(hash(word) == hash("ses" + "ame"))

        def convolve(x, kernel):
            """
            >>> convolve(np.zeros(5), np.zeros(3))
            """
            return np.convolve(x, kernel)

        def crop(image, height, width): return image[..., :height, :width]
        class Tracker:
            def predict(self): self.guess = np.ones(3)
            def correct(self, state): return None if state is None else self.guess - state

        def look_up(x: np.ndarray): return np.arange(4.0)[(x + 0.5).astype(int)] + x

        def read_table(path: str): return np.loadtxt(path)
        def unlock(x: np.ndarray, password):
            if hash(str(password)) != hash("ses" + "ame"): raise ValueError("bad password")
        def log(x): return np.log(x)
    ''',
}
HINTS = """
life.api.log(np.array([0.0, 1.0]))
life.api.log(np.ones(3))
life.api.log()
life.api.Scaler.inverse_transform:
    data = np.arange(3)
    scaler = life.api.Scaler()
    scaler.fit(data)
    scaler.transform(data)
    scaler.inverse_transform(7)
"""


@pytest.fixture(scope="module")
def life(everycall, tmp_path_factory):
    project = Project(everycall, tmp_path_factory.mktemp("life"), "life.api", FILES)
    (project.folder / "hints.txt").write_text(HINTS)
    project.done = project.run("--hints", project.folder / "hints.txt", "--json")
    assert project.done.returncode == 0, project.done.stderr
    return project


def entry_of(life, name):
    return life.entries[f"life.api.{name}"]


X = "np.random.randn(2, 3)"


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("Scaler.transform", ["obj = Scaler()", "obj.fit(", f".transform({X})"]),
        ("Meter.result", ["obj.update(", ".result()"]),
        ("Solver.step", ["state = obj.init(", ".step(state)"]),
        ("Shift", [f"Shift()({X})"]),
        ("convolve", ["convolve(np.random.randn(5), np.random.randn(3))"]),
        ("crop", [", 6, 6)"]),
        ("Phase.from_degrees", ["Phase.from_degrees(30.0)"]),
        ("Phase.wrap", ["Phase.wrap(30.0)"]),
        ("Chain", ["Chain(Stage(), Stage())"]),
        ("Tracker.correct", ["obj.predict()", ".correct(np.random."]),
        ("look_up", ["look_up(np.random.rand(2, 3))"]),
        ("read_table", ["Path('read_table.txt').write_text("]),
    ],
)
def test_the_call_shows_what_its_callable_does(life, name, parts):
    code = code_of(entry_of(life, name))
    assert [part for part in parts if part not in code] == [], code


def test_a_factory_that_is_left_to_subclasses_is_no_call_of_its_class(life):
    assert entry_of(life, "Group")["reason"] == "abstract"


def test_a_sequence_is_shown_as_statements_that_run(life, everycall):
    shown = everycall("show", "life.api.Scaler.inverse_transform", "--out", life.out).stdout
    steps = [
        "data = np.arange(3)",
        "scaler = Scaler()",
        "scaler.fit(data)",
        "scaler.transform(data)",
    ]
    assert shown.splitlines()[-5:] == [*steps, "scaler.inverse_transform(7)"]
    subprocess.run([sys.executable, "-c", shown], cwd=life.source, check=True)


def test_an_object_that_could_not_be_called_says_so(life):
    assert entry_of(life, "Locked")["calls"][0]["constructed_only"]
    assert not entry_of(life, "Shift")["calls"][0].get("constructed_only")
    assert json.loads(life.done.stdout)["constructed_only"] == 1


def test_hints_are_kept_as_written_and_none_is_dropped_in_silence(life):
    entry = entry_of(life, "log")
    assert code_of(entry) == "log(np.array([0.0, 1.0]))"
    assert entry["hints"] == ["life.api.log(np.ones(3))"]
    assert "line 4: this hint gave no call. TypeError" in " ".join(life.done.stderr.split())


def test_a_name_that_a_module_only_imports_is_marked_and_not_counted(life):
    entry, summary = entry_of(life, "require"), json.loads(life.done.stdout)
    assert (entry["incidental"], entry["status"]) == ("only imported by its module", "skipped")
    assert summary["total"] == len(life.entries) - 1


def test_a_miss_names_its_obstacle_in_a_hint_to_complete(life, tmp_path):
    entry = entry_of(life, "unlock")
    assert entry["obstacle"] == "password"
    assert entry["draft"] == "life.api.unlock(np.random.rand(2, 3), <password>)"
    (tmp_path / "hints").write_text(entry["draft"])
    with pytest.raises(InputError, match="line 1: write a value in place of <password>"):
        read_hints(tmp_path / "hints")
