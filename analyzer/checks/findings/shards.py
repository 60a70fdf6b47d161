"""Joins the checks and findings of several `check --shard` runs."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.findings import grouping, reproducers
from everycall.analyzer.checks.model import Checks, Findings
from everycall.lib_scraping import locks
from everycall.lib_scraping.catalog.folder import MAX_FILE_BYTES
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_bytes, replace_files


def merge(given: Sequence[Path], library: str, out: Path) -> Findings | None:
    """Each of `given` is a results folder or the library's own. None if none was checked."""
    folders = [each / library if (each / library).is_dir() else each for each in given]
    parts = {
        folder: (checks, found)
        for folder in folders
        if (found := stored.load(Findings, folder)) and found.library == library
        if (checks := stored.load(Checks, folder))
    }
    if not parts:
        return None
    (first_folder, (first_checks, first)), *_ = parts.items()
    scripts = {}
    for folder, (checks, found) in parts.items():
        if found.environment != first.environment:
            raise InputError(
                f"The checks in {first_folder} and {folder} ran with different packages or code."
            )
        for place in filter(None, (row.reproducer for row in (*checks.checks, *found.failures))):
            if reproducers.is_ours(place) and (folder / place).is_file():
                scripts[out / library / place] = read_bytes(folder / place, MAX_FILE_BYTES)
    rows = grouping.latest(row for checks, _ in parts.values() for row in checks.checks)
    grouped = grouping.group(each for _, found in parts.values() for each in found.failures)
    with locks.owning(out / library, "check"):
        replace_files(scripts)
        joined = replace(first, findings=grouped)
        grouping.save(joined, replace(first_checks, checks=rows), (), out / library)
    return joined
