"""Finding, downloading and keeping results, against a GitHub API on loopback."""

import io
import json
import subprocess
import time
import zipfile

import pytest

from everycall.lib_scraping.errors import InputError, StoppedError
from everycall.lib_scraping.workflow import store
from everycall.lib_scraping.workflow.github import GitHub, connect
from tests.lib_scraping.workflow.github_server import REPOSITORY, TOKEN, reply, zipped


@pytest.fixture
def client(github):
    return GitHub(github.url, REPOSITORY, TOKEN, say=print)


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(time, "sleep", seconds.append)
    return seconds


@pytest.fixture
def restored(client, tmp_path):
    """The marker of the results that a run would continue from."""

    def restore(run_id=None, through=client):
        store.restore(through, store.find(through, run_id), tmp_path / "out")
        return (tmp_path / "out/lib/marker").read_text()

    return restore


def results(marker):
    return {"lib/marker": str(marker)}


def test_a_repository_without_runs_has_nothing_to_restore(client):
    assert store.find(client, None) is None


def test_the_newest_artifact_is_found_on_any_page(github, restored):
    for run in range(1, 251):
        github.add_artifact(run, results(run))
    github.artifacts.insert(120, github.artifacts.pop())
    assert restored() == "250"
    assert [r.args["page"] for r in github.requests if "page" in r.args] == ["1", "2", "3"]
    assert restored(240) == "240"


def test_an_expired_artifact_is_passed_over(github, restored):
    github.add_artifact(1, results("older"))
    github.add_artifact(2, results("expired"), expired=True)
    assert restored() == "older"


def test_the_release_outlasts_the_artifacts(github, client, restored, tmp_path):
    for run in (1, 2):
        github.add_artifact(run, results("artifact"))
        (tmp_path / f"{run}/lib").mkdir(parents=True)
        (tmp_path / f"{run}/lib/marker").write_text(f"kept {run}")
        store.keep(client, tmp_path / str(run), run, attempt=1)
    github.expire_artifacts()
    assert (restored(), restored(1)) == ("kept 2", "kept 1")


def test_a_second_attempt_replaces_the_first(github, restored):
    github.add_artifact(1, results("first"))
    github.add_artifact(1, results("second"))
    assert restored(1) == "second"


@pytest.mark.parametrize(
    "origin",
    [
        {"fork": True, "event": "pull_request"},
        {"fork": True, "event": "push"},
        {"event": "pull_request_target"},
        {"event": "workflow_run"},
    ],
)
def test_what_a_pull_request_uploaded_is_never_restored(github, restored, origin):
    github.add_artifact(1, results("ours"))
    github.add_artifact(2, results("theirs"), **origin)
    assert restored() == "ours"
    with pytest.raises(InputError, match="Run 2 has no results to restore"):
        restored(2)


def test_a_named_run_is_never_replaced_by_another(github, restored):
    github.add_artifact(1, results(1), expired=True)
    github.add_artifact(2, results(2))
    with pytest.raises(InputError, match=r"Run 1 has no results.*expired"):
        restored(1)
    with pytest.raises(InputError, match="There is no run 3 in acme/everycall"):
        restored(3)


def test_the_token_does_not_follow_the_redirect(github, restored):
    github.add_artifact(1, results("artifact"))
    assert restored() == "artifact"
    github.add_asset("scrape-artifacts-1-1.zip", zipped(results("asset")))
    assert restored() == "asset"
    assert {r.headers["Authorization"] for r in github.requests} == {f"Bearer {TOKEN}"}
    assert [r.headers.get("Authorization") for r in github.downloads] == [None, None]


