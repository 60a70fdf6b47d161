"""How every page holds its state, tried on a small page that uses each shared script."""

import re
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from everycall.analyzer.web.layout import lay_out, text_size
from everycall.analyzer.web.pages import Page
from everycall.analyzer.web.server import Server, routes

SCRIPT = """
const { h } = ec;
const [bar, main] = [h("div.bar"), h("main")];
document.body.append(ec.header("test", ec.search("Search")), bar, main);
ec.state.resets({ run: ["step"], step: ["node", "zoom"] });
ec.follow("runs", () => 50);
ec.view(main, async (now) => {
  const runs = await ec.ask("runs");
  const run = now.pick("run", runs);
  now.show(bar, ec.select("Run", "run", runs));
  const { steps, layout, note } = await ec.ask("run", { run });
  const step = now.pick("step", steps, { sticky: true, where: `The run ${run}` });
  const node = now.pick("node", Object.keys(layout.nodes), { fallback: null });
  const graph = ec.keep("graph", [run, step], () =>
    ec.graph(layout, {
      node: (id) => ({ lines: [id], tooltip: id }),
      onSelect: (node) => ec.state.set({ node }),
    }),
  );
  now.after(() => graph.select(node));
  const link = (name) => ec.link({ step: name }, { "aria-current": name === step && "true" }, name);
  const columns = [
    { title: "Step", value: (name) => name },
    { title: "Odd", numeric: true, value: (name) => (name.slice(1) % 2 ? +name.slice(1) : null) },
  ];
  return [
    h("div.side", h("div.scroll", ec.list(steps, link, { open: steps.indexOf(step) }))),
    h("div.pane", h("div.scroll.content", h("h2", `${run} ${step} ${note}`), graph.element,
      ec.table(columns, steps, { size: 60 }))),
  ];
});
"""
LAYOUT = lay_out({name: text_size(name) for name in "xy"}, [("x", "y")])


class Site:
    """A server that a test can feed, hold up, stop and start again."""

    def __init__(self, view):
        self.view, self.runs, self.note = view, {"b": 150, "c": 5}, "old"
        self.answers = threading.Event()
        self.answers.set()
        self.running = ExitStack()
        self.start(0)

    def start(self, port=None):
        handlers = {"/runs": lambda _: sorted(self.runs), "/run": self.run}
        port = urlsplit(self.url).port if port is None else port
        self.url = self.running.enter_context(Server(routes(self.view, handlers), port)).url

    def run(self, request):
        self.answers.wait()
        steps = [f"s{number}" for number in range(self.runs[request.args["run"]])]
        return {"steps": steps, "layout": LAYOUT, "note": self.note}


@pytest.fixture
def site(page, tmp_path):
    (tmp_path / "test.js").write_text(SCRIPT)
    site = Site(Page("Test", (tmp_path / "test.js",)))
    page.goto(site.url)
    expect(page.locator("h2")).to_have_text("b s0 old")
    yield site
    site.answers.set()
    page.goto("about:blank")
    site.running.close()


def test_defaults_are_in_the_url_so_new_data_does_not_switch_them(page, site):
    assert page.url == f"{site.url}#run=b&step=s0"
    site.runs["a"] = 1
    expect(page.locator("option")).to_have_text(["a", "b", "c"])
    expect(page.locator("h2")).to_have_text("b s0 old")


def test_an_unknown_name_is_said_but_one_left_over_from_another_run_gives_way(page, site):
    page.goto(f"{site.url}#run=c&step=s9")
    expect(page.get_by_role("alert")).to_have_text("The run c has no step “s9”.")
    expect(page.locator("h2")).to_have_count(0)
    page.get_by_role("link", name="s3").click()
    page.get_by_label("Run").select_option("b")
    expect(page.locator("h2")).to_have_text("b s3 old")
    page.get_by_role("link", name="s9", exact=True).click()
    page.get_by_label("Run").select_option("c")
    expect(page.locator("h2")).to_have_text("c s0 old")


def test_choices_made_while_loading_stand(page, site):
    site.answers.clear()
    page.get_by_label("Run").select_option("c")
    page.get_by_role("link", name="s2", exact=True).click()
    site.answers.set()
    expect(page.locator("h2")).to_have_text("c s2 old")


def test_a_tooltip_outlasts_a_redraw_that_the_reader_did_not_ask_for(page, site):
    page.locator(".node").first.hover()
    expect(page.get_by_role("tooltip")).to_be_visible()
    page.evaluate("() => { dispatchEvent(new Event('ec:data')); return ec.drawn(); }")
    expect(page.get_by_role("tooltip")).to_be_visible()


def test_a_stopped_server_is_said_and_its_return_brings_fresh_data(page, site):
    page.locator(".node").first.hover()
    expect(page.get_by_role("tooltip")).to_be_visible()
    site.running.close()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(page.get_by_role("tooltip")).to_be_hidden()
    page.get_by_label("Run").select_option("c")
    expect(page.locator("main")).to_have_text("This will be shown when the server is back.")

    site.note = "new"
    site.start()
    expect(page.locator("h2")).to_have_text("c s0 new")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_restart_between_two_polls_is_noticed(page, site):
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    site.running.close()
    site.note = "new"
    site.start()
    page.evaluate("delete document.hidden")
    expect(page.locator("h2")).to_have_text("b s0 new")


def test_keys_need_no_click_and_a_reload_keeps_zoom_and_selection(page, site):
    node = page.locator(".node rect").last
    fitted = node.bounding_box()
    for key in ("+", "k", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".node.selected")).to_have_text("y")
    page.keyboard.press("+")
    expect(page).to_have_url(re.compile(r"zoom=[\d._-]+_1\.94"))
    zoomed = node.bounding_box()
    assert zoomed["width"] > fitted["width"]

    page.reload()
    expect(page.locator(".node.selected")).to_have_text("y")
    assert node.bounding_box() == pytest.approx(zoomed, abs=1)
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_contain_text("Zoom in")


def test_a_list_is_one_tab_stop_and_keeps_focus_and_scrolling(page, site):
    for _ in range(7):
        page.keyboard.press("Tab")
    expect(page.locator(".surface")).to_be_focused()
    for key in ("Shift+Tab", "End", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h2")).to_have_text("b s148 old")
    expect(page.get_by_role("link", name="s148")).to_be_focused()
    expect(page.get_by_role("link", name="s149")).to_be_in_viewport()


def test_the_wheel_scrolls_past_a_graph_and_a_reload_keeps_the_place(page, site):
    page.locator(".node").first.hover()
    page.mouse.wheel(0, 400)
    expect(page.locator("h2")).not_to_be_in_viewport()
    assert "zoom" not in page.url
    page.reload()
    expect(page.locator("h2")).to_have_text("b s0 old")
    expect(page.locator("h2")).not_to_be_in_viewport()

    page.locator(".node").first.hover()
    page.keyboard.down("Control")
    page.mouse.wheel(0, -100)
    expect(page).to_have_url(re.compile("zoom="))


def test_a_table_sorts_all_of_its_rows_and_the_url_holds_the_order(page, site):
    steps = page.locator("tbody td:first-child")
    page.get_by_role("button", name="Odd").click()
    page.reload()
    expect(steps).to_have_text([f"s{number}" for number in range(149, 30, -2)])
    page.get_by_role("button", name="Odd").click()
    expect(steps.first).to_have_text("s1")
    page.get_by_role("button", name="Step").click()
    page.get_by_role("button", name="Show more (90)").click()
    expect(steps).to_have_text([f"s{number}" for number in range(150)])
