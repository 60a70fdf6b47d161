"""A freeze builds the same environment again: elsewhere, later, and under another Python."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from everycall.lib_scraping.environments import Library, environment_for, freeze, interpreter_for
from everycall.lib_scraping.errors import InputError
from tests import prerequisites
from tests.packages import write_package, write_wheel

WHEEL = "alpha-1.0-py3-none-any.whl"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The current folder, with `wheels/` in it and no index to ask."""
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("EVERYCALL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    folder = tmp_path / "my project (1)"
    write_wheel(folder / "wheels", "alpha", "1.0")
    monkeypatch.chdir(folder)
    return folder


def build(*lines, **how):
    return environment_for(Library("alpha", requirements=lines), say=lambda _: None, **how)


def saved(text):
    return write_package(Path(), {"result/alpha/requirements.txt": text}) / (
        "result/alpha/requirements.txt"
    )


def run(python, code):
    return subprocess.check_output([python, "-c", code], text=True).strip()


def test_a_freeze_is_built_with_the_python_that_it_records(monkeypatch, oldest_python):
    text = build(f"./wheels/{WHEEL}").requirements
    ours = f"# Built with Python 3.{sys.version_info.minor}\n"
    assert text.endswith(ours)
    monkeypatch.setenv("PATH", str(oldest_python.resolve().parent))
    text = text.replace(ours, f"# Built with Python {prerequisites.OLDEST_PYTHON}\n")
    rebuilt = build(frozen=saved(text))
    version = run(rebuilt.python, "import alpha, platform; print(platform.python_version())")
    assert version.startswith(f"{prerequisites.OLDEST_PYTHON}.")
    assert rebuilt.requirements == text
    with pytest.raises(InputError, match=r"frozen under Python 3\.99\. Put that version on PATH"):
        build(frozen=saved(f"./wheels/{WHEEL}\n# Built with Python 3.99\n"))


def test_a_freeze_that_was_pasted_or_indented_keeps_its_python():
    assert freeze.parse_frozen("alpha==1\n  #\xa0built with python\xa03.12 \n").python == "3.12"


@pytest.mark.parametrize(
    "line", [f"./wheels/{WHEEL}", f"wheels/{WHEEL}", f"alpha @ ./wheels/{WHEEL}"]
)
def test_a_relative_wheel_moves_with_its_folder(project, tmp_path, monkeypatch, line):
    text = build(line).requirements
    assert text.splitlines()[1] == line
    assert "file:" not in text
    file = saved(text)
    monkeypatch.chdir(tmp_path)
    moved = project.rename(tmp_path / "moved")
    shutil.rmtree(tmp_path / "cache")
    rebuilt = build(frozen=moved / file)
    assert rebuilt.requirements == text
    assert interpreter_for("alpha", out=moved / "result") == rebuilt.python


def test_a_wheel_that_was_rebuilt_is_installed_again(project):
    build(f"./wheels/{WHEEL}")
    write_wheel(project / "wheels", "alpha", "1.0", "NEW = 'yes'")
    assert run(build(f"./wheels/{WHEEL}").python, "import alpha; print(alpha.NEW)") == "yes"


def test_a_cpu_pin_comes_with_its_index_which_a_mirror_replaces(project, tmp_path, monkeypatch):
    index = tmp_path / "whl"
    monkeypatch.setattr(freeze, "TORCH_INDEX", index.as_uri())
    write_wheel(index / "cpu/torch", "torch", "2.13.0+cpu")
    wheel = "torch-2.13.0+cpu-py3-none-any.whl"
    (index / "cpu/torch/index.html").write_text(f'<a href="{wheel}">{wheel}</a>')
    monkeypatch.setenv("PIP_FIND_LINKS", str(index / "cpu/torch"))
    text = build("torch").requirements
    assert text.splitlines()[1:3] == [
        "torch==2.13.0+cpu",
        f"--extra-index-url {index.as_uri()}/cpu",
    ]
    assert build(frozen=saved(text)).requirements == text
    monkeypatch.delenv("PIP_FIND_LINKS")
    shutil.rmtree(tmp_path / "cache")
    assert build(frozen=saved(text)).requirements == text


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[tool.uv]\noverride-dependencies = ["alpha==7"]'},
        {"pyproject.toml": '[tool.uv]\nrequired-version = "==0.1"'},
        {"uv.toml": "not toml", ".python-version": "2.7"},
    ],
)
def test_the_current_projects_uv_settings_do_not_count(project, files):
    write_package(project, files)
    assert "alpha==1.0" in build("--find-links wheels", "alpha").requirements


def test_pre_releases_are_taken_when_pip_would_take_them(project, monkeypatch):
    write_wheel(project / "wheels", "alpha", "2.0rc1")
    lines = ("--find-links wheels", "alpha")
    assert "alpha==2.0rc1" in build("--pre", *lines).requirements
    assert "alpha==1.0" in build(*lines).requirements
    monkeypatch.setenv("PIP_PRE", "y")
    assert "alpha==2.0rc1" in build(*lines).requirements


def test_pips_timeout_may_have_a_fraction(monkeypatch):
    monkeypatch.setenv("PIP_TIMEOUT", "60.0")
    assert "alpha==1.0" in build("--find-links wheels", "alpha").requirements
    monkeypatch.setenv("PIP_TIMEOUT", "soon")
    with pytest.raises(InputError, match="'soon', not a number of seconds"):
        build(f"./wheels/{WHEEL}")
