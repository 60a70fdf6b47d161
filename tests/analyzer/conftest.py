import re

import pytest
from playwright.sync_api import expect

# Pages poll every few seconds, and the machine may be busy.
expect.set_options(timeout=30_000)
# A pattern is matched beside the browser. A function would bring every request to this process.
OUTSIDE = re.compile(r"^[a-z]+://(?!/|(127\.0\.0\.1|localhost)(:\d+)?/)")


@pytest.fixture
def page(browser):
    """A browser tab. The test fails on a console error, an exception or a request that leaves."""
    problems = []

    def refuse(route):
        problems.append(f"outside request: {route.request.url}")
        route.abort()

    def note_errors(message):
        # The browser also logs requests that a stopped server drops, or that meet bad input.
        is_served = message.location["url"].startswith("http")
        unanswered = is_served and ("net::ERR_" in message.text or "status of 400" in message.text)
        if message.type == "error" and not unanswered:
            problems.append(f"console error: {message.text} ({message.location['url']})")

    context = browser.new_context(viewport={"width": 1360, "height": 820})
    context.route(OUTSIDE, refuse)
    tab = context.new_page()
    tab.on("console", note_errors)
    tab.on("pageerror", lambda error: problems.append(f"exception: {error.stack}"))
    yield tab
    context.close()
    assert not problems
