"""What the workflow files promise, where act cannot show it."""

import hashlib
import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml
from werkzeug import Response

from tests.lib_scraping.workflow.act import STAND_INS
from tests.lib_scraping.workflow.github_server import serving
from tests.lib_scraping.workflow.programs import program, unpack_release
from tests.packages import write_package

ROOT = Path(__file__).parents[3]
WORKFLOWS = sorted((ROOT / ".github/workflows").glob("*.y*ml"))
SCRAPE = yaml.safe_load((ROOT / ".github/workflows/scrape.yml").read_text())
TRIGGERS = SCRAPE[True]  # YAML reads `on` as true
STEPS = [step for job in SCRAPE["jobs"].values() for step in job["steps"]]


def passes(*command, cwd=ROOT):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.slow
def test_actionlint_passes_on_every_workflow():
    passes(program("actionlint"), *WORKFLOWS)


@pytest.mark.slow
def test_actionlint_passes_on_the_action(tmp_path):
    """It reads an action only as part of a workflow, and even then not its steps."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    (tmp_path / ".git").mkdir()
    (tmp_path / "action.yml").write_text(yaml.safe_dump(action))
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    steps = [{"uses": "./", "with": {"library": "own"}}, *action["runs"]["steps"]]
    workflow = {
        "on": {"workflow_call": {"inputs": inputs}},
        "jobs": {"action": {"runs-on": "ubuntu-24.04", "steps": steps}},
    }
    (tmp_path / ".github/workflows").mkdir(parents=True)
    (tmp_path / ".github/workflows/action.yml").write_text(yaml.safe_dump(workflow))
    passes(program("actionlint"), cwd=tmp_path)


def test_zizmor_passes_on_every_workflow_and_the_action():
    zizmor = Path(sys.executable).with_name("zizmor")
    passes(zizmor, "--offline", "--strict-collection", "--pedantic", *WORKFLOWS, "action.yml")


def test_it_runs_each_quarter_and_on_demand_with_optional_inputs():
    assert TRIGGERS.keys() == {"schedule", "workflow_dispatch"}
    assert TRIGGERS["schedule"] == [{"cron": "0 0 1 */3 *"}]
    inputs = TRIGGERS["workflow_dispatch"]["inputs"]
    assert inputs.keys() == {"library", "run_id", "samples", "check"}
    assert not any(each["required"] for each in inputs.values())


def test_a_run_waits_for_the_one_before_it():
    assert SCRAPE["concurrency"] == {"group": "scrape", "cancel-in-progress": False}


def test_only_the_job_that_keeps_the_copy_can_write():
    writers = [job for job in SCRAPE["jobs"].values() if "write" in job["permissions"].values()]
    commands = [
        step["run"].split()[2:] for job in writers for step in job["steps"] if "run" in step
    ]
    assert (SCRAPE["permissions"], commands) == ({}, [["keep"]])


def test_no_checkout_stores_its_credential():
    checkouts = [step for step in STEPS if step.get("uses", "").startswith("actions/checkout")]
    assert [step["with"]["persist-credentials"] for step in checkouts] == [False] * len(
        SCRAPE["jobs"]
    )


@pytest.mark.parametrize(
    ("secret", "steps"), [("secrets.", ["scrape"]), ("github.token", ["plan", "keep"])]
)
def test_a_secret_reaches_only_the_steps_that_need_it(secret, steps):
    assert [step["run"].split()[2] for step in STEPS if secret in str(step)] == steps
    assert str(SCRAPE).count(secret) == len(steps)


def test_commands_hold_no_expression_and_pass_signals_on():
    commands = [step["run"] for step in STEPS if "run" in step]
    assert [c for c in commands if "${{" in c or not c.startswith("exec ")] == []


def test_a_scrape_stops_itself_in_time_to_upload_its_journal():
    job = SCRAPE["jobs"]["scrape"]
    *_, install, scrape, upload = job["steps"]
    own_limit = int(scrape["run"].partition("--time-limit ")[2].split()[0]) / 60
    assert own_limit < scrape["timeout-minutes"]
    assert install["timeout-minutes"] + scrape["timeout-minutes"] < job["timeout-minutes"] <= 360
    assert upload["if"] == "always()"


def run_step(step, folder, **variables):
    variables = {"PATH": os.environ["PATH"], **{k: str(v) for k, v in variables.items()}}
    shell = ["bash", "-e", "-c", step["run"]]
    return subprocess.check_output(shell, cwd=folder, env=variables, text=True)


@pytest.mark.parametrize("job", ["validate", "merge"])
@pytest.mark.parametrize("others", [[], ["shard-lib-1"], ["freeze-lib", "shard-lib-1"]])
def test_each_artifact_reaches_its_folder_however_few_there_are(tmp_path, job, others):
    names = ["plan", *others]
    write_package(tmp_path / "artifacts", {f"{name}/file": name for name in names})
    stand_in = yaml.safe_load((STAND_INS / "download-artifact/action.yml").read_text())
    for step in SCRAPE["jobs"][job]["steps"]:
        if "download-artifact" in step.get("uses", ""):
            wanted = step["with"].get("name") or step["with"]["pattern"]
            run_step(
                stand_in["runs"]["steps"][0],
                tmp_path,
                ARTIFACTS=tmp_path / "artifacts",
                WANTED=wanted.replace("${{ matrix.library }}", "lib"),
                FOLDER=step["with"]["path"],
            )
    assert [(tmp_path / "work" / name / "file").read_text() for name in names] == names


@pytest.mark.parametrize(("theirs", "ours"), [("3.10.4", "3.12"), ("3.12.1", "3.13")])
def test_the_actions_python_finds_its_own_libpython_wherever_it_is(tmp_path, theirs, ours):
    choose, *_, scrape, _ = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    scripts = {
        "python": f"echo Python {theirs}",
        "lib_scraping/scrape/scrape.sh": 'echo "$LD_LIBRARY_PATH"',
    }
    for name in scripts:
        (write_package(tmp_path, {name: f"#!/bin/sh\n{scripts[name]}"}) / name).chmod(0o755)
    run_step(choose, tmp_path, LIBRARY_PYTHON="./python", GITHUB_OUTPUT="output")
    assert (tmp_path / "output").read_text() == f"version={ours}\n"
    tool = {"GITHUB_ACTION_PATH": ".", "PYTHON": "/__t/x64/bin/python", "LD_LIBRARY_PATH": "/cuda"}
    assert run_step(scrape, tmp_path, **tool) == "/__t/x64/lib:/cuda\n"


def test_a_program_is_taken_from_its_release_only_if_the_checksum_matches(tmp_path):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.add(ROOT / "LICENSE", "act")
    content = buffer.getvalue()
    files = {"/a.tgz": content, "/good": hashlib.sha256(content).hexdigest(), "/bad": "0" * 64}
    with serving(lambda request: Response(files[request.path])) as url:
        with pytest.raises(ValueError, match="does not match"):
            unpack_release(url, "a.tgz", "bad", tmp_path / "bin/act")
        unpack_release(url, "a.tgz", "good", tmp_path / "bin/act")
    assert (tmp_path / "bin/act").read_bytes() == (ROOT / "LICENSE").read_bytes()
