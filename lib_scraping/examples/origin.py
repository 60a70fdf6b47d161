"""Reads from one web origin, as far as its robots.txt allows."""

import time
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

import requests
from protego import Protego

from everycall.lib_scraping.files import decode

AGENT = "everycall"
MAX_PAGE_BYTES = 16 << 20

_SECONDS, _REDIRECTS, _LONGEST_DELAY = 30, 5, 30


class UnreadableError(Exception):
    """The message says why."""

    def __init__(self, why: str, status: int | None = None) -> None:
        super().__init__(why)
        self.status = status


@dataclass(frozen=True)
class Document:
    url: str
    """After any redirects."""
    content_type: str
    data: bytes

    @property
    def text(self) -> str:
        return decode(self.data)


class Origin:
    def __init__(self, url: str, session: requests.Session) -> None:
        self._origin, self._session = _origin_of(url), session
        self._robots = Protego.parse("")
        self._last_request = 0.0
        try:
            self._robots = Protego.parse(self.get(urljoin(url, "/robots.txt")).text)
        except UnreadableError as error:
            # RFC 9309: a missing file allows everything, and an unreachable one nothing.
            if not error.status or error.status >= 500:
                raise UnreadableError(f"its robots.txt is out of reach ({error})") from None

    def holds(self, url: str) -> bool:
        return _origin_of(url) == self._origin

    def get(self, url: str) -> Document:
        for _ in range(_REDIRECTS + 1):
            if not self.holds(url):
                raise UnreadableError(f"it leads to another site, {url}", 300)
            if not self._robots.can_fetch(url, AGENT):
                raise UnreadableError("the site's robots.txt forbids it")
            delay = min(self._robots.crawl_delay(AGENT) or 0, _LONGEST_DELAY)
            time.sleep(max(0, self._last_request + delay - time.monotonic()))
            self._last_request = time.monotonic()
            try:
                with self._session.get(
                    url,
                    headers={"User-Agent": AGENT},
                    timeout=_SECONDS,
                    stream=True,
                    allow_redirects=False,
                ) as response:
                    if not response.is_redirect:
                        return Document(url, *_content(response))
                    url = urljoin(url, response.headers["Location"])
            except (OSError, ValueError) as error:
                raise UnreadableError(f"the request failed with {type(error).__name__}") from None
        raise UnreadableError("it redirects without end", 300)


def _content(response: requests.Response) -> tuple[str, bytes]:
    if not response.ok:
        raise UnreadableError(f"HTTP {response.status_code}", response.status_code)
    data, deadline = bytearray(), time.monotonic() + 4 * _SECONDS
    for chunk in response.iter_content(1 << 12):
        data += chunk
        if len(data) > MAX_PAGE_BYTES or time.monotonic() > deadline:
            raise UnreadableError(f"it is too slow, or over {MAX_PAGE_BYTES >> 20} MiB")
    return response.headers.get("Content-Type", "text/html"), bytes(data)


def _origin_of(url: str) -> tuple[str, str | None, int] | None:
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return None
    # Parsers disagree on which host such an address names.
    return None if "\\" in parts.netloc else (parts.scheme, parts.hostname, port)
