"""Chooses the APIs whose calls get aimed, and shares the tries out among them."""

from collections.abc import Iterator, Sequence

from everycall.analyzer.checks.commit.aim.rounds import Target
from everycall.analyzer.checks.commit.causes import Replayed
from everycall.analyzer.checks.commit.edits import Edit
from everycall.analyzer.checks.commit.scope import Scope, nearest

_TRIES_IN_ALL, _LEAST_TRIES, _MOST_TRIES = 800, 60, 240
"""For the first round. The last two are for one API."""
_LENT_CALLS = 12


def running(edits: Sequence[Edit], scope: Scope, done: Replayed) -> list[list[str]]:
    """For each edit, the APIs whose calls have run its function, the nearest first."""
    found = []
    for edit, reaching in zip(edits, scope.reaching, strict=True):
        names = {job.name for job, replay in done if edit.ran_in(replay.lines)}
        found.append([*filter(names.__contains__, reaching), *sorted(names - {*reaching})])
    return found


def targets(edits: Sequence[Edit], scope: Scope, done: Replayed) -> Iterator[Target]:
    """A method that nothing has run is tried on the objects that the APIs around it make."""
    apis, called = running(edits, scope, done), {job.name for job, _ in done}
    unused = {at for at, edit in enumerate(edits) if edit.is_method and not apis[at]}
    for at in unused:
        apis[at] = [name for name in scope.reaching[at] if name in called]
    chosen = nearest(apis)
    for name in chosen:
        own = [at for at, names in enumerate(apis) if name in names]
        around = {each for at in own if at in unused for each in apis[at]}
        lent = [job for job, _ in done if job.name in around and job.kind == "method"]
        yield Target(
            name,
            tries=min(max(_TRIES_IN_ALL // len(chosen), _LEAST_TRIES), _MOST_TRIES),
            edits=[edits[at] for at in own],
            replayed=[pair for pair in done if pair[0].name == name],
            unused=[edits[at] for at in own if at in unused],
            method_calls=sorted(lent, key=lambda job: job.is_sample)[:_LENT_CALLS],
        )
