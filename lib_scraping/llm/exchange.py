"""One HTTP request for a chat completion, and what its reply means."""

from __future__ import annotations

import email.utils
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from everycall.lib_scraping.llm.endpoint import KEY_VARIABLE, Endpoint

if TYPE_CHECKING:
    import requests

MAX_REPLY_BYTES = 8 << 20


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.DOTALL)


# Gemini has the same words for its limits by the minute and by the day. Both say when to retry,
# and only the quota's name tells them apart.
_NO_CREDIT = _words(
    r"insufficient[_ ](quota|credit|fund|balance)|exceeded your current quota(?!.{0,4000}retry)"
    r"|credit balance|billing_hard_limit|out of (points|credits)|quotaId\W+\w*PerDay"
)
_BAD_KEY = _words(r"API key (not valid|expired)|pass a valid API key")  # Gemini's, with a 400
_DELAY = _words(r'"retryDelay": *"(\d+(?:\.\d+)?)s"|(?:retry|try again) in (\d+(?:\.\d+)?)s')
_TOO_LONG = _words(r"context[_ ](length|size|window)|prompt is too long|input token count")
_LIMIT = r"max_(completion_|new_)?tokens"
_ABOUT_THE_ANSWER = _words(rf"{_LIMIT}|completion|output tokens")
_LIMIT_TOO_HIGH = _words(
    rf"{_LIMIT}.{{0,80}}(too large|be greater than max_|less than|at most|<=|exceed|\d > \d)"
)
_LIMIT_REACHED = _words(r"output limit was reached|with higher max_")
_LIMIT_FIELD = _words(_LIMIT)
_UNKNOWN = _words(r"unsupported|not (supported|permitted|allowed)|unrecogni|unknown|instead")


@dataclass(frozen=True)
class Completion:
    text: str
    is_cut: bool
    """Whether it ended at the token limit."""
    tokens: int | None = None
    """What the server counted for the prompt and the answer together."""
    has_thought: bool = False
    """Whether the server says that tokens went on reasoning that `text` does not show."""


@dataclass(frozen=True)
class Trouble:
    kind: Literal["passing", "rejected", "too long", "no room", "unknown field", "lasting"]
    """
    passing: the same request may work later.
    rejected: this request will not work.
    too long: the prompt alone is more than the model takes.
    no room: the token limit is more than the model can write, at all or after this prompt.
    unknown field: the server wants the token limit under its other name.
    lasting: no request will work.
    """
    message: str
    retry_after: float | None = None


def exchange(
    endpoint: Endpoint, body: Mapping[str, object], seconds: float
) -> Completion | Trouble:
    """Post a request and allow `seconds` for the whole reply. What comes back holds no key."""
    import requests  # slow to import, and most runs ask no model
    import urllib3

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
    if response.status_code == 400 and _LIMIT_REACHED.search(text):  # OpenAI's way to cut a reply
        return Completion("", is_cut=True)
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
            pass
        case {"choices": [{"finish_reason": "length"} as choice, *_]}:
            message = {}  # Gemini sends none if it never got past thinking
        case _:
            return None
    content = message.get("content")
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
    has_thought = _has_thought(message, document.get("usage"))
    return Completion(text.encode(errors="replace").decode(), is_cut, tokens, has_thought)


def _has_thought(message: dict[str, object], usage: object) -> bool:
    match usage:
        case {"completion_tokens_details": {"reasoning_tokens": int(thought)}} if thought > 0:
            return True
        case {"prompt_tokens": int(asked), "completion_tokens": int(shown), "total_tokens": int(n)}:
            if n > asked + shown:  # Gemini counts its thinking in the total alone
                return True
    return bool(message.get("reasoning_content") or message.get("reasoning"))


def _trouble(response: requests.Response, text: str, document: Any) -> Trouble:
    status = response.status_code
    match document[0] if document and isinstance(document, list) else document:  # Gemini's list
        case {"error": {"message": str(words)}} | {"error": str(words)}:
            pass
        case {"detail": str(words)} | {"message": str(words)}:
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
    if status in (401, 403) or _BAD_KEY.search(text):
        return Trouble("lasting", f"the key was refused; check {KEY_VARIABLE} ({said})")
    if status in (404, 405) or 300 <= status < 400:
        return Trouble("lasting", f"check --llm-url and --llm-model ({said})")
    if status == 413 or (status != 429 and _TOO_LONG.search(text)):
        return Trouble("no room" if _ABOUT_THE_ANSWER.search(words) else "too long", said)
    if status in (200, 408, 409, 425, 429) or status >= 500:
        return Trouble("passing", said, _retry_after(response.headers.get("Retry-After", ""), text))
    if _LIMIT_FIELD.search(words) and _UNKNOWN.search(words):
        return Trouble("unknown field", said)
    return Trouble("no room" if _LIMIT_TOO_HIGH.search(words) else "rejected", said)


def _retry_after(header: str, text: str) -> float | None:
    """The header gives seconds or a date. Gemini has none, and gives seconds in the body."""
    if re.fullmatch(r"\d+(\.\d+)?", header.strip()):
        return float(header)
    try:
        return max(0.0, email.utils.parsedate_to_datetime(header).timestamp() - time.time())
    except (ValueError, OverflowError):
        return max((float(field or words) for field, words in _DELAY.findall(text)), default=None)
