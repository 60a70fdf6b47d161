import signal
import subprocess
import sys

import pytest
import requests
from playwright.sync_api import expect

from analyzer.passes.dumps import Folder
from analyzer.passes.view.drawing import PART_NODES
from analyzer.passes.view.viewer import routes
from analyzer.web.server import Server

MARKUP = "</script><img/src=x/onerror=alert(1)>"


@pytest.fixture(autouse=True)
def dumps(write_dump):
    for run in ("before", "later"):
        write_dump(run, "Fold", 1, f"{MARKUP}:Input -a:Add +b:Mul", attrs={"axis": MARKUP})
        write_dump(run, "Fold", 1, "+b:Mul", kind="schedule")
    write_dump("before", "Fuse", 2, "-needle:Conv -r:Relu +f:ConvRelu")
    write_dump("before", "Fold", 3, "-c:Sub")
    write_dump("later", "Fuse", 2, "-needle:Conv -r:Tanh +f:ConvTanh")


@pytest.fixture
def served(page, tmp_path):
    with Server(routes(Folder(tmp_path))) as server:
        page.goto(server.url)
        yield page
        page.goto("about:blank")


@pytest.fixture(params=["served", "standalone"])
def viewer(request, page, everycall, tmp_path):
    if request.param == "served":
        return request.getfixturevalue("served")
    done = everycall("passes", "view", tmp_path, "--html", tmp_path / "page.html")
    assert done.returncode == 0, done.stderr
    page.goto((tmp_path / "page.html").as_uri())
    return page


def test_browsing_clicking_and_comparing(viewer):
    expect(viewer.locator(".side .list a .clip")).to_have_text(["Fold", "Fuse", "Fold"])
    expect(viewer.locator(".node.good")).to_contain_text("+ Mul")
    expect(viewer.locator(".node.warn")).to_contain_text("\N{MINUS SIGN} Add")

    viewer.locator(".node.context").click()
    attributes = viewer.get_by_label("Node attributes").locator("dd")
    expect(attributes).to_have_text([MARKUP, "context", MARKUP])
    viewer.reload()
    expect(attributes).to_have_text([MARKUP, "context", MARKUP])

    viewer.get_by_role("link", name="schedule").click()
    expect(viewer.locator(".node")).to_have_count(1)
    viewer.get_by_label("Next sub-graph").click()
    expect(viewer.locator(".node")).to_contain_text("Sub")
    viewer.get_by_role("link", name="By pass").click()
    expect(viewer.locator(".side .list a")).to_have_text(["Fold2", "Fuse1"])

    viewer.get_by_role("link", name="Compare").click()
    expect(viewer.locator("tbody td")).to_have_text(["Fold", "2", "1", "1", "Fuse", "1", "1", "2"])
    expect(viewer.locator(".row > .chip")).to_have_text(["=", "≠", "◂"])
    expect(viewer.locator("[aria-label=ref] .node.good")).to_contain_text("ConvRelu")
    expect(viewer.locator("[aria-label=target] .node.good")).to_contain_text("ConvTanh")
    viewer.locator(".row.missing").click()
    expect(viewer.locator("[aria-label=target]")).to_contain_text("Nothing matches in this run.")
    viewer.get_by_label("Swap the runs").click()
    expect(viewer.locator(".row > .chip")).to_have_text(["=", "≠", "▸"])


def test_search_finds_passes_and_nodes(served):
    served.get_by_role("searchbox").fill("fold")
    expect(served.locator(".side .list a .clip")).to_have_text(["Fold", "Fold"])
    served.get_by_role("searchbox").fill("NEEDLE")
    expect(served.locator(".side .list a .clip")).to_have_text(["Fuse"])
    expect(served.locator(".node.hit")).to_contain_text("Conv")


def test_new_and_bad_dumps_appear_without_a_restart(served, write_dump, tmp_path):
    expect(served.locator(".side .list a")).to_have_count(3)
    write_dump("before", "Late", 4, "-x:Neg")
    (tmp_path / "cut.json").write_text('{"run_name"')
    expect(served.locator(".side .list a").last).to_contain_text("Late", timeout=20_000)
    expect(served.locator(".notice.warn")).to_contain_text("cut.json", timeout=20_000)


def test_a_huge_graph_is_drawn_in_parts_and_search_opens_the_right_one(served, write_dump):
    write_dump(
        "huge", "Fold", 1, " ".join(f"-n{number}:Add" for number in range(2 * PART_NODES + 1))
    )
    served.goto(f"{served.url.partition('#')[0]}#run=huge&q=n{2 * PART_NODES}")
    served.reload()
    expect(served.locator(".node")).to_have_count(1, timeout=20_000)
    served.get_by_label("Part", exact=True).select_option("0")
    expect(served.locator(".node")).to_have_count(PART_NODES, timeout=20_000)


def test_run_serves_the_routes_alone_until_interrupted(tmp_path):
    code = f"import everycall.passes as p; p.run(dump_dir={str(tmp_path)!r}, run_frontend=False)"
    # A shell that runs the tests in the background has them ignore SIGINT.
    code = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler); {code}"
    with subprocess.Popen(
        [sys.executable, "-c", code], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stderr.readline().split()[2]
            runs = requests.get(f"{url}api/runs").json()["runs"]
            assert [run["name"] for run in runs] == ["before", "later"]
            assert requests.get(url).status_code == 404
            missing = requests.get(f"{url}api/model?run=later")
            assert missing.json() == {"error": "The parameter 'model' is missing."}
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
