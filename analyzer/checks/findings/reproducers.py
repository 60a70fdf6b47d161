"""The standalone scripts that reproduce failures, in a library's result folder."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from everycall.analyzer.checks.model import Check
from everycall.lib_scraping.files import replace_files
from everycall.lib_scraping.fingerprints import digest

FOLDER = "reproducers"

_MARK_LENGTH = 6
_LINES_OF_DETAIL = 8


def path_for(name: str, backend: str, *about: object) -> str:
    """The digest keeps `Canny` and `canny` apart where file names ignore case."""
    folder, stem = (re.sub(r"[^\w.]", "_", text).strip(".")[-150:] for text in (backend, name))
    return f"{FOLDER}/{folder}/{stem}-{digest(name, backend, about)[:_MARK_LENGTH]}.py"


def write(
    failures: Iterable[Check], scripts: Mapping[str, str], release: str, folder: Path
) -> None:
    """Of those failures whose reproducer is among `scripts`."""
    replace_files(
        {
            folder / place: f"{_heading(failure, release)}\n{scripts[place]}".encode()
            for failure in failures
            if (place := failure.reproducer or "") in scripts
        }
    )


def is_ours(place: str) -> bool:
    """Whether a stored path has the form that `path_for` gives, and so stays in its folder."""
    return bool(re.fullmatch(rf"{FOLDER}/\w[\w.]*/\w[\w.]*-\w+\.py", place))


def keep_only(wanted: Iterable[Path], folder: Path) -> None:
    """Delete the other scripts and texts of ours, and a killed run's drafts."""
    mark = "[0-9a-f]" * _MARK_LENGTH
    ours = (f"*/*-{mark}.py", f"*/*-{mark}.md", "*/.*.????????.tmp")
    for path in {path for pattern in ours for path in (folder / FOLDER).glob(pattern)} - {*wanted}:
        path.unlink(missing_ok=True)


def _heading(check: Check, release: str) -> str:
    title = f"{check.name} under {check.under}: {check.outcome} ({release})"
    lines = [*title.splitlines(), "", *(check.detail or "").splitlines()[:_LINES_OF_DETAIL]]
    printable = ("".join(filter(str.isprintable, line)) for line in lines)
    return "".join(f"# {line}".rstrip() + "\n" for line in printable)
