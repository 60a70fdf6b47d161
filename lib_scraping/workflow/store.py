"""Where results wait between runs: each run's artifact, and a copy of it in a release.

An artifact lasts 90 days at most, which is less than the time between two scheduled runs.
"""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.workflow import archive
from everycall.lib_scraping.workflow.github import GitHub, RefusedError

ARTIFACT = "scrape-artifacts"
RELEASE = "scrape-results"
COPIES_KEPT = 20

_ASSET = re.compile(rf"{ARTIFACT}-(?P<run>\d+)-\d+\.zip")
# Only someone with write access can start these. A fork's pull request cannot, even indirectly.
_TRUSTED_EVENTS = ("schedule", "workflow_dispatch", "push")


class _Origin(Struct):
    id: int
    repository_id: int
    head_repository_id: int | None = None


class _Artifact(Struct):
    id: int
    name: str
    expired: bool
    created_at: datetime
    digest: str | None = None
    workflow_run: _Origin | None = None


class _Artifacts(Struct):
    artifacts: list[_Artifact]


class _Run(Struct):
    event: str


class _Release(Struct):
    id: int
    upload_url: str


class _Asset(Struct):
    id: int
    name: str
    state: str
    created_at: datetime
    digest: str | None = None


@dataclass(frozen=True)
class Copy:
    """The results of one run, in one of the two places."""

    run_id: int
    created: datetime
    path: str
    digest: str | None
    is_artifact: bool

    def __str__(self) -> str:
        place = "its artifact" if self.is_artifact else f"the release {RELEASE}"
        return f"run {self.run_id} of {self.created:%Y-%m-%d}, from {place}"


def parse_run_id(text: str) -> int | None:
    """A run's number or the address of its page. None stands for the latest."""
    if text.strip().lower() in ("", "none", "latest"):
        return None
    match = re.fullmatch(r"(?:\S+/actions/runs/|#)?([0-9]{1,19})(?:[/?#]\S*)?", text.strip())
    if not match:
        raise InputError(f"{text[:80]!r} is not a run ID: the number after /actions/runs/.")
    return int(match[1])


def find(github: GitHub, run_id: int | None) -> Copy | None:
    """The newest trusted copy, or None if there is none. A run that is named must have one."""
    copies = sorted(
        [*_artifacts(github), *_release_copies(github)],
        key=lambda copy: (copy.created, copy.run_id),
        reverse=True,
    )
    for copy in copies:
        if run_id in (None, copy.run_id) and (not copy.is_artifact or _is_trusted(github, copy)):
            return copy
    if run_id is None:
        return None
    if github.get(f"actions/runs/{run_id}", _Run) is None:
        raise InputError(
            f"There is no run {run_id} in {github.repository}. Give the number after "
            "/actions/runs/ in the run's address, or none for the latest scrape."
        )
    raise InputError(
        f"Run {run_id} has no results to restore: it uploaded no {ARTIFACT}, they have expired, "
        "or it is a pull request's. Give another run, or none for the latest scrape."
    )


def restore(github: GitHub, copy: Copy, out: Path) -> list[str]:
    """Download and unpack. Returns the names in `out` that this replaced."""
    github.say(f"Downloading the results of {copy}")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            file = Path(scratch, "results.zip")
            accept = None if copy.is_artifact else "application/octet-stream"
            github.download(copy.path, file, copy.digest, accept)
            return archive.unpack(file, out)
    except OSError as error:
        raise InputError(f"Cannot write to {error.filename or out}: {error.strerror}.") from None


def keep(github: GitHub, results: Path, run_id: int, attempt: int) -> None:
    """Add a copy to the release. Only then are the oldest ones deleted."""
    if not results.is_dir():
        raise InputError(f"There are no results in {results} to keep.")
    release = _release(github) or _create_release(github)
    name = f"{ARTIFACT}-{run_id}-{attempt}.zip"
    with tempfile.TemporaryDirectory() as scratch:
        archive.pack(results, Path(scratch, name))
        content = Path(scratch, name).read_bytes()
    try:
        _upload(github, release, name, content)
    except RefusedError as refusal:
        # An upload that broke off leaves an empty asset behind, which holds on to the name.
        in_the_way = [asset for asset in _assets(github, release) if asset.name == name]
        if refusal.status != 422 or not in_the_way:
            raise
        github.delete(f"releases/assets/{in_the_way[0].id}")
        _upload(github, release, name, content)
    github.say(f"Kept {name} in the release {RELEASE}")
    copies = sorted(_release_copies(github), key=lambda copy: copy.created)
    for copy in copies[:-COPIES_KEPT]:
        github.delete(copy.path)


def _artifacts(github: GitHub) -> Iterator[Copy]:
    """GitHub promises no order, so every page is read."""
    for page in github.pages("actions/artifacts", _Artifacts, name=ARTIFACT):
        for artifact in page.artifacts:
            run = artifact.workflow_run
            is_ours = run and run.head_repository_id == run.repository_id
            if run and is_ours and artifact.name == ARTIFACT and not artifact.expired:
                path = f"actions/artifacts/{artifact.id}/zip"
                yield Copy(run.id, artifact.created_at, path, artifact.digest, is_artifact=True)


def _is_trusted(github: GitHub, copy: Copy) -> bool:
    run = github.get(f"actions/runs/{copy.run_id}", _Run)
    return run is not None and run.event in _TRUSTED_EVENTS


def _release(github: GitHub) -> _Release | None:
    return github.get(f"releases/tags/{RELEASE}", _Release)


def _create_release(github: GitHub) -> _Release:
    fields = {
        "tag_name": RELEASE,
        "name": "Scrape results",
        "body": "The results of the latest scrapes. The next one continues from the newest.",
        "prerelease": True,
    }
    return github.send("POST", "releases", _Release, json=fields)


def _assets(github: GitHub, release: _Release) -> list[_Asset]:
    pages = github.pages(f"releases/{release.id}/assets", list[_Asset])
    return [asset for page in pages for asset in page]


def _release_copies(github: GitHub) -> Iterator[Copy]:
    release = _release(github)
    for asset in _assets(github, release) if release else ():
        if (match := _ASSET.fullmatch(asset.name)) and asset.state == "uploaded":
            path = f"releases/assets/{asset.id}"
            yield Copy(int(match["run"]), asset.created_at, path, asset.digest, is_artifact=False)


def _upload(github: GitHub, release: _Release, name: str, content: bytes) -> None:
    url, headers = release.upload_url.partition("{")[0], {"Content-Type": "application/zip"}
    github.send("POST", url, _Asset, params={"name": name}, data=content, headers=headers)
