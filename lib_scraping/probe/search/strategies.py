"""The ways to begin a search. To add one, write a function that gives calls, and list it here."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.probe.search import starts
from everycall.lib_scraping.probe.search.problem import Problem
from everycall.lib_scraping.probe.search.related import borrowing, callers, histories
from everycall.lib_scraping.probe.verify import forms


class Strategy(NamedTuple):
    name: str
    source: str
    """What a catalog says of a call that needed no repair."""
    calls: Callable[[Problem], Iterable[Program]]
    """Lazy, where a call costs a search of its own."""
    delay: int
    """How many tries later than the first guess its first call is made."""
    spacing: int = 1
    """And how many lie between its calls."""


def _examples(problem: Problem) -> Iterator[Program]:
    return _openings(problem, problem.examples)


def _light_examples(problem: Problem) -> Iterator[Program]:
    light, _ = starts.by_bulk(problem.examples, problem.framework)
    return _openings(problem, [call for call in light if not call.steps[0].before])


def _bulky_examples(problem: Problem) -> Iterator[Program]:
    _, bulky = starts.by_bulk(problem.examples, problem.framework)
    return _openings(problem, [call for call in bulky if not call.steps[0].before])


def _prepared_examples(problem: Problem) -> Iterator[Program]:
    """These come late, since a `.dil` holds no call that needs statements before it."""
    return _openings(problem, [call for call in problem.examples if call.steps[0].before])


def _seen_in_callers(problem: Problem) -> Iterator[Program]:
    problem.examples = callers.calls_made(problem)
    return _examples(problem)


def _openings(problem: Problem, calls: list[Program]) -> Iterator[Program]:
    """The first step of each example, beginning with those that go on to use the result."""
    calls = [call for call in calls if not call.ends_in_a_value]  # rules would replace it whole
    ranked = sorted(calls, key=lambda call: not forms.is_run(problem.target.thing, call))
    return (Program(call.steps[:1]) if call.steps[0].callee else call for call in ranked[:8])


def _guesses(problem: Problem) -> Iterator[Program]:
    return starts.from_signature(problem.target, problem.guesser)


EARLIER_STEPS = Strategy("earlier steps", "sequence", histories.after_earlier_steps, 1)

STRATEGIES = (
    Strategy("getter", "sibling", borrowing.from_getter, starts.EXAMPLES - 1),
    Strategy("example", "docstring", _light_examples, starts.EXAMPLES),
    Strategy("signature", "signature", _guesses, 0, spacing=2),
    EARLIER_STEPS,
    Strategy("counterpart", "sibling", borrowing.from_counterparts, 5),
    Strategy("bulky example", "docstring", _bulky_examples, starts.BULKY_EXAMPLES),
    Strategy("sibling", "sibling", borrowing.from_sibling, 8),
    Strategy("prepared example", "docstring", _prepared_examples, 16),
)

LAST_RESORTS = (Strategy("caller", "caller", _seen_in_callers, 0),)
"""These cost whole searches for other callables."""

FOR_SCRIPTS = (Strategy("script", "example", _examples, starts.EXAMPLES), EARLIER_STEPS)
"""For a call that someone else has written."""
