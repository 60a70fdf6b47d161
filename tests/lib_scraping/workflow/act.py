"""Runs a workflow file under act, on this machine, with nothing beyond loopback to talk to."""

import itertools
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from everycall.lib_scraping import catalog
from tests.lib_scraping.workflow.github_server import REPOSITORY, TOKEN
from tests.lib_scraping.workflow.programs import program

STAND_INS = Path(__file__).with_name("stand_ins")


@dataclass
class Run:
    id: int
    succeeded: bool
    jobs: dict[str, str]
    log: str
    summary: str
    artifacts: Path

    @property
    def results(self):
        return self.artifacts / "scrape-artifacts"

    @property
    def files(self):
        found = (file for file in self.results.rglob("*") if file.is_file())
        return {file.relative_to(self.results).as_posix(): file.read_bytes() for file in found}

    @property
    def record(self):
        return json.loads(self.files["run.json"])

    def library(self, name):
        return next(library for library in self.record["libraries"] if library["name"] == name)

    def catalog(self, name):
        return catalog.load(self.results / name)


class Act:
    def __init__(self, checkout, scratch, github, variables):
        self._checkout, self._scratch, self._github = checkout, scratch, github
        self._variables = variables
        self._run_ids = itertools.count(101)

    def __call__(self, event, *flags, folder=None):
        """Run the checkout's workflows, or those in `folder`, and publish their results."""
        run_id = next(self._run_ids)
        artifacts = self._scratch / f"artifacts-{run_id}"
        variables = self._variables | {
            "ARTIFACTS": artifacts,
            "GITHUB_RUN_ID": run_id,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_API_URL": self._github.url,
            "GITHUB_SERVER_URL": self._github.url,
        }
        done = subprocess.run(
            [
                *(program("act"), event, "--json", "-P", "ubuntu-24.04=-self-hosted"),
                *("--no-cache-server", "--container-daemon-socket", "-", "--action-offline-mode"),
                *("--secret", f"GITHUB_TOKEN={TOKEN}", *flags, *self._stand_ins()),
                *(f"--env={name}={value}" for name, value in variables.items()),
            ],
            cwd=folder or self._checkout,
            env={
                "PATH": os.environ["PATH"],
                "HOME": str(self._scratch),
                "TMPDIR": str(self._scratch),
                "ACT_DISABLE_VERSION_CHECK": "1",
            },
            capture_output=True,
            text=True,
            timeout=600,
        )
        lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
        run = Run(
            id=run_id,
            succeeded=done.returncode == 0,
            jobs={_job(line): line["jobResult"] for line in lines if "jobResult" in line},
            log="\n".join([*(line["msg"].rstrip() for line in lines), done.stderr]),
            summary="".join(line["content"] for line in lines if line.get("command") == "summary"),
            artifacts=artifacts,
        )
        if run.results.exists():
            self._github.add_artifact(run_id, run.files, event=event)
        return run

    def _stand_ins(self):
        workflow = (self._checkout / ".github/workflows/scrape.yml").read_text()
        used = set(re.findall(r"uses: actions/([\w-]+)@(\w+)", workflow))
        return [f"--local-repository=actions/{n}@{pin}={STAND_INS / n}" for n, pin in used]


def _job(line):
    return " ".join([line["jobID"], *map(str, line["matrix"].values())])
