import msgspec
import pytest
from playwright.sync_api import expect

from analyzer.checks import stored
from analyzer.checks.model import Change, Check, Checks, Diff
from analyzer.checks.validate.model import Hotspot, Reach, Replay, Timing, Validation
from analyzer.report.site import write_report
from lib_scraping.catalog import Catalog, Entry, TensorInfo, VerifiedCall, save
from lib_scraping.errors import InputError
from lib_scraping.observer import Observer
from lib_scraping.workflow.assemble import LibraryResult, Run

MARKUP = '</script><img src=x onerror="alert(1)">\u2028<b>bold</b>'
BLUR = VerifiedCall(
    "torch", "blur(torch.ones(2))", ("lib", "torch"), inputs=(TensorInfo((2,), "int8"),)
)


def write_catalog(out, library, *entries):
    catalog = Catalog(library=library, entries={entry.name: entry for entry in entries})
    save(catalog, "", out / library)


def verified(name, call=BLUR, **more):
    return Entry(name=name, kind="function", status="verified", calls=(call,), **more)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    out = tmp_path_factory.mktemp("result #1")
    failed = Entry(
        name="lib.io.load", kind="function", status="failed", reason="file", error=MARKUP
    )
    blur = verified("lib.blur", aliases=("lib.soften",))
    write_catalog(out, "lib", blur, verified("lib.blur_more"), verified("lib.old"), failed)
    write_catalog(out, "many", *(verified(f"many.m{n % 7}.f{n}") for n in range(10_000)))
    replay = Replay(
        name="lib.blur",
        framework="torch",
        code=BLUR.code,
        outcome="replays",
        summary=MARKUP,
        edges={"both": 1, "static": 1},
        graph=[("lib.blur", "lib.pad", "both"), ("lib.blur", "lib.blur.<lambda>", "static")],
        operators={"aten.conv": 3},
        profile=Timing(1500, [Hotspot("aten::conv", 3, 900)]),
    )
    stale = Replay(name="lib.blur_more", framework="torch", code="other()", outcome="fails")
    broken = Replay(
        name="lib.old", framework="torch", code=BLUR.code, outcome="fails", error=MARKUP
    )
    reach = Reach(
        calls=3,
        scope="lib",
        functions=8,
        executed=2,
        edges={"both": 1},
        run_time_only=[],
        public=4,
        unreached=["lib.io.load"],
    )
    check = Check(
        name="lib.blur", framework="torch", backend="xla", outcome="differs", cause=MARKUP
    )
    change = Change(name="lib.gone", kind="removed", summary=MARKUP)
    for document in (
        Validation(library="lib", reach=reach, replays=[replay, stale, broken]),
        Checks(library="lib", checks=[check]),
        Diff(library="lib", version="2", old_version="1", apis=1, replayed=1, changes=[change]),
    ):
        stored.save(document, out / "lib")
    result = LibraryResult(name="lib", state="done", lost={"lib.io.load": "file"})
    (out / "run.json").write_bytes(msgspec.json.encode(Run(continued_from=1, libraries=[result])))
    return write_report(out, Observer()).as_uri()


def test_coverage_leads_to_the_entries_behind_a_reason(page, url):
    page.goto(f"{url}#library=lib")
    expect(page.locator(".tiles")).to_contain_text("75.0%")
    expect(page.get_by_role("row", name="lib.io")).to_contain_text("0.0%")
    page.get_by_role("link", name="file", exact=True).click()
    expect(page.locator(".list a")).to_have_text(["load lib.iofailed"])


def test_search_finds_one_of_ten_thousand_by_keyboard(page, url):
    page.goto(url)
    expect(page.get_by_role("status")).to_have_text("10,004 found")
    page.keyboard.press("/")
    page.keyboard.type("F999")
    expect(page.get_by_role("status")).to_have_text("11 found")
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_have_text("many.m5.f999")
    page.go_back()
    expect(page.locator(".tiles")).to_be_visible()


def test_an_api_has_its_snippet_shapes_graph_operators_and_profile(page, url):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{url}#api=lib.soften")
    for text in ("int8[2]", "aten.conv", "900 µs", "differs"):
        expect(page.locator(".view")).to_contain_text(text)
    expect(page.locator(".node")).to_have_text(["blur", "pad", "blur.<lambda>"])
    expect(page.locator(".graph .edge.dashed")).to_have_count(1)
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == BLUR.snippet


def test_markup_in_docstrings_and_errors_is_text(page, url):
    for place in ("api=lib.blur", "api=lib.io.load", "view=changes", "api=lib.old"):
        page.goto("about:blank")
        page.goto(f"{url}#{place}")
        expect(page.locator(".view")).to_contain_text(MARKUP)
        expect(page.locator("img, b")).to_have_count(0)


def test_the_tabs_show_findings_checks_and_changes(page, url):
    page.goto(url)
    page.get_by_role("link", name="Validation").click()
    expect(page.locator(".tiles")).to_contain_text("25.0%")
    expect(page.locator(".view tbody tr")).to_have_text(["lib.oldfails", "lib.io.load"])
    page.get_by_role("link", name="Checks").click()
    expect(page.locator(".view tbody tr")).to_have_text(["xla01000", "lib.blurdiffers"])
    page.get_by_role("link", name="Changes").click()
    expect(page.locator(".view")).to_contain_text("Lost their call: 1")


def test_a_damaged_file_costs_only_its_own_part(page, everycall, tmp_path):
    write_catalog(tmp_path, "lib", verified("lib.blur"))
    (tmp_path / "lib/checks.json").write_text("{")
    done = everycall("report", "--out", tmp_path)
    assert done.returncode == 0
    assert "checks.json is damaged" in done.stderr
    page.goto((tmp_path / "report/index.html").as_uri() + "#view=checks")
    expect(page.locator(".view")).to_contain_text("checks.json is damaged")


def test_a_report_replaces_an_earlier_one_and_nothing_else(tmp_path):
    write_catalog(tmp_path, "lib", verified("lib.blur"))
    site = write_report(tmp_path, Observer()).parent
    (site / "entries/9.js").touch()
    write_report(tmp_path, Observer())
    assert [path.name for path in (site / "entries").iterdir()] == ["0.js"]

    (site / "static/report.js").rename(site / "mine.txt")
    with pytest.raises(InputError, match="is not a report"):
        write_report(tmp_path, Observer())
    assert (site / "mine.txt").exists()


def test_a_folder_without_catalogs_is_refused(tmp_path):
    with pytest.raises(InputError, match="everycall scrape"):
        write_report(tmp_path / "none", Observer())
    write_catalog(tmp_path, "lib", verified("lib.blur"))
    with pytest.raises(InputError, match="pass --out"):
        write_report(tmp_path / "lib", Observer())
