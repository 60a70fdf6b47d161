"""Chooses the APIs whose calls get aimed, and shares the tries out among them."""

from collections.abc import Iterator, Sequence

from everycall.analyzer.checks.commit.aim.rounds import Target
from everycall.analyzer.checks.commit.causes import Replayed
from everycall.analyzer.checks.commit.edits import Edit
from everycall.analyzer.checks.commit.scope import Scope, nearest
from everycall.lib_scraping.catalog.labels import Labels

_TRIES_IN_ALL, _LEAST_TRIES, _MOST_TRIES = 800, 60, 240
"""For the first round. The last two are for one API."""
_BY_LOT_IN_ALL, _LEAST_BY_LOT, _MOST_BY_LOT = 1500, 100, 800
_LENT_CALLS = 12


def running(edits: Sequence[Edit], scope: Scope, done: Replayed) -> list[list[str]]:
    """For each edit, the APIs whose calls have run its function, the nearest first."""
    found = []
    for edit, reaching in zip(edits, scope.reaching, strict=True):
        names = {job.name for job, replay in done if edit.ran_in(replay.lines)}
        found.append([*filter(names.__contains__, reaching), *sorted(names - {*reaching})])
    return found


def targets(
    edits: Sequence[Edit], scope: Scope, done: Replayed, labels: Labels
) -> Iterator[Target]:
    """An edit that nothing has run is left to the APIs around it, and a method to their objects."""
    apis, called = running(edits, scope, done), {job.name for job, _ in done}
    unused = {at for at, edit in enumerate(edits) if edit.is_method and not apis[at]}
    around = [[name for name in reaching if name in called] for reaching in scope.reaching]
    apis = [ran or near for ran, near in zip(apis, around, strict=True)]
    chosen = nearest(apis)
    for name in chosen:
        own = [at for at, names in enumerate(apis) if name in names]
        lenders = {each for at in own if at in unused for each in apis[at]}
        lent = [job for job, _ in done if job.name in lenders and job.kind == "method"]
        yield Target(
            name,
            tries=min(max(_TRIES_IN_ALL // len(chosen), _LEAST_TRIES), _MOST_TRIES),
            tries_by_lot=min(max(_BY_LOT_IN_ALL // len(chosen), _LEAST_BY_LOT), _MOST_BY_LOT),
            labels=labels,
            edits=[edits[at] for at in own],
            replayed=[pair for pair in done if pair[0].name == name],
            unused=[edits[at] for at in own if at in unused],
            method_calls=sorted(lent, key=lambda job: job.is_sample)[:_LENT_CALLS],
        )
