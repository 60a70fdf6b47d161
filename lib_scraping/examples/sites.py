"""Walks a documentation site, nearest pages first, and collects each page's code."""

import contextlib
import heapq
import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from urllib.parse import urljoin, urlsplit

import requests

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.examples.browser import Browser
from everycall.lib_scraping.examples.formats import READERS, as_cells, cells_in
from everycall.lib_scraping.examples.markup import Page, read_page
from everycall.lib_scraping.examples.origin import Document, Origin, UnreadableError
from everycall.lib_scraping.examples.repositories import without_password
from everycall.lib_scraping.examples.script import Script

# Sphinx repeats each page under `_sources`, and shows the library's own code under `_modules`.
_NOT_A_PAGE = re.compile(
    r"/_(modules|sources|static|images)/"
    r"|\.(png|jpe?g|gif|svg|webp|ico|mp4|pdf|epub|zip|gz|whl|css|js|json|xml|inv)$",
    re.IGNORECASE,
)
_FRUITLESS_RENDERINGS = 4
"""After so many in a row, only pages that look unfinished are rendered."""
_SHELL_LENGTH = 200
_PAGES_A_NOTE = 25


def read_site(start: str, limit: int, say: Callable[[str], None]) -> list[Script]:
    """The scripts of at most `limit` pages. Raises `InputError` if the first cannot be read."""
    with contextlib.ExitStack() as stack:
        try:
            origin = Origin(start, stack.enter_context(requests.Session()))
            first = origin.get(start)
        except UnreadableError as error:
            raise InputError(without_password(f"Cannot read {start}: {error}.")) from None
        return list(_Walk(origin, Browser(origin, stack, say), say).scripts(first, limit))


class _Walk:
    def __init__(self, origin: Origin, browser: Browser, say: Callable[[str], None]) -> None:
        self._origin, self._browser, self._say = origin, browser, say
        self._fruitless = 0

    def scripts(self, first: Document, limit: int) -> Iterator[Script]:
        folder, seen = urljoin(first.url, "."), {first.url}
        waiting = [(False, 0, first.url)]
        unread = []
        for count in range(1, limit + 1):
            *_, url = heapq.heappop(waiting)
            try:
                cells, links = self._read(first if count == 1 else self._origin.get(url))
            except (UnreadableError, ValueError, RecursionError) as error:
                unread.append(f"{urlsplit(url).path} ({error})")
                cells, links = (), []
            if cells:
                yield Script(urlsplit(url).path, cells)
            for link in links:
                if link not in seen:
                    seen.add(link)
                    heapq.heappush(waiting, (not link.startswith(folder), len(seen), link))
            if not waiting:
                break
            if count % _PAGES_A_NOTE == 0:
                self._say(f"  {count} pages read, {len(waiting):,} more known")
        if waiting:
            self._say(f"Stopped at {limit} pages; --examples-pages allows more.")
        if unread:
            self._say(f"Pages not read: {len(unread)}, such as {unread[0]}")

    def _read(self, document: Document) -> tuple[tuple[str, ...], list[str]]:
        if "html" not in document.content_type:
            suffix = PurePosixPath(urlsplit(document.url).path).suffix.lower()
            return cells_in(document.text, suffix) if suffix in READERS else (), []
        page = self._finished(document, read_page(document.text))
        links = (self._address(document.url, page.base, link) for link in page.links)
        return as_cells(page.blocks), [link for link in links if link]

    def _finished(self, document: Document, page: Page) -> Page:
        """The page as a reader sees it. Most sites have scripts, and few need them."""
        is_shell = page.text_length < _SHELL_LENGTH or not all(map(str.strip, page.blocks))
        if not page.has_scripts or not (is_shell or self._fruitless < _FRUITLESS_RENDERINGS):
            return page
        html = self._browser.render(document)
        rendered = read_page(html) if html else page
        has_more = set(as_cells(rendered.blocks)) - set(as_cells(page.blocks))
        self._fruitless = 0 if has_more else self._fruitless + 1
        return rendered

    def _address(self, here: str, base: str, link: str) -> str | None:
        try:
            parts = urlsplit(urljoin(urljoin(here, base), link.strip()))
        except ValueError:
            return None
        # `#/guide` is a page of a site that draws itself. Any other fragment is a place on a page.
        route = parts.fragment.partition("?")[0] if parts.fragment.startswith("/") else ""
        url = parts._replace(fragment=route).geturl()
        return url if self._origin.holds(url) and not _NOT_A_PAGE.search(parts.path) else None
