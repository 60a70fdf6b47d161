"""Times a report in Chromium: opening it, each key of a search, opening an API, and sorting.

    everycall report --out result && python benchmarks/report.py result/report/index.html

Each figure runs until the next frame is drawn. CPU time is that of the page's own thread, which
other work on the machine does not lengthen.
"""

import argparse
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
    parser.add_argument("--chromium", help="its path, if Playwright has none of its own")
    arguments = parser.parse_args()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=arguments.chromium).new_page()
        url = arguments.page.resolve().as_uri()
        # The tab's process changes with its first file, and so would the counters.
        page.goto(url.replace("index.html", "static/report.css"))
        devtools = page.context.new_cdp_session(page)

        def timed(action: Callable[[], object]) -> tuple[float, float]:
            devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
            start = time.perf_counter()
            action()
            page.evaluate(_DRAWN)
            wall = time.perf_counter() - start
            metrics = devtools.send("Performance.getMetrics")["metrics"]
            devtools.send("Performance.disable")
            return next(m["value"] for m in metrics if m["name"] == "TaskDuration"), wall

        def say(what: str, times: tuple[float, float]) -> None:
            print(f"{what:32} {1000 * times[0]:5.0f} ms of CPU {1000 * times[1]:6.0f} ms in all")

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
