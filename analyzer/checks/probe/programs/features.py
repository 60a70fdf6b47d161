"""What a program tries, as phrases. Those that earlier programs lacked make it worth compiling."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from everycall.analyzer.checks.probe.programs.draft import Draft
from everycall.analyzer.checks.probe.programs.model import Composed

_WEIGHTS = {"entry": 4, "pair": 1, "takes": 1, "form": 0.2, "chain": 1, "write": 2, "near": 2}


def features(program: Composed, draft: Draft, chosen: Collection[str]) -> list[str]:
    found = []
    # There are so many operators at hand that, told apart, they would crowd out the chosen entries.
    words = [x.entry if x.entry in chosen else x.operation.kind for x in program.lines]
    for at, line in enumerate(program.lines):
        is_chosen, form = line.entry in chosen, line.operation.form
        found += [f"entry {line.entry}"] * is_chosen
        for place, name in enumerate(draft.operands(line)):
            own = draft.variables[name]
            if is_chosen:
                found.append(f"takes {form} {place} {_role(name, draft)}")
                found.append(f"form {form} {place} {own.dtype} {len(own.shape)}")
            if own.line is None:
                continue
            earlier = program.lines[own.line]
            is_rejoined = not set(draft.operands(earlier)).isdisjoint(draft.operands(line))
            if is_chosen or earlier.entry in chosen:
                found.append(f"pair {earlier.entry} {line.entry} {place} {is_rejoined}")
            if is_chosen and earlier.entry in chosen:
                dtypes = [draft.variables[x].dtype for x in (name, *line.results)]
                found.append(f"pair {earlier.operation.form} {form} {len(set(dtypes))}")
            for first in (draft.variables[x].line for x in draft.operands(earlier)):
                three = [words[x] for x in (first or 0, own.line, at)]
                if first is not None and sum(word in chosen for word in three) > 1:
                    found.append(f"chain {' '.join(three)}")
        if at in draft.targets:
            found += _of_write(at, program, draft, words)
    return sorted(set(found))


def _role(name: str, draft: Draft) -> str:
    """Where a tensor comes from, and how it lies in memory."""
    own = draft.variables[name]
    made = draft.variables[own.owner].line
    operands = () if made is None else draft.operands(draft.lines[made])
    origin = "input" if made is None else "computed" if operands else "constant"
    return f"{origin} {'view' * (own.owner != name)} {own.layout}"


def _of_write(at: int, program: Composed, draft: Draft, words: Sequence[str]) -> Iterator[str]:
    """What is written where, and what becomes of the values that were read from there before."""
    line, target = program.lines[at], draft.targets[at]
    owner = draft.variables[target].owner
    # Each variable that stems from the target's memory, with the entries on the way.
    paths = {owner: list[str]()}
    for number, earlier in enumerate(program.lines[:at]):
        if source := next((x for x in draft.operands(earlier) if x in paths), None):
            for name in earlier.results or [draft.targets[number]]:
                paths.setdefault(name, [*paths[source], words[number]][-2:])
    where = f"write {words[at]} {_role(target, draft)}"
    sources = [name for name in draft.operands(line) if name != target]
    later = {name for each in program.lines[at + 1 :] for name in draft.operands(each)}
    yield where
    if (made := draft.variables[target].line) is not None:
        yield f"write into {words[made]}"
    for name in sources:
        way = paths.get(name) or _role(name, draft)
        yield f"{where} from {way} {name in program.returned}"
    for name, path in paths.items():
        is_kept = name in later or name in program.returned or draft.variables[name].line is None
        if path and is_kept:
            yield f"{where} after {path} {draft.variables[name].line is None}"


def near(pattern: str, program: Composed) -> list[str]:
    """Of a program that was changed from one with this pattern or failure."""
    dtypes = sorted({each.dtype for each in program.inputs})
    return [f"near {pattern} {dtypes}", *(f"near {pattern} {x.expression}" for x in program.lines)]


def novelty(own: Sequence[str], length: int, seen: Mapping[str, int]) -> float:
    """For each step, since a long program costs more and hides one fault behind another."""
    worth = (_WEIGHTS[each.partition(" ")[0]] / (1 + seen.get(each, 0)) ** 2 for each in own)
    return sum(worth) / (length + 0.5)
