"""The wheel holds the whole product, and works away from the checkout."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from tests.conftest import ROOT
from tests.packages import write_package

PACKAGES = ("everycall", "analyzer", "lib_scraping")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel") / "site packagés"
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder.parent), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder)
    return folder


def files_in(folder):
    found = (file for package in PACKAGES for file in (folder / package).rglob("*"))
    return {f.relative_to(folder) for f in found if f.is_file() and "__pycache__" not in f.parts}


def test_it_has_every_file_of_the_packages_and_no_catalog(installed):
    inside = {f if f.parts[0] == "everycall" else "everycall" / f for f in files_in(ROOT)}
    assert files_in(installed) == inside
    assert Path("everycall/lib_scraping/requirements/libraries_requirements.txt") in inside
    assert not (installed / "everycall/lib_scraping/scrape/result").exists()


def test_no_framework_is_a_dependency(installed):
    (metadata,) = installed.glob("*.dist-info/METADATA")
    required = [line for line in metadata.read_text().splitlines() if "Requires-Dist" in line]
    assert required
    assert not [line for line in required for f in ("torch", "jax", "tensorflow") if f in line]


def test_it_scrapes_and_reports_without_writing_to_itself(installed, tmp_path):
    before = set(installed.rglob("*"))
    source = write_package(tmp_path / "sourcé code", {"tiny.py": "def twice(n: int): return 2 * n"})
    variables = {"PYTHONPATH": f"{installed}:{source}", "EVERYCALL_CACHE": str(tmp_path / "cache")}

    def run(*arguments):
        command = [sys.executable, "-B", *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert str(installed) in run("-c", "import everycall; print(everycall.__file__)")
    run("-m", "everycall", "scrape", "tiny")
    run("-m", "everycall", "report")
    assert "twice(3)" in (tmp_path / "result/report/entries/0.js").read_text()
    assert set(installed.rglob("*")) == before
