"""Keeps a few runs that show all that many did, by making several changes in one where it can."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from everycall.lib_scraping.probe.vary.explore import Explorer
from everycall.lib_scraping.probe.vary.kinds import hides_results, kinds_of
from everycall.lib_scraping.probe.vary.runs import Run
from everycall.lib_scraping.probe.vary.variant import merged

_CHANGES_IN_ONE = 4
"""More would make a sample hard to read, and its failure hard to explain."""
_TRIES_TO_JOIN = 2
_LEFT_ALONE = {"values:all-zero", "shape:large"}
"""On zeros most faults give the right result, and a large input is slow to try again."""


@dataclass
class _Chosen:
    run: Run
    needed: set[Hashable]
    """What it alone was chosen for."""
    changes: int = 1


def choose(explorer: Explorer) -> list[Run]:
    joined: list[_Chosen] = []
    for single in _cover(explorer):
        if not _join(single, joined, explorer):
            joined.append(single)
    return [each.run for each in joined]


def _cover(explorer: Explorer) -> list[_Chosen]:
    """The runs that show something that no other does. Earlier ones are the simpler."""
    shown, chosen = set(explorer.known), []
    for run in explorer.working:
        traits = explorer.traits(run)
        if traits - shown:
            chosen.append((run, traits))
            shown |= traits
    for position in reversed(range(len(chosen))):
        others = (traits for at, (_, traits) in enumerate(chosen) if at != position)
        if not chosen[position][1].difference(explorer.known, *others):
            del chosen[position]
    shown, needs = set(explorer.known), []
    for run, traits in chosen:
        needs.append(_Chosen(run, traits - shown))
        shown |= traits
    return needs


def _join(single: _Chosen, joined: list[_Chosen], explorer: Explorer) -> bool:
    base, tries = explorer.base, _TRIES_TO_JOIN
    for other in sorted(joined, key=lambda each: each.changes):
        both = merged(base, other.run.variant, single.run.variant)
        if not both or other.changes >= _CHANGES_IN_ONE:
            continue
        needed = other.needed | single.needed
        kinds = kinds_of(other.run.variant, base) | kinds_of(single.run.variant, base)
        must_show = any(isinstance(trait, tuple) and trait[0] == "seen" for trait in needed)
        if kinds & _LEFT_ALONE:
            continue
        if needed & kinds - kinds_of(both, base) or (must_show and hides_results(both, base)):
            continue
        run = explorer.runs.attempt(both)
        if run and run.works and needed <= explorer.traits(run):
            other.run, other.needed, other.changes = run, needed, other.changes + 1
            return True
        if not (tries := tries - 1):
            break
    return False
