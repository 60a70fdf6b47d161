"""Which APIs must be replayed: all of them, unless the edits provably cannot reach the others.

A call that never enters a changed function's body runs in the working tree just as in the base,
provided that importing the library does too. So it is enough to ask, in the base, what runs on
import, and which APIs can get hold of a changed function.
"""

import contextlib
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from everycall.analyzer.checks.commit.apis import Apis
from everycall.analyzer.checks.commit.edits import Edit, Edits
from everycall.analyzer.checks.probe.reach import Place, Reach, Survey, loaded_by, survey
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
    doubts = list(edits.other)
    try:
        is_needed = edits.functions or not edits.other
        found = (
            _survey(edits.functions, apis.shared, old, files) if is_needed else Survey([], [], {})
        )
    except (CallError, DiedError) as error:
        doubts.append(f"what the edits reach could not be found ({error})")
        found = Survey([Reach({}, is_hidden=False) for _ in edits.functions], [], {})
    on_import = {name: found.on_import.get(str(file), []) for name, file in files.items()}
    reaching = []
    for edit, reach in zip(edits.functions, found.functions, strict=True):
        by_distance = sorted(reach.apis, key=reach.apis.__getitem__)
        reaching.append([*dict.fromkeys([*apis.made_of(edit), *by_distance])])
        if edit.old and edit.old.ran_in(on_import):
            doubts.append(f"{edit.name} runs on import")
        elif reach.is_hidden:
            doubts.append(f"nothing shows what may run {edit.name}")
    reached = {*found.unbounded, *itertools.chain(*reaching)}
    replayed = [name for name in apis.shared if doubts or name in reached]
    return Scope(next(iter(doubts), None), replayed, reaching, on_import)


def note_loaded_modules(edits: Edits, apis: Apis, runtimes: Sequence[Runtime]) -> None:
    """Changed imports join the edits that may reach anything, unless both sides load the same."""
    loaded = []
    for runtime in runtimes if edits.imports else ():
        with Worker(runtime.probe) as worker, contextlib.suppress(CallError, DiedError):
            loaded.append(worker.call(loaded_by, apis.shared))
    if len(loaded) < len(runtimes) or loaded[0] != loaded[1]:
        edits.other |= {f"{file} imports other modules": d for file, d in edits.imports.items()}


def nearest(reaching: Iterable[Sequence[str]], most: int = _MOST_AIMED_AT) -> list[str]:
    """A few APIs, shared out evenly among the edits. Each edit gets one at least."""
    rounds = [[*filter(None, names)] for names in itertools.zip_longest(*reaching)]
    chosen = [*dict.fromkeys(itertools.chain(*rounds))]
    return chosen[: max([most, *map(len, rounds[:1])])]


def _survey(
    edits: Sequence[Edit], apis: Sequence[str], old: Runtime, files: Mapping[str, Path]
) -> Survey:
    places = []
    for edit in edits:
        name = last_part(edit.name)
        method = name if edit.is_method and not name.endswith("__") else None
        file, lines = (str(files[edit.old.file]), edit.old.lines) if edit.old else ("", range(1))
        places.append(Place(file, lines[0], lines[-1], method))
    packages = sorted({Path(name).parts[0].removesuffix(".py") for name in files if ".py" in name})
    others = [name for name in old.frameworks if name not in packages]
    with Probe(old.python, others, variables=old.probe.variables) as probe, Worker(probe) as worker:
        return worker.call(survey, apis, packages, places)
