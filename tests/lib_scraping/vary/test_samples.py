"""`everycall vary` on a tiny NumPy library, whose branches no docstring tells of."""

import json
import math
import re
import shutil
import subprocess

import pytest

import everycall as api
from tests.lib_scraping.llm.scripted import ScriptedServer, by_name
from tests.packages import Project

pytestmark = pytest.mark.slow

SOURCE = """
    import os
    import numpy as np

    _LARGE = 40 * 100

    def scale(x: np.ndarray, mode: str = "plain", clip: bool = False, axis: int = 0):
        if mode not in ("plain", "square"):
            raise ValueError("unknown mode")
        if x.ndim == 0:
            raise TypeError("x needs an axis")
        if mode == "square":
            if clip:
                return np.minimum(x * x, 1)
            return x * x
        return x.sum(axis)

    def blur(image: np.ndarray):
        height, width = image.shape
        if image.size >= _LARGE:
            return image[::2, ::2]
        return image / 2

    def pairwise(x: np.ndarray):
        return sum(float((x > item).mean()) for item in x.ravel())

    def grid(x: np.ndarray):
        return np.multiply.outer(np.multiply.outer(x, x), x)

    _POOLS = {"mean": np.mean, "peak": np.max}

    def _pool(key):
        return _POOLS[key]

    def grouped(x: np.ndarray, groups: int = 1, how: str = "mean"):
        '''>>> grouped(np.ones((2, 3)), **{"groups": 1})'''
        if x.ndim != 2 or x.shape[1] != 3 * groups:
            raise ValueError("x does not fit")
        return _pool(how)(x.reshape(len(x), groups, 3), -1)

    class Running:
        def __init__(self):
            self.reset()

        def reset(self):
            self.seen = []

        def add(self, x: np.ndarray):
            self.seen.append(x.sum())

        def mean(self):
            return np.sum(self.seen) / max(len(self.seen), 1)

    def fragile(x: np.ndarray):
        if x.dtype.kind == "f" and np.isnan(x).any():
            os.abort()
        return -x

    def unlock(x: np.ndarray, key: int = 0):
        if key * key == 1522756:
            return x + 1
        return x
"""


