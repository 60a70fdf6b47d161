"""Runs the variants of one entry, each at most once, and tells what each one shows."""

from __future__ import annotations

import dis
import math
import re
import time
import traceback
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.execute import Invocation
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.runner import FullNames, Outcome, RefusedError, Runner
from everycall.lib_scraping.probe.search.context import Context
from everycall.lib_scraping.probe.vary.tracing import Tracer
from everycall.lib_scraping.probe.vary.variant import Variant

SEED = 0
"""Every sample is first run under this seed, and sets it itself."""
_MAX_ELEMENTS, _MAX_CODE = 1_300_000, 1700
_MOST_GROWTH = 100
"""From the inputs to a large result. An outer product makes gigabytes of a few small tensors."""
_ELEMENTS_A_STEP = 1000
_WEIGHT_OF_INPUTS = 15
"""Each is drawn, and each check of the sample copies and compares it several times."""
_MISHAPS, _SLOW_MISHAP = 6, 3
MOST_SECONDS = 60
"""Of CPU, for all of an entry's tries. No count sees the work of one slow compiled call."""
_BROKEN_INSIDE = re.compile(r"internal assert|report a bug|check failed", re.IGNORECASE)


@dataclass
class Run:
    variant: Variant
    outcome: Outcome
    reached: set[Hashable] = field(default_factory=set)
    """The branches of the library's Python, and the operators and their options underneath."""
    refusal: Hashable = None
    """If it was refused on purpose, what tells this refusal from others."""
    is_explicit: bool = False
    """Whether the refusal is a `raise` in watched source, and not one from compiled code."""
    steps: int = 0
    """How many lines of Python and operators it took."""
    is_dry: bool = False
    """Whether its last step was only traced, so that it has no result."""
    drew_from: list[Framework] = field(default_factory=list)

    @property
    def works(self) -> bool:
        return self.outcome.error is None


