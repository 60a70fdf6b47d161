"""Recordings and comparisons, for a terminal."""

import shlex
import textwrap
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich.text import Text

from everycall.analyzer.passes.compare.runs import (
    Comparison,
    ModelComparison,
    Parting,
    PassComparison,
)

if TYPE_CHECKING:
    from everycall.analyzer.passes.record import Compilation, Settings


def recording(outcomes: Sequence["Compilation"], settings: "Settings") -> Iterator[Text]:
    """Lines with the passes that changed each model, or why it was not recorded."""
    for outcome in outcomes:
        if outcome.error:
            yield _heading(outcome.model, f" failed: {textwrap.shorten(outcome.error, 300)}", "red")
            continue
        changed = sum(outcome.changes.values())
        yield _heading(outcome.model, f": {changed} of {outcome.steps} steps changed the graph")
        for name, count in outcome.changes.items():
            yield printable(f"  {count:4}  {name}")
    recorded = sum(not outcome.error for outcome in outcomes)
    yield printable(f"Recorded {recorded} of {_models(len(outcomes))} as run {settings.run}.")
    yield printable(f"See them with: everycall passes view {shlex.quote(str(settings.dump_dir))}")


def comparison(result: Comparison) -> Iterator[Text]:
    """Lines for each model that differs, and one that sums up."""
    ref, target = result.ref, result.target
    different = {name: model for name, model in result.models.items() if model.status != "same"}
    for name, model in different.items():
        if model.status == "different":
            yield _heading(name)
            yield from _differences(model, ref, target)
        else:
            yield _heading(name, f" is only in {target if model.status == 'new' else ref}.")
        yield Text()
    total = _models(len(result.models))
    if different:
        yield printable(f"{ref} and {target} differ in {len(different)} of {total}.", "yellow")
    elif any(model.whole_differs is None for model in result.models.values()):
        yield printable(f"The passes of {ref} and {target} make the same changes in {total}.")
        yield printable("Dumps without whole graphs do not show what no pass changed.")
    else:
        yield printable(f"No difference between {ref} and {target} in {total}.", "green")


def printable(text: str, style: str = "") -> Text:
    """Names come from files, and must not steer the terminal."""
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in text), style)


def _differences(model: ModelComparison, ref: str, target: str) -> Iterator[Text]:
    shown = {name: p for name, p in model.passes.items() if p.differing or p.reordered}
    # Padded by hand: a table would cut or fold a long pass name, which people search logs for.
    width = max(map(len, ["pass", *shown]))
    if shown:
        yield printable(f"  {'pass':{width}}  {ref:>4}  {target:>4}  differing", "dim")
    for name, result in shown.items():
        counts = f"{result.ref:{max(4, len(ref))}}  {result.target:{max(4, len(target))}}"
        yield printable(f"  {name:{width}}  {counts}  {result.differing:9}  {_verdict(result)}")
    if parting := model.first_difference:
        where = _parting(parting, ref, target)
        yield printable(f"  They first part at change {parting.shared + 1}: {where}.")
    if model.whole_differs:
        yield printable(f"  The whole graphs differ: {' and '.join(model.whole_differs)}.")
    if times := [f"{n} {a}/{b}" for n, (a, b) in model.times_run.items() if n not in shown]:
        yield printable(f"  Ran more or less often, to the same effect: {', '.join(times)}.")


def _verdict(result: PassComparison) -> str:
    words: list[str] = [] if result.status == "same" else [result.status]
    return ", ".join(words + ["reordered"] * result.reordered)


def _parting(parting: Parting, ref: str, target: str) -> str:
    left, right = (step.pass_name if step else "the end" for step in (parting.ref, parting.target))
    return (
        f"{left} made different changes"
        if left == right
        else f"{left} in {ref}, {right} in {target}"
    )


def _models(count: int) -> str:
    return f"{count} model{'' if count == 1 else 's'}"


def _heading(name: str, rest: str = "", style: str = "") -> Text:
    return Text.assemble(printable(name, "bold"), printable(rest, style))