def varied(project, *more, out=None):
    arguments = ["vary", project.name, *more, "--python", project.python]
    done = project.everycall(
        *arguments, "--out", out or project.out, env={"PYTHONPATH": str(project.source)}
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def project(everycall, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vary")
    project = Project(everycall, folder, "tiny", {"tiny/__init__.py": SOURCE})
    project.scrape("--samples")
    return project


@pytest.fixture(scope="module")
def entries(project):
    return api.load(project.out / "tiny").entries


@pytest.fixture
def catalog_alone(project, tmp_path):
    def copy(name):
        left_out = shutil.ignore_patterns("samples.jsonl", "vary.json", "findings.json")
        return shutil.copytree(project.out, tmp_path / name, ignore=left_out)

    return copy


@pytest.mark.parametrize(
    "label",
    [
        *("dtype:float16", "dtype:complex*", "dtype:bool", "shape:empty", "shape:long"),
        *("values:nan-last", "values:inf", "layout:transposed", "option:axis"),
    ],
)
def test_each_kind_of_input_is_tried(entries, label):
    assert any(sample.has(label) for sample in entries["tiny.scale"].samples)


def test_a_branch_behind_two_options_or_a_size_is_reached(entries):
    codes = [sample.code for sample in entries["tiny.scale"].samples]
    assert any("mode='square'" in code and "clip=True" in code for code in codes)
    assert max(s.inputs[0].shape[-1] for s in entries["tiny.blur"].samples if s.inputs) >= 64
    assert len(codes) <= 60


def test_a_flag_meets_each_dtype_and_a_layout_has_a_sample_in_the_usual_dtype(entries):
    samples = [sample for sample in entries["tiny.scale"].samples if not sample.raises]
    flagged = [s for s in samples if "clip=True" in s.code and not s.has("shape:empty*")]
    assert {s.inputs[0].dtype for s in flagged} == {s.inputs[0].dtype for s in samples}
    for layout in ("transposed", "sliced", "expanded"):
        assert any(s.has(f"layout:{layout}", "dtype:float32") for s in samples)


def test_each_axis_is_made_long_in_turn_unless_python_loops_over_it(entries):
    def shapes(name):
        return [s.inputs[0].shape for s in entries[name].samples if s.has("shape:large")]

    assert {shape.index(4099) for shape in shapes("tiny.blur") if 4099 in shape} == {0, 1}
    [tied] = [s for s in entries["tiny.blur"].samples if s.has("shape:large", "values:ties")]
    assert math.prod(tied.inputs[0].shape) > 100_000 and len(tied.code) < 100
    assert all(math.prod(shape) < 10_000 for shape in shapes("tiny.pairwise"))


def test_no_sample_makes_a_huge_result_of_small_inputs(entries):
    sizes = [math.prod(x.outputs[0].shape) for x in entries["tiny.grid"].samples if x.outputs]
    assert len(sizes) > 10 and max(sizes) <= 1_300_000


def test_an_option_gets_the_sizes_that_depend_on_it_and_the_keys_of_a_table(entries):
    working = [sample.code for sample in entries["tiny.grouped"].samples if not sample.raises]
    assert any("groups=2" in code for code in working)
    assert any("'peak'" in code for code in working)


def test_an_objects_methods_are_interleaved(entries):
    def methods(sample):
        return re.findall(r"\.(add|mean|reset)\(", sample.program)

    histories = [methods(sample) for sample in entries["tiny.Running.add"].samples]
    assert ["add", "mean", "add"] in histories and ["add", "reset", "add"] in histories


def test_a_refusal_is_one_that_the_library_raises_on_purpose(entries):
    assert {s.raises for s in entries["tiny.scale"].samples} == {None, "ValueError", "TypeError"}
    assert not any(sample.raises for sample in entries["tiny.blur"].samples)


def test_every_sample_runs_in_a_plain_interpreter(project):
    reader = """
import json, sys
for row in map(json.loads, open(sys.argv[1]).readlines()[1:]):
    names, raised = {}, None
    exec("\\n".join(row["setup"]), names)
    try: eval(row["code"], names)
    except Exception as error: raised = type(error).__name__
    assert raised == row["raises"], row
    print(row["id"])
"""
    command = [project.python, "-W", "ignore", "-c", reader, project.out / "tiny/samples.jsonl"]
    done = subprocess.run(command, cwd=project.source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(set(done.stdout.split())) > 40


def test_a_call_that_kills_the_process_is_a_finding_and_no_sample(project, entries):
    [finding] = json.loads((project.out / "tiny/findings.json").read_text())["findings"]
    assert (finding["backend"], finding["outcome"]) == ("eager", "crashed")
    assert finding["names"] == ["tiny.fragile"] and "nan" in finding["code"]
    assert not any("nan" in sample.code for sample in entries["tiny.fragile"].samples)


def test_the_lines_that_nothing_reaches_are_named(project):
    [file] = json.loads((project.out / "tiny/vary.json").read_text())["files"].values()
    assert [text for _, text in file["missed"]] == ["os.abort()", "return x + 1"]


def test_three_shards_merged_are_one_run_and_a_second_run_reuses_it(
    project, catalog_alone, tmp_path
):
    shards = [catalog_alone(f"part{index}") for index in (1, 2, 3)]
    for index, out in enumerate(shards, 1):
        varied(project, "--shard", f"{index}/3", out=out)
    lacking = project.everycall("merge", *shards[:2], "--out", tmp_path / "all")
    assert lacking.returncode == 2 and "missing shard 3/3" in lacking.stderr
    assert project.everycall("merge", *shards, "--out", tmp_path / "all").returncode == 0
    assert "11 entries have not changed" in varied(project, out=tmp_path / "all").stderr
    for name in ("samples.jsonl", "vary.json"):
        assert (tmp_path / "all/tiny" / name).read_text() == (
            project.out / "tiny" / name
        ).read_text()


def test_a_try_that_changes_the_process_is_no_sample_and_spoils_no_other(everycall, tmp_path):
    source = """
        FACTOR = 1
        def scaled(n: int, for_good: bool = False):
            global FACTOR
            FACTOR += for_good
            assert FACTOR == 1 or for_good
            return n * FACTOR
    """
    project = Project(everycall, tmp_path, "sticky", {"sticky.py": source})
    project.scrape("--samples")
    samples = api.load(project.out / "sticky").samples()
    assert samples and not any(each.raises or "=True" in each.code for each in samples)


def test_a_model_is_shown_the_lines_that_are_left_and_its_call_is_proved(project, catalog_alone):
    answer = "```python\nimport tiny, numpy as np\ntiny.unlock(np.ones(3), 1234)\n```"
    out = catalog_alone("asked")
    with ScriptedServer(by_name({"tiny.unlock": [answer]})) as server:
        varied(project, "unlock", "--llm-url", server.url, "--llm-model", "m", out=out)
    [request] = server.requests
    assert "return x + 1  # NOT REACHED" in request.prompts[0]
    [sample] = api.load(out / "tiny").samples("source:llm")
    assert "1234" in sample.code


TESTS = """
import pytest, numpy as np, tiny
from not_installed import cached

@cached(folder="references")
def reference(x):
    return x

@pytest.mark.parametrize("key", [0, 1234])
def test_unlock(key):
    assert tiny.unlock(np.ones(3), key).sum() >= reference(3)
"""


def test_a_librarys_own_tests_give_samples_or_say_why_not(project, catalog_alone, tmp_path):
    (tests := tmp_path / "tests").mkdir()
    (tests / "test_unlock.py").write_text(TESTS)
    (tests / "test_data.py").write_text("def test_data():\n    unlock(open('absent.npy'))\n")
    done = varied(project, "unlock", "--examples", tests, out=(out := catalog_alone("taken")))
    taken = api.load(out / "tiny").samples("source:example")
    assert any("1234" in sample.program for sample in taken)
    assert f"taken from: example {len(taken)}" in done.stdout
    assert "1 gave calls, 1 gave none" in done.stderr
    assert "test_data.py gave none: NameError" in done.stderr


def test_show_prints_a_program_with_the_samples(project, entries):
    shown = project.everycall("show", "tiny.scale", "--samples", "--out", project.out).stdout
    assert all(sample.code in shown for sample in entries["tiny.scale"].samples)
    assert (
        subprocess.run([project.python, "-Wignore", "-c", shown], cwd=project.source).returncode
        == 0
    )


def test_validate_replays_the_samples_too(project, entries):
    arguments = ["tiny", "scale", "--python", project.python, "--out", project.out, "--json"]
    done = project.everycall(
        "validate", *arguments, "--samples", env={"PYTHONPATH": str(project.source)}
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["reach"]["calls"] == 1 + len(entries["tiny.scale"].samples)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text + "{", "this is not a sample"),
        (lambda _: "", "this is not its header"),
        (lambda text: "".join(text.splitlines(True)[:-1]), "is cut short"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(project, tmp_path, damage, message):
    folder = shutil.copytree(project.out / "tiny", tmp_path / "tiny")
    (folder / "samples.jsonl").write_text(damage((folder / "samples.jsonl").read_text()))
    with pytest.raises(api.InputError, match=message):
        api.load(folder)
