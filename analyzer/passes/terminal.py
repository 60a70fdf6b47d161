"""Recordings and comparisons, for a terminal."""

import shlex
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from analyzer.passes.compare import Comparison, ModelComparison, PassComparison, Step

if TYPE_CHECKING:
    from analyzer.passes.record import Outcome, Settings


def recording(outcomes: Sequence["Outcome"], settings: "Settings") -> Iterator[RenderableType]:
    """The passes that changed each model, or why it was not recorded."""
    for outcome in outcomes:
        name = printable(outcome.model, "bold")
        if outcome.error:
            yield name + printable(f" failed: {outcome.error.splitlines()[0]}", "not bold red")
            continue
        changed = sum(outcome.changes.values())
        yield name + Text(f": {changed} of {outcome.steps} steps changed the graph", "not bold")
        if passes := [f"{name} ({n})" if n > 1 else name for name, n in outcome.changes.items()]:
            yield _indented(printable(", ".join(passes)))
    recorded = sum(not outcome.error for outcome in outcomes)
    yield printable(f"Recorded {recorded} of {_models(len(outcomes))} as run {settings.run}.")
    yield printable(f"See them with: everycall passes view {shlex.quote(str(settings.dump_dir))}")


def comparison(result: Comparison) -> Iterator[RenderableType]:
    """Each model that differs, and then a line that sums up."""
    ref, target = result.ref, result.target
    different = {name: model for name, model in result.models.items() if model.status != "same"}
    for name, model in different.items():
        if model.status == "different":
            yield printable(name, "bold")
            yield from map(_indented, _differences(model, ref, target))
        else:
            only = target if model.status == "new" else ref
            yield printable(name, "bold") + printable(f" is only in {only}.", "not bold")
        yield ""
    total = _models(len(result.models))
    if different:
        yield printable(f"{ref} and {target} differ in {len(different)} of {total}.", "yellow")
    else:
        yield printable(f"No difference between {ref} and {target} in {total}.", "green")


def printable(text: str, style: str = "") -> Text:
    """Names come from files, and must not steer the terminal."""
    return Text("".join(c if c.isprintable() else repr(c)[1:-1] for c in text), style)


def _differences(model: ModelComparison, ref: str, target: str) -> Iterator[RenderableType]:
    shown = {name: p for name, p in model.passes.items() if p.differing or p.reordered}
    if shown:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        table.add_column("Pass", overflow="fold")
        for heading in (ref, target, "Differing"):
            table.add_column(printable(heading), justify="right", overflow="fold")
        table.add_column("")
        for name, result in shown.items():
            counts = (result.ref, result.target, result.differing)
            table.add_row(printable(name), *map(str, counts), _verdict(result))
        yield table
    if parting := model.first_difference:
        yield printable(
            f"They first part at step {parting.shared + 1}: "
            f"{_step(parting.ref)} in {ref}, {_step(parting.target)} in {target}."
        )
    if times := [f"{n} {a}/{b}" for n, (a, b) in model.times_run.items() if n not in shown]:
        yield printable(f"Ran a different number of times, to the same effect: {', '.join(times)}.")


def _verdict(result: PassComparison) -> str:
    words = {"same": [], "new": ["new"], "missing": ["missing"]}.get(
        result.status, ["other changes" if result.ref == result.target else "other count"]
    )
    return ", ".join(words + ["reordered"] * result.reordered)


def _step(step: Step | None) -> str:
    return f"{step.pass_name} (#{step.index})" if step else "the end"


def _models(count: int) -> str:
    return f"{count} model{'' if count == 1 else 's'}"


def _indented(part: RenderableType) -> Padding:
    return Padding(part, (0, 0, 0, 2), expand=False)
