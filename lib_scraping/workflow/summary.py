"""A run as a job summary, in GitHub's Markdown. What came from a library stays text."""

import html
import re
from collections.abc import Sequence

from everycall.lib_scraping.workflow.assemble import RUN, LibraryResult, Run

# GitHub drops a summary of more than 1 MiB.
_MAX_BYTES = 900_000
_LINES_SHOWN = 50
_LINE_LENGTH = 300
_STATES = {"done": "scraped", "stopped": "**unfinished**", "failed": "**failed**", "kept": "kept"}
_UNCHANGED = {
    "stopped": "is unfinished, and the next run continues it",
    "failed": "failed, and its earlier results are kept",
}


def markdown(run: Run) -> str:
    verified = sum(library.verified for library in run.libraries)
    total = sum(library.total for library in run.libraries)
    origin = f" Continued from run {run.continued_from}." if run.continued_from else ""
    table = [
        "| Library | This run | Version | Verified | Callables | Coverage | Gained | Lost |",
        "|---|---|---|--:|--:|--:|--:|--:|",
        *(f"| {' | '.join(_cells(library))} |" for library in run.libraries),
    ]
    blocks = [
        "## everycall",
        f"{verified:,} of {total:,} callables have a verified call.{origin}",
        "\n".join(table),
    ]
    details = [_problem(library) for library in run.libraries if library.state in _UNCHANGED]
    details += [block for library in run.libraries for block in _changes(library)]
    room = _MAX_BYTES
    for block in details:
        room -= len(block.encode())
        if room < 0:
            blocks.append(f"The rest is in `{RUN}`.")
            break
        blocks.append(block)
    return "\n\n".join(blocks) + "\n"


def sentence(library: LibraryResult) -> str:
    """The same facts for a log."""
    if library.state in _UNCHANGED:
        return f"{library.name} {_UNCHANGED[library.state]}: {library.message}"
    title = " ".join(filter(None, (library.name, library.version)))
    change = f"{len(library.gained):,} gained, {len(library.lost):,} lost"
    if library.is_new or library.state == "kept":
        change = "all new" if library.is_new else "not in this run"
    return f"{title}: {library.verified:,} of {library.total:,} callables verified; {change}"


def _cells(library: LibraryResult) -> list[str]:
    versions = dict.fromkeys(filter(None, (library.earlier_version, library.version)))
    cells = [_code(library.name), _STATES[library.state], " → ".join(map(_code, versions))]
    if not library.total:
        return cells + [""] * 5
    cells += [f"{library.verified:,}", f"{library.total:,}"]
    cells.append(f"{library.verified / library.total:.1%}")
    if library.state != "done":
        return [*cells, "", ""]
    if library.is_new:
        return [*cells, "all new", ""]
    return [*cells, f"{len(library.gained):,}", f"{len(library.lost):,}"]


def _problem(library: LibraryResult) -> str:
    title = f"{_code(library.name)} {_UNCHANGED[library.state]}:"
    return f"{title}\n\n{_verbatim(library.message.splitlines())}"


def _changes(library: LibraryResult) -> list[str]:
    lost = [f"{name}: {reason}" for name, reason in library.lost.items()]
    return [
        f"<details><summary>{_code(library.name)} {verb} {len(lines):,}</summary>\n\n"
        f"{_verbatim(lines)}\n\n</details>"
        for verb, lines in (("lost", lost), ("gained", library.gained))
        if lines
    ]


def _verbatim(lines: Sequence[str]) -> str:
    shown = [line[:_LINE_LENGTH] for line in lines[:_LINES_SHOWN]]
    if rest := len(lines) - len(shown):
        shown.append(f"and {rest:,} more in {RUN}")
    return "<pre>" + html.escape("\n".join(shown), quote=False) + "</pre>"


def _code(text: str) -> str:
    """Markdown is still read between inline tags, so every mark becomes a character reference."""
    plain = re.sub(r"[^A-Za-z0-9.]", lambda mark: f"&#{ord(mark[0])};", text[:80])
    return f"<code>{plain}</code>"
