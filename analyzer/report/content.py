"""What the page's scripts are given: an index of every entry, and each entry's details."""

from collections.abc import Sequence

from msgspec import to_builtins

from everycall.analyzer.checks.findings.bug_report import SIDES
from everycall.analyzer.checks.model import Diff, Finding, Findings, Operators
from everycall.analyzer.checks.validate.model import Replay, Validation
from everycall.analyzer.passes.dumps import Dumps
from everycall.analyzer.report import staleness
from everycall.analyzer.report.docstrings import readable
from everycall.analyzer.report.results import Library, Results
from everycall.analyzer.web.layout import lay_out, text_size
from everycall.lib_scraping.catalog import Entry, VerifiedCall

_LABEL = 34


def index(results: Results, part_size: int) -> dict[str, object]:
    """The details of the nth entry, counted through all libraries, are in part `n // part_size`."""
    return {
        "libraries": [_library(library) for library in results.libraries],
        "run": results.run,
        "problems": results.problems,
        "partSize": part_size,
    }


def details(library: Library, entry: Entry, passes_url: str | None) -> dict[str, object]:
    checks = library.checks.get(entry.name, ())
    return {
        "name": entry.name,
        "error": entry.error,
        "attempt": entry.attempt,
        "calls": [_call(library, entry, call) for call in entry.calls],
        "checks": [{**to_builtins(check), "stale": library.why_stale(check)} for check in checks],
        "passesUrl": passes_url,
        "dtypes": entry.dtypes if entry.samples else [],
        "samples": [
            {"code": each.code, "varies": each.varies, "raises": each.raises}
            for each in entry.samples
        ],
        "draft": entry.draft,
    }


def pass_dumps(library: Library, entry: Entry) -> Dumps | None:
    """Dumps do not say which call was compiled. The replay that recorded them does."""
    is_recorded = any(replay.passes is not None for replay in _replays(library, entry))
    return library.passes.get(entry.name) if is_recorded else None


def _library(library: Library) -> dict[str, object]:
    catalog = library.catalog
    return {
        "name": catalog.library,
        "version": catalog.version,
        "unimportable": catalog.unimportable,
        "reach": library.reach,
        "diff": library.diff,
        "stale": {"validation": library.stale.get(Validation), "diff": library.stale.get(Diff)},
        "findings": [
            _finding(library, each)
            for each in (library.findings.findings if library.findings else ())
        ],
        "samples": library.varied and len(library.varied.samples),
        "files": library.varied
        and {name: (own.lines, len(own.missed)) for name, own in library.varied.files.items()},
        "entries": [_row(library, entry) for entry in catalog.entries.values()],
    }


def unreached(library: Library) -> dict[str, object]:
    """By file, the number and text of each line that no call reaches."""
    return {
        name: own.missed for name, own in (library.varied.files if library.varied else {}).items()
    }


def _finding(library: Library, finding: Finding) -> dict[str, object]:
    first = finding.failures[0]
    about = {key: getattr(first, key) for key in ("under", "detail", "expected", "got")}
    return {
        **{key: getattr(finding, key) for key in ("id", "outcome", "cause", "names")},
        **about,
        "snippet": "\n".join([*finding.setup, "", finding.code]),
        "side": SIDES[first.wrong_side] if finding.outcome != "unsupported" else "",
        "reproducer": finding.reproducer,
        "text": finding.text,
        "stale": library.stale[Findings] or staleness.of_check(first, library.catalog),
    }


def _row(library: Library, entry: Entry) -> dict[str, object]:
    finding = next((r.outcome for r in _replays(library, entry) if r.outcome != "replays"), None)
    # Of an entry's calls under one backend, a current failure is the one that shows.
    checks = sorted(
        ((check, bool(library.why_stale(check))) for check in library.checks.get(entry.name, ())),
        key=lambda each: (not each[1], each[0].failed),
    )
    row = {
        "name": entry.name,
        "kind": entry.kind,
        "status": entry.status,
        "aliases": entry.aliases,
        "reason": entry.reason,
        "incidental": entry.incidental,
        "constructedOnly": any(call.constructed_only for call in entry.calls),
        "finding": finding and _verdict(finding, bool(library.stale[Validation])),
        "checks": {check.backend: _verdict(check.outcome, is_stale) for check, is_stale in checks},
    }
    return {key: value for key, value in row.items() if value}


def _verdict(outcome: str, is_stale: bool) -> str:
    return f"stale: {outcome}" if is_stale else outcome


def _replays(library: Library, entry: Entry) -> list[Replay]:
    return [replay for call in entry.calls if (replay := _replay(library, entry, call))]


def _replay(library: Library, entry: Entry, call: VerifiedCall) -> Replay | None:
    """That of an earlier catalog's call says nothing about this one."""
    return next((r for r in library.replays.get(entry.name, ()) if r.code == call.program), None)


def _call(library: Library, entry: Entry, call: VerifiedCall) -> dict[str, object]:
    replay = _replay(library, entry, call)
    usages = library.usages.get(entry.name, ())
    sources = [(replay.operators, library.stale[Validation])] if replay and replay.operators else []
    sources += [
        (usage.operators, library.stale[Operators])
        for usage in usages
        if usage.code == call.program and usage.operators
    ]
    operators, why_stale = min(sources, key=lambda source: bool(source[1]), default=({}, None))
    return {
        "framework": call.framework,
        "snippet": call.snippet,
        "source": call.source,
        "inputs": list(map(str, call.inputs)),
        "outputs": list(map(str, call.outputs)),
        "operators": operators,
        "replay": replay,
        "stale": {"operators": why_stale, "replay": replay and library.stale[Validation]},
        "summary": readable(replay.summary) if replay else [],
        "drawing": _drawing(replay) if replay and replay.graph else None,
    }


def _drawing(replay: Replay) -> dict[str, object]:
    edges = [(caller, callee) for caller, callee, _ in replay.graph]
    labels = {name: _label(name.split(".")) for edge in edges for name in edge}
    sizes = {name: text_size(label) for name, label in labels.items()}
    return {"labels": labels, "layout": lay_out(sizes, edges, "LR")}


def _label(parts: Sequence[str]) -> str:
    """A function's own name, with the class or function that it is in."""
    is_member = len(parts) > 1 and (parts[-2].lstrip("_")[:1].isupper() or parts[-1][:1] == "<")
    label = ".".join(parts[-2 if is_member else -1 :])
    return label if len(label) <= _LABEL else f"…{label[1 - _LABEL :]}"
