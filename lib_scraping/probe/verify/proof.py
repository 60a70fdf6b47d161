"""Proves a call as its readers will run it, under several seeds."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.execute import Scope
from everycall.lib_scraping.calls.names import last_part, resolve, root_of
from everycall.lib_scraping.calls.parse import parse_call
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.messages import Failure, Proof, TensorType
from everycall.lib_scraping.probe.run.reasons import reason_for
from everycall.lib_scraping.probe.run.runner import Outcome, Runner, describe_error
from everycall.lib_scraping.probe.run.scope import reader_scope
from everycall.lib_scraping.probe.run.state import Watch
from everycall.lib_scraping.probe.verify import forms
from everycall.lib_scraping.probe.verify.publish import (
    explicit_imports,
    is_exported,
    is_named_in_full,
)

SEEDS = (1, 2, 3)
_SHAPES_KEPT = 12


def verify(
    name: str, kind: str, code: str, imports: list[str], watch: Watch, seeds: Sequence[int] = SEEDS
) -> Proof | Failure:
    mark(code)
    try:
        in_full = is_named_in_full(name, kind)
        tree = _checked(name, code, imports, by_owner=kind != "method" and not in_full)
        call = parse_call(code, kind)
        scope = Scope(reader_scope(name, kind, imports))
        inside = kind != "method" and forms.enclosure(name, tree, scope.evaluate)
        if not inside:
            forms.check_chain(name, kind, call, name if in_full else last_part(name))
        if (
            kind == "class"
            and forms.must_be_run(resolve(name))
            and not forms.is_run(resolve(name), call)
        ):
            raise ValueError("the module is constructed and never called")
        setup = explicit_imports(name, kind, tree, imports)
        runner = Runner(Plain(), scope)
        for seed in seeds:
            mark(code)
            outcome = runner.run(call, code, seed)
            watch.check()
            if outcome.error:
                return Failure(reason_for(outcome.error), outcome.message)
            forms.check_results(name, kind, outcome)
        watch.check_library()
        unexported = kind != "method" and not is_exported(name, imports)
        return replace(facts_of(kind, setup, outcome), inside=inside or None, unexported=unexported)
    except Exception as error:
        return Failure(reason_for(error), describe_error(error))


def _checked(name: str, code: str, imports: list[str], by_owner: bool) -> ast.expr:
    owner = name.rpartition(".")[0]
    if by_owner and owner not in imports:
        raise ValueError(f"its imports lack {owner}")
    if root_of(name) not in map(root_of, imports):
        raise ValueError(f"its imports lack {root_of(name)}")
    return forms.check_syntax(code)


def facts_of(kind: str, setup: list[str], outcome: Outcome) -> Proof:
    inputs, outputs = outcome.inputs, outcome.outputs
    involved = [frameworks.of_tensor(tensor) for tensor in (*inputs, *outputs)]
    framework = next((f.name for f in frameworks.ADAPTERS if f in involved), None)
    return Proof(
        setup,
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
