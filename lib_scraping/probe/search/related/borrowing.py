"""Starts for one target, made from the calls that smaller searches find for related ones."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from lib_scraping.calls.model import RECEIVER, Call
from lib_scraping.calls.names import last_part
from lib_scraping.calls.values import Code
from lib_scraping.probe.discover.index import Index
from lib_scraping.probe.run.runner import Outcome
from lib_scraping.probe.search import starts
from lib_scraping.probe.search.followups import follow_up
from lib_scraping.probe.search.guess.values import Guesser
from lib_scraping.probe.search.related import histories, relatives
from lib_scraping.probe.search.related.histories import Derive
from lib_scraping.probe.search.starts import Target


@dataclass
class Borrower:
    """Every method is lazy, since each start costs a search of its own."""

    target: Target
    guesser: Guesser
    index: Index
    sibling_call: Derive
    earlier_call: Derive

    def from_sibling(self) -> Iterator[Call]:
        if lender := self._lender():
            yield from starts.from_signature(self.target, lender)

    def continued_like_sibling(self, outcome: Outcome) -> Iterator[Call]:
        lender = self._lender()
        if lender and (following := follow_up(outcome, lender, required=True)):
            for opening in (outcome.call, *starts.from_signature(self.target, lender)):
                yield opening.then(following.steps[0])

    def from_counterparts(self) -> Iterator[Call]:
        names = relatives.counterparts(self.target, self.index)
        for made in filter(None, map(self.guesser.objects.make, names)):
            # A result may be the first argument, or hold the first few.
            for lent in ([made], [f"{made}[0]"], [f"{made}[0]", f"{made}[1]"]):
                borrowed = {f"#{position}": Code(code) for position, code in enumerate(lent)}
                lender = replace(self.guesser, borrowed=borrowed)
                yield from itertools.islice(starts.from_signature(self.target, lender), 1)

    def after_earlier_steps(
        self, examples: Sequence[Call], error: Callable[[], str]
    ) -> Iterator[Call]:
        """`error` gives the complaint of the best try so far."""
        target, guesser = self.target, self.guesser
        if target.kind != "method" or guesser.framework.is_tensor_type(target.owner):
            return
        for first in itertools.islice(starts.from_signature(target, guesser), 1):
            cls = histories.class_of(first[0, RECEIVER], target)
            method = last_part(target.name)
            for history in histories.histories(cls, method, error(), self.earlier_call):
                yield from histories.continued(history, target, first, examples, guesser)

    def _lender(self) -> Guesser | None:
        for sibling in relatives.siblings(self.target, self.index):
            if code := self.sibling_call(sibling):
                return replace(self.guesser, borrowed=relatives.borrowed_arguments(sibling, code))
        return None
