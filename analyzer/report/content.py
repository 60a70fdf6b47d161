"""What the page's scripts are given: an index of every entry, and each entry's details."""

from collections.abc import Sequence

from analyzer.checks.validate.model import Replay
from analyzer.report.results import Library, Results
from analyzer.web.layout import lay_out, text_size
from lib_scraping.catalog import Entry, VerifiedCall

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
    return {
        "error": entry.error,
        "attempt": entry.attempt,
        "calls": [_call(library, entry, call) for call in entry.calls],
        "checks": library.checks.get(entry.name, []),
        "passesUrl": passes_url,
    }


def _library(library: Library) -> dict[str, object]:
    catalog = library.catalog
    return {
        "name": catalog.library,
        "version": catalog.version,
        "unimportable": catalog.unimportable,
        "reach": library.reach,
        "diff": library.diff,
        "entries": [_row(library, entry) for entry in catalog.entries.values()],
    }


def _row(library: Library, entry: Entry) -> dict[str, object]:
    replays = [replay for call in entry.calls if (replay := _replay(library, entry, call))]
    checks = library.checks.get(entry.name, ())
    row = {
        "name": entry.name,
        "kind": entry.kind,
        "status": entry.status,
        "aliases": entry.aliases,
        "reason": entry.reason,
        "finding": next((r.outcome for r in replays if r.outcome != "replays"), None),
        # Of an entry's calls under one backend, a failure is the one that shows.
        "checks": {c.backend: c.outcome for c in sorted(checks, key=lambda check: check.failed)},
    }
    return {key: value for key, value in row.items() if value}


def _replay(library: Library, entry: Entry, call: VerifiedCall) -> Replay | None:
    """That of an earlier catalog's call says nothing about this one."""
    return next((r for r in library.replays.get(entry.name, ()) if r.code == call.code), None)


def _call(library: Library, entry: Entry, call: VerifiedCall) -> dict[str, object]:
    replay = _replay(library, entry, call)
    counted = [usage for usage in library.usages.get(entry.name, ()) if usage.code == call.code]
    operators = (found.operators for found in (replay, *counted) if found and found.operators)
    return {
        "framework": call.framework,
        "snippet": call.snippet,
        "source": call.source,
        "inputs": list(map(str, call.inputs)),
        "outputs": list(map(str, call.outputs)),
        "operators": next(operators, {}),
        "replay": replay,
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
