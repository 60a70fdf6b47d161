"""A finding as something that the pass recorder can compile."""

from collections.abc import Callable, Iterable
from pathlib import Path

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.model import Finding, Findings
from everycall.analyzer.checks.validate.model import PASSES
from everycall.analyzer.passes import record
from everycall.analyzer.workloads import Workload
from everycall.lib_scraping.frameworks import BY_NAME
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.workers import Probe, Worker


def workload(finding: Finding, library: str) -> Workload:
    """Its model has the finding's id for a name, by which the report finds the recording."""
    first = finding.failures[0]
    source = EntryCall(first.name, "function", finding.code, finding.setup)
    return Workload(finding.id, source, library, first.framework)


def compiler_of(target: Workload) -> str | None:
    return BY_NAME[target.framework].compiler if target.framework in BY_NAME else None


def find(id_: str, out: Path) -> Workload | None:
    for path in sorted(out.glob(f"*/{Findings.file}")):
        found = stored.load(Findings, path.parent)
        for finding in found.findings if found else ():
            if finding.id == id_.lower():
                return workload(finding, path.parent.name)
    return None


def record_all(ids: Iterable[str], folder: Path, probe: Probe, say: Callable[[str], None]) -> None:
    """Those of a library's stored findings that name a stage."""
    found, wanted = stored.load(Findings, folder), set(ids)
    for finding in found.findings if found else ():
        target = workload(finding, folder.name)
        if finding.id in wanted and finding.stage and (compiler := compiler_of(target)):
            with Worker(probe) as worker:
                settings = record.Settings(compiler, compiler, folder / PASSES)
                if error := record.record_in(target, worker, settings).error:
                    say(f"The passes of {finding.id} could not be recorded: {error}")
