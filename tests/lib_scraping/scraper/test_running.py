"""Workers, stopping, resuming and scraping again."""

import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.packages import Project, code_of, processes_mentioning, write_package

pytestmark = pytest.mark.slow

COUNT = 12
SLOW = {
    "slow/__init__.py": "import time\nimport numpy as np\n"
    + "".join(
        f"def f{i:02}(x):\n"
        f"    time.sleep(0.01)\n"
        f"    if x.shape[-1] != {i + 1}: raise ValueError('wrong size')\n"
        f"    return x + 1\n"
        for i in range(COUNT)
    )
    + "def hopeless(x): raise ValueError(f'never {object()}')\n"
}


@pytest.fixture
def slow(everycall, tmp_path):
    return Project(everycall, tmp_path, "slow", SLOW)


@pytest.fixture(scope="module")
def expected(everycall, tmp_path_factory):
    entries = Project(everycall, tmp_path_factory.mktemp("slow"), "slow", SLOW).scrape("-n", "1")
    assert sum(entry["status"] == "verified" for entry in entries.values()) == COUNT
    return entries


def start_midway(project, **options):
    """Start a scrape, and return once its journal has a few outcomes."""
    scratch = project.folder / "tmp"
    scratch.mkdir(exist_ok=True)
    process = subprocess.Popen(
        [sys.executable, "-m", "everycall", *map(str, project.arguments())],
        env={**os.environ, "PYTHONPATH": str(project.source), "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )
    journal = project.out / project.name / "journal.jsonl"
    while not journal.exists() or journal.read_text().count("\n") < 3:
        assert process.poll() is None
        time.sleep(0.01)
    return process


def test_two_workers_find_the_same_entries(slow, expected):
    assert slow.scrape("-n", "2") == expected


@pytest.mark.parametrize(
    ("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGTERM, 3), (signal.SIGINT, 3)]
)
def test_a_stopped_run_resumes_to_the_same_entries(slow, expected, stop, code):
    process = start_midway(slow, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == code
    assert processes_mentioning(str(slow.folder / "tmp")) == []
    with (slow.out / "slow" / "journal.jsonl").open("a") as journal:
        journal.write('{"run": "cut sho')
    resumed = slow.run()
    assert "are done from earlier runs" in resumed.stderr
    assert slow.entries == expected
    assert sorted(path.name for path in (slow.out / "slow").glob("[!.]*")) == [
        "catalog.json",
        "requirements.txt",
        "slow.dil",
        "slow_non_tensor.dil",
    ]


def test_the_time_limit_stops_a_run_that_still_gets_somewhere(slow, expected):
    done = slow.run("--time-limit", "0.01", "--fresh")
    assert done.returncode == 3
    assert f"with 1 of {COUNT + 1} callables done" in done.stderr
    assert f"1 of {COUNT + 1} are done" in slow.run("--fresh").stderr
    assert slow.entries == expected


def test_two_runs_cannot_share_a_folder(slow):
    first = start_midway(slow)
    first.send_signal(signal.SIGSTOP)
    second = slow.run()
    first.kill()
    first.communicate()
    assert second.returncode == 2
    assert "Another run is writing" in second.stderr


def test_a_full_disk_leaves_the_last_catalog_whole(slow, expected):
    slow.scrape()
    folder = slow.out / "slow"
    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    script = (
        "import resource, sys; from pathlib import Path;"
        "from everycall.lib_scraping import catalog;"
        "folder = Path(sys.argv[1]); old = catalog.load(folder);"
        f"resource.setrlimit({resource.RLIMIT_FSIZE}, (2000, 2000));"
        "catalog.save(old, 'changed', folder)"
    )
    done = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True)
    assert f"Cannot write {folder / 'catalog.json'}: File too large" in done.stderr
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


def test_a_second_scrape_keeps_old_calls_and_searches_for_the_broken_and_new(everycall, tmp_path):
    old = "def kept(n: int): ...\ndef broken(n: int): ...\ndef gone(): ...\ndef mended(): 1 / 0\n"
    project = Project(everycall, tmp_path, "lib", {"lib.py": old})
    assert project.scrape()["lib.mended"]["status"] == "failed"
    file = project.out / "lib" / "catalog.json"
    file.write_text(file.read_text().replace("kept(3)", "kept(41)"))
    new = "def kept(n: int): ...\ndef broken(): ...\ndef added(): ...\ndef mended(): ...\n"
    write_package(project.source, {"lib.py": new})
    assert {name: code_of(entry) for name, entry in project.scrape().items()} == {
        "lib.added": "added()",
        "lib.broken": "broken()",
        "lib.kept": "kept(41)",
        "lib.mended": "mended()",
    }
    assert code_of(project.scrape("--fresh")["lib.kept"]) == "kept(3)"


def test_a_failure_is_tried_again_only_when_something_has_changed(everycall, tmp_path):
    source = "def picky(word):\n    assert hash(word) == hash('ses' + 'ame')\n"
    project = Project(everycall, tmp_path, "lib", {"lib.py": source})
    assert project.scrape()["lib.picky"]["status"] == "failed"
    assert "Nothing has changed" in project.run().stderr
    assert "1 of 1 are done from earlier runs" in project.run("picky").stderr
    hints = tmp_path / "hints.txt"
    hints.write_bytes("# mine\r\n lib.picky('sesame') \r\n".encode("utf-16"))
    call = project.scrape("--hints", hints)["lib.picky"]["calls"][0]
    assert (call["code"], call["source"]) == ("picky('sesame')", "hint")


def test_names_choose_callables_and_leave_the_rest_of_a_catalog(everycall, tmp_path):
    project = Project(everycall, tmp_path, "lib", {"lib.py": "def f(): ...\ndef g(): ...\nh = g"})
    names = tmp_path / "names.txt"
    names.write_text("\ufefflib.h \r\n\r\nlib.absent  # a typo\r\n")
    entries = project.scrape("--names", names)
    assert {name: entry.get("reason") for name, entry in entries.items()} == {
        "lib.absent": "not found",
        "lib.g": None,
    }
    project.scrape()
    names.write_text("lib.f")
    assert list(project.scrape("--names", names)) == ["lib.f", "lib.g"]


def test_the_summary_gives_the_denominator_and_the_reasons(slow):
    assert f"{COUNT} of {COUNT + 1} callables verified" in slow.run().stdout
    summary = json.loads(slow.run("--json").stdout)
    assert (summary["total"], summary["reasons"]) == (COUNT + 1, {"no arguments found": 1})


def test_the_launcher_writes_to_its_checkouts_result_from_any_folder(tmp_path):
    checkout = tmp_path / "checkout"
    launcher = Path("lib_scraping/scrape/scrape.py")
    write_package(checkout, {launcher: (ROOT / launcher).read_text()})
    write_package(tmp_path / "source", {"lib.py": "def f(): ..."})
    subprocess.run(
        [sys.executable, checkout / launcher, "--debug", "-n", "0", "lib"],
        cwd=tmp_path / "source",
        env={**os.environ, "PYTHONPATH": f"{ROOT}:."},
        check=True,
    )
    assert (checkout / "result" / "lib" / "lib.dil").is_file()
    assert (ROOT / "lib_scraping/scrape/result").resolve() == (ROOT / "result").resolve()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a..b"], "is not a library name"),
        (["../up"], "../up is not a folder"),
        (["absent", "--python", sys.executable], "cannot import absent"),
        (["json", "--python", "/no/python"], "is not a Python interpreter"),
        (["json", "--python", sys.executable, "--latest"], "give one"),
        (["json", "--names", "absent.txt"], "Cannot read absent.txt"),
        (["json", "--shard", "3/2"], "such as 2/3"),
    ],
)
def test_bad_input_gets_one_message(everycall, tmp_path, arguments, message):
    done = everycall("scrape", *arguments, cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
    assert "Traceback" not in done.stderr
