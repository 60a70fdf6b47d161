"""Proves a call as its readers will run it, under several seeds."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from types import CodeType
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.calls.parse import parse_last_call, parse_program
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.messages import Candidate, Failure, Proof, TensorType
from everycall.lib_scraping.probe.run.reasons import reason_for
from everycall.lib_scraping.probe.run.runner import Outcome, Runner, describe_error
from everycall.lib_scraping.probe.run.state import Watch
from everycall.lib_scraping.probe.verify import forms, star_imports
from everycall.lib_scraping.probe.verify.witness import Witness

SEEDS = (1, 2, 3)
_SHAPES_KEPT = 12


def verify(
    name: str, kind: str, candidate: Candidate, watch: Watch, seeds: Sequence[int] = SEEDS
) -> Proof | Failure:
    """A witness looks on under the first seed. The others run the text just as it is."""
    code = candidate.code
    mark(code)
    try:
        outcome, _ = witnessed(name, kind, candidate, seeds[0], traces="class " in code)
        call, scope = parse_last_call(code, kind), Scope("\n".join(candidate.preamble))
        for seed in seeds[1:]:
            watch.check()
            if not outcome.error:
                mark(code)
                outcome = Runner(Plain(), scope).run(call, code, seed)
        watch.check()
        if outcome.error:
            return Failure(reason_for(outcome.error), outcome.message)
        watch.check_library()
        inside = forms.enclosure(name, kind, parse_program(code), scope)
        is_served = kind == "method" or star_imports.serve_as_well(
            name, code, candidate.imports, scope
        )
        return replace(facts_of(kind, outcome), inside=inside, unexported=not (is_served or inside))
    except Exception as error:
        return Failure(reason_for(error), describe_error(error))


def witnessed(
    name: str, kind: str, candidate: Candidate, seed: int, traces: bool
) -> tuple[Outcome, set[CodeType]]:
    """A run that fails unless it calls the target, and the library's functions if it `traces`."""
    witness = Witness(name, kind, "\n".join(candidate.preamble))
    # In one piece, so that a traceback has the text's own line numbers.
    runner = Runner(Plain(), Scope(given={"whole": partial(witness.evaluate, candidate.code)}))
    with witness.tracing() if traces else contextlib.nullcontext():
        outcome = runner.run(parse_program("whole()"), candidate.code, seed)
    if not outcome.error and witness.objection:
        outcome.error = ValueError(witness.objection)
    return outcome, witness.functions_run


def facts_of(kind: str, outcome: Outcome) -> Proof:
    inputs, outputs = outcome.inputs, outcome.outputs
    involved = [frameworks.of_tensor(tensor) for tensor in (*inputs, *outputs)]
    framework = next((f.name for f in frameworks.ADAPTERS if f in involved), None)
    return Proof(
        framework if inputs and outputs else None,
        [_describe(tensor) for tensor in inputs[:_SHAPES_KEPT]],
        [_describe(tensor) for tensor in outputs[:_SHAPES_KEPT]],
        forms.is_constructed_only(kind, outcome),
    )


def _describe(tensor: Any) -> TensorType:
    framework = frameworks.of_tensor(tensor)
    assert framework is not None
    shape, dtype = framework.describe(tensor)
    return TensorType([size if isinstance(size, int) else None for size in shape], dtype)
