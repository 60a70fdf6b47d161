"""Writes the site. Browsers let a `file://` page load scripts and not data, so data are scripts."""

import json
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlencode

import msgspec

from everycall.analyzer.passes.dumps import Dumps
from everycall.analyzer.passes.view.page import standalone
from everycall.analyzer.report.content import Content, index
from everycall.analyzer.report.folder import replace_site
from everycall.analyzer.report.results import Results, read
from everycall.analyzer.web.pages import Page
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.locks import owning
from everycall.lib_scraping.observer import Observer

FOLDER = "report"

_STATIC = Path(__file__).with_name("static")
_FILES = (
    "report.css",
    "parts.js",
    "findings.js",
    "samples.js",
    "checks.js",
    "changes.js",
    "overview.js",
    "entry.js",
    "report.js",
)
_PAGE = Page("everycall report", tuple(_STATIC / name for name in _FILES))
_PART_SIZE = 50


def write_report(out: Path, observer: Observer) -> Path:
    """Write the site of what `out` holds to `out/report`, and return its first page."""
    site = out / FOLDER
    results = read(out)
    for problem in results.problems:
        observer.note(f"Warning: {problem}")
    try:
        with owning(out, "report"):
            replace_site(site, _files(results, observer))
    except OSError as error:
        raise InputError(f"Cannot write {site}: {error.strerror}.") from None
    return site / "index.html"


def _files(results: Results, observer: Observer) -> Iterator[tuple[str, bytes]]:
    contents = [Content(library) for library in results.libraries]
    yield "index.html", _PAGE.html(index(results, contents, _PART_SIZE)).encode()
    for name, data in _PAGE.assets().items():
        yield f"static/{name}", data

    entries = [(own, entry) for own in contents for entry in own.library.catalog.entries.values()]
    observer.begin(len(entries), 0)
    for first in range(0, len(entries), _PART_SIZE):
        part = []
        for content, entry in entries[first : first + _PART_SIZE]:
            url = None
            if dumps := content.pass_dumps(entry):
                # By name, so that a link to it is of the same API in the next report.
                url = f"passes/{digest(content.library.catalog.library, entry.name)[:12]}.html"
                back = entry.name, f"../index.html#{urlencode({'api': entry.name})}"
                yield url, standalone(dumps, back=back).encode()
            part.append(content.entry(entry, url))
            observer.advance(entry.name)
        yield _data_file(first // _PART_SIZE, part)
    findings = [(content, finding) for content in contents for finding in content.findings]
    for first in range(0, len(findings), _PART_SIZE):
        part = []
        for content, finding in findings[first : first + _PART_SIZE]:
            url, name = None, f"{content.library.catalog.library}/{finding.id}"
            if dumps := content.library.passes.get(finding.id):
                url = f"passes/{digest(name)[:12]}.html"
                back = (
                    finding.cause,
                    f"../index.html#{urlencode({'view': 'checks', 'finding': name})}",
                )
                yield url, standalone(dumps, back=back).encode()
                url += _at_pass(finding.stage, dumps)
            part.append(content.finding(finding, url))
        yield _data_file(f"findings-{first // _PART_SIZE}", part)
    for number, content in enumerate(contents):
        if content.library.varied:
            yield _data_file(f"lines-{number}", [content.unreached()])


def _data_file(name: int | str, items: object) -> tuple[str, bytes]:
    # As a string for JSON.parse, since in a literal the key "__proto__" would be code.
    text = json.dumps(msgspec.json.encode(items).decode())
    return f"entries/{name}.js", f"report.receive({json.dumps(name)}, {text});\n".encode()


def _at_pass(stage: str | None, dumps: Dumps) -> str:
    """The viewer lists only the passes that have changed the graph."""
    models = (model for own in dumps.runs.values() for model in own.values())
    is_listed = any(change.pass_name == stage for model in models for change in model.changes)
    return f"#{urlencode({'pass': stage})}" * is_listed
