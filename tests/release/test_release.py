"""`0.1/` holds what that version offered, and what it stored for the library in `0.1/source`."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import everycall as api
from everycall.analyzer.report.results import read
from tests.release.surface import surface

RELEASE = Path(__file__).with_name("0.1")
STORED = json.loads((RELEASE / "result/kept/catalog.json").read_text())["entries"]


@pytest.fixture
def run(everycall, tmp_path):
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)

    def run(command, *more):
        arguments = [command, "kept", *more, "--python", sys.executable]
        return everycall(*arguments, cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "source")})

    return run


def codes(catalog):
    return {entry.name: entry.calls[0].code for entry in catalog.verified}


CODES = {name: entry["calls"][0]["code"] for name, entry in STORED.items() if "calls" in entry}


def test_every_command_flag_and_public_name_is_still_there():
    assert not set((RELEASE / "surface.txt").read_text().splitlines()) - set(surface())


def test_its_catalog_and_dil_files_open_whole():
    folder = RELEASE / "result/kept"
    assert api.load(folder).entries.keys() == STORED.keys()
    assert codes(api.load(folder)) == CODES
    dils = [codes(api.load(file)) for file in folder.glob("*.dil")]
    assert dils[0] | dils[1] == CODES


def test_its_checks_operators_and_validation_reach_the_report():
    [library] = read(RELEASE / "result").libraries
    assert [check.outcome for check in library.checks["kept.double"]] == ["differs"]
    assert library.usages.keys() == library.replays.keys() == CODES.keys()


def test_its_baseline_and_its_json_still_excuse_a_failure(run):
    for baseline in ("known.txt", "result/kept/checks.json"):
        done = run("check", "--under", "kept:spoil", "--baseline", baseline)
        assert done.returncode == 0 and "0 new, 2 known" in done.stdout


def test_its_stopped_scrape_goes_on_with_the_calls_in_its_journal(run, tmp_path):
    journal = (tmp_path / "stopped/kept/journal.jsonl").read_text()
    assert CODES["kept.double"] in journal
    assert run("scrape", "--out", "stopped").returncode == 0
    found = codes(api.load(tmp_path / "stopped/kept"))
    assert found["kept.double"] == CODES["kept.double"] and "kept.greet" in found
