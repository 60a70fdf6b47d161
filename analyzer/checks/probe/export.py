"""The probe's side of `tests`: runs calls just as the written tests will."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any

from everycall.analyzer.checks.probe import chance, recorded
from everycall.analyzer.checks.probe.causes import explain
from everycall.lib_scraping.calls.execute import Execution, Scope
from everycall.lib_scraping.calls.parse import parse_last_call
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.subjects import seed_everything

Record = dict[str, Any]
"""What `recorded.describe` gives. Or `error`, with `is_expected` if it is the one to raise."""


def record(preamble: str, calls: Sequence[tuple[str, str | None]], by_chance: bool) -> list[Record]:
    """Each call comes with the exception that it must raise, if any. `preamble` defines `seed`.

    `by_chance` changes all that must not matter: the order, uninitialized memory, and what the last
    step draws.
    """
    names: dict[str, Any] = {}
    exec(preamble, names)
    with chance.fresh_memory_holding(17 * by_chance):
        found = [_record(names, *call, by_chance) for call in calls[:: -1 if by_chance else 1]]
    return found[:: -1 if by_chance else 1]


def _record(names: dict[str, Any], code: str, raises: str | None, by_chance: bool) -> Record:
    mark(code)
    names["seed"]()
    before = None
    try:
        if by_chance:
            step = Execution(parse_last_call(code)).last_step(Scope(given=names), Plain())
            seed_everything(1)
            before, result = chance.generators(), step()
        else:
            result = Scope(given=names).evaluate(code)
    except (Exception, SystemExit) as error:
        is_expected = bool(raises) and isinstance(error, eval(str(raises), names))
        return {"error": explain(error)[1].partition("\n")[0], "is_expected": is_expected}
    try:
        found: Record = json.loads(json.dumps(recorded.describe(result)))
    except Exception as error:
        return {"error": f"its result cannot be read: {explain(error)[0]}", "is_expected": False}
    return found | {"drew": by_chance and chance.generators() != before}
