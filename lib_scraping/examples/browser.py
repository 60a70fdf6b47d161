"""Runs a page's JavaScript in Chromium. The browser has no network: we fetch what it asks for."""

import contextlib
import os
import shutil
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from everycall.lib_scraping.examples.origin import Document, Origin, UnreadableError

if TYPE_CHECKING:
    from playwright.sync_api import BrowserContext, Playwright, Route

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
_FLAGS = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
_NEEDED = ("document", "script", "xhr", "fetch")
_MILLISECONDS = 30_000


class Browser:
    """Starts at the first page, and ends with `stack`. Without a browser it says so, once."""

    def __init__(
        self, origin: Origin, stack: contextlib.ExitStack, say: Callable[[str], None]
    ) -> None:
        self._origin, self._stack, self._say = origin, stack, say
        self._fetched: dict[str, Document] = {}

    def render(self, document: Document) -> str | None:
        """The page's HTML once its scripts have settled."""
        if not self._context:
            return None
        from playwright.sync_api import Error

        self._fetched[document.url.partition("#")[0]] = document
        with contextlib.suppress(Error), self._context.new_page() as page:
            with contextlib.suppress(Error):  # a page that polls for ever has still been drawn
                page.goto(document.url, wait_until="networkidle")
            # Unlike `content`, this gives up on a script that never yields.
            return page.inner_html("html")
        return None

    @cached_property
    def _context(self) -> "BrowserContext | None":
        try:
            from playwright.sync_api import Error, sync_playwright
        except ImportError:
            self._say("Pages are read without their JavaScript: install everycall's browser extra.")
            return None
        try:
            return self._launch(self._stack.enter_context(sync_playwright()))
        except Error as error:
            self._say(
                "Pages are read without their JavaScript: put Chromium on PATH, or its path in "
                f"EVERYCALL_CHROMIUM. {error.message.splitlines()[0]}"
            )
            return None

    def _launch(self, playwright: "Playwright") -> "BrowserContext":
        on_path = next(filter(None, map(shutil.which, _NAMES)), None)
        browser = playwright.chromium.launch(
            executable_path=os.environ.get("EVERYCALL_CHROMIUM") or on_path, args=_FLAGS
        )
        context = browser.new_context(service_workers="block", accept_downloads=False)
        context.set_default_timeout(_MILLISECONDS)
        context.route("**/*", self._answer)
        return context

    def _answer(self, route: "Route") -> None:
        url = route.request.url
        if route.request.method == "GET" and route.request.resource_type in _NEEDED:
            with contextlib.suppress(UnreadableError):
                document = self._fetched[url] = self._fetched.get(url) or self._origin.get(url)
                return route.fulfill(body=document.data, content_type=document.content_type)
        return route.abort()
