import re
import shutil
import signal
import subprocess
import sys

import msgspec
import pytest
from playwright.sync_api import expect

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.model import (
    Change,
    Check,
    Checks,
    Diff,
    Failure,
    Finding,
    Findings,
    Operators,
    Usage,
)
from everycall.analyzer.checks.probe.outcomes import SourceLine
from everycall.analyzer.checks.validate.model import Hotspot, Reach, Replay, Timing, Validation
from everycall.analyzer.report.site import write_report
from everycall.lib_scraping.catalog import Catalog, Entry, TensorInfo, VerifiedCall, save
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workflow.assemble import LibraryResult, Run
from everycall.passes import Node, Recorder
from tests.analyzer import reader

MARKUP = '</script><img src=x onerror="alert(1)">\u2028<b>bold</b>'
BLUR = VerifiedCall(
    "torch", "blur(torch.ones(2))", ("lib", "torch"), inputs=(TensorInfo((2,), "int8"),)
)


def write_catalog(out, library, *entries, **more):
    catalog = Catalog(library=library, entries={entry.name: entry for entry in entries}, **more)
    save(catalog, "", out / library)


def verified(name, call=BLUR, kind="function", **more):
    return Entry(name=name, kind=kind, status="verified", calls=(call,), **more)


def reach_of(**more):
    counts = {"calls": 3, "functions": 8, "executed": 2, "public": 4}
    return Reach(scope="lib", edges={"both": 1}, run_time_only=[], **counts, **more)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    out = tmp_path_factory.mktemp("result #1")
    failed = Entry(
        name="lib.io.load", kind="function", status="failed", reason="file", error=MARKUP
    )
    blur = verified("lib.blur", aliases=("lib.soften",))
    write_catalog(
        out,
        "lib",
        blur,
        verified("lib.blur_more"),
        verified("lib.old"),
        failed,
        patterns=("lib.*",),
    )
    many = [verified(f"many.m{n % 7}.f{n}") for n in range(2000)]
    many += [verified("many.F199", kind="class"), verified("many.A.f199", kind="method")]
    many += [verified("many.sinh"), verified("many.nn.functional.sinh"), verified("many.asinh")]
    many += [
        Entry(name=f"many.bad{n}", kind="class", status="failed", reason=f"why {n}")
        for n in range(250)
    ]
    write_catalog(out, "many", *many)
    replay = Replay(
        name="lib.blur",
        framework="torch",
        code=BLUR.code,
        outcome="replays",
        summary=f"{MARKUP} of a :class:`~lib.Image` :cite:`gauss`.",
        passes={"fold": 1},
        edges={"both": 1, "static": 1},
        graph=[("lib.blur", "lib.pad", "both"), ("lib.blur", "lib.blur.<lambda>", "static")],
        operators={"aten.conv": 3},
        profile=Timing(1500, [Hotspot("aten::conv", 3, 900)]),
    )
    stale = Replay(name="lib.blur_more", framework="torch", code="other()", outcome="fails")
    broken = Replay(
        name="lib.old", framework="torch", code=BLUR.code, outcome="fails", error=MARKUP
    )
    reach = reach_of(unreached=["lib.io.load"])
    check = Check(
        name="lib.blur",
        id=BLUR.id,
        framework="torch",
        backend="xla",
        outcome="differs",
        cause=MARKUP,
    )
    with Recorder(out / "lib/passes", run="torch", model="lib.blur") as recorder:
        recorder.record("fold", {"x": Node("neg")}, {})
    change = Change(name="lib.gone", kind="removed", summary=MARKUP)
    for document in (
        Validation(library="lib", reach=reach, replays=[replay, stale, broken]),
        Checks(library="lib", checker=stored.checker(), checks=[check]),
        Diff(library="lib", version="2", old_version="1", apis=1, replayed=1, changes=[change]),
    ):
        stored.save(document, out / "lib")
    result = LibraryResult(name="lib", state="done", lost={"lib.io.load": "file"})
    (out / "run.json").write_bytes(msgspec.json.encode(Run(continued_from=1, libraries=[result])))
    return write_report(out, Observer()).as_uri()


