"""What `everycall audit`, `validate`, `check`, `ops`, `diff`, `tests` and `report` do, from Python.

    from everycall import checks

    verdict = checks.check("optax", "*adam*", under=["jit", "vmap"])
    for finding in verdict.findings:
        print(finding.cause, finding.code, finding.names)

All but `report` return what their command's `--json` prints, as objects. The options are the
command's flags, such as `out`, `python` and `time_limit`; `-n` is `processes`. Bad input raises
`InputError`, and a run that must be resumed raises `StoppedError`.
"""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from everycall.analyzer.checks.audit import run as _audit
from everycall.analyzer.checks.audit.choice import AuditSettings
from everycall.analyzer.checks.backends import run as _check
from everycall.analyzer.checks.backends.settings import CheckSettings
from everycall.analyzer.checks.commit import run as _commit
from everycall.analyzer.checks.commit.settings import CommitSettings
from everycall.analyzer.checks.diff import run as _diff
from everycall.analyzer.checks.export import run as _export
from everycall.analyzer.checks.export.run import Export
from everycall.analyzer.checks.findings.verdict import Verdict
from everycall.analyzer.checks.model import Change, Check, Diff, Failure, Finding
from everycall.analyzer.checks.ops.ranking import Ranking, rank
from everycall.analyzer.checks.ops.record import record_operators
from everycall.analyzer.checks.validate import run as _validate
from everycall.analyzer.checks.validate.model import Validation
from everycall.analyzer.report.site import write_report
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workers.session import Settings

__all__ = [
    "Change",
    "Check",
    "Diff",
    "Export",
    "Failure",
    "Finding",
    "Observer",
    "Ranking",
    "Validation",
    "Verdict",
    "audit",
    "check",
    "diff",
    "diff_with_commit",
    "ops",
    "report",
    "validate",
    "write_tests",
]

_PATHS = ("out", "python", "old_python", "new_python", "baseline", "hints")


def audit(
    library: str,
    *patterns: str,
    only: str | Collection[str] = (),
    properties: str | Collection[str] = (),
    against: str | Collection[str] = (),
    observer: Observer | None = None,
    **options: Any,
) -> Verdict:
    """Hold a library's calls against themselves. `properties` is the flag `--property`."""
    named = {"only": only, "properties": properties, "against": against}
    options |= {key: [own] if isinstance(own, str) else list(own) for key, own in named.items()}
    settings = AuditSettings(library=library, **_fields(patterns, options))
    return _audit.audit(settings, observer or Observer())


def validate(
    library: str, *patterns: str, observer: Observer | None = None, **options: Any
) -> Validation:
    """Replay a catalog's calls, and record what each runs underneath."""
    settings = _validate.ValidateSettings(library=library, **_fields(patterns, options))
    return _validate.validate(settings, observer or Observer())


def check(
    library: str,
    *patterns: str,
    under: str | Collection[str] = (),
    observer: Observer | None = None,
    **options: Any,
) -> Verdict:
    """Run a catalog's calls eagerly and under backends, and compare the results."""
    backends = [under] if isinstance(under, str) else list(under)
    settings = CheckSettings(library=library, under=backends, **_fields(patterns, options))
    return _check.check(settings, observer or Observer())


def ops(
    library: str,
    *patterns: str,
    supported: Collection[str] = (),
    observer: Observer | None = None,
    **options: Any,
) -> Ranking:
    """Rank the operators that a catalog's calls run. `supported` holds operator names."""
    settings = Settings(library=library, **_fields(patterns, options))
    return rank(record_operators(settings, observer or Observer(), supported), supported)


def diff(
    old: str | os.PathLike[str],
    new: str | os.PathLike[str],
    *patterns: str,
    used_by: Collection[str | os.PathLike[str]] = (),
    observer: Observer | None = None,
    **options: Any,
) -> Diff:
    """Compare two releases, each a result folder or a requirement such as `kornia==0.8.1`."""
    settings = _diff.DiffSettings(
        old=os.fspath(old),
        new=os.fspath(new),
        used_by=[os.fspath(user) for user in used_by],
        **_fields(patterns, options),
    )
    return _diff.diff(settings, observer or Observer())


def diff_with_commit(
    library: str, *patterns: str, base: str, observer: Observer | None = None, **options: Any
) -> Diff:
    """Compare the checkout in the current folder with one of its commits."""
    settings = CommitSettings(library=library, base=base, **_fields(patterns, options))
    return _commit.diff_with_commit(settings, observer or Observer())


def write_tests(
    library: str,
    *patterns: str,
    folder: str | os.PathLike[str],
    observer: Observer | None = None,
    **options: Any,
) -> Export:
    """Write pytest files of a catalog's calls and samples to `folder`."""
    settings = _export.ExportSettings(
        library=library, folder=Path(folder), **_fields(patterns, options)
    )
    return _export.export(settings, observer or Observer())


def report(out: str | os.PathLike[str] = "result", *, observer: Observer | None = None) -> Path:
    """Write the static site of a results folder, and return its first page."""
    return write_report(Path(out), observer or Observer())


def _fields(patterns: tuple[str, ...], options: dict[str, Any]) -> dict[str, Any]:
    paths = {name: Path(options[name]) for name in _PATHS if options.get(name) is not None}
    return {**options, **paths, "patterns": patterns}
