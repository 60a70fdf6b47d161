"""The report of a small real library, hosted alone, and used as a reader would."""

import functools
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from everycall.analyzer.report.site import write_report
from everycall.lib_scraping.observer import Observer
from tests.analyzer import reader
from tests.packages import write_package

FILES = {
    "shop/__init__.py": "",
    "shop/checks.py": """
        def check_size(x):
            if x.size == 0:
                raise ValueError("empty")

        def elsewhere():
            return 1
    """,
    "shop/ops/__init__.py": "from shop.ops.code import clip, lookup",
    "shop/ops/code.py": '''
        import numpy as np
        from shop.checks import check_size

        def clip(x):
            """>>> clip(np.array([1.0, 2.0, 3.0]))"""
            check_size(x)
            if hasattr(x, "mask"):
                return x.filled()
            return np.minimum(x, 9.0)

        def lookup(index, table):
            """>>> lookup(np.array([0, 1]), np.array([1.0, 2.0, 3.0]))"""
            return clip(table)[index]
    ''',
    "mine.py": """
        import numpy as np

        def loses_nan(call):
            return lambda *xs: call(*(np.where(np.isnan(x), x.dtype.type(0), x) for x in xs))
    """,
}


@pytest.fixture(scope="module")
def folder(everycall, tmp_path_factory):
    folder = write_package(tmp_path_factory.mktemp("shop"), FILES)
    check = ["check", "--samples", "--keep", "values", "--under", "mine:loses_nan"]
    for command, *more in ["scrape"], ["vary"], ["validate"], check:
        options = [*more, "--python", sys.executable, "-n", "1"]
        done = everycall(command, "shop.ops", *options, cwd=folder, env={"PYTHONPATH": str(folder)})
        assert done.returncode == (command == "check"), done.stderr
    return folder


@pytest.fixture(scope="module")
def url(folder, tmp_path_factory):
    site = tmp_path_factory.mktemp("host") / "site"
    shutil.copytree(write_report(folder / "result", Observer()).parent, site)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/index.html"
        server.shutdown()


def copied(page, buttons):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    texts = []
    for button in buttons.element_handles():
        button.dispatch_event("click")
        page.wait_for_function("(button) => button.textContent === 'Copied'", arg=button)
        texts.append(page.evaluate("navigator.clipboard.readText()"))
    return texts


# A process of its own for each script, without starting Python and NumPy each time.
RUN_EACH = """
import os, runpy, sys, numpy
for script in sys.argv[1:]:
    if not os.fork():
        os.dup2(2, 1)
        runpy.run_path(script, run_name="__main__")
        sys.exit()
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.fixture
def run(folder, tmp_path):
    def run_each(texts):
        scripts = [tmp_path / f"copied{number}.py" for number in range(len(texts))]
        for script, text in zip(scripts, texts, strict=True):
            script.write_text(text, encoding="utf-8")
        done = subprocess.run(
            [sys.executable, "-c", RUN_EACH, *scripts],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(folder)},
            capture_output=True,
            text=True,
        )
        return list(map(int, done.stdout.split())), done.stderr

    return run_each


def test_each_call_and_sample_that_is_copied_runs(page, url, run):
    page.goto(f"{url}#api=shop.ops.clip")
    expect(page.locator(".view")).to_contain_text("raises ValueError")
    texts = copied(page, page.get_by_role("button", name="Copy", exact=True))
    assert len(set(texts)) == 1 + page.locator("code.call").count() > 10
    codes, output = run(texts)
    assert codes == [0] * len(texts), output
    assert "Refused: ValueError('empty')" in output


def test_all_that_is_copied_of_a_finding_shows_its_bug(page, url, run):
    page.goto(f"{url}#api=shop.ops.clip")
    expect(page.locator("h2")).to_be_visible()
    own = copied(page, page.get_by_role("button", name="Copy reproducer"))
    page.locator(".view td a").first.click()
    expect(page.get_by_role("heading", name="Reproducer")).to_be_visible()
    # As on a host without HTTPS.
    page.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject() }")
    reproducer, text = copied(page, page.get_by_role("button", name="Copy"))
    scripts = [*own, reproducer, re.findall(r"```python\n(.*?)```", text, re.DOTALL)[-1]]
    codes, output = run(scripts)
    assert codes == [1] * len(scripts)
    assert len(re.findall(r"^AssertionError", output, re.MULTILINE)) == len(scripts), output


def test_an_api_whose_sample_differs_is_not_said_to_match(page, url):
    page.goto(f"{url}#view=checks")
    expect(page.locator(".view tbody tr").first.locator("td")).to_contain_text(
        ["loses_nan", "0", "2"]
    )
    expect(page.locator(".view .chip.good")).to_have_count(0)
    expect(page.locator(".list .chip")).to_have_text(["differs", "differs"])
    page.get_by_title("shop.ops.lookup").click()
    expect(page.locator(".title .chip.bad")).to_have_text("differs")
    expect(page.locator(".view")).to_contain_text("int64 with float64")


def test_validation_counts_only_the_library_itself(page, url):
    page.goto(f"{url}#view=validation")
    expect(page.locator(".tiles")).to_contain_text("100.0%of the 2 functions in shop.ops.code run")


def test_unreached_lines_stand_in_their_function_and_set_no_filter(page, url):
    page.goto(f"{url}#view=samples")
    page.get_by_role("link", name="ops/code.py").click()
    expect(page.locator(".source")).to_contain_text(re.compile(r"def clip\(x\):\d+ +check_size"))
    expect(page.locator(".missed")).to_contain_text("return x.filled()")
    expect(page.get_by_label("Library")).to_have_value("")


def test_a_graphs_node_outlasts_a_reload_and_leads_to_its_api(page, url):
    page.set_viewport_size(reader.NARROW)
    page.goto(url)
    reader.type_slowly(page, [*"S.lookup()", "Enter"])
    page.locator(".node", has_text="clip").click()
    page.reload()
    reader.expect_readable(page.locator(".node.selected", has_text="clip"))
    page.keyboard.press("Escape")
    expect(page.locator(".node.selected")).to_have_count(0)
    page.go_back()
    page.get_by_role("link", name="Go to shop.ops.clip").click()
    expect(page.locator("h2")).to_have_text("shop.ops.clip")
    expect(page.locator("h2")).to_be_in_viewport()
    assert page.evaluate("scrollY") == 0