def test_coverage_leads_to_the_entries_behind_a_reason(page, url):
    page.goto(f"{url}#library=lib")
    expect(page.locator(".tiles")).to_contain_text("75.0%")
    expect(page.locator(".view")).to_contain_text("only what matches these is counted: lib.*")
    expect(page.get_by_role("row", name="lib.io")).to_contain_text("0.0%")
    page.get_by_role("link", name="file", exact=True).click()
    expect(page.locator(".list a")).to_have_text(["load lib.iofailed"])


def test_links_from_coverage_drop_earlier_filters(page, url):
    page.goto(f"{url}#q=blur&namespace=many.m1")
    page.get_by_role("link", name="file", exact=True).click()
    expect(page.locator(".list a")).to_have_text(["load lib.iofailed"])
    expect(page.get_by_role("searchbox")).to_have_value("")
    page.get_by_role("link", name="many.m2", exact=True).click()
    expect(page.get_by_role("status")).to_have_text("286 found")


def test_one_table_lists_the_apis_without_a_call_and_sorts_them_all(page, url):
    page.goto(f"{url}#q=blur")
    page.get_by_role("link", name="have none").click()
    expect(page.locator("h2")).to_have_text("251 APIs without a call")
    expect(page.locator("tbody tr")).to_have_count(200)
    page.get_by_role("button", name="Reason").click(click_count=2)
    expect(page.locator("tbody tr").first).to_contain_text("why 249")


def test_an_exact_name_opens_what_has_that_name_in_that_case(page, url):
    page.goto(url)
    expect(page.get_by_role("status")).to_have_text("2,259 found")
    page.keyboard.press("/")
    for typed, opened in [("f199", "many.m3.f199"), ("F199", "many.F199")]:
        page.get_by_role("searchbox").fill(typed)
        page.keyboard.press("Enter")
        expect(page.locator("h2")).to_have_text(opened)
    expect(page.get_by_role("status")).to_have_text("13 found")


def test_a_name_is_found_as_code_writes_it(page, url):
    page.goto(url)
    for typed, opened in [("sinh()", "many.sinh"), ("F.sinh(x)", "many.nn.functional.sinh")]:
        reader.type_slowly(page, [*typed, "Enter"])
        expect(page.locator("h2")).to_have_text(opened)
        page.get_by_role("searchbox").clear()


def test_the_content_is_a_few_tabs_away_and_keys_scroll_it(page, url):
    page.set_viewport_size({"width": 1360, "height": 500})
    page.goto(url)
    page.keyboard.press("End")
    expect(page.locator(".tiles")).not_to_be_in_viewport()
    page.get_by_role("searchbox").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    expect(page.get_by_role("link", name="have none")).to_be_focused()


def test_a_url_that_names_something_unknown_says_so(page, url):
    for key in ("view", "library", "namespace", "reason", "api"):
        page.goto(f"{url}#{key}=no-{key}")
        expect(page.get_by_role("alert")).to_contain_text(f"“no-{key}”")
        expect(page.locator(".view")).to_have_count(0)


def test_the_passes_page_leads_back_to_its_api(page, url):
    page.goto(f"{url}#api=lib.blur")
    page.get_by_role("link", name="See each pass").click()
    expect(page.locator(".node")).to_contain_text("neg")
    page.get_by_role("link", name="← lib.blur").click()
    expect(page.locator(".summary")).to_contain_text("</b> of a Image.")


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
    expect(page.locator(".view tbody tr")).to_have_text(["xla010000", "lib.blurdiffers"])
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


def test_a_damaged_data_file_is_said_and_no_other_api_is_shown(page, tmp_path):
    write_catalog(tmp_path, "lib", *(verified(f"lib.f{n:03}") for n in range(151)))
    index = write_report(tmp_path, Observer())
    parts = index.with_name("entries")
    (parts / "1.js").write_text("")
    (parts / "2.js").write_text((parts / "0.js").read_text().replace("(0,", "(2,", 1))
    for name in ("lib.f050", "lib.f100"):
        page.goto(f"{index.as_uri()}#api=lib.f000")
        expect(page.locator("h2")).to_have_text("lib.f000")
        page.get_by_title(name).click()
        expect(page.locator(".pane")).to_contain_text(f"{name} cannot be shown")


