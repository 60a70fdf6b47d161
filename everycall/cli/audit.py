"""`everycall audit`"""

from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from everycall.cli import _options, _replay, _verdict

if TYPE_CHECKING:
    from everycall.analyzer.checks.findings.verdict import Verdict

_REASONS_SHOWN = 2


@click.command()
@click.argument("library")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@click.option(
    "--only",
    multiple=True,
    metavar="PROPERTY,...",
    help="Of precision, dtype, layout, batch, inputs, repeat, twins, vmap, meta, roundtrip, grad "
    "and eager.  [default: all]",
)
@click.option(
    "--property",
    "properties",
    multiple=True,
    metavar="FILE.py:FUNCTION",
    help="A property of your own. May be repeated.",
)
@click.option(
    "--against",
    multiple=True,
    metavar="NAME",
    help="A reference that takes NumPy arrays: a function, or a module such as scipy.special.",
)
@click.option("--all", is_flag=True, help="Minor failures too, and every gradient.")
@_options.processes
@_options.out
@_options.python
@_options.hints
@_options.shard
@_options.time_limit
@_options.try_limit(20)
@_verdict.flags
def command(
    markdown: Path | None, junit: Path | None, as_json: bool, cluster: str | None, **options: Any
) -> int:
    """Find bugs in LIBRARY, with no tests to write and no earlier step.

    Each call is held against itself: in float64, stored another way, alone in its batch, and so
    on. A finding shows the line that causes it, and has a pytest test and a text for the tracker.
    The exit code is 1 if there is a failure that the baseline does not list.

    \b
    Example:
      everycall audit .
      everycall audit torchmetrics.functional '*_error' --only precision,layout
      everycall audit torch.special --against scipy.special
    """
    from everycall.analyzer.checks.audit.choice import AuditSettings
    from everycall.analyzer.checks.audit.run import audit

    settings = AuditSettings(**options)
    return _verdict.deliver(
        partial(audit, settings), settings, _tally, markdown, junit, as_json, cluster
    )


def _tally(verdict: "Verdict") -> list[str]:
    """Calls and samples together, with the commonest reasons. `--json` has them all."""
    from everycall.analyzer.checks.findings.summaries import tally

    counts = defaultdict[str, Counter[Any]](Counter)
    for name, own in tally(verdict).items():
        counts[name.removesuffix(", samples")].update(own)
    rows, reasons = [], ["mostly because"]
    for name, own in counts.items():
        rows.append([name, own["matches"], own["differs"] + own["crashed"], own["not comparable"]])
        why = list(verdict.not_compared.get(name, {}).items())[:_REASONS_SHOWN]
        reasons.append("; ".join(f"{reason} {count:,}" for reason, count in why))
    table = _replay.table(["property", "held", "failed", "not compared"], rows)
    lines = [f"{row}  {why}".rstrip() for row, why in zip(table, reasons, strict=True)]
    return lines + _replay.counted("Left out", Counter(verdict.left_out)) + _minor(verdict)


def _minor(verdict: "Verdict") -> list[str]:
    from everycall.analyzer.checks.probe.properties.base import MINOR

    count = sum(own.get(MINOR, 0) for own in verdict.not_compared.values())
    return ["", f"Calls with a minor difference, which --all looks into: {count:,}"] * bool(count)
