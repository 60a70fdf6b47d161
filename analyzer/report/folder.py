"""Puts a new site in the place of the last, in a folder that may hold the user's files too."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from everycall.lib_scraping.errors import InputError

_DRAFT = ".everycall-draft"
_MARK = "static/report.js"
_DATA = re.compile(r"entries/(lines-|findings-)?\d+\.js|passes/(\d+|[0-9a-f]{12})\.html")


def replace_site(site: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Write files by their paths in the site, and delete the data files of an earlier one.

    Nothing is touched until all are written. The caller keeps other runs out.
    """
    # A new site on a web host has its settings first: .git, .nojekyll, CNAME.
    others = (path for path in site.glob("[!.]*") if path.name != "CNAME")
    is_new = all(path.is_dir() and not any(path.iterdir()) for path in others)
    if not is_new and not (site / _MARK).is_file():
        raise InputError(f"{site} is not a report of everycall's. Move it, and run again.")
    draft = site / _DRAFT
    _remove_drafts(site)
    try:
        names = []
        for name, data in files:
            names.append(name)
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(data)
        # The mark goes first, so that the folder is known again however this run ends.
        for name in sorted(names, key=lambda name: (name != _MARK, name == "index.html")):
            (site / name).parent.mkdir(exist_ok=True)
            (draft / name).replace(site / name)
        present = (path for part in ("entries", "passes") for path in site.glob(f"{part}/*"))
        for name in {path.relative_to(site).as_posix() for path in present}.difference(names):
            if _DATA.fullmatch(name):
                (site / name).unlink()
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _remove_drafts(site: Path) -> None:
    """A killed run leaves its draft. Version 0.1 kept it beside the site."""
    shutil.rmtree(site / _DRAFT, ignore_errors=True)
    for draft in site.parent.glob(f".{site.name}-????????/"):
        # It moved the last site into `old`, with any files of the user's.
        if [path.name for path in draft.iterdir()] in ([], ["new"]):
            shutil.rmtree(draft, ignore_errors=True)
