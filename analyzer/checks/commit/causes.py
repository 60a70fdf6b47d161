"""Blames each change on a changed function, and keeps one change of each kind for each."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from everycall.analyzer.checks.commit.apis import Apis
from everycall.analyzer.checks.commit.edits import Edit, Edits
from everycall.analyzer.checks.commit.scope import Scope
from everycall.analyzer.checks.diff.behaviour import Replay
from everycall.analyzer.checks.model import Change, by_severity
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.fingerprints import digest

Replayed = Sequence[tuple[Job, Replay]]
_Key = tuple[str | None, str, str]
"""The function to blame, else the API, and the kind of change."""


def is_shown(edit: Edit, replayed: Replayed) -> bool:
    """Whether a call that has run its changed lines has changed."""
    return any(replay.changes and edit.is_tried_by(replay.lines) for _, replay in replayed)


def of_behaviour(
    replayed: Replayed, edits: Edits, scope: Scope, shrink: Callable[[Job, Change], Change]
) -> Iterator[Change]:
    """Of the functions whose edit a call ran, the one in which most calls change is to blame."""
    on_import = [edit for edit in edits.functions if scope.runs_on_import(edit)]
    ran = [[e for e in edits.functions if e.is_tried_by(replay.lines)] for _, replay in replayed]
    running, changing = Counter[str](), Counter[str]()
    by_api: defaultdict[str, dict[str, Edit]] = defaultdict(dict)
    for (job, replay), own in zip(replayed, ran, strict=True):
        running.update(edit.name for edit in own if not replay.not_compared)
        changing.update(edit.name for edit in own if replay.changes)
        by_api[job.name] |= {edit.digest: edit for edit in own}

    def guilt(edit: Edit) -> tuple[float, int]:
        return changing[edit.name] / max(running[edit.name], 1), changing[edit.name]

    groups: defaultdict[_Key, list[tuple[Job, Change]]] = defaultdict(list)
    for (job, replay), own in zip(replayed, ran, strict=True):
        # What ran on import, or for an earlier call that filled a cache, acts without running.
        unseen = [] if edits.other else [*by_api[job.name].values(), *on_import]
        blamed = max((edit for edit in own or unseen if edit.new), key=guilt, default=None)
        for change in replay.changes:
            key: _Key = (blamed.name, "", change.kind) if blamed else (None, job.name, change.kind)
            groups[key].append((job, change))
    for (function, *_), group in groups.items():
        job, change = min(group, key=lambda each: (not each[1].non_finite, len(each[1].code or "")))
        names = sorted({each.name for each, _ in group})
        involved = {each for name in names for each in by_api[name]}
        involved |= {edit.digest for edit in (on_import if involved else edits.functions)}
        yield replace(
            shrink(job, change),
            function=function,
            edit=short(sorted({*involved, *edits.other.values(), *edits.imports.values()})),
            names=tuple(names),
        )


def of_surface(apis: Apis, edits: Edits) -> Iterator[Change]:
    existing = {edit.name for edit in edits.functions if edit.new}
    for change in apis.changes():
        own = apis.definition(change.name)
        function = next((name for name in (own, f"{own}.__init__") if name in existing), None)
        yield replace(
            change,
            function=None if change.kind == "removed" else function,
            edit=short(change.name, change.kind, change.summary),
            names=(change.name,),
        )


def worst_first(changes: Sequence[Change]) -> list[Change]:
    """Those of one function stay together."""
    ordered = sorted(changes, key=by_severity)
    causes = [*dict.fromkeys(change.cause for change in ordered)]
    return sorted(ordered, key=lambda change: causes.index(change.cause))


def short(*parts: object) -> str:
    """The six digits by which a baseline knows an edit."""
    return digest(*parts)[:6]
