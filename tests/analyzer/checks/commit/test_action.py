"""The Action's step, run by bash in real clones. A stand-in for everycall prints the base."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

from everycall.analyzer.checks.commit.git import Repository
from tests.checkouts import commit, git
from tests.packages import write_package

STEPS = yaml.safe_load((Path(__file__).parents[4] / "action.yml").read_text())["runs"]["steps"]
(STEP,) = (step for step in STEPS if step.get("name") == "Compare with the base")
FROM_FILES = ("-c", "protocol.file.allow=always")


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """main has `lagging`, `parent` and `latest`. The pull request is merged into the second."""
    folder, part = tmp_path_factory.mktemp("origin"), tmp_path_factory.mktemp("part")
    commit(part, {"p.py": "1"})
    commit(folder, {"a.py": "0"})
    git(folder, "branch", "-M", "main")
    git(folder, *FROM_FILES, "submodule", "add", part.as_uri(), "my part")
    found = {"url": folder.as_uri(), "lagging": commit(folder, {"a.py": "1"})}
    found["parent"] = commit(folder, {"a.py": "2"})
    git(folder, "checkout", "-b", "feature", found["lagging"])
    commit(part, {"p.py": "2"})
    git(folder / "my part", *FROM_FILES, "pull")
    found["head"] = commit(folder, {"b.py": "1"})
    git(folder, "checkout", "--detach", "main")
    git(folder, "merge", "--no-edit", "feature")
    git(folder, "update-ref", "refs/pull/1/merge", "HEAD")
    found["merge"] = git(folder, "rev-parse", "HEAD").strip()
    git(folder, "checkout", "main")
    git(folder, "submodule", "update")
    return found | {"latest": commit(folder, {"a.py": "3"})}


@pytest.fixture
def step(origin, tmp_path):
    clone, script = tmp_path / "clone", "lib_scraping/scrape/scrape.sh"
    (write_package(tmp_path, {script: '#!/bin/sh\necho "${2#--base=}"'}) / script).chmod(0o755)

    def run(base, at="merge", depth=("--depth=1",), **more):
        git(tmp_path, "init", "clone")
        git(clone, "remote", "add", "origin", origin["url"])
        git(clone, "fetch", *depth, "origin", origin[at])
        git(clone, "checkout", "FETCH_HEAD")
        git(clone, *FROM_FILES, "submodule", "update", "--init", *depth)
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(tmp_path),
            "GITHUB_ACTION_PATH": "..",
            "GITHUB_SHA": origin["merge"],
            "GITHUB_REF": "refs/pull/1/merge",
            "GITHUB_BASE_REF": "main",
            "EVENT_BASE": origin["lagging"],
            "BASE": origin.get(base, base),
            **more,
        }
        shell = ["bash", "-e", "-o", "pipefail", "-c", STEP["run"]]
        ref = subprocess.check_output(shell, cwd=clone, env=variables, text=True).strip()
        repository = Repository(clone)
        repository.export(found := repository.merge_base(repository.commit(ref)), tmp_path / "base")
        assert (tmp_path / "base/my part/p.py").read_text() == "1"
        return found

    run.is_shallow = (clone / ".git/shallow").exists
    return run


@pytest.mark.parametrize("base", ["lagging", "origin/main", "main", "HEAD^1", "origin/main~1"])
def test_a_shallow_clone_of_a_pull_request_is_compared_with_what_it_was_merged_into(
    origin, step, base
):
    assert step(base) == origin["parent"]
    assert step.is_shallow() == (base in ("lagging", "HEAD^1"))


@pytest.mark.parametrize("base", ["lagging", "origin/main", "latest"])
def test_the_head_of_a_pull_request_is_compared_with_where_it_began(origin, step, base):
    assert step(base, at="head") == origin["lagging"]


def test_a_full_clone_stays_full(origin, step):
    assert step("latest", depth=()) == origin["parent"]
    assert not step.is_shallow()


def test_a_checkout_of_another_user_is_read_as_in_a_container(origin, step):
    assert step("HEAD^1", depth=(), GIT_TEST_ASSUME_DIFFERENT_OWNER="1") == origin["parent"]
