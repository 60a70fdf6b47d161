"""One call, run eagerly and ready to be held against a backend."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from types import MethodType
from typing import Any

from everycall.analyzer.checks.probe import chance
from everycall.analyzer.checks.probe.backends import runs
from everycall.analyzer.checks.probe.backends.messages import (
    EAGERLY,
    FAILS_EAGERLY,
    Case,
    NotComparable,
    Way,
)
from everycall.analyzer.checks.probe.backends.recording import Recording, record
from everycall.analyzer.checks.probe.backends.script import Script, imported
from everycall.analyzer.checks.probe.causes import explain, innermost
from everycall.analyzer.checks.probe.observe.comparison import shown, tolerance_for
from everycall.analyzer.checks.probe.observe.leaves import Leaf, leaves
from everycall.analyzer.checks.probe.observe.observation import Observation, observe
from everycall.analyzer.checks.probe.observe.parts import parts
from everycall.analyzer.checks.probe.outcomes import Comparison, Evidence, Side
from everycall.analyzer.checks.probe.traits import traits_of
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.trees import flat
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.subjects import seed_everything


@contextlib.contextmanager
def eagerly() -> Iterator[None]:
    mark(EAGERLY)
    try:
        yield
    except NotComparable:
        raise
    except (Exception, SystemExit) as error:
        raise NotComparable(FAILS_EAGERLY, explain(error)[1]) from None


def tensors(found: Sequence[Leaf]) -> list[Leaf]:
    return [leaf for leaf in found if leaf.shape is not None]


def observed(call: Any, inputs: Any, run: Callable[[], Any]) -> Observation:
    """Of `run()`, which may change the inputs and the tensors that `call` holds."""
    method = MethodType(lambda *_: run(), call)
    seen = observe(method, inputs, generators=chance.generators, reraise=True)
    # A tracer runs Python once, and so leaves counters and flags in a state of its own.
    return seen._replace(initial=tensors(seen.initial), state=tensors(seen.state))


class Trial:
    """Its `module` has `build()`, and the functions that `runs` defines."""

    def __init__(self, case: Case, way: Way, twist: str = "") -> None:
        self.case, self.way, self.twist = case, way, twist
        self.framework = frameworks.BY_NAME[way.framework]
        self.backends = self.framework.part("backends")
        with eagerly():
            self.script = Script(way.framework, case.source)
            runs.define(self.script, case, way, twist)
            self.module = imported(str(self.script))
            vars(self.module)["seed_with"] = seed_everything  # the same, in a hundredth of the time
            self.call, self.inputs = self.module.build()

    def run_eagerly(self) -> Trial:
        """Sets `expected` and `tolerance`. Raises `NotComparable`."""
        with eagerly():
            if self.way.gradients or self.way.backend == "grad":
                self._require_floats()
            call, inputs = self.module.build()
            returned: list[Any] = []

            def run() -> Any:
                returned.append(self.module.run_eagerly(call, inputs)["result"])
                return returned[0]

            with chance.fresh_memory_holding(17):  # so that no other run has its garbage by luck
                self.expected = expected = observed(call, inputs, run)
        outputs = (part.value for part in parts(None if callable(returned[0]) else returned[0]))
        if not any(map(self.framework.is_tensor, outputs)) and not self.writes:
            raise NotComparable("no tensors")
        wanted = f"{self.way.operator}."
        if self.way.operator and not any(f"{op}.".startswith(wanted) for op in self.operators):
            raise NotComparable("does not reach the operator")
        involved = [*expected.given, *expected.initial, *expected.result]
        involved.append(expected.result[0]._replace(type=self.case.dtype))
        self.tolerance = tolerance_for(involved, self.way.rtol, self.way.atol)
        return self

    def _require_floats(self) -> None:
        call, inputs = self.module.build()
        is_smooth = self.backends.is_smooth
        if not any(map(is_smooth, flat(call(*inputs)))):
            raise NotComparable("no float32 or float64 result")
        if not any(map(is_smooth, flat(inputs))) and not any(
            x.is_inexact for x in tensors(leaves(call))
        ):
            raise NotComparable("no float32 or float64 input")

    def eager(self, call: Any, inputs: Any) -> Observation:
        return observed(call, inputs, lambda: self.module.run_eagerly(call, inputs)["result"])

    @cached_property
    def given(self) -> list[Leaf]:
        return tensors(leaves(self.inputs))

    @cached_property
    def writes(self) -> bool:
        return bool(self.expected.written("inputs") or self.expected.written("state"))

    @property
    def form(self) -> object:
        """Equal for trials that one compilation serves."""
        if self.expected.written("state") or not all(
            map(self.framework.is_plain_tensor, flat(self.inputs))
        ):
            return self
        sizes: list[object] = [
            len(x.shape) if self.way.dynamic else (x.shape, getattr(x, "stride", tuple)())
            for x in flat(self.inputs)
        ]
        return repr((self.script.form, [(leaf.path, leaf.type) for leaf in self.given], sizes))

    @cached_property
    def recording(self) -> Recording:
        with contextlib.suppress(Exception):
            call, inputs = self.module.build()
            return record(lambda: call(*inputs), self.framework)
        return Recording()

    @property
    def operators(self) -> list[str]:
        return list(self.recording.operators) if "operators" in self.framework.parts else []

    def runs_one_that(self, trait: str) -> bool:
        return trait in self.recording.traits(self.framework)

    def refused(self, error: BaseException) -> Comparison:
        """The verdict on a backend that has raised."""
        cause, detail = explain(innermost(error))
        if isinstance(error, MemoryError) or "the sandbox refused" in detail:
            return Comparison("not comparable", "stopped by the sandbox", detail)
        evidence = self.evidence(shown(self.expected.result), cause)
        return Comparison("unsupported", cause, detail, evidence, self.case.first)

    def evidence(
        self,
        expected: str,
        got: str,
        ending: Sequence[str] = (),
        *,
        opening: Sequence[str] | None = None,
        wrong_side: Side = "backend",
        position: int | None = None,
        symptom: str = "",
    ) -> Evidence:
        """The reproducer's last lines are `opening`, which runs both sides, and `ending`."""
        if self.way.backend == "grad" and wrong_side == "backend":
            wrong_side = "gradient"
        opening = runs.both_sides(self.script, self.way) if opening is None else opening
        blocks = [str(self.script).rstrip(), self.way.adapter, "\n".join([*opening, *ending])]
        return Evidence(
            self.case.source.code,
            self.script.setup,
            "\n\n\n".join(filter(None, blocks)) + "\n",
            traits_of(self.given, flat(self.inputs)),
            self.operators,
            expected,
            got,
            wrong_side,
            position,
            symptom,
        )
