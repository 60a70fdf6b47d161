"""Imports each side, and makes sure that it is that side which was imported."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from everycall.analyzer.checks.commit.sides import Side
from everycall.analyzer.checks.diff.run import home_of, open_side
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.workers.runner import Runner
from everycall.lib_scraping.workers.runtime import Runtime


def open_for(side: Side, runner: Runner) -> Runtime:
    try:
        return open_side(runner, side.python, side.search_path)
    except InputError as error:
        raise InputError(
            f"{error} If the library has compiled parts, build them in the working tree, or "
            "install each side apart and pass --old-python and --new-python."
        ) from None


def imported_files(sides: Sequence[Side], runtimes: Sequence[Runtime]) -> list[Mapping[str, Path]]:
    """Each side's files, where its interpreter finds them."""
    homes = [home_of(runtime) for runtime in runtimes]
    pairs = [*zip(sides, homes, strict=True)]
    is_elsewhere = any(
        side.search_path and home not in map(Path.resolve, side.tree.source.iterdir())
        for side, home in pairs
    )
    if homes[0] == homes[1] or is_elsewhere:
        raise InputError(
            f"The base would be imported from {homes[0]}, and the working tree from "
            f"{homes[1]}, so this would not compare the two. Uninstall what leads there, "
            "or give each side an interpreter with --old-python and --new-python."
        )
    return [
        side.files if side.search_path else {name: home.parent / name for name in side.files}
        for side, home in pairs
    ]
