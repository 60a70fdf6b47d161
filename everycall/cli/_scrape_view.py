"""How a scrape looks in a terminal: its progress, and its summary."""

import textwrap
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from everycall.cli._output import console, printable
from everycall.cli._progress import Meter
from everycall.lib_scraping.catalog import Catalog, Entry, shards
from everycall.lib_scraping.llm.usage import Usage
from everycall.lib_scraping.scraper.settle import awaits_fallback

_REASONS_SHOWN = 8
_MODULES_SHOWN = 5


class ProgressView(Meter):
    def __init__(self, debug: bool) -> None:
        super().__init__()
        self._debug, self._verified = debug, 0
        self.usage: Usage | None = None

    def resume(self, total: int, done: list[Entry]) -> None:
        self._verified = sum(bool(entry.calls) for entry in done)

    def settle(self, entry: Entry) -> None:
        self._verified += bool(entry.calls)
        self.detail = f"{self._verified:,} verified"
        if self._debug:
            outcome = entry.calls[0].program if entry.calls else f"{entry.reason}: {entry.error}"
            self.note(f"{entry.name}: {outcome}")

    def query(self, name: str, text: str) -> None:
        if self._debug:
            self.note(f"Query about {name}:\n{textwrap.indent(text, '  > ')}")

    def answer(self, name: str, text: str) -> None:
        self.note(f"Answer for {name}:\n{textwrap.indent(text or '(none)', '  | ')}")

    def spend(self, usage: Usage) -> None:
        self.usage = usage


def summarise(catalog: Catalog, folder: Path, usage: Usage | None = None) -> dict[str, Any]:
    incidental = Counter(entry.incidental for entry in catalog.entries.values() if entry.incidental)
    catalog = catalog.own
    totals = Counter(entry.kind for entry in catalog.entries.values())
    verified = Counter(entry.kind for entry in catalog.verified)
    return {
        "library": catalog.library,
        "version": catalog.version,
        "folder": str(shards.folder_of(catalog, folder)),
        "shard": catalog.shard and {"index": catalog.shard.index, "count": catalog.shard.count},
        "total": len(catalog.entries),
        "verified": len(catalog.verified),
        "unverified": list(catalog.unverified),
        "kinds": {
            kind: {"total": totals[kind], "verified": verified[kind]}
            for kind in ("function", "class", "method")
        },
        "constructed_only": sum(e.calls[0].constructed_only for e in catalog.verified),
        "inside_a_block": sum(bool(e.calls[0].inside) for e in catalog.verified),
        "incidental": dict(incidental.most_common()),
        "sources": dict(catalog.sources.most_common()),
        "reasons": dict(catalog.reasons.most_common()),
        "unimportable": catalog.unimportable,
        "llm": {
            "configured": usage is not None,
            **asdict(usage or Usage()),
            "gained": catalog.sources["llm"],
            "left": sum(map(awaits_fallback, catalog.entries.values())),
        },
    }


def print_summary(summary: dict[str, Any]) -> None:
    title = " ".join(filter(None, (summary["library"], summary["version"])))
    if shard := summary["shard"]:
        title += ", shard {index} of {count}".format(**shard)
    share = f" ({summary['verified'] / summary['total']:.1%})" if summary["total"] else ""
    kinds = (f"{k} {n['verified']:,}/{n['total']:,}" for k, n in summary["kinds"].items())
    special = {
        key.replace("_", " "): summary[key] for key in ("constructed_only", "inside_a_block")
    }
    lines = [
        f"{title}: {summary['verified']:,} of {summary['total']:,} callables verified{share}",
        f"  by kind:    {', '.join(kinds)}",
        *_counts("by source:", summary["sources"]),
        *_counts("of these:", {what: count for what, count in special.items() if count}),
        *_counts("no call:", dict(list(summary["reasons"].items())[:_REASONS_SHOWN])),
        *_counts("left out:", summary["incidental"]),
        *_llm_lines(**summary["llm"]),
    ]
    if modules := summary["unimportable"]:
        lines.append(f"  modules that could not be imported: {len(modules)}")
        lines += [f"    {m}: {error[:100]}" for m, error in list(modules.items())[:_MODULES_SHOWN]]
    if names := summary["unverified"]:
        shown = ", ".join(names[:_MODULES_SHOWN]) + ", ..." * (len(names) > _MODULES_SHOWN)
        lines.append(f"  earlier calls kept, but not verified this time: {len(names):,} ({shown})")
    lines.append(
        f"Wrote {summary['folder']}" + ". `everycall merge` joins the shards." * bool(shard)
    )
    console().print(printable("\n".join(lines)), soft_wrap=True)


def _llm_lines(configured: bool, stopped: str | None, left: int, **counts: int) -> list[str]:
    if not configured:
        offer = f"none set; with --llm-url it would be asked about {left:,} of the rest"
        return [f"  LLM:        {offer}"] if left else []
    spent = "requests {requests:,}, tokens {tokens:,}, cached answers {cached:,}".format(**counts)
    lines = [f"  LLM:        {spent}, calls gained {counts['gained']:,}"]
    if stopped:
        lines.append(f"              stopped because {stopped}")
    if left:
        lines.append(f"              {left:,} left to ask about: run the same command again")
    return lines


def _counts(label: str, counts: dict[str, int]) -> list[str]:
    listed = ", ".join(f"{name} {count:,}" for name, count in counts.items())
    return [f"  {label:<11} {listed}"] if counts else []
