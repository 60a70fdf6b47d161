"""The standalone scripts that reproduce failures, in a library's result folder."""

import re
from collections.abc import Mapping
from pathlib import Path

from analyzer.checks.model import Check, Checks
from lib_scraping.files import replace_files
from lib_scraping.fingerprints import digest

FOLDER = "reproducers"

_MARK_LENGTH = 6
_LINES_OF_DETAIL = 8


def path_for(name: str, framework: str | None, backend: str) -> str:
    """The digest keeps `Canny` and `canny` apart where file names ignore case."""
    folder, stem = (re.sub(r"[^\w.]", "_", text).strip(".")[-150:] for text in (backend, name))
    return f"{FOLDER}/{folder}/{stem}-{digest(name, framework, backend)[:_MARK_LENGTH]}.py"


def write(scripts: Mapping[Check, str], stored: Checks, folder: Path) -> None:
    """Write the scripts, and delete those of ours that no stored check refers to any more."""
    release = " ".join(filter(None, (stored.library, stored.version)))
    replace_files(
        {
            folder / check.reproducer: f"{_heading(check, release)}\n{script}".encode()
            for check, script in scripts.items()
            if check.reproducer
        }
    )
    wanted = {folder / check.reproducer for check in stored.checks if check.reproducer}
    ours = (f"*/*-{'[0-9a-f]' * _MARK_LENGTH}.py", "*/.*.????????.tmp")  # and a killed run's drafts
    for path in {path for pattern in ours for path in (folder / FOLDER).glob(pattern)} - wanted:
        path.unlink(missing_ok=True)


def _heading(check: Check, release: str) -> str:
    title = f"{check.name} under {check.backend}: {check.outcome} ({release})"
    lines = [*title.splitlines(), "", *(check.detail or "").splitlines()[:_LINES_OF_DETAIL]]
    printable = ("".join(filter(str.isprintable, line)) for line in lines)
    return "".join(f"# {line}".rstrip() + "\n" for line in printable)
