import pytest
from playwright.sync_api import expect

from everycall.analyzer.web.layout import lay_out, text_size
from everycall.analyzer.web.pages import Page
from everycall.analyzer.web.server import Server, routes

MARKUP = "</script><img src=x onerror=alert(1)>"
DATA = lay_out({name: text_size(name) for name in ("a", MARKUP)}, [("a", MARKUP)])
SCRIPT = """
(async () => {
  const layout = ec.data ?? (await ec.get("api/layout"));
  const graph = ec.graph(layout, {
    node: (id) => ({ lines: [id], tooltip: `about ${id}` }),
    onSelect: (node) => ec.state.set({ node }),
  });
  document.body.append(ec.header("test"), ec.h("main", graph.element));
  ec.state.watch((state) => graph.select(state.node));
})();
"""


@pytest.fixture
def view(tmp_path):
    (tmp_path / "test.js").write_text(SCRIPT)
    return Page(MARKUP, (tmp_path / "test.js",))


@pytest.fixture
def saved(view, page, tmp_path):
    (tmp_path / "page.html").write_text(view.standalone(DATA), encoding="utf-8")
    page.goto((tmp_path / "page.html").as_uri())
    return page


def test_markup_is_text_in_a_saved_page(saved):
    expect(saved.locator(".node")).to_have_text(["a", MARKUP])
    saved.locator(".node").last.hover()
    expect(saved.get_by_role("tooltip")).to_have_text(f"about {MARKUP}")
    assert saved.title() == MARKUP


def test_the_same_page_is_served(view, page):
    with Server(routes(view, {"/api/layout": lambda _: DATA})) as server:
        page.goto(server.url)
        expect(page.locator(".node")).to_have_text(["a", MARKUP])


def test_the_url_holds_the_selection_and_back_undoes_it(saved):
    saved.locator(".node").first.click()
    assert saved.url.endswith("#node=a")
    saved.reload()
    expect(saved.locator(".node.selected")).to_have_text("a")
    saved.go_back()
    expect(saved.locator(".node.selected")).to_have_count(0)


def test_mouse_and_keyboard_pan_and_zoom(saved):
    node = saved.locator(".node rect").first
    node.hover()
    start = node.bounding_box()
    saved.mouse.down()
    saved.mouse.move(start["x"] + start["width"] / 2 + 100, start["y"], steps=2)
    saved.mouse.up()
    assert node.bounding_box()["x"] == pytest.approx(start["x"] + 100, abs=2)
    expect(saved.locator(".node.selected")).to_have_count(0)

    saved.keyboard.press("+")
    assert node.bounding_box()["width"] > start["width"] * 1.2
    saved.keyboard.press("0")
    assert node.bounding_box() == pytest.approx(start, abs=2)


def test_the_theme_switch_is_remembered(saved):
    saved.get_by_label("Switch between light and dark").click()
    saved.reload()
    expect(saved.locator("body")).to_have_css("background-color", "rgb(20, 23, 28)")
