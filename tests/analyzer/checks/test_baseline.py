from xml.etree import ElementTree

import msgspec
import pytest

from everycall.analyzer.checks.backends.choice import NAMES as BACKENDS
from everycall.analyzer.checks.findings import bug_report, summaries
from everycall.analyzer.checks.findings.baseline import Baseline
from everycall.analyzer.checks.findings.results import Results
from everycall.analyzer.checks.findings.verdict import Judge
from everycall.analyzer.checks.model import Check, Failure, Findings
from everycall.lib_scraping.errors import InputError

NAMES = {"lib.a", "lib.b", "lib.c", "lib.d", "lib.not_run"}


def row(name, outcome, cause="why", **more):
    fields = {"id": name * 12, "backend": "jit", "framework": "jax", "detail": cause} | more
    return Check(name=f"lib.{name}", outcome=outcome, cause=cause, **fields)


def judge(*rows, is_whole=True):
    def failure(check):
        texts = dict.fromkeys(["finding", "code", "expected", "got"], check.cause)
        return Failure(**msgspec.structs.asdict(check), **texts, setup=(), wrong_side="eager")

    failures = [failure(check) for check in rows if check.failed]
    return Judge(Results(checks=list(rows), failures=failures), NAMES, is_whole)


def verdict_on(text, *rows):
    return judge(*rows).verdict(Baseline(text), "lib", None)


@pytest.fixture
def updated(tmp_path):
    def update(text, *rows, **options):
        judge(*rows, **options).update(Baseline(text), tmp_path / "known")
        return (tmp_path / "known").read_text()

    return update


RUN = [row("a", "unsupported"), row("b", "differs"), row("c", "matches"), row("d", "fell back")]


@pytest.mark.parametrize(
    ("line", "still_new", "is_stale"),
    [
        ("lib.a jit unsupported  # why", "b", False),
        (' "lib.a",JIT,Unsupported,', "b", False),
        ("lib.a", "b", False),
        ("lib.* jit", "", False),
        ("lib.b jit unsupported", "ab", True),
        ("lib.c jit", "ab", True),
        ("lib.c", "ab", False),
        ("lib.d jit", "ab", False),
        ("lib.removed jit", "ab", False),
        ("lib.a vmap", "ab", False),
        ("lib.not_run jit", "ab", False),
        ("lib.* jit crashed", "ab", False),
        ("other.a jit", "ab", False),
        ("lib.b jit differs mode:gradients", "ab", False),
        ("lib.b jit differs  # gradient", "ab", False),
        ("lib.b jit differs  # dtype", "ab", True),
    ],
)
def test_a_line_excuses_its_failure_and_is_stale_only_if_it_was_put_to_the_test(
    line, still_new, is_stale
):
    verdict = verdict_on(line, *RUN)
    assert "".join(check.name[-1] for check in verdict.new_failures) == still_new
    assert bool(verdict.stale) == is_stale


@pytest.mark.parametrize(
    "other",
    [{"cause": "dtype"}, {"id": "1" * 12}, {"alike": ("2" * 12,)}, {"mode": "gradients"}],
)
def test_a_written_line_accepts_what_was_seen_and_no_more(updated, other):
    seen = row("a", "differs", "values", alike=("3" * 12,))
    for text in (updated("", seen), msgspec.json.encode(verdict_on("", seen)).decode()):
        assert verdict_on(text, seen).passed
        assert not verdict_on(text, msgspec.structs.replace(seen, **other)).passed


def test_updating_keeps_comments_and_the_lines_of_other_runs(updated):
    assert updated("# ours\nlib.c jit\nlib.a  # filed\nlib.a vmap\n", *RUN) == (
        "# ours\nlib.a  # filed\nlib.a vmap\nlib.b jit differs cause:why calls:bbbbbb  # why\n"
    )


def test_updating_drops_only_the_calls_that_were_compared_and_are_mended(updated):
    text = "lib.a jit differs cause:why calls:111111+aaaaaa  # filed\n"
    left = text.replace("+aaaaaa", "")
    assert updated(text, row("a", "not comparable")) == text
    assert updated(text, row("a", "matches", mode="dynamic")) == text
    assert updated(text, row("a", "matches"), is_whole=False) == left
    assert updated(text, row("a", "matches"), row("a", "fell back", id="1" * 12)) == left
    assert updated(text, row("a", "matches")) == ""


def test_what_is_written_is_read_back_whatever_the_backend_is_called(updated):
    odd = row("a", "crashed", "two\nlines", backend="my files/a#1.py:f", mode="dynamic, cuda:1")
    assert verdict_on(updated("", odd), odd).passed


@pytest.mark.parametrize(
    "line", ["lib.a jot", "lib.a jit fails", "lib.a jit differs a lot", "<a>", "a jit * calls:"]
)
def test_a_line_that_is_not_understood_is_refused_with_its_number(line):
    with pytest.raises(InputError, match="known, line 2: "):
        Baseline(f"lib.b\n{line}", "known", BACKENDS)


def test_an_error_stays_text_in_markdown_and_junit():
    hostile = "a|b `<img src=x>` \x00\x1b]]>\n# c"
    verdict = verdict_on("", row("a", "unsupported", hostile), row("b", "crashed", hostile))
    finding = verdict.findings[0]
    assert "| `a\\|b '<img src=x>' ]]> # c` |" in summaries.markdown(verdict)
    text = bug_report.text(finding, Findings(library="lib", findings=[]), "```\n# out")
    assert "````python\n```\n# out\n````" in text
    report = ElementTree.fromstring(summaries.junit(verdict))
    assert (report.get("failures"), report.get("errors")) == ("1", "1")
    assert "<img src=x>" in report.find(".//failure").text
