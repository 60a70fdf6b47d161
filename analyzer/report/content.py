"""What the page's scripts are given: an index of everything, and the details of each thing."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import get_args

from msgspec.structs import asdict, replace

from everycall.analyzer.checks.commit import summary
from everycall.analyzer.checks.findings.bug_report import SIDES
from everycall.analyzer.checks.model import FAILURES, Diff, Finding, Operators
from everycall.analyzer.checks.probe.outcomes import Outcome
from everycall.analyzer.checks.validate.model import Replay, Validation
from everycall.analyzer.passes.dumps import Dumps
from everycall.analyzer.report import verdicts
from everycall.analyzer.report.docstrings import readable
from everycall.analyzer.report.results import Library, Results
from everycall.analyzer.web.layout import lay_out, text_size
from everycall.lib_scraping.catalog import Entry, Sample, VerifiedCall

_LABEL = 34


def index(results: Results, contents: Sequence["Content"], part_size: int) -> dict[str, object]:
    """The details of the nth entry, counted through all libraries, are in part `n // part_size`.

    So it is with findings.
    """
    return {
        "libraries": [content.outline() for content in contents],
        "outcomes": get_args(Outcome),
        "failures": FAILURES,
        "run": results.run,
        "problems": results.problems,
        "partSize": part_size,
    }


class Content:
    """That of one library."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.findings = library.findings.findings if library.findings else []
        self._verdicts = verdicts.by_entry(library)
        self._apis = _apis_by_definition(library)

    def outline(self) -> dict[str, object]:
        library, catalog = self.library, self.library.catalog
        return {
            "name": catalog.library,
            "version": catalog.version,
            "patterns": catalog.patterns,
            "unimportable": catalog.unimportable,
            "reach": library.reach,
            "diff": library.diff and _diff(library.diff),
            "gaps": self._gaps(),
            "stale": {"validation": library.stale.get(Validation), "diff": library.stale.get(Diff)},
            "findings": [self._finding_row(finding) for finding in self.findings],
            "samples": library.varied and len(library.varied.samples),
            "files": library.varied
            and {name: (own.lines, len(own.missed)) for name, own in library.varied.files.items()},
            "entries": [self._row(entry) for entry in catalog.entries.values()],
        }

    def entry(self, entry: Entry, passes_url: str | None) -> dict[str, object]:
        return {
            "name": entry.name,
            "error": entry.error,
            "attempt": entry.attempt,
            "calls": [_call(self.library, entry, call, self._apis) for call in entry.calls],
            "checks": [self._check(entry, each) for each in self._verdicts.get(entry.name, ())],
            "passesUrl": passes_url,
            "dtypes": entry.dtype_sets if entry.samples else [],
            "samples": [_sample(each) for each in entry.samples],
            "draft": entry.draft,
        }

    def finding(self, finding: Finding, passes_url: str | None) -> dict[str, object]:
        first = finding.failures[0]
        return {
            "name": finding.id,
            **{key: getattr(first, key) for key in ("detail", "expected", "got")},
            "call": "\n".join([*finding.setup, "", finding.code]),
            "line": finding.line,
            "stage": finding.stage,
            "passesUrl": passes_url,
            "side": SIDES[first.wrong_side] if finding.outcome != "unsupported" else "",
            "reproducer": self.library.reproducer(finding.reproducer),
            "text": self.library.reproducer(finding.text),
        }

    def unreached(self) -> dict[str, object]:
        files = self.library.varied.files if self.library.varied else {}
        return {"name": self.library.catalog.library, "files": files}

    def pass_dumps(self, entry: Entry) -> Dumps | None:
        """Dumps do not say which call was compiled. The replay that recorded them does."""
        is_recorded = any(replay.passes is not None for replay in _replays(self.library, entry))
        return self.library.passes.get(entry.name) if is_recorded else None

    def _gaps(self) -> list[dict[str, object]]:
        """How many calls were not compared, for each reason."""
        checks = (each.check for own in self._verdicts.values() for each in own if not each.stale)
        counts = Counter((c.under, c.outcome, c.cause) for c in checks if not c.was_compared)
        return [
            {"under": under, "outcome": outcome, "cause": cause, "calls": calls}
            for (under, outcome, cause), calls in counts.most_common()
        ]

    def _finding_row(self, finding: Finding) -> dict[str, object]:
        first = finding.failures[0]
        return {
            **{key: getattr(finding, key) for key in ("id", "outcome", "cause", "names", "length")},
            "under": first.under,
            "stale": verdicts.why_stale(self.library, first),
        }

    def _row(self, entry: Entry) -> dict[str, object]:
        library, own = self.library, self._verdicts.get(entry.name, [])
        outcomes = (replay.outcome for replay in _replays(library, entry))
        replay = next((outcome for outcome in outcomes if outcome != "replays"), None)
        row = {
            "name": entry.name,
            "kind": entry.kind,
            "status": entry.status,
            "aliases": entry.aliases,
            "reason": entry.reason,
            "incidental": entry.incidental,
            "constructedOnly": any(call.constructed_only for call in entry.calls),
            "replay": replay and verdicts.marked(replay, library.stale[Validation]),
            "failure": next((each.word for each in own if each.check.failed), None),
            "checks": {each.check.under: each.word for each in reversed(own)},
        }
        return {key: value for key, value in row.items() if value}

    def _check(self, entry: Entry, verdict: verdicts.Verdict) -> dict[str, object]:
        check = verdict.check
        return {
            "under": check.under,
            "verdict": verdict.word,
            "stale": verdict.stale,
            "isOwnCall": any(call.id == check.id for call in entry.calls),
            "cause": verdict.finding.cause if verdict.finding else check.cause,
            "detail": check.detail,
            "finding": verdict.finding and verdict.finding.id,
            "reproducer": self.library.reproducer(check.reproducer),
        }


