import re
import signal
import subprocess
import sys

import pytest
import requests
from playwright.sync_api import expect

from everycall.analyzer.passes.dumps import Folder
from everycall.analyzer.passes.view.drawing import PART_NODES
from everycall.analyzer.passes.view.page import routes, standalone
from everycall.analyzer.web.server import Server
from everycall.passes import Node, Recorder
from tests.analyzer import reader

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
def viewer(request, page, tmp_path):
    if request.param == "served":
        return request.getfixturevalue("served")
    (tmp_path / "page.html").write_text(standalone(Folder(tmp_path).read()), encoding="utf-8")
    page.goto((tmp_path / "page.html").as_uri())
    return page


def test_browsing_clicking_and_comparing(viewer):
    expect(viewer.locator(".side .list a .clip")).to_have_text(["Fold", "Fuse", "Fold"])
    expect(viewer.locator(".node.good")).to_contain_text("+ Mul")
    expect(viewer.locator(".node.warn")).to_contain_text("\N{MINUS SIGN} Add")

    viewer.locator(".node.context").click()
    attributes = viewer.get_by_label("Selected node").locator("dd")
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
    expect(viewer.locator(".node.differs > text:first-of-type")).to_have_text(
        ["\N{MINUS SIGN} Relu", "+ ConvRelu", "\N{MINUS SIGN} Tanh", "+ ConvTanh"]
    )
    viewer.locator(".row.missing").click()
    expect(viewer.locator("[aria-label=target]")).to_contain_text("Nothing matches in this run.")
    viewer.get_by_label("Swap the runs").click()
    expect(viewer.locator(".row > .chip")).to_have_text(["=", "≠", "▸"])


def open_anew(page, state):
    reader.open_anew(page, f"{page.url.partition('#')[0]}#{state}")


def test_compare_marks_the_attributes_that_differ(write_dump, served):
    for run, axis in (("x", 0), ("y", 1)):
        write_dump(run, "Fold", 1, "-a:Sum", attrs={"axis": axis, "keep": True})
    open_anew(served, "page=compare&run=x&target=y")
    expect(served.locator(".row > .chip")).to_have_text(["="])
    expect(served.locator(".node.differs")).to_have_count(0)
    served.get_by_label("Compare attributes").check()
    served.get_by_role("link", name="axis 0 → 1").click()
    expect(served.locator(".node.differs.selected")).to_have_count(2)
    expect(served.locator("dd.differs")).to_have_text(["0y: 1", "1x: 0"])


def test_search_counts_its_matches_and_goes_through_every_tab(served):
    served.locator(".node.context").click()
    served.keyboard.press("/")
    served.keyboard.type("NEEDLE")
    expect(served.locator(".side .list a .clip")).to_have_text(["Fuse"])
    expect(served.locator(".node.hit")).to_contain_text("Conv")
    expect(served.get_by_label("Selected node")).to_be_hidden()

    served.get_by_role("searchbox").fill("mul")
    status = served.locator("header").get_by_role("status")
    expect(status).to_have_text("1 of 2 matches")
    expect(served.get_by_label("Graph type").locator("a")).to_have_text(["combined1", "schedule1"])
    served.keyboard.press("Enter")
    expect(status).to_have_text("2 of 2 matches")
    served.reload()
    expect(served.locator(".node")).to_have_class([re.compile("current")])
    served.keyboard.press("n")
    expect(status).to_have_text("1 of 2 matches")

    served.get_by_role("link", name="Compare").click()
    served.get_by_role("searchbox").fill("tanh")
    served.get_by_label("Previous match").click()
    expect(status).to_have_text("2 of 2 matches")
    expect(served.locator("[aria-label=target] .node.current")).to_contain_text("ConvTanh")


def test_search_finds_what_only_one_run_has(viewer):
    viewer.get_by_role("link", name="Compare").click()
    reader.type_slowly(viewer, [*"sub", "Enter"])
    reader.expect_readable(viewer.locator("[aria-label=ref] .node.current", has_text="Sub"))


def test_the_open_pass_outlasts_a_swap_a_search_and_back(served):
    title, selected = served.locator(".pane > .bar h2"), served.locator(".node.selected")
    served.get_by_role("link", name="Fuse").click()
    reader.type_slowly(served, "sub")
    expect(title).to_have_text("Fold")
    served.go_back()
    expect(title).to_have_text("Fuse")
    served.locator(".node").first.click()
    served.get_by_label("Run").press("Escape")
    expect(selected).to_have_count(0)
    served.go_back()
    expect(selected).to_contain_text("Conv")

    served.get_by_role("link", name="Compare").click()
    reader.type_slowly(served, "sub")
    reader.erase_slowly(served)
    expect(served.locator(".row[aria-current] > .chip")).to_have_text("◂")
    served.get_by_label("Swap the runs").click()
    expect(served.locator(".row[aria-current] > .chip")).to_have_text("▸")


