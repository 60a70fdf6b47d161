"""A diff as Markdown, for a job's summary or a pull request."""

from everycall.analyzer.checks.markup import code, fenced, names, table
from everycall.analyzer.checks.model import Change, Diff

_CHANGES_SHOWN = 50


def markdown(found: Diff) -> str:
    blocks = [f"## Changes in {code(found.library)}", scope(found)]
    for change in found.changes[:_CHANGES_SHOWN]:
        blocks += _change(change)
    if more := len(found.changes[_CHANGES_SHOWN:]):
        blocks.append(f"Further changes: {more:,}.")
    blocks += [verdict(found)] * (not found.changes)
    if found.unreached:
        rows = [[code(file), ", ".join(map(str, lines))] for file, lines in found.unreached.items()]
        blocks += ["### Changed lines that no call reached", table(["file", "lines"], rows)]
    if found.not_compared:
        blocks.append(f"{code(found.gaps)} That is in {names([*found.not_compared])}.")
    return "\n\n".join(blocks) + "\n"


def scope(found: Diff) -> str:
    replayed = f"calls replayed: {found.replayed:,}"
    if not found.base:
        return f"APIs: {found.apis:,}, {replayed}."
    accepted = f", accepted changes: {len(found.accepted):,}" * bool(found.accepted)
    changed = f"changed functions: {len(found.changed_functions):,}"
    return f"Against {found.base[:10]}. {changed.capitalize()}, {replayed}{accepted}."


def verdict(found: Diff) -> str:
    """For a diff without changes. It claims no more than was looked at."""
    if found.compared:
        return f"No {'other ' * bool(found.accepted)}change in the calls that were compared."
    if found.base and not found.changed_functions:
        return "No function's code has changed, so no call was run."
    why = "could be compared" if found.replayed else "was run"
    return f"No call {why}, so behaviour was not compared."


def _change(change: Change) -> list[str]:
    blocks = [f"### {code(change.function or change.name)}: {change.kind}", code(change.summary)]
    blocks += [fenced(change.code, "python")] if change.code else []
    if change.old and change.new:
        blocks.append(table(["before", "after"], [[code(change.old), code(change.new)]]))
    blocks += [f"It shows in {names(change.names)}."] * bool(change.names)
    return list(filter(None, blocks))
