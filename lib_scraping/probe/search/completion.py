"""Goes on from a call that works, until its result has been put to use."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.probe.run import reasons
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.search import starts
from everycall.lib_scraping.probe.search.engine import Engine, Failure
from everycall.lib_scraping.probe.search.followups import FollowUp, follow_up
from everycall.lib_scraping.probe.search.related.borrowing import Borrower
from everycall.lib_scraping.probe.search.related.histories import with_own_state
from everycall.lib_scraping.probe.search.tries import Tries
from everycall.lib_scraping.probe.verify import forms

EXAMPLES, BULKY_EXAMPLES, SIBLINGS = -4, 6, 8
"""How many tries later than the first guess these starts are made."""

_MAX_STEPS = 3
_SHARE_FOR_CALLING = 0.7
"""The rest of the budget is for another way to build the object."""


@dataclass
class Completion:
    borrower: Borrower
    tries: Tries
    new_engine: Callable[[float], Engine]
    """Gives an engine that leaves so many tries unspent."""
    examples: list[Program]

    def of(self, outcome: Outcome) -> Outcome | Failure:
        """A failure if the call makes an object that is there to be called, and that fails."""
        target, guesser = self.borrower.target, self.borrower.guesser
        must_run = forms.must_be_run(target.thing)
        while len(outcome.call.steps) < _MAX_STEPS and target.kind != "method":
            required = must_run and not forms.is_run(target.thing, outcome.call)
            required = required or forms.is_constructed_only(target.kind, outcome)
            following = follow_up(outcome, guesser, required)
            if following is None:
                break
            allowance = self.tries.budget * _SHARE_FOR_CALLING if required else following.tries or 0
            engine = self.new_engine(self.tries.budget - allowance)
            self._add_starts(engine, outcome, following, required)
            further = engine.solve()
            if required and not further:
                return engine.failure or Failure("", "", reasons.NO_ARGUMENTS)
            is_use = further and (required or further.outputs or not further.call.steps[-1].callee)
            if not further or not is_use:
                break
            outcome = further
        return outcome

    def _add_starts(
        self, engine: Engine, outcome: Outcome, following: FollowUp, required: bool
    ) -> None:
        guesser, usual = self.borrower.guesser, following.steps[0]
        shown = starts.continuations(outcome.call, usual, self.examples, guesser)
        light, bulky = starts.by_bulk(list(shown), guesser.framework)
        engine.add_starts(light, EXAMPLES)
        engine.add_starts(with_own_state(outcome, usual, guesser), -1)
        engine.add_starts(map(outcome.call.then, following.steps), spacing=2)
        engine.add_starts(bulky, BULKY_EXAMPLES)
        if required:
            engine.add_starts(self.borrower.continued_like_sibling(outcome), SIBLINGS)
