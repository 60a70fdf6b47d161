"""A step's computation and communication on one clock, in the shapes of CGS-DNN's routes."""

from typing import Literal

from msgspec import Struct

from everycall.analyzer.traces.model import Json, Log, Phase, Span, TraceStep
from everycall.analyzer.traces.view.units import ms

Clock = Literal["host", "device"]

SCALE = 10


class Bar(Struct, eq=False):
    """A block or a collective. A collective has no phase."""

    name: str
    span: Span
    phase: Phase | None
    details: Json
    launcher: "Bar | None" = None
    operation: str = ""
    exposed: list[Span] = []
    """When a collective ran and nothing computed."""


class Lanes:
    """On the device's clock a block lasts as long as its kernels, and one with none is left out.

    That clock is the default wherever there are kernels, because the host may run a whole step
    ahead of them, and there a collective is only its enqueue.
    """

    def __init__(self, step: TraceStep, clock: Clock | None = None, *, scaled: bool = True) -> None:
        on_device = clock != "host" and any(block.device for block in step.blocks)

        self.computation: list[Bar] = []
        nearest: list[Bar | None] = []
        for block in step.blocks:
            if span := block.device if on_device else block.host:
                details = _times(block.host.end - block.host.start, block.device_us) | {
                    "work_ms": ms(block.device_us if on_device else block.host_us),
                    "critical_ms": ms(block.critical_us),
                }
                self.computation.append(Bar(block.name, span, block.phase, details))
            nearest.append(self.computation[-1] if self.computation else None)

        self.communication: list[Bar] = []
        for each in step.collectives:
            kernels = each.device if on_device else None
            details = _times(each.host_us, each.device_us) | {
                "work_ms": ms(each.device_us if kernels else each.host_us),
                "critical_ms": ms(each.critical_us),
                "hidden_ms": ms(each.hidden_us),
                "bytes": each.bytes,
            }
            launcher = None if each.launched_by is None else nearest[each.launched_by]
            # On the host's clock there is no telling when a kernel was exposed.
            exposed = each.exposed if kernels or not each.device else []
            span = kernels or each.host
            self.communication.append(
                Bar(each.name, span, None, details, launcher, each.operation, exposed)
            )

        spans = [bar.span for bar in (*self.computation, *self.communication)]
        self._first = min((span.start for span in spans), default=0.0)
        self.length_us = max((span.end for span in spans), default=0.0) - self._first
        self._scaled = scaled

    def place(self, span: Span) -> Json:
        """Times from 0 to 10 over the step, or in ms if not `scaled`, and in ms beside those."""
        start, end = span.start - self._first, span.end - self._first
        unit = (self.length_us or 1) / SCALE if self._scaled else 1000
        return {
            "start_time": round(start / unit, 9),
            "end_time": round(end / unit, 9),
            "dur": round((end - start) / unit, 9),
            "start_ms": ms(start),
            "end_ms": ms(end),
            "dur_ms": ms(end - start),
        }

    def runtime(self) -> Json:
        """A step of `/runtime`. What CGS-DNN has no place for is in `other`."""
        nodes = {bar: self._node(bar) for bar in (*self.computation, *self.communication)}
        by_phase: dict[Phase | None, list[Bar]] = {}
        for bar in self.computation:
            by_phase.setdefault(bar.phase, []).append(bar)
        backward: dict[Bar | None, Json] = {
            bar: nodes.pop(bar) | {"children": []} for bar in by_phase.get("backward", [])
        }
        broadcasts = []
        for bar in self.communication:
            if bar.operation == "broadcast":
                broadcasts.append(nodes.pop(bar))
            elif bar.launcher in backward:
                backward[bar.launcher]["children"].append(nodes.pop(bar))

        def longest(phase: Phase) -> Json | None:
            bars = by_phase.get(phase)
            return nodes.pop(max(bars, key=lambda b: b.span.end - b.span.start)) if bars else None

        return {
            "broadcasts": broadcasts,
            "forward": [nodes.pop(bar) for bar in by_phase.get("forward", [])],
            "loss": longest("loss"),
            "backward": list(backward.values()),
            "optimizer": longest("optimizer"),
            "other": list(nodes.values()),
        }

    def _node(self, bar: Bar) -> Json:
        node = {"name": bar.name, **self.describe(bar)}
        if bar.phase is None:
            node["exposed_ms"] = [[ms(time - self._first) for time in span] for span in bar.exposed]
        return node

    def describe(self, bar: Bar) -> Json:
        category = "computation" if bar.phase else "communication"
        return {"category": category, "phase": bar.phase, **self.place(bar.span), **bar.details}


def operations(log: Log) -> Json:
    """Run, worker, step, and then as `/runtime`, but in milliseconds."""
    return {
        run: {
            worker: {step.name: Lanes(step, scaled=False).runtime() for step in profile.steps}
            for worker, profile in workers.items()
        }
        for run, workers in log.runs.items()
    }


def _times(host_us: float, device_us: float) -> Json:
    return {"host_ms": ms(host_us), "device_ms": ms(device_us)}
