"""Writes the site. Browsers let a `file://` page load scripts and not data, so data are scripts."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from analyzer.passes.view.page import standalone
from analyzer.report import content
from analyzer.report.results import Results, read
from analyzer.web.pages import Page
from lib_scraping.errors import InputError
from lib_scraping.observer import Observer

FOLDER = "report"

_STATIC = Path(__file__).with_name("static")
_FILES = ("report.css", "parts.js", "overview.js", "entry.js", "report.js")
_PAGE = Page("everycall report", tuple(_STATIC / name for name in _FILES))
_PART_SIZE = 50


def write_report(out: Path, observer: Observer) -> Path:
    """Replace `out/report` with the site of what `out` holds, and return its first page."""
    site = out / FOLDER
    results = read(out)
    for problem in results.problems:
        observer.note(f"Warning: {problem}")
    try:
        if site.exists() and any(site.iterdir()) and not (site / "static/report.js").is_file():
            raise InputError(f"{site} is not a report of everycall's. Move it, and run again.")
        with tempfile.TemporaryDirectory(prefix=f".{FOLDER}-", dir=out) as scratch:
            draft = Path(scratch, "new")
            for name, data in _files(results, observer):
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(data)
            if site.exists():
                shutil.move(site, Path(scratch, "old"))
            draft.rename(site)
    except OSError as error:
        raise InputError(f"Cannot write {site}: {error.strerror}.") from None
    return site / "index.html"


def _files(results: Results, observer: Observer) -> Iterator[tuple[str, bytes]]:
    yield "index.html", _PAGE.html(content.index(results, _PART_SIZE)).encode()
    for name, data in _PAGE.assets().items():
        yield f"static/{name}", data

    entries = [(lib, entry) for lib in results.libraries for entry in lib.catalog.entries.values()]
    observer.begin(len(entries), 0)
    for first in range(0, len(entries), _PART_SIZE):
        part = []
        for number, (library, entry) in enumerate(entries[first : first + _PART_SIZE], first):
            url = None
            if dumps := library.passes.get(entry.name):
                url = f"passes/{number}.html"
                yield url, standalone(dumps).encode()
            part.append(content.details(library, entry, url))
            observer.advance(entry.name)
        # As a string for JSON.parse, since in a literal the key "__proto__" would be code.
        text = json.dumps(msgspec.json.encode(part).decode())
        number = first // _PART_SIZE
        yield f"entries/{number}.js", f"report.receive({number}, {text});\n".encode()
