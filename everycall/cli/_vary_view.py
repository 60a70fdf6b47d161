"""How `vary` looks in a terminal: its progress, and its summary."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from everycall.analyzer.checks.findings.grouping import store_crashes
from everycall.cli._output import console, printable
from everycall.cli._scrape_view import ProgressView
from everycall.lib_scraping.catalog import Catalog, samples
from everycall.lib_scraping.llm.usage import Usage
from everycall.lib_scraping.on_demand import provide
from everycall.lib_scraping.vary.run import VarySettings, vary

_SHOWN = 5


def run(settings: VarySettings, debug: bool) -> dict[str, Any]:
    """Make the samples, and return the summary that `--json` prints."""
    with ProgressView(debug) as view:
        found = vary(provide(settings, view, with_samples=False), view)
    return summarise(found, settings.out / found.library, view.usage)


def on_cluster(catalog: Catalog, out: Path) -> dict[str, Any]:
    """The summary of what the shards have made."""
    found = samples.load(out / catalog.library) or samples.Samples(library=catalog.library)
    return summarise(found, out / catalog.library, None)


def summarise(found: samples.Samples, folder: Path, usage: Usage | None) -> dict[str, Any]:
    store_crashes(found, folder)
    subjects = ({label.partition(":")[0] for label in each.varies} for each in found.samples)
    reached, lines = found.reach
    return {
        "library": found.library,
        "version": found.version,
        "folder": str(folder),
        "entries": len(found.entries),
        "samples": len(found.samples),
        "varies": dict(Counter(each for own in subjects for each in sorted(own)).most_common()),
        "sources": dict(Counter(each.source for each in found.samples).most_common()),
        "lines": lines,
        "reached": reached,
        "crashes": [{"name": each.name, "code": each.program} for each in found.crashes],
        "problems": {name: each.problem for name, each in found.entries.items() if each.problem},
        "llm": {"configured": usage is not None, **asdict(usage or Usage())},
    }


def print_summary(summary: dict[str, Any]) -> None:
    title = " ".join(filter(None, (summary["library"], summary["version"])))
    subjects = ", ".join(f"{name} {count:,}" for name, count in summary["varies"].items())
    lines = [f"{title}: {summary['samples']:,} samples of {summary['entries']:,} entries"]
    lines += [f"  they vary:  {subjects}"] * bool(subjects)
    if taken := [f"{name} {n:,}" for name, n in summary["sources"].items() if name != "vary"]:
        lines.append(f"  taken from: {', '.join(taken)}")
    if total := summary["lines"]:
        share = f"{summary['reached']:,} of {total:,} ({summary['reached'] / total:.1%})"
        lines.append(f"  lines of Python reached: {share}")
    if (llm := summary["llm"])["configured"]:
        lines.append("  LLM:        requests {requests:,}, tokens {tokens:,}".format(**llm))
        lines += [f"              stopped because {llm['stopped']}"] * bool(llm["stopped"])
    lines += _some("calls that kill the process", [each["code"] for each in summary["crashes"]])
    lines += _some("not varied in full", [f"{n}: {why}" for n, why in summary["problems"].items()])
    lines.append(f"Wrote {summary['folder']}/samples.jsonl")
    console().print(printable("\n".join(lines)), soft_wrap=True)


def _some(title: str, items: list[str]) -> list[str]:
    shown = [f"    {item.splitlines()[0][:160]}" for item in items[:_SHOWN]]
    return [f"  {title}: {len(items):,}", *shown] if items else []