def test_a_netrc_file_does_not_displace_the_token(github, restored, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password other\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    github.add_artifact(1, results(1))
    assert restored() == "1"


def test_without_a_token_the_release_serves_and_an_artifact_asks_for_one(github, restored):
    anonymous = GitHub(github.url, REPOSITORY, None, say=print)
    github.add_artifact(1, results(1))
    with pytest.raises(InputError, match=r"401.*Set GH_TOKEN"):
        restored(through=anonymous)
    github.add_asset("scrape-artifacts-1-1.zip", zipped(results("public")))
    assert restored(through=anonymous) == "public"


def spent_until(seconds):
    reset = int(time.time()) + seconds
    return reply({"message": "Forbidden"}, 403, x_ratelimit_remaining=0, x_ratelimit_reset=reset)


@pytest.mark.parametrize(
    ("interruption", "seconds"),
    [
        (lambda: reply({}, 429, retry_after=7), 7),
        (lambda: reply({}, 403, retry_after=30), 30),
        (lambda: reply({"message": "You have exceeded a secondary rate limit"}, 403), 60),
        (lambda: spent_until(200), pytest.approx(200, abs=20)),
        (lambda: reply({}, 502), 1),
    ],
)
def test_it_waits_as_long_as_github_asks(github, restored, waits, interruption, seconds):
    github.add_artifact(1, results(1))
    github.interruptions = [interruption()]
    assert (restored(), waits) == ("1", [seconds])


def test_a_long_rate_limit_says_when_to_come_back(github, client, waits):
    github.interruptions = [spent_until(3570)]
    with pytest.raises(StoppedError, match="again in 60 min"):
        store.find(client, None)
    assert waits == []


@pytest.mark.parametrize(
    ("interruptions", "message"),
    [
        ([reply({}, 500)] * 4, r"in 4 tries \(status 500\)"),
        ([reply({"message": "Resource not accessible"}, 403)], "403 .Resource not accessible"),
        ([reply({"message": "Not Found"}, 404)], "404.*access to the repository"),
        ([reply("a login page")], "did not answer as GitHub does"),
    ],
)
def test_a_failure_is_never_taken_for_a_first_run(github, client, waits, interruptions, message):
    github.interruptions = list(interruptions)
    with pytest.raises(InputError, match=message):
        store.find(client, None)


def test_a_download_that_fails_its_checksum_is_not_unpacked(github, restored, waits, tmp_path):
    github.add_artifact(1, results(1), digest="sha256:00")
    with pytest.raises(InputError, match="does not match its checksum"):
        restored()
    assert not (tmp_path / "out").exists()


def test_keeping_deletes_only_its_own_oldest_copies(github, client, tmp_path):
    github.add_asset("notes.zip", b"")
    for run in range(store.COPIES_KEPT):
        github.add_asset(f"scrape-artifacts-{run}-1.zip", b"")
    (tmp_path / "run.json").write_text("{}")
    (tmp_path / ".lock").touch()
    store.keep(client, tmp_path, 77, attempt=2)
    names = [asset["name"] for asset in github.assets]
    assert names[:2] == ["notes.zip", "scrape-artifacts-1-1.zip"]
    assert names[store.COPIES_KEPT :] == ["scrape-artifacts-77-2.zip"]
    kept = zipfile.ZipFile(io.BytesIO(github.blobs[github.assets[-1]["id"]]))
    assert kept.namelist() == ["run.json"]


def test_an_upload_that_broke_off_is_not_restored_and_not_in_the_way(github, client, tmp_path):
    github.add_asset("scrape-artifacts-5-1.zip", b"", state="starter")
    assert store.find(client, None) is None
    store.keep(client, tmp_path, 5, attempt=1)
    assert [asset["state"] for asset in github.assets] == ["uploaded"]


@pytest.mark.parametrize(
    ("text", "run_id"),
    [
        *(("", None), ("None", None), (" latest ", None), (" 123\n", 123), ("#123", 123)),
        ("https://github.com/acme/everycall/actions/runs/123/job/456?pr=7", 123),
    ],
)
def test_a_run_id_is_read_as_people_paste_it(text, run_id):
    assert store.parse_run_id(text) == run_id


@pytest.mark.parametrize("text", ["12a", "-1", "1 2", "../1", "$(id)", "9" * 5000])
def test_anything_else_is_not_a_run_id(text):
    with pytest.raises(InputError, match="is not a run ID"):
        store.parse_run_id(text)


@pytest.mark.parametrize(
    "origin",
    ["git@github.com:acme/every.call.git", "https://me:pw@github.com/acme/every.call/"],
)
def test_the_repository_is_the_checkouts_origin(github, tmp_path, monkeypatch, origin):
    for name, value in (github.variables | {"GH_REPO": ""}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    subprocess.run(["git", "init", "--quiet"], check=True)
    with pytest.raises(InputError, match="pass --repo OWNER/NAME"):
        connect(None, print)
    subprocess.run(["git", "remote", "add", "origin", "/srv/acme/copy"], check=True)
    with pytest.raises(InputError, match="pass --repo OWNER/NAME"):
        connect(None, print)
    subprocess.run(["git", "remote", "set-url", "origin", origin], check=True)
    assert connect(None, print).repository == "acme/every.call"


def test_the_command_downloads_the_latest_or_a_named_run(everycall, github, tmp_path):
    github.add_artifact(1, results(1))
    github.add_artifact(2, results(2))
    latest = everycall("download", cwd=tmp_path, env=github.variables)
    assert latest.stdout == "Wrote the results of run 2 to result\n"
    named = everycall("download", "--run-id", 1, "--json", cwd=tmp_path, env=github.variables)
    assert json.loads(named.stdout) == {"run_id": 1, "out": "result", "replaced": ["lib"]}
    assert (tmp_path / "result/lib/marker").read_text() == "1"


def test_the_command_refuses_a_zip_that_leads_outside(everycall, github, tmp_path):
    github.add_artifact(1, results(1) | {"../escaped": ""})
    done = everycall("download", cwd=tmp_path, env=github.variables)
    assert done.returncode == 2
    assert "'../escaped' could lead outside the results folder" in done.stderr
    assert [path.name for path in tmp_path.rglob("*")] == ["result"]
