import re
from dataclasses import replace

from playwright.sync_api import expect

from everycall.analyzer.callgraph.model import Problem
from everycall.analyzer.callgraph.render.page import to_html
from everycall.graph import Settings, build

MARKUP = "</script><img src=x onerror=alert(1)>"


def test_search_opens_a_neighbourhood_that_can_be_walked(page, layers, tmp_path):
    graph = replace(build(Settings(lib=str(layers))), problems=[Problem("bad.py", MARKUP)])
    (tmp_path / "page.html").write_text(to_html(graph), encoding="utf-8")
    page.goto((tmp_path / "page.html").as_uri())
    expect(page.locator(".notice")).to_contain_text(MARKUP)
    expect(page.locator(".node")).to_have_count(3)

    page.keyboard.press("/")
    page.keyboard.type("dense forward")
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_have_text("layers.dense.Dense.forward")
    expect(page.locator(".node text:first-of-type")).to_have_text(
        ["Layer.__call__", "Dense.forward", "matmul"]
    )
    expect(page.locator(".graph .edge.override")).to_have_count(1)

    page.locator(".node", has_text="matmul").click()
    page.reload()
    expect(page.locator("h2")).to_have_text("layers.ops.matmul")
    page.go_back()
    expect(page.locator("h2")).to_have_text("layers.dense.Dense.forward")

    for key in ("k", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h2")).to_have_text("layers.ops.matmul")
    page.keyboard.press("+")
    expect(page).to_have_url(re.compile("zoom="))
    page.keyboard.press("Escape")
    expect(page.locator("h2")).to_have_text("layers")
    page.goto(f"{(tmp_path / 'page.html').as_uri()}#node=layers.gone")
    expect(page.get_by_role("alert")).to_have_text("This graph has no definition “layers.gone”.")
    expect(page.locator(".node")).to_have_count(0)
