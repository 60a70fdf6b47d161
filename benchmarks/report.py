"""Times a report in Chromium: opening it, each key of a search, opening an API, and sorting.

    everycall report --out result && python benchmarks/report.py result/report/index.html

Each figure runs until the next frame is drawn.
"""

import argparse
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from playwright.sync_api import sync_playwright

_DRAWN = "ec.drawn().then(() => new Promise((go) => requestAnimationFrame(() => setTimeout(go))))"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    parser.add_argument("--search", default="conv2d")
    parser.add_argument(
        "--chromium",
        default=shutil.which("chromium"),
        help="its path, if Playwright has none of its own",
    )
    arguments = parser.parse_args()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=arguments.chromium).new_page()
        url = arguments.page.resolve().as_uri()

        def timed(action: Callable[[], object]) -> float:
            start = time.perf_counter()
            action()
            page.evaluate(_DRAWN)
            return time.perf_counter() - start

        def say(what: str, seconds: float) -> None:
            print(f"{what:32} {1000 * seconds:6.0f} ms")

        say("open the report", timed(lambda: page.goto(url)))
        print(f"  {page.get_by_role('status').inner_text()}")
        page.keyboard.press("/")
        keys = [timed(partial(page.keyboard.press, key)) for key in arguments.search]
        say("the slowest key of a search", max(keys))
        say("open the first result", timed(partial(page.keyboard.press, "Enter")))
        print(f"  {page.locator('h2').inner_text()}")
        say("list the APIs without a call", timed(lambda: page.goto(f"{url}#view=missing")))
        sort = "document.querySelector('th:last-child button')?.click()"
        say("sort them by reason", timed(lambda: page.evaluate(sort)))


if __name__ == "__main__":
    main()
