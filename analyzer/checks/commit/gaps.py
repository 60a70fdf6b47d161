"""What has changed, and was not compared."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from everycall.analyzer.checks.commit.causes import Replayed, is_shown, short
from everycall.analyzer.checks.commit.edits import Edit, Edits
from everycall.analyzer.checks.commit.novelty import Goal
from everycall.analyzer.checks.commit.scope import Scope
from everycall.analyzer.checks.diff.behaviour import Replay
from everycall.analyzer.checks.model import Change
from everycall.lib_scraping.catalog.samples import reached


def uncompared(edits: Sequence[Edit], replayed: Replayed, scope: Scope) -> Iterator[Change]:
    """The functions among these of which no compared call has run any changed line."""
    compared = _compared(replayed)
    lines = [reached(replay.lines[side] for replay in compared) for side in (0, 1)]
    read = {name for edit in edits if edit.is_tried_by(lines) for name in edit.reads}
    for edit in edits:
        if not edit.is_direct and edit.reads <= read:  # one reader is enough to show a constant
            continue
        # What importing runs shows in every call. Only the base's lines are known of that.
        is_imported = edit.lines_run([scope.on_import, {}]) or not edit.changed[0]
        if edit.is_tried_by(lines) or (compared and is_imported and scope.runs_on_import(edit)):
            continue
        reasons = Counter(r.not_compared for _, r in replayed if edit.is_tried_by(r.lines))
        if reasons:
            why = f"the calls that run it could not be compared: {reasons.most_common(1)[0][0]}"
        elif any(edit.ran_in(replay.lines) for _, replay in replayed):
            why = "no call runs any of its changed lines"
        else:
            why = "no call runs it"
        yield _gap(edit.name, why, edit.digest)


def partly_compared(
    edits: Sequence[Edit], goals: Sequence[Goal], replayed: Replayed, is_met: Callable[[Goal], bool]
) -> Iterator[Change]:
    """Those that have run and shown no change, but not in all that is new about them."""
    compared = _compared(replayed)
    for edit in edits:
        if any(edit.is_tried_by(each.lines) for each in compared) and not is_shown(edit, replayed):
            unmet = (goal for goal in goals if goal.edit is edit and not is_met(goal))
            if first := next(unmet, None):
                yield _gap(edit.name, f"no compared call {first}", edit.digest)


def nothing_compared(library: str, edits: Edits, replayed: Replayed, scope: Scope) -> list[Change]:
    if _compared(replayed) or not (scope.doubt or scope.replayed):
        return []
    every = [*edits.other.values(), *(edit.digest for edit in edits.functions)]
    return [_gap(library, "its code has changed, and no call could be compared", *every)]


def unreached(edits: Edits, replayed: Replayed, scope: Scope) -> dict[str, list[int]]:
    """By file, where the changed statements begin that no compared call has run."""
    lines = [{}, reached(replay.lines[1] for replay in _compared(replayed))]
    return reached(
        {edit.new.file: missed}
        for edit in edits.functions
        if edit.new and not scope.runs_on_import(edit)
        for run in [edit.lines_run(lines)]
        if (missed := [each.start for each in edit.changed[1] if (1, each.start) not in run])
    )


def _compared(replayed: Replayed) -> list[Replay]:
    return [replay for _, replay in replayed if replay.is_compared]


def _gap(name: str, why: str, *digests: str) -> Change:
    return Change(name=name, kind="not compared", summary=why, edit=short(*digests))