def _diff(diff: Diff) -> dict[str, object]:
    """With the sentences that the terminal has for how much was compared."""
    if diff.compared is None:  # an early release did not count
        diff = replace(diff, compared=max(0, diff.replayed - len(diff.not_compared)))
    said = [summary.scope(diff), "" if diff.changes else summary.verdict(diff), diff.gaps]
    return {**asdict(diff), "extent": " ".join(filter(None, said))}


def _sample(sample: Sample) -> dict[str, object]:
    """What is copied runs, so a refusal's script catches the error that it is there to show."""
    script = sample.snippet
    if sample.raises:
        steps = textwrap.indent(sample.program, "    ")
        ending = 'except Exception as error:\n    print("Refused:", repr(error))'
        script = "\n".join([*sample.preamble, "", "try:", steps, ending])
        script += '\nelse:\n    raise AssertionError("The call was not refused.")'
    about = {"varies": sample.varies, "raises": sample.raises}
    return {"code": sample.program, "script": script, **about}


def _apis_by_definition(library: Library) -> dict[str, str]:
    """A call graph names functions by where they are defined, which is seldom an API's name."""
    starting = defaultdict(set)
    for name, replays in library.replays.items():
        for function in (function for replay in replays for function in replay.starts):
            starting[function].add(name)
    entries = library.catalog.entries
    # A method that several classes inherit belongs to none of them.
    apis = {function: min(names) for function, names in starting.items() if len(names) == 1}
    apis |= {alias: entry.name for entry in entries.values() for alias in entry.aliases}
    return {key: name for key, name in apis.items() if name in entries} | {n: n for n in entries}


def _replays(library: Library, entry: Entry) -> list[Replay]:
    return [replay for call in entry.calls if (replay := _replay(library, entry, call))]


def _replay(library: Library, entry: Entry, call: VerifiedCall) -> Replay | None:
    """That of an earlier catalog's call says nothing about this one."""
    return next((r for r in library.replays.get(entry.name, ()) if r.code == call.program), None)


def _call(
    library: Library, entry: Entry, call: VerifiedCall, apis: Mapping[str, str]
) -> dict[str, object]:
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
        "drawing": _drawing(replay, apis) if replay and replay.graph else None,
    }


def _drawing(replay: Replay, apis: Mapping[str, str]) -> dict[str, object]:
    edges = [(caller, callee) for caller, callee, _ in replay.graph]
    labels = {name: _label(name.split(".")) for edge in edges for name in edge}
    sizes = {name: text_size(label) for name, label in labels.items()}
    links = {name: apis.get(name) or apis.get(_owner(name.split("."))) for name in labels}
    return {"labels": labels, "apis": links, "layout": lay_out(sizes, edges, "LR")}


def _owner(parts: Sequence[str]) -> str:
    """The class or function that a function is in, or nothing for one at the top of its module."""
    is_member = len(parts) > 1 and (parts[-2].lstrip("_")[:1].isupper() or parts[-1][:1] == "<")
    return ".".join(parts[:-1]) if is_member else ""


def _label(parts: Sequence[str]) -> str:
    label = ".".join(parts[-2 if _owner(parts) else -1 :])
    return label if len(label) <= _LABEL else f"…{label[1 - _LABEL :]}"
