from xml.etree import ElementTree

import msgspec
import pytest

from everycall.analyzer.checks.findings import bug_report, summaries
from everycall.analyzer.checks.findings.baseline import Baseline
from everycall.analyzer.checks.findings.grouping import group
from everycall.analyzer.checks.model import Check, Checks, Failure, Findings
from everycall.lib_scraping.errors import InputError

NAMES = {"lib.a", "lib.b", "lib.c", "lib.not_run"}


def run_of(cause="why", backend="jit", **outcomes):
    checks = [
        Check(
            name=f"lib.{name}",
            framework="jax",
            backend=backend,
            outcome=outcome,
            cause=cause,
            detail=cause,
        )
        for name, outcome in outcomes.items()
    ]
    return Checks(library="lib", checks=checks)


RUN = run_of(a="unsupported", b="differs", c="matches")


@pytest.mark.parametrize(
    ("line", "still_new", "is_stale"),
    [
        ("lib.a jit unsupported  # why", "b", False),
        (' "lib.a",JIT,Unsupported,', "b", False),
        ("lib.a", "b", False),
        ("lib.* jit", "", False),
        ("lib.b jit unsupported", "ab", True),
        ("lib.c jit", "ab", True),
        ("lib.removed jit", "ab", True),
        ("lib.a vmap", "ab", False),
        ("lib.not_run jit", "ab", False),
        ("lib.* jit crashed", "ab", False),
        ("other.a jit", "ab", False),
    ],
)
def test_a_line_excuses_its_failure_and_is_stale_only_if_it_was_put_to_the_test(
    line, still_new, is_stale
):
    verdict = Baseline(line).judge(RUN, NAMES)
    assert "".join(check.name[-1] for check in verdict.new_failures) == still_new
    assert bool(verdict.stale) == is_stale


def test_updating_keeps_comments_and_the_lines_of_other_runs(tmp_path):
    baseline = Baseline("# ours\nlib.c jit\nlib.a  # filed\nlib.a vmap\n")
    baseline.update(baseline.judge(RUN, NAMES), tmp_path / "known")
    expected = "# ours\nlib.a  # filed\nlib.a vmap\nlib.b jit differs  # why\n"
    assert (tmp_path / "known").read_text() == expected


def test_what_is_written_is_read_back_whatever_the_backend_is_called(tmp_path):
    run = run_of("two\nlines", "my files/a#1.py:f", a="crashed")
    Baseline().update(Baseline().judge(run, NAMES), tmp_path / "known")
    assert not Baseline.read(tmp_path / "known").judge(run, NAMES).new_failures


def test_the_json_of_an_earlier_run_is_a_baseline():
    assert not Baseline(msgspec.json.encode(RUN).decode()).judge(RUN, NAMES).new_failures


@pytest.mark.parametrize("line", ["lib.a jot", "lib.a jit fails", "lib.a jit differs a lot", "<a>"])
def test_a_line_that_is_not_understood_is_refused_with_its_number(line):
    with pytest.raises(InputError, match="known, line 2: "):
        Baseline(f"lib.b\n{line}", "known")


def test_an_error_stays_text_in_markdown_and_junit():
    hostile = "a|b `<img src=x>` \x00\x1b]]>\n# c"
    verdict = Baseline().judge(run_of(hostile, a="unsupported", b="crashed"), NAMES)
    texts = dict.fromkeys(["finding", "code", "expected", "got"], hostile)
    failure = Failure(
        **msgspec.structs.asdict(verdict.checks[0]), **texts, setup=(), wrong_side="eager"
    )
    [finding] = group([failure])
    verdict = msgspec.structs.replace(verdict, findings=[finding])
    assert "| `a\\|b '<img src=x>' ]]> # c` |" in summaries.markdown(verdict)
    text = bug_report.text(finding, Findings(library="lib", findings=[]), "```\n# out")
    assert "````python\n```\n# out\n````" in text
    report = ElementTree.fromstring(summaries.junit(verdict))
    assert (report.get("failures"), report.get("errors")) == ("1", "1")
    assert "<img src=x>" in report.find(".//failure").text
