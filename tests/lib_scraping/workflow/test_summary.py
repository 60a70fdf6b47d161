import re

from markdown_it import MarkdownIt

from everycall.lib_scraping.workflow import runner
from everycall.lib_scraping.workflow.assemble import LibraryResult, Run
from everycall.lib_scraping.workflow.summary import markdown


def summary(*libraries):
    return markdown(Run(continued_from=7, libraries=list(libraries)))


def test_it_gives_coverage_and_changes_by_library():
    text = summary(
        LibraryResult(
            name="lib",
            state="done",
            version="2",
            earlier_version="1",
            total=2000,
            verified=1500,
            gained=["lib.a", "lib.b"],
            lost={"lib.c": "hung"},
        ),
        LibraryResult(name="other", state="kept", version="3", total=10, verified=10),
    )
    assert "1,510 of 2,010 callables have a verified call. Continued from run 7." in text
    assert "<code>1</code> → <code>2</code> | 1,500 | 2,000 | 75.0% | 2 | 1 |" in text
    assert "| kept | <code>3</code> | 10 | 10 | 100.0% |  |  |" in text
    assert "<pre>lib.a\nlib.b</pre>" in text
    assert "<pre>lib.c: hung</pre>" in text


def test_markup_from_a_library_stays_text():
    def tags(text):
        changed = LibraryResult(name="a", state="done", version=text, total=1, lost={text: text})
        page = summary(changed, LibraryResult(name="b", state="failed", message=text))
        return re.findall(r"<[^>]*>", MarkdownIt().enable("table").render(page))

    assert tags("</pre></code>|\n\n# <img src=x> [a](b) *c* `d`") == tags("plain")


def test_it_stays_within_githubs_size_limit():
    lost = {f"{n}{'x' * 1000}": "removed" for n in range(60)}
    text = summary(*[LibraryResult(name="lib", state="done", total=1, lost=lost)] * 256)
    assert len(text.encode()) < 1 << 20
    assert "and 10 more in run.json" in text
    assert text.endswith("The rest is in `run.json`.\n")


def test_an_annotation_cannot_hold_a_second_command(monkeypatch, capsys):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    runner.annotate("error", "100%0A\n::stop-commands::x")
    assert capsys.readouterr().err == "::error::100%250A%0A::stop-commands::x\n"