def test_no_change_is_said_only_of_what_was_compared(page, tmp_path):
    for name, apis, replayed in [("none", 0, 0), ("some", 2, 1)]:
        write_catalog(tmp_path, name, verified(f"{name}.f"))
        skipped = {"some.f": "random"} if replayed else {}
        diff = Diff(library=name, apis=apis, replayed=replayed, changes=[], not_compared=skipped)
        stored.save(diff, tmp_path / name)
    run = Run(continued_from=1, libraries=[LibraryResult(name="some", state="kept", verified=1)])
    (tmp_path / "run.json").write_bytes(msgspec.json.encode(run))
    page.goto(write_report(tmp_path, Observer()).as_uri() + "#view=changes")
    expect(page.locator("article > p")).to_have_text(
        [
            "It was not in this run, so nothing was compared.",
            re.compile("APIs: 0, .* No call was run, so behaviour was not compared.$"),
            re.compile("APIs: 2, .* No call could be compared, so behaviour was not compared.$"),
        ]
    )


def test_what_was_not_compared_is_listed_with_why(page, tmp_path):
    write_catalog(tmp_path, "lib", verified("lib.f"), verified("lib.g"))
    rows = [("lib.f", "fell back", "no graph"), ("lib.g", "not comparable", "random")]
    checks = [
        Check(name=name, id=BLUR.id, framework=None, backend="mine", outcome=outcome, cause=cause)
        for name, outcome, cause in rows
    ]
    stored.save(Checks(library="lib", checker=stored.checker(), checks=checks), tmp_path / "lib")
    edits = {"base": "abc", "changed_functions": ["lib.h"], "unreached": {"lib/h.py": [4, 5]}}
    edits["uncompared"] = [Change(name="lib.h", kind="not compared", summary="no call reaches it")]
    stored.save(Diff(library="lib", apis=2, replayed=0, changes=[], **edits), tmp_path / "lib")
    page.goto(write_report(tmp_path, Observer()).as_uri() + "#view=checks")
    expect(page.locator(".view tbody tr")).to_contain_text(
        ["mine000011", "no graphminefell back1", "randomminenot comparable1"]
    )
    page.get_by_role("link", name="Changes").click()
    expect(page.locator(".view section")).to_contain_text(["no call reaches it", "lib/h.py4, 5"])


def test_a_propertys_finding_has_its_line_and_no_file_from_elsewhere(page, tmp_path):
    write_catalog(tmp_path, "lib", verified("lib.f"), verified("lib.g"))
    (tmp_path / "private.txt").write_text("private")
    about = {"backend": "inputs", "outcome": "differs", "setup": (), "code": "f()"}
    values = {"expected": "1", "got": "2", "wrong_side": "library"}
    failure = Failure(name="lib.f", id=BLUR.id, framework=None, finding="x", **about, **values)
    files = dict.fromkeys(["reproducer", "text"], "reproducers/../../private.txt")
    about |= {"line": SourceLine("lib/f.py", 4, "x -= 1"), "names": ["lib.f", "lib.g"]}
    finding = Finding(id="x", cause="changed", failures=[failure], **about, **files)
    found = Findings(library="lib", checker=stored.checker(), findings=[finding])
    stored.save(found, tmp_path / "lib")
    page.goto(write_report(tmp_path, Observer()).as_uri() + "#api=lib.g")
    page.get_by_role("link", name="changed").click()
    expect(page.locator("article")).to_contain_text("lib/f.py:4x -= 1")
    expect(page.locator(".files p")).to_have_text(["The results folder lacks its file."] * 2)