def test_a_link_keeps_its_node_when_the_run_is_recorded_again(served, write_dump, tmp_path):
    def record(*chains):
        for old in tmp_path.glob("again-*"):
            old.unlink()
        for index, chain in enumerate(chains):
            write_dump("again", "Fold", index, chain)

    filler = " ".join(f"n{number}:Add" for number in range(40))
    record("-x:Neg", f"-root:Sqrt {filler}")
    open_anew(served, "run=again")
    served.get_by_label("Next sub-graph").click()
    reader.type_slowly(served, "sqrt")
    served.locator(".node.current").click()
    served.keyboard.press("+")
    address = reader.link(served)

    record("-y:Exp", "-v:View", "-x:Neg", f"{filler} -root:Sqrt")
    reader.open_anew(served, address, reader.NARROW)
    reader.expect_readable(served.locator(".node.selected", has_text="Sqrt"))
    record("-x:Neg", f"-v:View {filler}")
    reader.open_anew(served, address)
    expect(served.get_by_role("alert")).to_contain_text("no sub-graph “Sqrt root”")


@pytest.fixture
def activations(tmp_path):
    """Runs whose one pass does the same, to models that differ in a node that it leaves alone."""
    for run, operator in [("relu", "relu"), ("relu again", "relu"), ("gelu", "gelu")]:
        after = {"x": Node("input"), "y": Node(operator, ["x"])}
        with Recorder(tmp_path, run=run, model="net") as recorder:
            recorder.record("prune", after | {"dead": Node("neg", ["x"])}, after)


def test_no_difference_is_said_only_of_whole_graphs(activations, viewer):
    open_anew(viewer, "page=compare&run=relu&target=gelu")
    expect(viewer.locator(".findings")).to_have_text("The whole graphs differ: input and output.")
    expect(viewer.locator(".node.differs > text:first-of-type")).to_have_text(["relu", "gelu"])
    viewer.get_by_label("Target", exact=True).select_option("relu again")
    expect(viewer.locator(".findings")).to_contain_text("No difference in this model.")


def test_a_url_that_names_something_unknown_says_so(served):
    address = served.url.partition("#")[0]
    for key in ("page", "run", "model", "pass", "subgraph", "type", "part", "node"):
        served.goto(f"{address}#{key}=no-{key}")
        expect(served.get_by_role("alert")).to_contain_text(f"“no-{key}”")
        expect(served.locator(".node")).to_have_count(0)
    served.goto(f"{address}#page=compare&pass=Fuse&a=Conv+needle&b=9")
    expect(served.get_by_role("alert")).to_contain_text(
        "The pass Fuse of later has no sub-graph “9”"
    )


def test_a_long_list_of_operators_is_whole_in_a_narrow_window(write_dump, served):
    write_dump("long", "Fold", 1, " ".join(f"-n:Operator{number}" for number in range(16)))
    served.set_viewport_size({"width": 420, "height": 800})
    open_anew(served, "run=long")
    expect(served.locator(".operators")).to_contain_text("Operator15")
    fits = "(e) => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
    assert served.locator(".operators").evaluate(fits)
    assert served.evaluate("document.documentElement.scrollWidth") == 420


def test_a_moved_folder_and_dumps_one_folder_down_are_named(page, tmp_path):
    folder = tmp_path / "dumps"
    (folder / "below").mkdir(parents=True)
    (folder / "another").mkdir()
    (folder / "another/catalog.json").write_text("{}")
    next(tmp_path.glob("*.json")).rename(folder / "below/one.json")
    with Server(routes(Folder(folder))) as server:
        page.goto(server.url)
        expect(page.locator("main")).to_contain_text(f"has some: {folder / 'below'}")
        folder.rename(tmp_path / "moved")
        expect(page.locator("main")).to_contain_text(f"There is no folder {folder}")
        expect(page.get_by_role("alert")).to_have_count(0)
        page.goto("about:blank")


def test_a_saved_page_of_nine_runs_says_what_it_leaves_out(page, everycall, write_dump, tmp_path):
    for number in range(3, 10):
        write_dump(f"run{number}", "Fold", 1, "-a:Add")
    done = everycall("passes", "view", tmp_path, "--html", tmp_path / "page.html")
    assert (done.returncode, "compares run9 only with before" in done.stderr) == (0, True)
    address = (tmp_path / "page.html").as_uri()
    page.goto(f"{address}#page=compare&run=run9&target=later")
    expect(page.locator("main")).to_contain_text("compares run9 only with before")
    page.get_by_label("Target").select_option("before")
    expect(page.locator("main")).to_contain_text("Differences in 1 of 1 model")


def test_new_and_bad_dumps_appear_and_do_not_switch_the_run(served, write_dump, tmp_path):
    expect(served.locator(".side .list a")).to_have_count(3)
    write_dump("an earlier name", "Fold", 1, "-x:Neg")
    write_dump("before", "Late", 4, "-x:Neg")
    (tmp_path / "cut.json").write_text('{"run_name"')
    expect(served.locator(".side .list a").last).to_contain_text("Late")
    expect(served.locator(".notice.warn")).to_contain_text("cut.json")


def test_a_huge_graph_is_drawn_in_parts_and_search_opens_the_right_one(served, write_dump):
    write_dump(
        "huge", "Fold", 1, " ".join(f"-n{number}:Add" for number in range(2 * PART_NODES + 1))
    )
    open_anew(served, f"run=huge&q=n{2 * PART_NODES}")
    expect(served.locator(".node")).to_have_count(1)
    served.get_by_label("Part", exact=True).select_option("0")
    expect(served.locator(".node")).to_have_count(PART_NODES)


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
