"""Runs that end early or in part, and what the next one makes of them."""

import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from everycall.lib_scraping import catalog
from everycall.lib_scraping.catalog.journal import journal_in
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workflow import jobs
from everycall.lib_scraping.workflow.assemble import assemble
from everycall.lib_scraping.workflow.workspace import JobResult, Plan, Workspace
from tests.lib_scraping.workflow.tiny_libraries import Index

pytestmark = pytest.mark.slow

WORKS = "def {}():\n    return 1\n"
FAILS = "def {}():\n    raise RuntimeError\n"
SLOW = "import time\n" + "".join(f"def f{n}():\n    time.sleep(0.2)\n" for n in range(8))


class Watcher(Observer):
    def __init__(self):
        self.settled = []

    def settle(self, entry):
        self.settled.append(entry.name)


@pytest.fixture
def new_run(tmp_path, monkeypatch):
    """Starts a run on the module `lib`, which continues from the results of the one before."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "src"))
    (tmp_path / "src").mkdir()
    (tmp_path / "list.txt").write_text("# lib - []\nlib\n")
    numbers = itertools.count()

    def start(shards, source=None):
        if source:
            (tmp_path / "src/lib.py").write_text(source)
        work = Workspace(tmp_path / f"work{next(numbers)}", tmp_path / "result")
        work.write_plan(Plan({"lib": shards}), tmp_path / "list.txt")
        return work

    return start


def scrape(work, index, **options):
    watcher = Watcher()
    jobs.scrape(work, "lib", index, watcher, python=Path(sys.executable), **options)
    return watcher.settled


def finish(work):
    (result,) = assemble(work, work.read_plan()).libraries
    return result


def test_the_next_run_repeats_no_search_however_it_is_divided(new_run):
    work = new_run(2, "".join(FAILS.format(name) for name in "abcdef"))
    done = scrape(work, 1) + scrape(work, 2, time_limit=0.001)
    assert (finish(work).state, done) == ("stopped", ["lib.a", "lib.b", "lib.c", "lib.d"])
    assert not (work.results / "lib/catalog.json").exists()

    work = new_run(1)
    assert scrape(work, 1) == ["lib.e", "lib.f"]
    assert (finish(work).state, len(catalog.load(work.results / "lib").entries)) == ("done", 6)
    assert not (work.results / "lib/journal.jsonl").exists()


def test_a_lost_shard_keeps_the_old_catalog_and_the_other_shards_work(new_run):
    work = new_run(1, WORKS.format("a") + WORKS.format("b"))
    scrape(work, 1)
    finish(work)
    before = (work.results / "lib/catalog.json").read_bytes()

    work = new_run(2, WORKS.format("a") + FAILS.format("b"))
    settled = scrape(work, 1)
    result = finish(work)
    assert (result.state, result.message) == ("failed", "The job shard-lib-2 left no result.")
    assert (result.verified, result.lost) == (2, {})
    assert (work.results / "lib/catalog.json").read_bytes() == before
    assert [r.entry.name for r in journal_in(work.results / "lib").lines] == settled == ["lib.a"]


def test_a_call_that_only_changed_its_name_is_neither_gained_nor_lost(new_run):
    work = new_run(1, WORKS.format("longer") + WORKS.format("breaks") + FAILS.format("mended"))
    scrape(work, 1)
    finish(work)
    renamed = WORKS.format("a") + "longer = a\n"
    work = new_run(1, renamed + FAILS.format("breaks") + WORKS.format("mended"))
    scrape(work, 1)
    result = finish(work)
    assert (result.gained, list(result.lost)) == (["lib.mended"], ["lib.breaks"])


def test_a_shard_cannot_replace_another_librarys_catalog(new_run):
    work = new_run(1)
    catalog.save(catalog.Catalog(library="other", entries={}), "", work.shard("lib", 1) / "lib")
    JobResult("done").write(work.shard("lib", 1))
    assert "is for other, not for lib" in finish(work).message
    assert not (work.results / "other").exists()


@pytest.fixture
def launch(checkout, tmp_path):
    """Starts scrape.sh, with an index in which tinymath is slow and tinytext is missing."""
    index = Index(tmp_path / "wheels")
    index.release("tinymath", "1.0", SLOW)
    variables = os.environ | index.variables | {"EVERYCALL_CACHE": str(tmp_path / "cache")}
    shutil.copy(
        checkout / "lib_scraping/requirements/libraries_requirements.txt", tmp_path / "list"
    )

    def start(*arguments):
        return subprocess.Popen(
            [checkout / "lib_scraping/scrape/scrape.sh", *arguments],
            cwd=tmp_path,
            env=variables,
            stdout=subprocess.PIPE,
            text=True,
            # A test run in the background ignores SIGINT, and so would its children.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    return start


def signal_once_busy(process, folder, number):
    while not any(folder.rglob("journal.jsonl")):
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(number)
    process.communicate()
    return process.returncode


def test_a_cancelled_job_hands_on_its_journal(launch, tmp_path):
    work = Workspace.at(tmp_path / "work")
    work.write_plan(Plan({"tinymath": 1}), tmp_path / "list")
    assert launch("freeze", "tinymath").wait() == 0
    assert signal_once_busy(launch("scrape", "tinymath", "1"), work.root, signal.SIGINT) == 0
    merge = launch("merge")
    assert "tinymath is unfinished, and the next run continues it" in merge.communicate()[0]
    assert merge.returncode == 0
    assert 0 < len(journal_in(work.results / "tinymath").lines) < 8


def test_in_a_local_shell_it_scrapes_the_whole_list_and_resumes(launch, checkout):
    results = checkout / "result"
    assert signal_once_busy(launch("--file", "list"), results, signal.SIGTERM) == 3
    assert journal_in(results / "tinymath").lines
    process = launch("--file", "list", "-n", "4")
    printed = process.communicate()[0]
    assert "tinymath 1.0: 8 of 8 callables verified; all new" in printed
    assert "tinytext failed" in printed
    assert process.returncode == 1
    states = [each["state"] for each in json.loads((results / "run.json").read_text())["libraries"]]
    assert states == ["done", "failed"]
