"""A comparison, for a terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from analyzer.passes.compare import Comparison, ModelComparison, PassComparison, Step


def render(comparison: Comparison) -> Iterator[RenderableType]:
    """Each model that differs, and then a line that sums up."""
    ref, target = comparison.ref, comparison.target
    different = {name: m for name, m in comparison.models.items() if m.status != "same"}
    for name, model in different.items():
        if model.status == "different":
            yield printable(name, "bold")
            for part in _differences(model, ref, target):
                yield Padding(part, (0, 0, 0, 2), expand=False)
        else:
            only = target if model.status == "new" else ref
            yield printable(name, "bold") + printable(f" is only in {only}.", "not bold")
        yield ""
    total = f"{len(comparison.models)} model{'' if len(comparison.models) == 1 else 's'}"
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