class Runs:
    def __init__(
        self, context: Context, framework: Framework, tracer: Tracer, budget: float
    ) -> None:
        self._context, self._framework, self.tracer = context, framework, tracer
        self.budget = budget
        self._is_framework = root_of(context.library) in frameworks.BY_NAME
        self._counts_operators = self._is_framework
        """Counting doubles a run's time, and adds little where branches can be seen."""
        self.scope = FullNames()
        self.crashes: list[Run] = []
        """Those that have killed a worker."""
        self._runner = Runner(framework, self.scope, make=self._watched)
        self._operators: Counter[str] = Counter()
        self._options: set[str] = set()
        self._tried: dict[str, Run] = {}
        self._dry_steps_left = 0
        """Counts down to the step that is only traced, and is negative once that has been done."""
        self._may_run_dry = framework.compiles_each_try
        self._mishaps, self._seconds = 0, 0.0
        self._usual_steps, self._usual_size, self._most_elements = 0, 0, _MAX_ELEMENTS

    @property
    def has_budget(self) -> bool:
        return self.budget > 0 and not self._has_given_up

    @property
    def is_out_of_time(self) -> bool:
        return self._seconds > MOST_SECONDS

    @property
    def _has_given_up(self) -> bool:
        return self._mishaps >= _MISHAPS or self.is_out_of_time

    def attempt(self, variant: Variant, needs_result: bool = False) -> Run | None:
        """None for a variant that is too large. One that has been run gives the same run again."""
        call = variant.whole(self._framework)
        size = sum(tensor.size for _, tensor in variant.tensors)
        self._usual_size = self._usual_size or size
        code = call.code(self._framework) if size <= _MAX_ELEMENTS else ""
        if (run := self._tried.get(code)) and not (needs_result and run.is_dry):
            return run
        if not 0 < len(code) <= _MAX_CODE or size > self._most_elements or self._has_given_up:
            return None
        self._tried[code] = self._first_attempt(variant, call, code, size, needs_result)
        return self._tried[code]

    def work_of(self, variant: Variant) -> int:
        """In elements made, which stand for time and are the same in each run. 0 if it fails."""
        if not (run := self.attempt(variant)) or not run.works:
            return 0
        made, earlier = [0], iter(run.outcome.call.steps[:-1])

        def make(invocation: Invocation) -> Any:
            if next(earlier, None):
                return invocation()
            return made.append(self._framework.elements_made(invocation.__call__))

        mark(run.outcome.code)
        Runner(self._framework, self.scope, make=make).run(run.outcome.call, run.outcome.code, SEED)
        given = _WEIGHT_OF_INPUTS * sum(tensor.size for _, tensor in variant.tensors)
        return given + sum(made) + _ELEMENTS_A_STEP * max(run.steps - 2 * self._usual_steps, 0)

    def _first_attempt(
        self, variant: Variant, call: Program, code: str, size: int, needs_result: bool
    ) -> Run:
        if known := self._context.fatal.get(code):
            run = Run(variant, Outcome(call, code, RefusedError(*known), stage=len(call.steps) - 1))
            self.crashes += [run] * (known[0] == "crashed")
            self._mishaps += _SLOW_MISHAP if known[0] == "hung" else 1
            return run
        started = time.process_time()
        run = self._run(variant, call, code, is_dry=self._may_run_dry and not needs_result)
        # A call that needs its own results, or changes its object, cannot be traced.
        if self._may_run_dry and not self._tried:
            self._may_run_dry = self._run(variant, call, code, is_dry=True).is_dry
        self._seconds += time.process_time() - started
        if self.is_compiled and not self._counts_operators:
            self._counts_operators = True
            run = self._run(variant, call, code)
        # Counting can send a call another way, which checks inputs that the usual one does not.
        if self._counts_operators and isinstance(run.outcome.error, RuntimeError):
            self._counts_operators = False
            run, self._counts_operators = self._run(variant, call, code), True
        # Sizes and counts stand for time, which would differ between runs.
        work = size / 20_000 + self.tracer.lines_run / 3000 + self._operators.total() / 300
        self.budget -= 1 + work + run.outcome.weights / 50_000
        made = sum(_size(self._framework, each) for each in run.outcome.outputs)
        if self._tried and made > max(_MAX_ELEMENTS, _MOST_GROWTH * size):
            if size > 2 * self._usual_size:  # and not some option has done it
                self._most_elements = size // 2
            error = RefusedError("too large", f"its result has {made:,} elements")
            return Run(variant, Outcome(call, code, error, stage=len(call.steps) - 1))
        return run

    def _run(self, variant: Variant, call: Program, code: str, is_dry: bool = False) -> Run:
        mark(code)
        self._dry_steps_left = len(call.steps) * is_dry
        self.tracer.reset()
        self._operators, self._options = Counter(), set()
        outcome = self._runner.run(call, code, SEED)
        run = Run(variant, outcome, {*self.tracer.arcs, *self._operators, *self._options})
        run.steps = self.tracer.lines_run + self._operators.total()
        self._usual_steps = self._usual_steps or run.steps
        run.is_dry = self._dry_steps_left < 0 and run.works
        run.drew_from = [each for each in frameworks.loaded() if _has_drawn(each, code)]
        if self._context.fatal:  # until a worker has died, one look after all tries is enough
            self._context.watch.check()
        error = outcome.error
        is_own = not outcome.unevaluated and not _BROKEN_INSIDE.search(outcome.message)
        if isinstance(error, Exception) and is_own and _is_refusal(error):
            frames = list(traceback.walk_tb(error.__traceback__))
            places = [(frame.f_code.co_filename, line) for frame, line in frames]
            watched = tuple(place for place in places if self.tracer.is_watched(place[0]))
            run.is_explicit = _was_raised(error) and watched[-1:] == (places[-1],)
            run.refusal = watched if run.is_explicit else _wording(outcome.message)
        return run

    @property
    def is_compiled(self) -> bool:
        """Whether the entry's work is done by operators, and not by a library's own Python."""
        return self._is_framework or not self.tracer.functions

    def _watched(self, invocation: Invocation) -> Any:
        is_dry, self._dry_steps_left = self._dry_steps_left == 1, max(self._dry_steps_left - 1, 0)
        # The first run may hand a function to TorchScript, which must find the real selectors.
        is_plain = self._is_framework or not self._tried
        with self.tracer.tracing({} if is_plain else self._framework.selectors):
            dry_run = self._framework.dry_run
            if is_dry and dry_run(invocation.__call__, self._operators, self._options):
                self._dry_steps_left = -1
                return None
            if not self._counts_operators:
                return invocation()
            return self._framework.recording(invocation.__call__, self._operators, self._options)


def _size(framework: Framework, tensor: Any) -> int:
    shape, _ = (frameworks.of_tensor(tensor) or framework).describe(tensor)
    return math.prod(size or 0 for size in shape)


def _has_drawn(framework: Framework, code: str) -> bool:
    if framework is frameworks.NUMPY:  # whose state takes longer to read than most tries to run
        return bool(framework.module.random.random() != _first_draw())
    if (state := framework.random_state()) is None:
        return bool(framework.seed_line) and f"{framework.prefix}.random" in code
    return state != _seeded_state(framework)


@cache
def _first_draw() -> float:
    return float(frameworks.NUMPY.module.random.RandomState(SEED).random())


@cache
def _seeded_state(framework: Framework) -> object:
    framework.seed(SEED)
    return framework.random_state()


def _is_refusal(error: Exception) -> bool:
    """The others tell of the machine, or of an accident on the way."""
    if isinstance(error, (MemoryError, OSError, ImportError, RecursionError, RefusedError)):
        return False
    return _was_raised(error) or not isinstance(error, (AttributeError, NameError))


def _was_raised(error: BaseException) -> bool:
    """Whether it comes from a `raise` or an `assert`."""
    link = error.__traceback__
    while link and link.tb_next:
        link = link.tb_next
    return bool(link and dis.opname[link.tb_frame.f_code.co_code[link.tb_lasti]] == "RAISE_VARARGS")


def _wording(message: str) -> str:
    return " ".join(re.findall(r"[A-Za-z]{3,}", re.sub(r"'[^']*'", "", message))[:7])
