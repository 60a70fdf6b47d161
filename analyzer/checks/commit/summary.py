"""A diff in words: the sentences that every summary has, and the whole as Markdown."""

from everycall.analyzer.checks.markup import code, fenced, names, table
from everycall.analyzer.checks.model import Change, Diff

_CHANGES_SHOWN = 50


def markdown(found: Diff, stopped: str = "") -> str:
    """`stopped` says why the run did not end, if it did not."""
    blocks = [f"## Changes in {code(found.library)}", scope(found)]
    blocks += [_unfinished(stopped)] * bool(stopped)
    for change in found.changes[:_CHANGES_SHOWN]:
        blocks += _change(change)
    if more := len(found.changes[_CHANGES_SHOWN:]):
        blocks.append(f"Further changes: {more:,}.")
    blocks += [verdict(found)] * (not found.changes and not stopped)
    if found.uncompared:
        rows = [[code(each.name), code(each.summary)] for each in found.uncompared]
        blocks += ["### Changed, and not compared", table(["code", "why"], rows)]
    if found.unreached:
        rows = [[code(file), ", ".join(map(str, lines))] for file, lines in found.unreached.items()]
        blocks += ["### Changed lines that no call reached", table(["file", "lines"], rows)]
    blocks += [code(found.gaps)] * bool(found.gaps)
    if found.not_compared:
        blocks.append(f"Not all was compared in {names([*found.not_compared])}.")
    return "\n\n".join(blocks) + "\n"


def markdown_of_failure(why: str) -> str:
    return f"## Changes\n\n{_unfinished(why)}\n"


def scope(found: Diff) -> str:
    counts = {"calls replayed": found.replayed, "compared": found.compared or 0}
    if not found.base:
        return _listed({"APIs": found.apis, **counts})
    further = {"APIs out of their reach": found.out_of_reach, **counts}
    further["accepted changes"] = len(found.accepted)
    counts = {name: count for name, count in further.items() if count or name in counts}
    changed = {"Changed functions": len(found.changed_functions)}
    changed |= {"other edits": len(found.other_edits)} if found.other_edits else {}
    return f"Against {found.base[:10]}. {_listed(changed | counts)}"


def verdict(found: Diff) -> str:
    """For a diff without changes. It claims no more than was looked at."""
    if found.compared:
        return f"No {'other ' * bool(found.accepted)}change in the calls that were compared."
    if found.base and not (found.changed_functions or found.other_edits):
        return "No code that the library runs has changed, so no call was run."
    if found.base and found.out_of_reach and not found.not_compared and not found.uncompared:
        return "No API that was asked for can reach the edits, so no call was run."
    done = "could be compared" if found.replayed else "was run"
    return f"No call {done}, so behaviour was not compared."


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items()) + "."


def _unfinished(why: str) -> str:
    return f"**The comparison did not finish, so there may be changes that it lacks.** {code(why)}"


def _change(change: Change) -> list[str]:
    blocks = [f"### {code(change.cause)}: {change.kind}", code(change.summary)]
    blocks += [fenced(change.code, "python")] if change.code else []
    if change.old and change.new:
        blocks.append(table(["before", "after"], [[code(change.old), code(change.new)]]))
    blocks += [f"It shows in {names(change.names)}."] * bool(change.names)
    return list(filter(None, blocks))
