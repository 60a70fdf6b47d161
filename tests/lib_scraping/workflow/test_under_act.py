"""The real workflow file, run after run: each fixture continues the story of the one before."""

import json
import shutil
import sys
import textwrap

import pytest

from tests.checkouts import commit, edit
from tests.lib_scraping.llm.scripted import ScriptedServer, by_name
from tests.lib_scraping.workflow.act import Act
from tests.lib_scraping.workflow.github_server import GitHubServer
from tests.lib_scraping.workflow.tiny_libraries import SOURCES, Index

pytestmark = pytest.mark.slow

KEY = "sk-only-for-this-test"


@pytest.fixture(scope="module")
def github():
    with GitHubServer() as server:
        yield server


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return Index(tmp_path_factory.mktemp("index") / "wheels")


@pytest.fixture(scope="module")
def act(checkout, tmp_path_factory, github, index):
    return Act(checkout, tmp_path_factory.mktemp("act"), github, index.variables)


@pytest.fixture(scope="module")
def first(act, index):
    index.release("tinymath", "1.0")
    index.release("tinytext", "1.0")
    return act("schedule")


@pytest.fixture(scope="module")
def continued(act, index, github, first):
    """tinymath has a new release, and the latest artifact says that it took 40 minutes."""
    index.release("tinymath", "2.0")
    slow = json.loads(first.files["tinymath/catalog.json"])
    slow["seconds"] = dict.fromkeys(slow["entries"], 600)
    github.add_artifact(first.id, first.files | {"tinymath/catalog.json": json.dumps(slow)})
    return act("workflow_dispatch")


@pytest.fixture(scope="module")
def llm():
    with ScriptedServer(by_name({"tinytext.unlock": ["tinytext.unlock('xyzzy')"]})) as server:
        yield server


@pytest.fixture(scope="module")
def one_library(act, github, llm, first, continued):
    github.expire_artifacts()
    return act(
        *("workflow_dispatch", "--input=library=TinyText", f"--input=run_id={first.id}"),
        *(f"--var=EVERYCALL_LLM_URL={llm.url}", "--var=EVERYCALL_LLM_MODEL=scripted"),
        f"--secret=EVERYCALL_LLM_KEY={KEY}",
    )


@pytest.fixture(scope="module")
def one_fails(act, index, github, one_library):
    github.expire_artifacts()
    index.withdraw("tinytext")
    return act("schedule")


def files_of(run, library):
    return {name: data for name, data in run.files.items() if name.startswith(f"{library}/")}


def test_a_first_run_starts_empty_and_scrapes_every_library(first):
    assert first.succeeded, first.log
    assert "this run starts empty" in first.log
    for name in ("tinymath", "tinytext"):
        scraped = ("catalog.json", "requirements.txt", f"{name}.dil", f"{name}_non_tensor.dil")
        assert {f"{name}/{file}" for file in scraped} < files_of(first, name).keys()
        assert first.jobs[f"validate {name}"] == "success"
    assert "report/index.html" in first.files
    assert b"tinymath==1.0" in first.files["tinymath/requirements.txt"]
    assert "| <code>tinytext</code> | scraped | <code>1.0</code> | 1 | 2 | 50.0% |" in first.summary


def test_a_continued_run_takes_the_latest_version_and_tells_what_changed(first, continued):
    assert continued.succeeded, continued.log
    assert continued.record["continued_from"] == first.id
    assert continued.catalog("tinymath").version == "2.0"
    assert continued.library("tinymath")["gained"] == ["tinymath.triple"]
    assert "<pre>tinymath.halve: removed</pre>" in continued.summary


def test_a_costly_library_is_frozen_once_and_split(continued):
    assert {job for job in continued.jobs if "tinymath" in job} == {
        *("freeze tinymath", "scrape tinymath 1", "scrape tinymath 2", "validate tinymath")
    }
    merged = continued.catalog("tinymath")
    assert (merged.shard, len(merged.verified)) == (None, 4)


