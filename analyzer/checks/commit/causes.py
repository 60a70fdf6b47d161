"""Blames each change of behaviour on a changed function, and keeps one change for each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from everycall.analyzer.checks.commit.edits import Edit
from everycall.analyzer.checks.diff.behaviour import Replay
from everycall.analyzer.checks.model import Change, by_severity
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.catalog.jobs import Job


def of_behaviour(
    replays: Sequence[tuple[Job, Replay]],
    edits: Sequence[Edit],
    shrink: Callable[[Job, Change], Change],
) -> list[Change]:
    """Of the functions that a call ran, the one in which most calls change is to blame."""
    ran = [
        (job, next(iter(replay.changes), None), _run_by(replay, edits)) for job, replay in replays
    ]
    running = Counter(edit.name for _, _, own in ran for edit in own)
    changing = Counter(edit.name for _, change, own in ran for edit in own if change)
    groups: defaultdict[str, list[tuple[Job, Change, Edit | None]]] = defaultdict(list)
    for job, change, own in ran:
        if change:
            blamed = max(own, key=lambda e: changing[e.name] / running[e.name], default=None)
            groups[blamed.name if blamed else job.name].append((job, change, blamed))
    found = []
    for group in groups.values():
        job, change, blamed = min(
            group, key=lambda g: (by_severity(g[1])[0], len(g[0].call.program))
        )
        names = tuple(sorted({each.name for each, _, _ in group}))
        found.append(replace(_blaming(shrink(job, change), blamed), names=names))
    return found


def with_surface(
    behaviour: Sequence[Change], surface: Sequence[Change], edits: Sequence[Edit]
) -> list[Change]:
    """A changed signature and the calls that it breaks are one cause."""
    found, by_function = [], {change.function or change.name: change for change in behaviour}
    for change in surface:
        edit = next((edit for edit in edits if _defines(edit, change.name)), None)
        if change.kind == "signature" and edit and (same := by_function.get(edit.name)):
            names = tuple(sorted({*same.names, change.name}))
            summary = f"{change.summary}; {same.summary}"
            by_function[edit.name] = replace(same, summary=summary, names=names)
        else:
            found.append(replace(_blaming(change, edit), names=(change.name,)))
    return sorted([*found, *by_function.values()], key=by_severity)


def _run_by(replay: Replay, edits: Sequence[Edit]) -> list[Edit]:
    return [
        edit
        for edit in edits
        if any(
            side and side.ran_in(ran)
            for side, ran in zip((edit.old, edit.new), replay.lines, strict=True)
        )
    ]


def _blaming(change: Change, edit: Edit | None) -> Change:
    return replace(change, function=edit.name.rstrip("'"), edit=edit.digest) if edit else change


def _defines(edit: Edit, name: str) -> bool:
    return last_part(edit.name.removesuffix(".__init__")) == last_part(name)
