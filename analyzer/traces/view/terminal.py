"""A summary as text tables."""

import textwrap
from collections.abc import Iterator, Sequence

from everycall.analyzer.traces.model import PHASES, Json

_NAME_WIDTH, _LINE = 70, 100
_PARTS = ("computation", "communication", "waiting")


def render(summary: Json) -> str:
    return "\n\n".join(part for name, run in summary["runs"].items() for part in _run(name, run))


def _run(name: str, run: Json) -> Iterator[str]:
    workers = run["workers"]
    steps = [
        (worker, number, step)
        for worker, profile in workers.items()
        for number, step in profile["steps"].items()
    ]
    title = f"{_plain(name)}: {len(workers)} worker{'s' * (len(workers) > 1)}, times in ms"
    if not all(profile["steps_marked"] for profile in workers.values()):
        title += "\nWith no step markers in the trace, each optimizer step ends a step."
    yield title
    if len(workers) > 1:
        yield textwrap.fill(_printable(run["verdict"]), _LINE, break_long_words=False)

    phases = [phase for phase in PHASES if any(step["phases_us"][phase] for *_, step in steps)]
    overlap = ["communication", "hidden", "exposed"]
    overlap = overlap if any(step["communication_us"] for *_, step in steps) else []
    yield _table(
        ["worker", "step"],
        ["total", *phases, "other", *overlap],
        [
            [
                worker,
                number,
                _ms(step["step_us"]),
                *(_ms(step["phases_us"][phase]) for phase in phases),
                *(_ms(step[f"{column}_us"]) for column in ("other", *overlap)),
            ]
            for worker, number, step in steps
        ],
    )

    yield "Critical path\n" + _table(
        ["worker", "step"],
        [*_PARTS, "waits most in"],
        [
            [worker, number, *(_ms(path[f"{part}_us"]) for part in _PARTS), _most_waiting(path)]
            for worker, number, step in steps
            for path in [step["critical_path"]]
        ],
    )

    collectives = [
        [
            worker,
            number,
            kind,
            str(each["count"]),
            _ms(each["host_us"]),
            _ms(each["device_us"]),
            _size(each["bytes"]),
        ]
        for worker, number, step in steps
        for kind, each in (step["collectives"] | step["bare_kernels"]).items()
    ]
    if collectives:
        yield _table(
            ["worker", "step", "collective"], ["count", "host", "device", "size"], collectives
        )
    else:
        worker, profile = next(iter(workers.items()))
        yield _table(
            [f"where {worker} spends its time"],
            ["calls", "host", "device"],
            [
                [call["name"], str(call["calls"]), _ms(call["self_us"]), _ms(call["device_us"])]
                for call in profile["operators"][:5]
            ],
        )

    if run["waiting"]:
        yield _table(
            ["worker"],
            ["came last at", "waited", "made the others wait"],
            [
                [worker, str(each["last_at"]), _ms(each["waited_us"]), _ms(each["caused_us"])]
                for worker, each in run["waiting"].items()
            ],
        )
    blamed = [
        [each["worker"], each["phase"] or "-", " ".join(each["in_steps"]), _ms(each["behind_us"])]
        for each in run["stragglers"]
    ]
    if blamed:
        yield _table(["slow worker", "slow in", "holds up steps"], ["behind by"], blamed)


def _most_waiting(path: Json) -> str:
    waiting: dict[str, float] = path["waiting_in_us"]
    return max(waiting, key=waiting.__getitem__) if path["waiting_us"] else "-"


def _table(labels: Sequence[str], figures: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Labels are set left and figures right. No figure is ever wrapped or cut to fit."""
    cells = [[_plain(cell) for cell in row] for row in ([*labels, *figures], *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index < len(labels) else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in cells
    )


def _plain(text: str) -> str:
    """A name from a trace, without anything that would steer the terminal."""
    short = text if len(text) <= _NAME_WIDTH else text[: _NAME_WIDTH - 3] + "..."
    return _printable(short)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)


def _ms(microseconds: float) -> str:
    return f"{microseconds / 1000:,.3f}" if microseconds else "-"


def _size(count: int | None) -> str:
    if count is None:
        return "-"
    for unit, shift in (("GiB", 30), ("MiB", 20), ("KiB", 10)):
        if count >> shift:
            return f"{count / (1 << shift):.1f} {unit}"
    return f"{count} B"