def test_a_verdict_on_other_code_or_another_call_is_marked_or_left_out(page, tmp_path):
    names = {"framework": "torch", "code": BLUR.code}
    for library, environment in [("same", "now"), ("other", "before")]:
        name, about = f"{library}.f", {"library": library, "environment": environment}
        write_catalog(tmp_path, library, verified(name), environment="now")
        checks = [
            Check(name=name, id=call, framework="torch", backend=backend, outcome="differs")
            for backend, call in [("this", BLUR.id), ("earlier", "0" * 12), ("unnamed", None)]
        ]
        replays = [Replay(name=name, outcome="fails", **names)]
        usages = [Usage(name=name, framework="torch", code="old()", operators={"aten.old": 1})]
        for document in (
            Checks(checks=checks, checker=stored.checker(), **about),
            Validation(reach=reach_of(unreached=[]), replays=replays, **about),
            Operators(usages=usages, **about),
            Diff(apis=1, replayed=1, changes=[], **about),
        ):
            stored.save(document, tmp_path / library)
    url = write_report(tmp_path, Observer()).as_uri()

    page.goto(f"{url}#view=checks")
    expect(page.locator(".list .chip")).to_have_text(
        ["stale: fails", "stale: differs", "fails", "differs"]
    )
    expect(page.locator("td .chip:not(.stale)")).to_have_text(["differs"])
    expect(page.locator("td .chip.stale")).to_have_count(5)
    expect(page.locator(".view > .notice")).to_contain_text(
        [
            "other/validation.json is stale: the library's code",
            "other/checks.json is stale",
            "other/operators.json is stale",
            "same/checks.json is stale: for 1 of its rows, it is about a call",
            "same/operators.json is stale: 1 of its calls",
        ]
    )
    page.goto(f"{url}#view=changes")
    expect(page.locator("article .notice")).to_have_count(1)
    page.goto(f"{url}#api=same.f")
    expect(page.locator("td .chip")).to_have_text(["differs", "stale: differs", "stale: differs"])
    expect(page.locator(".view")).not_to_contain_text("aten.old")


def test_a_report_replaces_an_earlier_one_and_nothing_else(tmp_path):
    write_catalog(tmp_path, "lib", verified("lib.blur"))
    site = tmp_path / "report"
    (site / ".git").mkdir(parents=True)
    mine = [site / name for name in ("CNAME", ".git/HEAD", "entries/notes.js", "static/mine.css")]
    for path in mine:
        path.write_text("mine")
        write_report(tmp_path, Observer())
    (site / "entries/9.js").touch()
    write_report(tmp_path, Observer())
    assert not (site / "entries/9.js").exists()
    assert [path.read_text() for path in mine] == ["mine"] * 4

    shutil.rmtree(site / "static")
    (site / "index.html").write_text("mine")
    with pytest.raises(InputError, match="is not a report"):
        write_report(tmp_path, Observer())
    assert (site / "index.html").read_text() == "mine"


KILLED = """
import os, pathlib, signal, sys
from everycall.analyzer.report.site import Observer, write_report
observer = Observer()
observer.advance = lambda name: os.kill(os.getpid(), signal.SIGKILL)
write_report(pathlib.Path(sys.argv[1]), observer)
"""


def test_the_next_run_clears_the_draft_of_one_that_was_killed(tmp_path):
    write_catalog(tmp_path, "lib", verified("lib.blur"))
    write_report(tmp_path, Observer())
    clean = set(tmp_path.rglob("*"))
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode == -signal.SIGKILL
    assert set(tmp_path.rglob("*")) > clean
    (tmp_path / ".report-from_0_1/new").mkdir(parents=True)
    write_report(tmp_path, Observer())
    assert set(tmp_path.rglob("*")) == clean


def test_a_folder_without_catalogs_is_refused(tmp_path):
    with pytest.raises(InputError, match="everycall scrape"):
        write_report(tmp_path / "none", Observer())
    write_catalog(tmp_path, "lib", verified("lib.blur"))
    with pytest.raises(InputError, match="pass --out"):
        write_report(tmp_path / "lib", Observer())
