"""One HTTP request for a chat completion, and what its reply means."""

import email.utils
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import requests
import urllib3

from lib_scraping.llm.endpoint import KEY_VARIABLE, Endpoint

MAX_REPLY_BYTES = 8 << 20

# Some services use the same words for a limit by the minute, and then say when to retry.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|credit|fund|balance)|exceeded your current quota(?!.{0,2000}retry)"
    r"|credit balance|billing_hard_limit|out of (points|credits)",
    re.IGNORECASE | re.DOTALL,
)
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|prompt is too long", re.IGNORECASE)


@dataclass(frozen=True)
class Completion:
    text: str
    is_cut: bool
    """Whether it ended at the token limit."""
    tokens: int | None
    """What the server counted for the prompt and the answer together."""


@dataclass(frozen=True)
class Trouble:
    kind: Literal["passing", "rejected", "too long", "lasting"]
    """The same request may work later, will not work, is too long to work, or none will work."""
    message: str
    retry_after: float | None = None


def exchange(
    endpoint: Endpoint, body: Mapping[str, object], seconds: float
) -> Completion | Trouble:
    """Post a request and allow `seconds` for the whole reply. What comes back holds no key."""

    def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
        if endpoint.key:
            request.headers["Authorization"] = f"Bearer {endpoint.key}"
        return request

    deadline = time.monotonic() + seconds
    try:
        with requests.post(
            endpoint.url,
            json=body,
            auth=authorize,  # a mere header would lose to ~/.netrc
            timeout=seconds,
            stream=True,
            allow_redirects=False,
        ) as response:
            text = endpoint.redacted(_read(response, deadline))
    except (TimeoutError, requests.Timeout, urllib3.exceptions.ReadTimeoutError):
        return Trouble("passing", f"no reply within {seconds:g} s")
    except requests.exceptions.SSLError:
        return Trouble("lasting", f"no trusted TLS connection to {endpoint.host}")
    except (OSError, ValueError, urllib3.exceptions.HTTPError):
        return Trouble("passing", f"the connection to {endpoint.host} failed")
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        document = None
    completion = _completion(document) if response.status_code == 200 else None
    return completion or _trouble(response, text, document)


def _read(response: requests.Response, deadline: float) -> str:
    """A reply that trickles in never trips the socket's own time-out."""
    data = bytearray()
    while len(data) < MAX_REPLY_BYTES and (chunk := response.raw.read1(1 << 16, True)):
        if time.monotonic() > deadline:
            raise TimeoutError
        data += chunk
    return data.decode("utf-8-sig", errors="replace")


def _completion(document: Any) -> Completion | None:
    match document:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            content = message.get("content")
        case _:
            return None
    parts = content if isinstance(content, list) else [{"text": content}]
    texts = (part.get("text") for part in parts if isinstance(part, dict))
    text = "".join(text for text in texts if isinstance(text, str))
    tokens = None
    match document.get("usage"):
        case {"total_tokens": int(total)} if total > 0:
            tokens = total
        case {"prompt_tokens": int(asked), "completion_tokens": int(written)} if asked > 0:
            tokens = asked + max(written, 0)
    is_cut = choice.get("finish_reason") == "length"
    return Completion(text.encode(errors="replace").decode(), is_cut, tokens)


def _trouble(response: requests.Response, text: str, document: Any) -> Trouble:
    status = response.status_code
    match document:
        case {"error": {"message": str(words)}} | {"error": str(words)} | {"detail": str(words)}:
            pass
        case _ if status == 200:
            words = (
                "the reply is not whole JSON" if document is None else "the reply has no choices"
            )
        case _:
            words = text
    said = f"HTTP {status}: {' '.join(words[:1000].split())[:300] or response.reason}"
    if status == 402 or _NO_CREDIT.search(text):
        return Trouble("lasting", f"the quota is spent ({said})")
    if status in (401, 403):
        return Trouble("lasting", f"the key was refused; check {KEY_VARIABLE} ({said})")
    if status in (404, 405) or 300 <= status < 400:
        return Trouble("lasting", f"check --llm-url and --llm-model ({said})")
    if status == 413 or (status != 429 and _TOO_LONG.search(text)):
        return Trouble("too long", said)
    if status in (200, 408, 409, 425, 429) or status >= 500:
        return Trouble("passing", said, _retry_after(response.headers.get("Retry-After", "")))
    return Trouble("rejected", said)


def _retry_after(header: str) -> float | None:
    """The header gives seconds or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", header.strip()):
        return float(header)
    try:
        return max(0.0, email.utils.parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None
