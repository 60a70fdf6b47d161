"""Which APIs must be replayed: all of them, unless the edits provably cannot reach the others.

A call that never enters a changed function's body runs in the working tree just as in the base,
provided that importing the library does too. So it is enough to ask, in the base, what runs on
import, and which APIs can get hold of a changed function.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from everycall.analyzer.checks.commit.apis import Apis
from everycall.analyzer.checks.commit.edits import Edit, Edits
from everycall.analyzer.checks.probe.reach import Place, Survey, survey
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.probe.vary.files import Lines
from everycall.lib_scraping.workers import CallError, DiedError, Probe, Worker
from everycall.lib_scraping.workers.runtime import Runtime

_MOST_AIMED_AT = 20
"""A helper may serve hundreds of APIs. Those that are nearest to it get the further tries."""


@dataclass(frozen=True)
class Scope:
    doubt: str | None
    """Why every API is replayed, if it is."""
    replayed: list[str]
    reaching: list[list[str]]
    """For each edited function, the APIs that refer to it, the nearest first."""
    on_import: Lines
    """The lines of the base's edited files that importing it runs."""

    def runs_on_import(self, edit: Edit) -> bool:
        return bool(edit.old and edit.old.ran_in(self.on_import))


def scope_of(edits: Edits, apis: Apis, old: Runtime, files: Mapping[str, Path]) -> Scope:
    """`files` are the base's, where `old` imports them."""
    known = [edit for edit in edits.functions if edit.old]
    doubts = list(edits.other)
    try:
        found = _survey(known, apis.shared, old, files) if known else Survey([], [], {})
    except (CallError, DiedError) as error:
        doubts.append(f"what the edits reach could not be found ({error})")
        known, found = [], Survey([], [], {})
    on_import = {name: found.on_import.get(str(file), []) for name, file in files.items()}
    steps = {}
    for edit, reach in zip(known, found.functions, strict=True):
        steps[id(edit)] = reach.apis
        if edit.old and edit.old.ran_in(on_import):
            doubts.append(f"{edit.name} runs on import")
        elif reach.is_hidden:
            doubts.append(f"nothing shows what may run {edit.name}")
    reaching = [
        [*dict.fromkeys([*apis.made_of(edit), *sorted(own, key=own.__getitem__)])]
        for edit in edits.functions
        for own in [steps.get(id(edit), {})]
    ]
    reached = {*found.unbounded, *itertools.chain(*reaching)}
    replayed = [name for name in apis.shared if doubts or name in reached]
    return Scope(next(iter(doubts), None), replayed, reaching, on_import)


def nearest(reaching: Iterable[Sequence[str]]) -> list[str]:
    """A few APIs, shared out evenly among the edits. Each edit gets one at least."""
    rounds = [[*filter(None, names)] for names in itertools.zip_longest(*reaching)]
    chosen = [*dict.fromkeys(itertools.chain(*rounds))]
    return chosen[: max([_MOST_AIMED_AT, *map(len, rounds[:1])])]


def _survey(
    edits: Sequence[Edit], apis: Sequence[str], old: Runtime, files: Mapping[str, Path]
) -> Survey:
    places = []
    for edit in edits:
        assert edit.old is not None
        lines, name = edit.old.lines, last_part(edit.name)
        method = name if edit.old.is_method and not name.endswith("__") else None
        places.append(Place(str(files[edit.old.file]), lines[0], lines[-1], method))
    packages = sorted({Path(name).parts[0].removesuffix(".py") for name in files if ".py" in name})
    others = [name for name in old.frameworks if name not in packages]
    with Probe(old.python, others, variables=old.probe.variables) as probe, Worker(probe) as worker:
        return worker.call(survey, apis, packages, places)
