"""Starts for one target, made from the calls that smaller searches find for related ones."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from everycall.lib_scraping.calls.names import last_part, resolve
from everycall.lib_scraping.calls.parse import parse_last_call
from everycall.lib_scraping.calls.program import RECEIVER, Program
from everycall.lib_scraping.calls.values import Code
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.discover.index import Index
from everycall.lib_scraping.probe.run.runner import Outcome
from everycall.lib_scraping.probe.search import starts
from everycall.lib_scraping.probe.search.followups import follow_up
from everycall.lib_scraping.probe.search.guess.values import Guesser
from everycall.lib_scraping.probe.search.related import gradients, histories, relatives
from everycall.lib_scraping.probe.search.related.histories import Derive
from everycall.lib_scraping.probe.search.starts import Target


@dataclass
class Borrower:
    """Every method is lazy, since each start costs a search of its own."""

    target: Target
    guesser: Guesser
    index: Index
    sibling_call: Derive
    earlier_call: Derive

    def from_sibling(self) -> Iterator[Program]:
        if lender := self._lender():
            yield from starts.from_signature(self.target, lender)

    def continued_like_sibling(self, outcome: Outcome) -> Iterator[Program]:
        lender = self._lender()
        if lender and (following := follow_up(outcome, lender, required=True)):
            for opening in (outcome.call, *starts.from_signature(self.target, lender)):
                yield opening.then(following.steps[0])

    def from_counterparts(self) -> Iterator[Program]:
        """`decode(encode(x, key), key)`: the result, with the settings that it was made under."""
        for name in relatives.counterparts(self.target, self.index):
            if not (made := self.guesser.objects.make(name)):
                continue
            settings = relatives.settings_in(Target.named(name), made)
            parameters = self.target.signatures[0].parameters
            names = ("#0" if each.kind == "variadic" else each.name for each in parameters)
            takers = [name for name in names if name not in settings]
            # A result may be one argument, or hold the first few.
            for lent in ([made], [f"{made}[0]"], [f"{made}[0]", f"{made}[1]"]):
                results = dict(zip(takers, map(Code, lent), strict=False))
                lender = replace(self.guesser, borrowed=settings | results)
                yield from itertools.islice(starts.from_signature(self.target, lender), 1)

    def from_forward(self) -> Iterator[Program]:
        """A gradient has the shape of the forward operator's output."""
        target = self.target
        words = gradients.forward_names(last_part(target.name))
        for forward in map(Target.named, self.guesser.objects.neighbours_called(words)[:1]):
            code = self.guesser.objects.make(forward.name) or ""
            given = relatives.borrowed_arguments(forward, code) if code else {}
            named = {name: value for name, value in given.items() if "#" not in name}
            for lent in gradients.arguments_from(code, named, target.signatures[0]):
                lender = replace(self.guesser, borrowed=lent)
                yield from itertools.islice(starts.from_signature(target, lender), 1)

    def on_working_object(self) -> Iterator[Program]:
        """A constructor takes nearly anything. An object that could be called is well built."""
        target, cls = self.target, resolve(self.target.owner)
        if target.kind != "method" or not target.needs_instance or "__call__" not in dir(cls):
            return
        owner = Target(target.owner, "class")
        code = self.earlier_call(owner)
        if code and "\n" not in code and len((call := parse_last_call(code)).steps) > 1:
            lender = replace(self.guesser, borrowed=relatives.borrowed_arguments(owner, code))
            for first in itertools.islice(starts.from_signature(target, lender), 1):
                yield first.set((0, RECEIVER), Code(call.code(Plain(), 1)))

    def after_earlier_steps(
        self, examples: Sequence[Program], error: Callable[[], str]
    ) -> Iterator[Program]:
        """`error` gives the complaint of the best try so far."""
        target, guesser = self.target, self.guesser
        if target.kind != "method" or guesser.framework.is_tensor_type(target.owner):
            return
        for first in itertools.islice(starts.from_signature(target, guesser), 1):
            cls = histories.class_of(first[0, RECEIVER], target)
            method = last_part(target.name)
            for history in itertools.chain(
                histories.after_with_block(first[0, RECEIVER], cls),
                histories.histories(cls, method, error(), self.earlier_call),
            ):
                yield from histories.continued(history, target, first, examples, guesser)

    def _lender(self) -> Guesser | None:
        for sibling in relatives.siblings(self.target, self.index):
            if code := self.sibling_call(sibling):
                return replace(self.guesser, borrowed=relatives.borrowed_arguments(sibling, code))
        return None
