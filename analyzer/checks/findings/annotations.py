"""On a GitHub runner, shows each finding on its line of the checkout."""

import glob
import linecache
from collections.abc import Iterable
from pathlib import Path

from everycall.analyzer.checks.model import Finding
from everycall.analyzer.checks.probe.outcomes import SourceLine
from everycall.lib_scraping.workflow import runner


def show(findings: Iterable[Finding]) -> None:
    for finding in findings:
        for line, first in {each.line: each for each in reversed(finding.failures)}.items():
            if line and (file := _in_checkout(line)):
                message = f"{first.code}\n{first.cause}: {first.detail}"
                title = f"everycall audit, {finding.backend}"
                runner.annotate("error", message, file=file, line=line.number, title=title)


def _in_checkout(line: SourceLine) -> Path | None:
    """The package may be in a folder such as `src`, and what ran may be an installed copy."""
    patterns = ("*/" * depth + glob.escape(line.file) for depth in range(3))
    files = (file for pattern in patterns for file in sorted(Path().glob(pattern)))
    return next((x for x in files if line.text in linecache.getline(str(x), line.number)), None)
