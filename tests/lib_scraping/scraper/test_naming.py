"""A library goes by the name that Python imports, by pip's, or by its folder."""

import os
import sys

import pytest

import everycall as api
from everycall.lib_scraping.environments import checkouts
from tests.packages import write_package, write_wheel

SOURCE = "def twice(x: int):\n    return 2 * x\n"
PROJECT = '[project]\nname = "{}"\n'


@pytest.mark.parametrize(
    ("files", "package", "source"),
    [
        (["own/__init__.py", "tests/__init__.py", "setup.py"], "own", "."),
        (["src/own/__init__.py", "src/own/inner/__init__.py", "docs/conf.py"], "own", "src"),
        (["own.py", "test_own.py", "conftest.py"], "own", "."),
        (
            ["python/my_lib/__init__.py", "extra/__init__.py", "pyproject.toml"],
            "my_lib",
            "python",
        ),
        (["packages/core/src/my_lib/__init__.py", "pyproject.toml"], "my_lib", "packages/core/src"),
    ],
)
def test_a_checkouts_package_is_found_in_any_layout(tmp_path, files, package, source):
    write_package(tmp_path, {name: PROJECT.format("My-Lib") * ("toml" in name) for name in files})
    assert checkouts.package_in(tmp_path) == package
    assert checkouts.source_of(package, tmp_path) == tmp_path / source


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"a/__init__.py": "", "b/__init__.py": ""},
            "has the packages a, b. Choose",
        ),
        ({"tests/__init__.py": ""}, "There is no Python package"),
        ({"pyproject.toml": "[project"}, "pyproject.toml is not TOML"),
    ],
)
def test_a_folder_without_one_clear_package_is_refused(tmp_path, files, message):
    with pytest.raises(api.InputError, match=message):
        checkouts.package_in(write_package(tmp_path, files))


def test_a_checkout_that_is_not_installed_serves_later_commands_too(everycall, tmp_path):
    write_package(tmp_path, {"src/own/__init__.py": SOURCE, "pyproject.toml": PROJECT.format("x")})
    for command in ("scrape", "vary"):
        done = everycall(command, ".", "--python", sys.executable, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert api.load(tmp_path / "result/own").entries["own.twice"].samples


@pytest.mark.parametrize(
    ("distribution", "arguments"),
    [("tiny_learn", ["tiny-learn"]), ("pillar", ["pillar"]), ("other", ["tl", "--package=other"])],
)
def test_a_distribution_is_catalogued_under_the_name_that_python_imports(
    tmp_path, everycall, distribution, arguments
):
    write_wheel(tmp_path / "wheels", distribution, "1.0", SOURCE, package="tl")
    variables = {
        "EVERYCALL_CACHE": str(tmp_path / "cache"),
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tmp_path / "wheels"),
    }
    done = everycall("scrape", *arguments, cwd=tmp_path, env=variables)
    assert f"Installing {distribution.replace('_', '-')}\n" in done.stderr
    assert [entry.name for entry in api.load(tmp_path / "result/tl").verified] == ["tl.twice"]
    assert [folder.name for folder in (tmp_path / "result").iterdir()] == ["tl"]
    assert [env.name[:3] for env in (tmp_path / "cache/environments").glob("*/")] == ["tl-"]
