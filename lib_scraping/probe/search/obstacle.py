"""Tells a user which parameter a search got stuck on, in a hint that they can complete."""

from __future__ import annotations

import textwrap

from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.calls.program import RECEIVER, Program, Slot, Step, receiver_step
from everycall.lib_scraping.calls.signature import Parameter
from everycall.lib_scraping.calls.values import Code, tensors_of
from everycall.lib_scraping.frameworks.base import Framework
from everycall.lib_scraping.probe.run import reasons
from everycall.lib_scraping.probe.search.engine import Failure
from everycall.lib_scraping.probe.search.failed_try import FailedTry
from everycall.lib_scraping.probe.search.starts import Target

_GAP = "to_be_completed"


def advice(target: Target, failure: Failure, framework: Framework) -> tuple[str, str]:
    """A parameter's name, and a line for `--hints` with `<name>` in place of its value.

    Both are empty where no argument is to blame.
    """
    if failure.reason == reasons.NO_RECEIVER:
        return _draft(target, _blank_call(target), (0, RECEIVER), framework)
    if (
        failure.clues
        and not reasons.is_final(failure.reason)
        and (slot := _obstacle(failure.clues))
    ):
        return _draft(target, failure.clues.call, slot, framework)
    return "", ""


def _obstacle(failed: FailedTry) -> Slot | None:
    """The argument that the error points at, else the one about which least was known."""
    arguments = [slot for slot in failed.suspects if slot[1] != RECEIVER]
    pointed_at = [slot for slot in (*arguments, *failed.omitted) if failed.names(slot)]

    def knowledge(slot: Slot) -> tuple[bool, bool]:
        is_typed = failed.parameters[slot].type.is_known and failed.call[slot] != "example"
        return is_typed, bool(tensors_of(failed.call[slot]))

    return next(iter(pointed_at or sorted(arguments, key=knowledge) or failed.suspects), None)


def _draft(target: Target, call: Program, slot: Slot, framework: Framework) -> tuple[str, str]:
    name = slot[1].partition("#")[0] or f"argument{int(slot[1][1:]) + 1}"
    code = call.set(slot, Code(_GAP)).code(framework).replace(_GAP, f"<{name}>")
    if "\n" in code:
        return name, f"{target.name}:\n{textwrap.indent(code, '    ')}"
    return name, f"{target.name}: {code}" if target.kind == "method" else code


def _blank_call(target: Target) -> Program:
    signature = target.signatures[0]
    needed = (p.name for p in signature.parameters if p.required and p.kind != "variadic")
    step = Step(f".{last_part(target.name)}", signature, {n: Code(f"<{n}>") for n in needed})
    return Program((receiver_step(Parameter(RECEIVER), None), step))
