"""Commands do only the work that they need, with settings that are given once."""

import json
import os
import sys

import pytest

from everycall.lib_scraping.environments import cache, known, upkeep
from tests.packages import bare_environment, write_package

pytestmark = pytest.mark.slow

SOURCE = """
    def double(n: int): return 2 * n
    def halve(n: int): return n / 2
    def negate(n: int): return -n
"""


@pytest.fixture
def project(everycall, tmp_path):
    """A checkout whose package needs a module that only one interpreter has."""
    python, site = bare_environment(tmp_path / "venv")
    (site / "needed.py").write_text("")
    settings = f'[tool.everycall]\npackage = "lib"\npython = "{python}"\n'
    files = {"lib/__init__.py": f"\n    import needed{SOURCE}", "pyproject.toml": settings}
    folder = write_package(tmp_path / "project", files)

    def run(*arguments, code=0, cwd=folder):
        done = everycall(*arguments, cwd=cwd, env={"EVERYCALL_CACHE": str(tmp_path / "cache")})
        assert done.returncode == code, done.stderr
        return done

    run.folder, run.python = folder, python
    run.entries = lambda: json.loads((folder / "result/lib/catalog.json").read_text())["entries"]
    return run


def test_each_command_finds_and_varies_just_what_it_lacks(project):
    project("vary", ".", "double")
    assert list(project.entries()) == ["lib.double"]
    project("tests", "lib", "lib.halve", "-o", "generated")
    assert list(project.entries()) == ["lib.double", "lib.halve"]
    samples = (project.folder / "result/lib/samples.jsonl").read_text()
    assert "double(" in samples and "halve(" in samples
    assert "Did you mean lib.negate" in project("scrape", ".", "*negat", code=2).stderr
    project("vary")
    assert len(project.entries()) == 3


def test_a_second_scrape_does_nothing_until_something_changes(project):
    assert project("scrape", "--samples").stderr.count("Importing") == 1
    again = project("scrape", "--samples").stderr
    assert "Nothing has changed" in again and again.count("Importing") == 1
    with (project.folder / "lib/__init__.py").open("a") as file:
        file.write("def square(n: int): return n * n\n")
    project("scrape")
    assert "lib.square" in project.entries()


def test_an_edit_renews_the_samples_that_depend_on_it_and_no_others(project):
    def samples():
        project("scrape", "--samples")
        rows = map(json.loads, file.read_text().splitlines()[1:])
        return {(row["name"], row["varies"][0] == "kept", row["raises"]) for row in rows}

    modules = {
        "lib/__init__.py": "from lib.a import edited\nfrom lib.b import apart, bounded",
        "lib/a.py": "def edited(n: int): return n",
        "lib/b.py": """
            from lib.limits import LEAST
            def apart(n: int): return n
            def bounded(n: int): assert n >= LEAST
        """,
        "lib/limits.py": "LEAST = 1",
    }
    file = write_package(project.folder, modules) / "result/lib/samples.jsonl"
    assert ("lib.bounded", False, "AssertionError") in samples()
    file.write_text(file.read_text().replace('"varies":["', '"varies":["kept","'))
    edits = {"lib/a.py": "def edited(n: int): return -n", "lib/limits.py": "LEAST = -99"}
    write_package(project.folder, edits)
    assert samples() == {
        ("lib.apart", True, None),
        ("lib.edited", False, None),
        ("lib.bounded", False, None),
    }


def test_the_time_limit_waits_for_one_result_of_a_command_and_not_of_each_step(project):
    audit = "audit", ".", "double", "--time-limit", "0.001"
    assert "time limit is reached" in project(*audit, code=3).stderr
    assert list(project.entries()) == ["lib.double"]
    assert not (project.folder / "result/lib/samples.jsonl").exists()
    project(*audit, code=3)
    assert "double(" in (project.folder / "result/lib/samples.jsonl").read_text()


@pytest.mark.parametrize(
    ("arguments", "is_refused"),
    [
        (["check", "kornai"], True),
        (["scrape", "torcch", "--latest"], True),
        (["scrape", "scikit-lern"], True),
        (["audit", "mylibb.ops"], True),
        (["check", "torchao"], False),
        (["scrape", "torchx", "--package", "torchx"], False),
        (["check", "kornai", "--python", sys.executable], False),
    ],
)
def test_nothing_is_installed_for_a_typo(everycall, tmp_path, arguments, is_refused):
    write_package(tmp_path, {"src/mylib/__init__.py": ""})
    offline = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "EVERYCALL_CACHE": "cache"}
    done = everycall(*arguments, cwd=tmp_path, env=offline)
    assert done.returncode == 2 and ("Did you mean" in done.stderr) == is_refused, done.stderr
    assert not (is_refused and "Installing" in done.stderr)


def test_a_catalog_remembers_its_interpreter(project):
    (project.folder / "pyproject.toml").write_text('[tool.everycall]\npackage = "lib"')
    project("scrape", ".", "double", "--python", project.python)
    for command in ("scrape", "validate"):
        assert f"with {project.python}" in project(command, ".", "double").stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("pyton = 'x'", "Did you mean python?"),
        ("llm-url = 'http://127.0.0.1:1'", "has no setting 'llm-url'"),
        ("baseline = 'known.txt'", "[tool.everycall.check]"),
        ("rtol = 'much'", "rtol: 'much' is not a valid"),
        ("hints = ['a', 'b']\nout = ['a', 'b']", "must be one value"),
        ("[tool.everycall.check]\nhints = 'a'", "has no --hints"),
        ("package = 3", "must be a name"),
        ("package = ", "is not TOML"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(everycall, tmp_path, line, words):
    (tmp_path / "pyproject.toml").write_text(f"\ufeff[tool.everycall]\r\n{line}\r\n")
    done = everycall("check", ".", cwd=tmp_path)
    assert done.returncode == 2 and words in " ".join(done.stderr.split())


@pytest.mark.parametrize(
    ("needs", "is_used"),
    [("click>=8", True), ("click<1", False), ("absent", False), ("absent; os_name == 'nt'", True)],
)
def test_the_active_environment_is_used_if_it_will_do(tmp_path, monkeypatch, needs, is_used):
    (tmp_path / "pyproject.toml").write_text(f'[project]\nname = "p"\ndependencies = ["{needs}"]')
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    said = []
    assert bool(known.active_for(tmp_path, said.append)) == bool(said) == is_used


def test_the_cache_drops_what_is_oldest_but_nothing_in_use(everycall, tmp_path, monkeypatch):
    monkeypatch.setenv("EVERYCALL_CACHE", str(tmp_path))
    monkeypatch.setenv(upkeep.LIMIT_VARIABLE, str(2500 / (1 << 30)))
    folders = [cache.place("compiled", "in use"), *(tmp_path / "compiled" / n for n in "abc")]
    for age, folder in enumerate(folders):
        write_package(folder, {"data": "x" * 1000})
        os.utime(folder, (age, age))
    assert [item.path.name for item in upkeep.trim()] == ["a", "b"]
    assert json.loads(everycall("cache", "--json").stdout)["bytes"]["compiled"] == 2000
    assert "A run is using" in everycall("cache", "--clear", "all").stderr
    assert [folder.name for folder in (tmp_path / "compiled").iterdir()] == ["in use"]
