"""Every view in a real browser, served by `trace view` and by a real TensorBoard."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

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

expect.set_options(timeout=60_000)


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
def log(new_trace, gloo_log, tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    for run, wait in [("Ring", 400), ("Tree", 200)]:
        new_trace().gpu_step(1, wait=wait, layer=MARKUP).save(folder / run / "w.pt.trace.json")
    (folder / "gloo").symlink_to(gloo_log / "small_buckets")
    (folder / "Ring" / "<b>bad.pt.trace.json").write_text("no")
    return folder


@pytest.fixture(scope="module")
def alone(log):
    with serving("alone", log) as url:
        yield url


def go_through_every_view(view):
    def open_tab(name):
        view.get_by_role("link", name=name, exact=True).click()

    expect(view.locator("select[name=run] option")).to_have_text(["Ring", "Tree", "gloo"])
    expect(view.locator(".notice.bad")).to_contain_text("<b>bad.pt.trace.json")
    expect(view.locator(".report")).to_contain_text(MARKUP)

    view.get_by_role("link", name="step 1").first.click()
    expect(view.locator(".slice.communication")).to_have_count(3)
    view.locator(".slice.computation").first.hover()
    expect(view.get_by_role("tooltip")).to_contain_text(MARKUP)
    expect(view.get_by_role("tooltip")).to_contain_text("0.100 ms (1.37 of 10)")

    open_tab("DAG")
    expect(view.locator(".node.communication.critical")).to_contain_text(["all_reduce"])
    expect(view.locator(".node").first).to_contain_text(MARKUP[:20])
    short, long = (rect.bounding_box() for rect in view.locator(".node.warn rect").all()[1:])
    assert long["width"] > short["width"] and long["height"] > short["height"]

    open_tab("Communication")
    row = view.get_by_role("row").filter(has_text="all_reduce_1")
    expect(row.get_by_role("cell").nth(1)).to_contain_text("0.400")
    expect(row.get_by_role("cell").nth(2)).to_contain_text("0.200")

    open_tab("Operators")
    kernel = view.get_by_role("row").filter(has_text="gemm")
    expect(kernel).to_contain_text("0.100")
    view.get_by_role("button", name=MARKUP).click()
    expect(kernel).to_have_count(0)
    view.get_by_role("searchbox").fill("MSE_BACK")
    expect(view.locator("tbody tr")).to_have_count(4)

    view.locator("select[name=run]").select_option("gloo")
    open_tab("Runtime")
    expect(view.locator(".slice.band")).to_have_count(4)
    expect(view.locator(".report")).to_contain_text("gloo:all_reduce")
    expect(view.locator("img, b")).to_have_count(0)


def test_every_view_alone(page, alone):
    page.goto(alone)
    go_through_every_view(page)


def test_every_view_inside_tensorboard(page, log):
    with serving("tensorboard", log) as url:
        page.goto(url + "#everycall", timeout=180_000)
        go_through_every_view(page.frame_locator("iframe"))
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

    page.keyboard.press("0")
    expect(loss).to_have_text("")
    page.set_viewport_size({"width": 800, "height": 600})
    page.wait_for_function(
        "() => [...document.querySelectorAll('.slice rect')]"
        ".every((rect) => rect.getBoundingClientRect().right <= 800)"
    )


def test_the_dag_of_a_real_run_fits_the_window_and_has_its_own_url(page, alone):
    page.goto(alone + "#view=dag&run=gloo&worker=rank1&step=3")
    expect(page.locator(".node").last).to_contain_text("gloo:all_reduce")
    expect(page.locator("select[name=step]")).to_have_value("3")
    for node in page.locator(".node").all():
        expect(node).to_be_in_viewport(ratio=0.99)