def test_one_library_is_scraped_from_a_named_run_and_the_others_are_kept(first, one_library):
    assert one_library.succeeded, one_library.log
    assert not [job for job in one_library.jobs if "tinymath" in job]
    assert f"run {first.id} of 2026-01-02, from the release" in one_library.log
    assert files_of(one_library, "tinymath") == files_of(first, "tinymath")
    assert [library["state"] for library in one_library.record["libraries"]] == ["kept", "done"]


def test_a_library_that_fails_costs_only_itself_and_fails_the_run(github, one_library, one_fails):
    assert not one_fails.succeeded
    assert one_fails.jobs["freeze tinytext"] == "failure"
    assert one_fails.record["continued_from"] == one_library.id
    assert one_fails.catalog("tinymath").version == "2.0"
    assert files_of(one_fails, "tinytext") == files_of(one_library, "tinytext")
    assert "**failed**" in one_fails.summary
    assert "Cannot install tinytext" in one_fails.summary
    assert f"scrape-artifacts-{one_fails.id}-1.zip" in [asset["name"] for asset in github.assets]


def test_a_run_gains_a_call_from_an_llm(llm, one_library):
    run = one_library
    (request,) = llm.requests
    assert (request.headers["Authorization"], request.body["model"]) == (
        f"Bearer {KEY}",
        "scripted",
    )
    assert run.catalog("tinytext").entries["tinytext.unlock"].calls[0].source == "llm"
    assert "<pre>tinytext.unlock</pre>" in run.summary
    assert b"xyzzy" in run.files["tinytext/llm-answers.jsonl"]
    uploaded = [file.read_bytes() for file in run.artifacts.rglob("*") if file.is_file()]
    assert not [content for content in uploaded if KEY.encode() in content]


def test_a_run_id_that_does_not_exist_stops_the_run_before_any_work(act, one_fails):
    run = act("workflow_dispatch", "--input=run_id=999")
    assert "There is no run 999 in acme/everycall" in run.log
    assert {job for job, result in run.jobs.items() if result != "skipped"} == {"plan"}
    assert not run.succeeded


def test_the_action_scrapes_a_maintainers_own_checkout(act, checkout, tmp_path, one_fails):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/own.py").write_text(SOURCES["tinytext", "1.0"])
    (tmp_path / "my hints.txt").write_text("own.unlock('xyzzy')\n")
    shutil.copytree(checkout, tmp_path / "everycall-action", symlinks=True)
    workflow = f"""
        on: push
        jobs:
          calls:
            runs-on: ubuntu-24.04
            env:
              PYTHONPATH: src
            steps:
              - uses: actions/checkout@v7
              - uses: ./everycall-action
                with:
                  library: own
                  python: {sys.executable}
                  hints: my hints.txt
                  samples: true
    """
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".github/workflows/calls.yml").write_text(textwrap.dedent(workflow))
    run = act("push", folder=tmp_path)
    assert run.succeeded, run.log
    assert [entry.name for entry in run.catalog("own").verified] == ["own.shout", "own.unlock"]
    assert "own/samples.jsonl" in run.files
    assert "2 of 2 callables have a verified call" in run.summary


def test_the_action_tells_what_a_pull_request_changes(act, checkout, tmp_path, one_fails):
    workflow = f"""
        on: pull_request
        permissions: {{}}
        jobs:
          changes:
            runs-on: ubuntu-24.04
            steps:
              - uses: actions/checkout@v7
              - uses: ./everycall-action
                with:
                  library: own
                  python: {sys.executable}
                  base: ${{{{ github.event.pull_request.base.sha }}}}
    """
    source = {"src/own.py": "def shout(text: str, end: str = '!'): return text.upper() + end\n"}
    base = commit(tmp_path, source | {".github/workflows/changes.yml": workflow})
    edit(tmp_path / "src/own.py", ("upper", "title"))
    shutil.copytree(checkout, tmp_path / "everycall-action", symlinks=True)
    (tmp_path / "event.json").write_text(json.dumps({"pull_request": {"base": {"sha": base}}}))
    run = act("pull_request", "--eventpath=event.json", folder=tmp_path)
    assert "### `own.shout`: values" in run.summary, run.log
    assert not run.succeeded
