"""One call, run eagerly and ready to be held against a backend."""

from __future__ import annotations

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from everycall.analyzer.checks.probe import chance, values
from everycall.analyzer.checks.probe.causes import explain, innermost
from everycall.analyzer.checks.probe.checking.messages import Case, NotComparable, Way
from everycall.analyzer.checks.probe.checking.program import Program, imported
from everycall.analyzer.checks.probe.outcomes import Comparison, Evidence, Side
from everycall.analyzer.checks.probe.traits import traits_of
from everycall.analyzer.checks.probe.values import Leaf
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.trees import flat
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.subjects import seed_everything


class Ran(NamedTuple):
    """What a run has left."""

    result: list[Leaf]
    inputs: list[Leaf]
    generators: object = None

    @classmethod
    def of(cls, result: Any, inputs: Any) -> Ran:
        generators = chance.generators()
        numbers = [leaf for leaf in values.leaves(result) if leaf.is_numeric]
        return cls(numbers, values.leaves(inputs), generators)

    def part(self, place: int) -> list[Leaf]:
        return self.inputs if place else self.result


@contextlib.contextmanager
def eagerly() -> Iterator[None]:
    mark("running eagerly")
    try:
        yield
    except NotComparable:
        raise
    except (Exception, SystemExit) as error:
        raise NotComparable("fails eagerly", explain(error)[1]) from None


class Trial:
    """Its program defines `run_eagerly(call, inputs)` and `run_under_backend()`.

    Each returns the result, and the inputs as the call has left them.
    """

    def __init__(self, case: Case, way: Way) -> None:
        self.case, self.way = case, way
        self.framework = frameworks.BY_NAME[way.framework]
        self.backends = self.framework.part("backends")
        with eagerly():
            self.program = Program(way.framework, case.source)
            if way.backend != "grad":
                self._define_runs()
            self.module = imported(str(self.program))
            vars(self.module)["seed_with"] = seed_everything  # the same, in a hundredth of the time
            self.call, self.inputs = self.module.build()
            self.given = values.leaves(self.inputs)

    def run_eagerly(self) -> None:
        """Sets `expected`, `drew` and `tolerance`. Raises `NotComparable`."""
        with eagerly():
            call, inputs = self.module.build()
            before = chance.generators()
            needs_floats = self.way.gradients or self.way.backend == "grad"
            if needs_floats and not any(map(self.backends.is_smooth, flat(inputs))):
                raise NotComparable("no floats to differentiate")
            result, inputs = self.eager(call, inputs)
            self.expected = Ran.of(result, inputs)
        self.drew = self.expected.generators != before
        outputs = [part for _, part in values.parts(result)]
        if not any(map(self.framework.is_tensor, outputs)) and not self._changes_inputs:
            raise NotComparable("no tensors")
        if needs_floats and not any(map(self.backends.is_smooth, flat(result))):
            raise NotComparable("no floats to differentiate")
        wanted = f"{self.way.operator}."
        if self.way.operator and not any(f"{op}.".startswith(wanted) for op in self.operators):
            raise NotComparable("does not reach the operator")
        involved = [*self.given, *self.expected.result]
        self.tolerance = values.tolerance_for(involved, self.way.rtol, self.way.atol)

    def eager(self, call: Any, inputs: Any) -> tuple[Any, Any]:
        run = getattr(self.module, "run_eagerly", None)
        return run(call, inputs) if run else (call(*inputs), inputs)

    @property
    def _changes_inputs(self) -> bool:
        return bool(values.compare(self.given, self.expected.inputs, (0, 0), exact_form=True))

    @property
    def form(self) -> object:
        """Equal for trials that one compilation serves."""
        sizes: Callable[[Any], object] = (
            (lambda x: len(x.shape))
            if self.way.dynamic
            else (lambda x: (x.shape, getattr(x, "stride", tuple)()))
        )
        if not all(map(self.framework.is_plain_tensor, flat(self.inputs))):
            return self
        paths = [(leaf.path, leaf.type) for leaf in self.given]
        return repr((self.program.form, paths, list(map(sizes, flat(self.inputs)))))

    @cached_property
    def operators(self) -> list[str]:
        ran: Counter[str] = Counter()
        with contextlib.suppress(Exception):  # they only explain a verdict
            call, inputs = self.module.build()
            self.framework.recording(lambda: call(*inputs), ran, set())
        return sorted(ran)

    def refused(self, error: BaseException) -> Comparison:
        """The verdict on a backend that has raised."""
        cause, detail = explain(innermost(error))
        if isinstance(error, MemoryError) or "the sandbox refused" in detail:
            return Comparison("not comparable", "stopped by the sandbox", detail)
        evidence = self.evidence(values.shown(self.expected.result), detail.partition("\n")[0])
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
    ) -> Evidence:
        """The reproducer's last lines are `opening`, which runs both sides, and `ending`."""
        code, setup = self.case.source.code, self.program.setup
        opening = self._opening if opening is None else opening
        script = "\n".join([str(self.program), "", *opening, *ending, ""])
        if re.search(r"rand|^[A-Z]", code):
            seeded = [f for f in frameworks.loaded() if f.seed_line and f.prefix + "." in code]
            setup = [*setup, *(re.sub(r"\(seed\)", "(0)", f.seed_line) for f in seeded)]
        traits = traits_of(self.given, flat(self.inputs))
        return Evidence(
            code, setup, script, traits, self.operators, expected, got, wrong_side, position
        )

    @property
    def _opening(self) -> list[str]:
        if self.way.backend == "grad":
            self.program.copy_in(self.backends.gradients_of)
            eager, other = "call, inputs = build()\ncall(*inputs)", "gradients_of(call)(*inputs)"
        else:
            eager, other = "expected = run_eagerly(*build())", "actual = run_under_backend()"
        return [eager, 'print("The eager call works.", flush=True)', other]

    def _define_runs(self) -> None:
        way, program, backends = self.way, self.program, self.backends
        if way.definition:
            program.add(way.definition)
        elif way.backend != "eager":
            program.copy_in(getattr(backends, f"under_{way.backend}"))
        for is_needed, name in (
            (way.operator, "with_kernel"),
            (way.device, "on_device"),
            (way.gradients, "gradients_of"),
        ):
            if is_needed:
                program.copy_in(getattr(backends, name))
        if self.case.first:
            program.include(Program(way.framework, self.case.first, "build_first"))

        def placed(made: str, device: str = way.device) -> str:
            return f"on_device(*{made}, {device!r})" if way.device else made

        def run(function: str) -> str:
            return f"gradients_of({function})" if way.gradients else function

        eager = [f"call, inputs = {placed('(call, inputs)', 'cpu')}"] * bool(way.device)
        examples = placed("build_first()" if self.case.first else "build()")
        under = "under_compiler" if way.definition else f"under_{way.backend}"
        compiled = f"{under}(*{examples}{', dynamic=True' * way.dynamic})"
        other = [f"compiled = {f'{examples}[0]' if under == 'under_eager' else compiled}"]
        other += [f"{run('compiled')}(*{examples}[1])"] * bool(self.case.first)
        other += [f"inputs = {placed('build()')}[1]"]
        for head, lines, function in (
            ("run_eagerly(call, inputs)", eager, "call"),
            ("run_under_backend()", other, "compiled"),
        ):
            body = [*lines, f"return {run(function)}(*inputs), inputs"]
            program.add("\n    ".join([f"def {head}:", *body]))
