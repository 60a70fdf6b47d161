"""Every view in a real browser, served by `trace view` and by a real TensorBoard."""

import re
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect

from everycall.analyzer.traces import loading
from everycall.analyzer.traces.view import app
from everycall.analyzer.traces.view.monitor import Monitor
from everycall.analyzer.web.server import Server
from tests.analyzer import reader

MARKUP = "<img src=x onerror=alert(1)>"
SERVERS = {
    "alone": ["everycall", "trace", "view"],
    "tensorboard": [
        "tensorboard.main",
        "--host=127.0.0.1",
        "--port=0",
        "--load_fast=false",
        "--logdir",
    ],
}

expect.set_options(timeout=15_000)


@contextmanager
def serving(kind, log):
    command = [sys.executable, "-m", *SERVERS[kind], log]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            urls = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in server.stderr)
            yield next(filter(None, urls))[0]
        finally:
            server.send_signal(signal.SIGTERM)


@pytest.fixture(scope="module")
def log(new_trace, gloo_log, straggler_log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    for run, wait in [("Ring", 400), ("Tree", 200)]:
        new_trace().gpu_step(1, wait=wait, layer=MARKUP).save(folder / run / "w.pt.trace.json")
    (folder / "gloo").symlink_to(gloo_log / "small_buckets")
    (folder / "slow").symlink_to(straggler_log / "data_2")
    deep = new_trace().range("ProfilerStep#1", 0, 9000)
    for index in range(200):
        deep.add(f"aten::op{index % 7}", 20 * index, 10)
        deep.node(f"Op{index}Backward0", 4500 + 20 * index, 10)
    deep.save(folder / "deep" / "trace.json")
    (folder / "Ring" / "<b>bad.pt.trace.json").write_text("no")
    return folder


@pytest.fixture(scope="module")
def alone(log):
    with serving("alone", log) as url:
        yield url


def right_edge(element):
    box = element.bounding_box()
    return box["x"] + box["width"]


def state(page):
    return dict(parse_qsl(urlsplit(page.url).fragment))


def go_through_every_view(view):
    def open_tab(name):
        view.get_by_role("link", name=name, exact=True).click()

    expect(view.locator("select[name=run] option")).to_have_text(
        ["Ring", "Tree", "deep", "gloo", "slow"]
    )
    expect(view.locator(".notice.bad")).to_contain_text("<b>bad.pt.trace.json")
    expect(view.locator(".report")).to_contain_text(MARKUP)

    view.get_by_role("link", name="step 1").first.click()
    expect(view.locator(".slice.communication")).to_have_count(3)
    view.locator(".slice.computation").first.hover()
    expect(view.get_by_role("tooltip")).to_contain_text(MARKUP)
    expect(view.get_by_role("tooltip")).to_contain_text("0.100 ms (1.37 of 10)")
    exposed, whole = view.locator(".shade.hatched"), view.locator(".slice.communication rect").last
    assert right_edge(exposed) == pytest.approx(right_edge(whole), abs=2)

    open_tab("DAG")
    expect(view.locator(".node.communication.critical")).to_contain_text(
        ["broadcast", "all_reduce"]
    )
    expect(view.locator(".node").first).to_contain_text(MARKUP[:20])
    short, long = (rect.bounding_box() for rect in view.locator(".node.warn rect").all()[1:])
    assert long["width"] > short["width"] and long["height"] > short["height"]

    open_tab("Communication")
    view.get_by_role("checkbox", name="gloo").uncheck()
    view.get_by_role("checkbox", name="slow").uncheck()
    cells = view.get_by_role("row").filter(has_text="all_reduce_1").get_by_role("cell")
    expect(cells).to_contain_text(["1", "kernels", "0.4008.0 KiB at 19.5 MiB/s", "fastest0.200"])

    open_tab("Operators")
    view.get_by_role("button", name=MARKUP).click()
    view.get_by_role("button", name="cudaLaunchKernel").click()
    expect(view.get_by_role("row").filter(has_text="gemm")).to_contain_text("0.100")
    view.get_by_role("searchbox").fill("MSE_BACK")
    expect(view.locator("tbody tr")).to_have_count(5)

    view.locator("select[name=run]").select_option("gloo")
    open_tab("Runtime")
    expect(view.locator(".slice.band")).to_have_count(4)
    expect(view.locator(".report")).to_contain_text("gloo:all_reduce")

    view.locator("select[name=run]").select_option("slow")
    open_tab("Ranks")
    expect(view.locator(".verdict")).to_contain_text(re.compile("for rank 2 .* in loading data"))
    expect(view.locator(".slice.communication")).to_have_count(4 * 3)
    expect(view.locator(".names a").last).to_have_text("rank 3 · trace_rank3")
    expect(view.locator("img, b")).to_have_count(0)


def test_every_view_alone(page, alone):
    page.goto(alone)
    go_through_every_view(page)


def test_every_view_inside_tensorboard(page, log):
    with serving("tensorboard", log) as url:
        page.goto(url + "#everycall", timeout=180_000)
        view = page.frame_locator("iframe")
        go_through_every_view(view)
        view.locator("select[name=step]").select_option("4")
        view.locator(".names a").last.click()
        page.go_back()
        expect(view.locator(".verdict")).to_be_visible()
        page.go_forward()
        page.reload(timeout=180_000)
        expect(view.locator(".slice.band").first).to_be_visible()
        expect(view.locator("select[name=step]")).to_have_value("4")
        expect(view.locator("select[name=worker]")).to_have_value("trace_rank3")
        page.close()


def test_the_timeline_zooms_pans_and_fits_and_its_labels_follow(page, alone):
    page.goto(alone + "#view=runtime&run=Ring")
    loss = page.locator(".slice.computation").nth(1)
    expect(page.locator(".slice.band").first).to_contain_text("forward")
    expect(loss).to_have_text("")
    fitted = loss.bounding_box()

    loss.hover()
    page.mouse.wheel(0, -1500)
    expect(loss).to_contain_text("mse_loss")
    zoomed = loss.bounding_box()
    page.mouse.down()
    page.mouse.move(fitted["x"] + fitted["width"] / 2 + 200, fitted["y"], steps=2)
    page.mouse.up()
    assert loss.bounding_box()["x"] == pytest.approx(zoomed["x"] + 200, abs=2)

    page.wait_for_function("() => location.hash.includes(ec.state.get().zoom)")
    page.reload()
    expect(loss).to_contain_text("mse_loss")
    assert loss.bounding_box()["x"] == pytest.approx(zoomed["x"] + 200, abs=2)

    page.keyboard.press("0")
    expect(loss).to_have_text("")
    page.set_viewport_size({"width": 800, "height": 600})
    page.wait_for_function(
        "() => [...document.querySelectorAll('.slice rect')]"
        ".every((rect) => rect.getBoundingClientRect().right <= 800)"
    )


CROSSED = """() => [...document.querySelectorAll(".node rect")].filter((rect) => {
  const { left, right, top, bottom } = rect.getBoundingClientRect();
  return [...document.querySelectorAll(".edge.critical")].some((edge) =>
    Array.from({ length: 50 }, (_, i) => edge.getPointAtLength((edge.getTotalLength() * i) / 50))
      .map((point) => point.matrixTransform(edge.getScreenCTM()))
      .some(({ x, y }) => left + 3 < x && x < right - 3 && top + 3 < y && y < bottom - 3));
}).length"""


@pytest.mark.parametrize("address", ["run=gloo&worker=rank1&step=3&fold=,", "run=Ring"])
def test_the_heavy_line_crosses_no_node(page, alone, address):
    page.goto(f"{alone}#view=dag&{address}")
    expect(page.locator(".node").last).to_contain_text("all_reduce")
    assert page.locator(".edge.critical").count() == page.locator(".node.critical").count() - 1
    assert page.evaluate(CROSSED) == 0


def test_a_large_dag_opens_folded_and_keeps_its_selection_and_keys(page, alone):
    page.goto(alone + "#view=dag&run=deep")
    nodes = page.locator(".node")
    expect(nodes).to_have_text(["forward200 in 2.000 ms", "backward200 in 2.000 ms"])
    nodes.last.click()
    before = nodes.last.bounding_box()["width"]
    page.keyboard.press("+")
    assert nodes.last.bounding_box()["width"] > before
    page.reload()
    expect(page.locator(".node.selected")).to_contain_text("backward")
    page.get_by_role("link", name="Unfold backward").click()
    expect(nodes).to_have_count(201)
    expect(nodes.nth(1).locator("text").first).to_be_in_viewport()


def test_the_backward_pass_is_one_row_and_the_tree_keeps_its_place(page, alone):
    page.goto(alone + "#view=operators&run=deep")
    page.get_by_role("link", name="Go to the backward pass").click()
    expect(page.locator("tbody tr")).to_have_count(1 + 7 + 1 + 200)
    page.get_by_role("button", name="Operator", exact=True).click()
    page.reload()
    expect(page.locator("tbody tr").nth(1)).to_contain_text("aten::op0")
    expect(page.locator("tbody tr").last).to_contain_text("Op199Backward0")
    page.get_by_role("button", name="Backward pass").press("Enter")
    expect(page.locator("tbody tr")).to_have_count(9)
    expect(page.get_by_role("button", name="Backward pass")).to_be_focused()


def test_operators_shows_each_match_and_keeps_collectives_out_of_the_work(page, alone):
    page.goto(alone + "#view=operators&run=Ring")
    cells = page.get_by_role("row").filter(has_text="Backward pass").get_by_role("cell")
    expect(cells).to_contain_text(["0.390", "0.212", "0.500"])
    reader.type_slowly(page, "all")
    expect(page.locator("main").get_by_role("status")).to_contain_text("4 rows")
    expect(page.locator("mark")).to_have_count(4)


def test_a_run_that_is_gone_leaves_the_others_compared(page, alone):
    page.goto(alone + "#view=communication&compare=Ring,Star,Tree")
    expect(page.get_by_role("alert")).to_have_text("The run “Star” is not in this folder.")
    expect(page.locator(".chip.good").first).to_have_text("fastest")


def test_a_link_from_ranks_has_its_step(page, alone):
    page.goto(alone + "#view=ranks&run=slow&step=3")
    expect(page.locator(".names a").first).to_have_attribute("href", re.compile("step=3"))


def test_a_zoomed_dag_link_holds_in_another_window_and_a_new_recording(page, new_trace, tmp_path):
    def record(folder, layers):
        trace = new_trace().range("ProfilerStep#1", 0, 9000)
        for index, layer in enumerate(layers):
            trace.add(f"aten::layer{layer}", 20 * index, 10)
        return trace.save(tmp_path / folder / "run" / "trace.json").parents[1]

    node = page.locator(".node", has_text="layer27")
    with watching(record("old", range(30))) as url:
        page.goto(url + "#view=dag")
        node.hover()
        page.mouse.wheel(0, -500)
        expect(page).to_have_url(re.compile("zoom="))
        zoomed = reader.link(page)
        node.click()
        reader.expect_readable(node)
        selected = reader.link(page)
        page.keyboard.press("Escape")
        expect(page.get_by_label("Selected node")).to_be_hidden()
        page.goto("about:blank")
    with watching(record("new", range(12, 40)), urlsplit(url).port):
        reader.open_anew(page, zoomed, {"width": 800, "height": 700})
        expect(page.locator(".node").first).to_be_attached()
        assert any(map(reader.is_in_sight, page.locator(".node").all()))
        reader.open_anew(page, selected, reader.NARROW)
        reader.expect_readable(page.locator(".node.selected", has_text="layer27"))


def test_an_unknown_name_is_said_and_nothing_else_is_shown(page, alone):
    for address, message in {
        "view=lunch": "There is no view “lunch”",
        "run=gone": "There is no run “gone”",
        "view=dag&run=Ring&worker=w9": "The run Ring has no worker “w9”",
        "view=runtime&run=Ring&step=8": "The worker w has no step “8”",
        "view=runtime&run=gloo&clock=device": "This step has no clock “device”",
        "view=dag&run=Ring&node=comp_99": "This graph has no node “comp_99”",
    }.items():
        page.goto(f"{alone}#{address}")
        expect(page.get_by_role("alert")).to_contain_text(message)
        expect(page.locator("main table, main svg")).to_have_count(0)


@pytest.mark.parametrize("view", ["overview", "ranks", "runtime", "dag", "operators"])
def test_a_narrow_window_is_usable_and_the_whole_view_is_a_few_tabs(page, alone, view):
    page.set_viewport_size({"width": 420, "height": 700})
    page.goto(f"{alone}#view={view}&run=gloo")
    expect(page.locator("main table, main svg").first).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 420
    stops = "[...document.querySelectorAll('main *')].filter((it) => it.tabIndex >= 0).length"
    assert page.evaluate(stops) <= 8


@contextmanager
def watching(log, port=0):
    with Monitor(log, interval=0.1) as monitor, Server(app.routes(monitor), port) as server:
        yield server.url


def test_a_new_run_changes_nothing_and_a_restart_brings_fresh_data(page, new_trace, tmp_path):
    new_trace().gpu_step(1).save(tmp_path / "old" / "b" / "trace.json")
    new_trace().gpu_step(1, layer="aten::fresh").save(tmp_path / "new" / "b" / "trace.json")
    with watching(tmp_path / "old") as url:
        page.goto(url + "#view=runtime")
        expect(page.locator(".report")).to_contain_text("linear")
        first = {"run": "b", "worker": "trace", "step": "1", "clock": "device"}
        new_trace().gpu_step(7).save(tmp_path / "old" / "a" / "trace.json")
        expect(page.locator("select[name=run] option")).to_have_count(2)
        assert state(page) == {"view": "runtime", **first}
        page.locator(".slice").first.hover()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(page.get_by_role("tooltip")).to_be_hidden()
    with watching(tmp_path / "new", urlsplit(url).port):
        expect(page.locator(".report")).to_contain_text("fresh")
        expect(page.get_by_role("alert")).to_have_count(0)


def test_a_link_to_a_file_that_is_being_read_waits_for_it(page, trace, tmp_path, monkeypatch):
    may_read = threading.Event()
    monkeypatch.setattr(
        loading, "read_apart", lambda path: may_read.wait(120) and loading.read(path)
    )
    trace.gpu_step(1).gpu_step(2, at=3000).save(tmp_path / "run" / "trace.json")
    with watching(tmp_path) as url:
        page.goto(url + "#view=runtime&run=run&step=2")
        expect(page.locator("main")).to_have_text("Reading traces…")
        page.get_by_role("link", name="DAG").click()
        may_read.set()
        expect(page.locator(".node").first).to_be_visible()
        expect(page.locator("select[name=step]")).to_have_value("2")
