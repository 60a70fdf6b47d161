"""`everycall diff LIBRARY --base REF`, in real checkouts."""

import json
import os
import sys

import pytest

from tests.checkouts import commit, edit, git
from tests.packages import write_package, write_wheel

pytestmark = pytest.mark.slow

SOURCE = """
    import torch
    from torch import Tensor

    def _helper(x): return x * 2

    def leaky(x: Tensor): return torch.where(x < 0, 0.1 * x, x)
    def reduce(x: Tensor, how: str = "mean"):
        if how == "sum":
            return x.sum()
        return x.mean()
    def wide(x: Tensor): return x.exp()
    def quantize(x: Tensor): return x + (x.round() - x).detach()
    def shift(x: Tensor, by: float = 1.0): return x + by
    def first(x: Tensor): return _helper(x) + 1
    def second(x: Tensor): return _helper(x) - 1
    def tidy(x: Tensor): return x * x + x
"""
PLANTED = [
    ("0.1 * x", "-0.1 * x"),
    ("x.sum()", "x.sum() + 1"),
    ("x.exp()", "x.float().exp().to(x.dtype) if x.dtype == torch.float64 else x.exp()"),
    ("x + (x.round() - x).detach()", "x.detach() + (x.round() - x).detach()"),
    ("by: float = 1.0", "by: float = 2.0"),
    ("return x * 2", "return x * 3"),
    (
        "return x * x + x",
        "\n    square = x * x\n    if len(x.shape) > 17:\n        print()\n    return square + x",
    ),
]


@pytest.fixture(scope="module")
def planted(everycall, frameworks_python, tmp_path_factory):
    folder, cache = tmp_path_factory.mktemp("my checkout"), tmp_path_factory.mktemp("cache")
    commit(folder, {"src/nets/__init__.py": SOURCE})
    edit(folder / "src/nets/__init__.py", *PLANTED)
    index = (folder / ".git/index").read_bytes()
    arguments = ["nets", "--base", "HEAD", "--python", frameworks_python, "--json"]
    arguments += ["--leave-out", "shape:large,layout"]  # no planted change needs them
    done = everycall("diff", *arguments, cwd=folder, env={"EVERYCALL_CACHE": str(cache)})
    assert done.returncode == 1, done.stderr
    assert (folder / ".git/index").read_bytes() == index
    assert git(folder, "status", "--short", "--ignored") == " M src/nets/__init__.py\n"
    return json.loads(done.stdout)


def test_each_planted_change_is_shown_once_with_the_function_to_blame(planted):
    kinds = {}
    for change in planted["changes"]:
        kinds.setdefault(change["function"], []).append(change["kind"])
    assert {function: own[0] for function, own in kinds.items()} == {
        **dict.fromkeys(["nets.leaky", "nets.reduce", "nets.wide"], "values"),
        **dict.fromkeys(["nets.shift", "nets._helper"], "values"),
        "nets.quantize": "gradients",
    }
    assert all(len(own) == len({*own}) for own in kinds.values())
    assert "gradients" in kinds["nets.leaky"] and "signature" in kinds["nets.shift"]
    changes = {change["function"]: change for change in reversed(planted["changes"])}
    assert changes["nets._helper"]["names"] == ["nets.first", "nets.second"]
    assert "how='sum'" in changes["nets.reduce"]["code"]


def test_the_changed_lines_that_no_call_reached_are_named(planted):
    assert [each["name"] for each in planted["uncompared"]] == ["nets.tidy"]
    assert planted["unreached"] == {"nets/__init__.py": [19]}


TEXT = """
    def shout(text: str): return text.upper()
    def count(text: str): return len(text)
"""


@pytest.fixture
def plain(everycall, tmp_path):
    """A flat checkout that needs nothing installed, and the command in it."""
    folder = tmp_path / "checkout"
    commit(folder, {"words/__init__.py": TEXT, "words/fast.c": "int a;"})

    def diff(*more, base="HEAD", env=()):
        variables = {"EVERYCALL_CACHE": str(tmp_path / "cache"), **dict(env)}
        return everycall("diff", ".", "--base", base, *more, cwd=folder, env=variables)

    diff.file, diff.folder = folder / "words/__init__.py", folder
    return diff


def test_a_comment_changes_nothing_and_runs_nothing(plain):
    edit(plain.file, ("len(text)", "len(text)  # in characters"))
    done = plain()
    assert done.returncode == 0 and "so no call was run" in done.stdout


def test_an_accepted_edit_passes_until_the_function_changes_again(plain):
    edit(plain.file, ("upper", "title"))
    assert plain("--baseline", "intended.txt", "--update-baseline").returncode == 0
    done = plain("--baseline", "intended.txt", "--json")
    found = json.loads(done.stdout)
    assert done.returncode == 0 and "Finding the base's calls" not in done.stderr
    assert [change["function"] for change in found["accepted"]] == ["words.shout"]
    assert found["out_of_reach"] == 1
    edit(plain.file, ("title", "lower"))
    done = plain("--baseline", "intended.txt")
    assert done.returncode == 1 and "Found in words.shout: values" in done.stderr


def test_other_dependencies_get_an_environment_of_their_own(plain, tmp_path):
    for version in ("1", "2"):
        write_wheel(tmp_path / "wheels", "marks", version, f"END = '!' * {version}")
    backend = """
        import pathlib, re, zipfile
        def build_wheel(folder, *_, **__):
            needs = re.search("marks==.", pathlib.Path("pyproject.toml").read_text())[0]
            with zipfile.ZipFile(f"{folder}/words-1-py3-none-any.whl", "w") as wheel:
                about = "Metadata-Version: 2.1\\nName: words\\nVersion: 1\\nRequires-Dist: "
                wheel.writestr("words-1.dist-info/METADATA", about + needs)
                form = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true"
                wheel.writestr("words-1.dist-info/WHEEL", form)
                wheel.writestr("words-1.dist-info/RECORD", "")
            return "words-1-py3-none-any.whl"
    """
    project = """
        project = {name = "words", version = "1", dependencies = ["marks==1"]}
        build-system = {requires = [], build-backend = "build_it", backend-path = ["."]}
    """
    source = "import marks\ndef shout(text: str): return text + marks.END"
    commit(
        plain.folder,
        {"pyproject.toml": project, "build_it.py": backend, "words/__init__.py": source},
    )
    edit(plain.folder / "pyproject.toml", ("marks==1", "marks==2"))
    pip = {
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tmp_path / "wheels"),
    }
    done = plain(env=pip)
    assert done.returncode == 1 and "Changed values: words.shout" in done.stdout, done.stderr
    assert git(plain.folder, "status", "--short", "--ignored") == " M pyproject.toml\n"


def test_it_refuses_what_it_cannot_compare(plain):
    def refusal(*more, **options):
        done = plain(*more, **options)
        assert done.returncode == 2 and "Traceback" not in done.stderr
        return done.stderr

    assert "has no commit '--help'" in refusal(base="--help")
    both = ["--old-python", sys.executable, "--new-python", sys.executable]
    assert "would not compare the two" in refusal(*both, env={"PYTHONPATH": str(plain.folder)})
    write_package(plain.folder, {"words/fast.c": "int b;"})
    assert "does not build compiled parts" in refusal()
    write_package(plain.folder, {"words/fast.c": "int a;", "words/__init__.py": "def ("})
    assert "Cannot read words/__init__.py" in refusal()
