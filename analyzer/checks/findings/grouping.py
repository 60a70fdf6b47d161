"""Groups failures into findings, and keeps them in a library's result folder."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec.structs import replace

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.findings import bug_report, reproducers
from everycall.analyzer.checks.model import EAGER, Check, Checks, Failure, Finding, Findings
from everycall.lib_scraping import locks
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.catalog import Sample, samples
from everycall.lib_scraping.catalog.folder import MAX_FILE_BYTES
from everycall.lib_scraping.files import read_text, replace_files
from everycall.lib_scraping.fingerprints import digest


def group(failures: Iterable[Failure]) -> list[Finding]:
    """Crashes and wrong results come before missing support, and wide causes before narrow ones."""
    groups = defaultdict(list)
    for failure in dict.fromkeys(failures):
        groups[failure.backend, failure.mode, failure.outcome, failure.finding].append(failure)
    findings = []
    for (backend, mode, outcome, cause), own in groups.items():
        own.sort(key=lambda each: (len(each.code), each.name, each.code))
        own.sort(key=lambda each: (each.is_extreme, not each.is_shrunk, max(1, len(each.steps))))
        reproducer = own[0].reproducer or ""
        findings.append(
            Finding(
                id=digest(backend, mode, outcome, cause)[:8],
                backend=backend,
                mode=mode,
                outcome=outcome,
                cause=cause,
                names=sorted({name for each in own for name in each.steps or [each.name]}),
                length=len(own[0].steps) or 1,
                stage=own[0].stage,
                setup=own[0].setup,
                code=own[0].code,
                reproducer=reproducer,
                text=f"{reproducer.removesuffix('.py')}.md",
                line=own[0].line,
                failures=own,
            )
        )
    return sorted(findings, key=lambda each: (_rank(each), -len(each.names), each.cause, each.id))


def _rank(finding: Finding) -> int:
    if finding.failures[0].cause == "sign of zero" or finding.failures[0].is_extreme:
        return 4
    if finding.outcome == "differs":
        return 2 if finding.failures[0].expected == "an exception" else 1
    return 0 if finding.outcome == "crashed" else 3


def of_crashes(crashes: Iterable[Sample]) -> tuple[list[Failure], dict[str, str]]:
    """The failures and scripts of the calls that have killed a worker of `vary`, twice."""
    scripts = {
        Failure(
            name=crash.name,
            id=crash.id,
            framework=crash.framework,
            backend=EAGER,
            outcome="crashed",
            cause="crashed",
            detail="the process dies",
            reproducer=reproducers.path_for(crash.name, EAGER, crash.id),
            finding=f"a crash in {last_part(crash.name)}",
            sample="crash",
            setup=crash.preamble,
            code=crash.program,
            expected="a result or an exception",
            got="the process dies",
            wrong_side="eager",
        ): f"{crash.snippet}\n"
        for crash in crashes
    }
    return list(scripts), {each.reproducer or "": script for each, script in scripts.items()}


def save(found: Findings, checks: Checks | None, scripts: Mapping[str, str], folder: Path) -> None:
    """With the new scripts and every finding's text. Files that nothing refers to are deleted."""
    release = " ".join(filter(None, (found.library, found.version)))
    reproducers.write(found.failures, scripts, release, folder)
    texts = {
        folder / finding.text: bug_report.text(finding, found, read_text(script, MAX_FILE_BYTES))
        for finding in found.findings
        if reproducers.is_ours(finding.reproducer)
        if (script := folder / finding.reproducer).is_file()
    }
    replace_files({path: text.encode() for path, text in texts.items()})
    stored.save(found, folder)
    if checks:
        stored.save(checks, folder)
        rows = [*checks.checks, *found.failures]
        reproducers.keep_only(
            [*texts, *(folder / r.reproducer for r in rows if r.reproducer)], folder
        )


def latest(rows: Iterable[Check]) -> list[Check]:
    """One for each call and backend."""
    found = {(row.name, row.framework or "", row.under): row for row in rows}
    return [found[key] for key in sorted(found)]


def store_crashes(varied: samples.Samples, folder: Path) -> None:
    """The calls that kill the process are findings at once, with no check."""
    deaths, scripts = of_crashes(varied.crashes)
    if not deaths:
        return
    with locks.owning(folder, "check"):
        found = stored.load(Findings, folder)
        if not found or found.environment != varied.environment:
            header = {key: getattr(varied, key) for key in ("library", "version", "environment")}
            found = Findings(**header, checker=stored.checker(), findings=[])
        kept = [failure for failure in found.failures if failure.sample != "crash"]
        grouped = group([*kept, *deaths])
        save(replace(found, findings=grouped), None, scripts, folder)
