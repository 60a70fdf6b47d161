"""How a scrape looks in a terminal: its progress, and its summary."""

from collections import Counter
from pathlib import Path
from typing import Any, Self

from everycall.cli._output import console, printable
from everycall.cli._progress import Meter
from lib_scraping.catalog import Catalog, Entry
from lib_scraping.scraper import Observer

_REASONS_SHOWN = 8
_MODULES_SHOWN = 5


class ProgressView(Observer):
    def __init__(self, debug: bool) -> None:
        self._debug = debug
        self._meter = Meter()
        self._verified = 0

    def note(self, message: str) -> None:
        self._meter.print(message)

    def begin(self, total: int, done: list[Entry]) -> None:
        self._verified = sum(bool(entry.calls) for entry in done)
        self._meter.begin(total, len(done))

    def settle(self, entry: Entry) -> None:
        self._verified += bool(entry.calls)
        self._meter.advance(f"{self._verified:,} verified")
        if self._debug:
            outcome = entry.calls[0].code if entry.calls else f"{entry.reason}: {entry.error}"
            self.note(f"{entry.name}: {outcome}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._meter.close()


def summarise(catalog: Catalog, folder: Path) -> dict[str, Any]:
    totals = Counter(entry.kind for entry in catalog.entries.values())
    verified = Counter(entry.kind for entry in catalog.verified)
    return {
        "library": catalog.library,
        "version": catalog.version,
        "folder": str(folder),
        "total": len(catalog.entries),
        "verified": len(catalog.verified),
        "kinds": {
            kind: {"total": totals[kind], "verified": verified[kind]}
            for kind in ("function", "class", "method")
        },
        "sources": dict(catalog.sources.most_common()),
        "reasons": dict(catalog.reasons.most_common()),
        "unimportable": catalog.unimportable,
    }


def print_summary(summary: dict[str, Any]) -> None:
    title = " ".join(filter(None, (summary["library"], summary["version"])))
    share = f" ({summary['verified'] / summary['total']:.1%})" if summary["total"] else ""
    kinds = (f"{k} {n['verified']:,}/{n['total']:,}" for k, n in summary["kinds"].items())
    lines = [
        f"{title}: {summary['verified']:,} of {summary['total']:,} callables verified{share}",
        f"  by kind:    {', '.join(kinds)}",
        *_counts("by source:", summary["sources"]),
        *_counts("no call:", dict(list(summary["reasons"].items())[:_REASONS_SHOWN])),
    ]
    if modules := summary["unimportable"]:
        lines.append(f"  modules that could not be imported: {len(modules)}")
        lines += [f"    {m}: {error[:100]}" for m, error in list(modules.items())[:_MODULES_SHOWN]]
    lines.append(f"Wrote {summary['folder']}")
    console().print(printable("\n".join(lines)), soft_wrap=True)


def _counts(label: str, counts: dict[str, int]) -> list[str]:
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.items())
    return [f"  {label:<11} {listed}"] if counts else []
