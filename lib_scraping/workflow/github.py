"""A client for one repository's part of GitHub's REST API."""

import contextlib
import hashlib
import itertools
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgspec
import requests

from everycall.lib_scraping.errors import InputError, StoppedError

Reply = TypeVar("Reply")

MAX_WAIT_SECONDS = 15 * 60
MAX_DOWNLOAD_BYTES = 4 << 30

_TRIES = 4
_TIMEOUT_SECONDS = 60
_REPOSITORY = re.compile(r"(?:.*[:/])?(\w[\w-]*/(?!\.+$)[\w.-]+?)(?:\.git)?/?", re.ASCII)
_TOKEN_ADVICE = "Set GH_TOKEN to a token with access to the repository, or run `gh auth login`."


class RefusedError(InputError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class _TransientError(Exception):
    """A failure that another try may not meet."""


class _RateLimitError(_TransientError):
    def __init__(self, seconds: float) -> None:
        super().__init__("the rate limit is reached")
        self.seconds = seconds


class GitHub:
    """Requests are repeated after a rate limit, a server error or a broken connection.

    Paths are relative to the repository. The token does not follow a redirect to another server.
    """

    def __init__(
        self, api: str, repository: str, token: str | None, say: Callable[[str], None]
    ) -> None:
        self.repository, self.say = repository, say
        self._base = f"{api.rstrip('/')}/repos/{repository}/"
        self._session = requests.Session()
        self._session.headers["Accept"] = "application/vnd.github+json"
        self._session.headers["X-GitHub-Api-Version"] = "2022-11-28"
        # Given as `auth`, since a password in ~/.netrc would replace a mere header.
        self._session.auth = lambda request: _authorised(request, token)

    def get(self, path: str, kind: type[Reply]) -> Reply | None:
        """None if there is no such thing."""
        try:
            return self.send("GET", path, kind)
        except RefusedError as refusal:
            if refusal.status == 404:
                return None
            raise

    def pages(self, path: str, kind: type[Reply], **query: str) -> Iterator[Reply]:
        for page in itertools.count(1):
            response = self._response("GET", path, params={**query, "per_page": 100, "page": page})
            yield _decoded(response, kind)
            if "next" not in response.links:
                return

    def send(self, method: str, path: str, kind: type[Reply], **options: Any) -> Reply:
        """`path` may also be a whole address that GitHub gave."""
        return _decoded(self._response(method, path, **options), kind)

    def delete(self, path: str) -> None:
        self._response("DELETE", path)

    def download(self, path: str, file: Path, digest: str | None, accept: str | None) -> None:
        def attempt() -> None:
            found = hashlib.sha256()
            headers = {"Accept": accept} if accept else {}
            response = self._once("GET", path, headers=headers, stream=True)
            with response, file.open("wb") as saved:
                for chunk in response.iter_content(1 << 20):
                    found.update(chunk)
                    saved.write(chunk)
                    if saved.tell() > MAX_DOWNLOAD_BYTES:
                        raise InputError(f"The download is over {MAX_DOWNLOAD_BYTES >> 30} GiB.")
            if digest and digest.startswith("sha256:") and digest[7:] != found.hexdigest():
                raise _TransientError("the download does not match its checksum")

        self._patiently(attempt)

    def _response(self, method: str, path: str, **options: Any) -> requests.Response:
        return self._patiently(lambda: self._once(method, path, **options))

    def _patiently(self, attempt: Callable[[], Reply]) -> Reply:
        tries = 0
        while True:
            tries += 1
            try:
                return attempt()
            except _RateLimitError as limit:
                if limit.seconds > MAX_WAIT_SECONDS or tries == _TRIES:
                    raise StoppedError(
                        "GitHub's rate limit is reached. Run this again in "
                        f"{limit.seconds // 60 + 1:.0f} min. With a token the limit is higher."
                    ) from None
                cause, seconds = str(limit), limit.seconds
            except (_TransientError, requests.RequestException) as error:
                # The text of requests' errors holds the address, which for a download is signed.
                cause = str(error) if isinstance(error, _TransientError) else type(error).__name__
                seconds = 3 ** (tries - 1)
                if tries == _TRIES:
                    raise InputError(
                        f"No good answer from {self._base} in {tries} tries ({cause}). "
                        "Check the connection, and run this again."
                    ) from None
            self.say(f"GitHub: {cause}. Trying again in {seconds:.0f} s")
            time.sleep(seconds)

    def _once(self, method: str, path: str, **options: Any) -> requests.Response:
        url = path if "://" in path else self._base + path
        response = self._session.request(method, url, timeout=_TIMEOUT_SECONDS, **options)
        status = response.status_code
        if response.ok:
            return response
        if status >= 500:
            raise _TransientError(f"status {status}")
        reason = response.reason
        with contextlib.suppress(ValueError, LookupError, TypeError):
            reason = str(response.json()["message"])[:300]
        if status == 429 or (status == 403 and _is_rate_limit(response, reason)):
            raise _RateLimitError(_seconds_to_wait(response))
        advice = f" {_TOKEN_ADVICE}" if status in (401, 403, 404) else ""
        raise RefusedError(
            status, f"GitHub answered {status} ({reason}) to {method} {url}.{advice}"
        )


def connect(repository: str | None, say: Callable[[str], None]) -> GitHub:
    """Fill in what is not given from a runner's variables, else from git and gh."""
    named = repository or _variable("GH_REPO", "GITHUB_REPOSITORY")
    named = named or _origin()
    if not named:
        raise InputError("Name the repository that runs the workflow: pass --repo OWNER/NAME.")
    if not (match := _REPOSITORY.fullmatch(named.strip())):
        raise InputError("That is not a GitHub repository. Pass --repo OWNER/NAME.")
    api = _variable("GITHUB_API_URL") or "https://api.github.com"
    host = urlsplit(api).netloc.removeprefix("api.")
    token = _variable("GH_TOKEN", "GITHUB_TOKEN") or _output("gh", "auth", "token", "-h", host)
    if token and not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"The GitHub token holds a space or an odd character. {_TOKEN_ADVICE}")
    return GitHub(api, match[1], token, say)


def _origin() -> str | None:
    """None for a clone of a folder, whose path would read like OWNER/NAME."""
    address = _output("git", "remote", "get-url", "origin") or ""
    return address if re.match(r"(?!file:)[^/]+:", address) else None


def _variable(*names: str) -> str | None:
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), None)


def _output(*command: str) -> str | None:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return None


def _authorised(request: requests.PreparedRequest, token: str | None) -> requests.PreparedRequest:
    if token:
        request.headers["Authorization"] = f"Bearer {token}"
    return request


def _decoded(response: requests.Response, kind: type[Reply]) -> Reply:
    try:
        return msgspec.json.decode(response.content, type=kind)
    except msgspec.DecodeError as error:
        raise InputError(f"{response.url} did not answer as GitHub does: {error}.") from None


def _is_rate_limit(response: requests.Response, reason: str) -> bool:
    is_spent = response.headers.get("x-ratelimit-remaining") == "0"
    return is_spent or "retry-after" in response.headers or "rate limit" in reason.lower()


def _seconds_to_wait(response: requests.Response) -> float:
    """GitHub asks for a minute when it names no time."""
    after, reset = (response.headers.get(n, "") for n in ("retry-after", "x-ratelimit-reset"))
    if after.isdecimal():
        return int(after)
    if reset.isdecimal() and response.headers.get("x-ratelimit-remaining") == "0":
        return max(int(reset) - time.time(), 0) + 1
    return 60
