"""Writes the functions of a script that run its call eagerly, and under a backend.

`run_eagerly(call, inputs)` and `run_under_backend(call, compiled, inputs)` each give the result,
and the inputs and the object as the call has left them. `compile_call()` gives the first two
arguments of the latter, and `fresh_inputs()` the third.
"""

from __future__ import annotations

import contextlib
from typing import Any

from everycall.analyzer.checks.probe.backends.messages import Case, Way
from everycall.analyzer.checks.probe.backends.script import Script
from everycall.analyzer.checks.probe.observe.leaves import as_list, elements
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.trees import flat, mapped


def other_values(inputs: Any, like: Any) -> Any:
    """Tensors of the same form, whose floats are reversed and smaller. Indices stay valid."""

    def has_floats(x: Any) -> bool:
        return any(kind in str(getattr(x, "dtype", "")) for kind in ("float", "complex"))

    def changed(x: Any) -> Any:
        with contextlib.suppress(Exception):
            numbers = as_list(elements(x))[::-1]
            new = like(x, [0.75 * n for n in numbers] if has_floats(x) else numbers)
            if len({(type(y), getattr(y, "stride", tuple)()) for y in (x, new)}) == 1:
                return new
        return x

    chosen = [*filter(has_floats, flat(inputs))] or flat(inputs)[:1]
    return mapped(lambda x: changed(x) if any(x is y for y in chosen) else x, inputs)


def define(script: Script, case: Case, way: Way, twist: str) -> None:
    """The word `padded` in `twist` adds a step that changes nothing. `repeated` compiles for other
    values, and calls with those before and after."""
    backends = frameworks.BY_NAME[way.framework].part("backends")
    under = "under_compiler" if way.definition else f"under_{way.backend}"
    is_compiled = way.definition or way.backend not in ("eager", "grad")
    for is_needed, name in (
        (is_compiled and not way.definition, under),
        (way.operator, "with_kernel"),
        (way.device, "on_device"),
        (way.device, "computing_on"),
        (way.gradients, "gradients_of"),
        (way.gradients and way.abilities.weight_gradients, "parameter_gradients"),
        ("padded" in twist, "padded"),
        ("repeated" in twist, "like"),
    ):
        if is_needed:
            script.copy_in(getattr(backends, name))
    if "repeated" in twist:
        script.copy_in(other_values)
    if case.first:
        script.include(Script(way.framework, case.first, "build_first"))

    def add(head: str, *body: str) -> None:
        script.add("\n    ".join([f"def {head}:", *filter(None, body)]))

    def placed(made: str, device: str = way.device) -> str:
        return f"on_device(*{made}, {device!r})" if way.device else made

    def result_of(function: str, inputs: str) -> str:
        if not way.gradients:
            return f"{function}(*{inputs})"
        holders = "[call, *vars(call).values()]"
        weights = f", parameter_gradients(lambda: {function}(*{inputs}), {holders})"
        return f"gradients_of({function})(*{inputs}){weights * way.abilities.weight_gradients}"

    def running(function: str, device: str) -> list[str]:
        made, calls = [], [f"result = {result_of(function, 'inputs')}"]
        if case.first:
            made.append(f"first = {placed('build_first()', device)}[1]")
            calls.insert(0, result_of(function, "first"))
        if "repeated" in twist:
            made.append("before, after = other_values(inputs, like), other_values(inputs, like)")
            calls = [result_of(function, "before"), *calls, result_of(function, "after")]
        if way.device:
            calls = [f"with computing_on({device!r}):", *(f"    {line}" for line in calls)]
        return [*made, *calls, 'return {"result": result, "inputs": inputs, "state": call}']

    on_cpu = f"call, inputs = {placed('(call, inputs)', 'cpu')}" * bool(way.device)
    add("run_eagerly(call, inputs)", on_cpu, *running("call", "cpu"))
    if way.backend == "grad":
        return
    script.add(*filter(None, [way.definition]))
    given = "padded(call)" if "padded" in twist else "call"
    compiled = f"{under}({given}, examples{', dynamic=True' * way.dynamic})"
    examples = placed("build_first()" if case.first else "build()")
    add(
        "compile_call()",
        f"call, examples = {examples}",
        "examples = other_values(examples, like)" * ("repeated" in twist),
        f"return call, {compiled if is_compiled else 'call'}",
    )
    add("fresh_inputs()", f"return {placed('build()')}[1]")
    add("run_under_backend(call, compiled, inputs)", *running("compiled", way.device))


def both_sides(script: Script, way: Way) -> list[str]:
    """The lines that set `expected` and `actual`."""
    other = "run_under_backend(*compile_call(), fresh_inputs())"
    if way.backend == "grad":
        script.copy_in(frameworks.BY_NAME[way.framework].part("backends").gradients_of)
        other = "gradients_of(build()[0])(*build()[1])"
    works = 'print("The eager call works.", flush=True)'
    return ["expected = run_eagerly(*build())", works, f"actual = {other}"]
