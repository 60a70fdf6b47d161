"""What an entry's runs have shown so far, and so which of them are worth keeping."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.probe.run.tensors import elements_of
from everycall.lib_scraping.probe.vary.kinds import hides_results, kinds_of
from everycall.lib_scraping.probe.vary.runs import Run

NARROW = "int8"
_COMPILED_REFUSALS = 2
"""Compiled code shows no branches, and its messages are many."""
_BLANK = ("values:all-zero", "shape:empty", "shape:empty-inside", "shape:size-one")
_SAYS_LITTLE = re.compile(r"shape:(odd|even|long|wide|tall|square|batch)|values:negative")


class Evidence:
    def __init__(self, plain: Run, base: Run, is_compiled: bool, fills_result: bool) -> None:
        """`plain` is the catalog's call, and `base` what the changes start from."""
        self._plain, self._base, self._is_compiled = plain, base, is_compiled
        self._is_finite = fills_result and base.outcome.finite
        self._known = self._shown_by(plain)
        """What calls that are kept elsewhere show, and so no sample needs to."""
        self._borrowed = self._known.union(_results_of(plain))
        self._shown = self._known | self._shown_by(base)
        self._telling: list[Run] = []
        self.refused: list[Run] = []

    def new_in(self, run: Run) -> set[Hashable]:
        return self._shown_by(run) - self._shown

    def new_code_in(self, run: Run) -> set[Hashable]:
        return run.reached - self._shown

    def note(self, run: Run, is_invalid: bool = False) -> bool:
        """Whether it shows something new, or is refused in a new way and on purpose."""
        if not run.works:
            return self._note_refusal(run, is_invalid)
        if new := self.new_in(run):
            self._shown |= new
            self._telling.append(run)
        return bool(new)

    def adopt(self, run: Run) -> bool:
        """Whether someone's call adds anything to the catalog's, and to those adopted before it.

        Values that someone has written down count by what they lead to: a branch, or a NaN.
        """
        if not run.works:
            return self.note(run)
        kinds = kinds_of(run.variant, self._plain.variant)
        shown = {*run.reached, *_results_of(run), *(k for k in kinds if not _SAYS_LITTLE.match(k))}
        is_new = not shown <= self._borrowed
        self._borrowed |= shown
        self._known |= run.reached
        return is_new

    def needed_beside(self, chosen: Iterable[Run]) -> list[Run]:
        """The runs that show something that no other does. Earlier ones are the simpler."""
        shown = self._known.union(*map(self._shown_by, chosen))
        new = [(run, self._shown_by(run) - shown) for run in self._telling]
        for at in reversed(range(len(new))):
            if not new[at][1].difference(*(each for _, each in (*new[:at], *new[at + 1 :]))):
                del new[at]
        return [run for run, _ in new]

    def hides(self, run: Run) -> bool:
        """Whether a fault in its other traits could pass unseen."""
        is_spoilt = (self._is_finite and not run.outcome.finite) or self.adds_chance(run)
        return is_spoilt or hides_results(run.variant, self._base.variant)

    def adds_chance(self, run: Run) -> bool:
        return run.outcome.is_random and not self._base.outcome.is_random

    def _shown_by(self, run: Run) -> set[Hashable]:
        """A branch or a kind of input counts anew when its effect can be seen.

        A branch that only extreme inputs take does so with the first that has numbers to work on.
        """
        shown: set[Hashable] = {*kinds_of(run.variant, self._base.variant), *run.reached}
        if not self.hides(run):
            shown.update([("seen", each) for each in shown])
        if run.outcome.finite and shown.isdisjoint(_BLANK) and not self._is_compiled:
            shown.update(("computed", each) for each in run.reached)
        if self._is_compiled and run.variant.dtype == NARROW:  # each has kernels of its own
            operators = (each for each in run.reached if isinstance(each, str) and " " not in each)
            shown.update((NARROW, each) for each in operators)
        return shown

    def _note_refusal(self, run: Run, is_invalid: bool) -> bool:
        if run.refusal is None or any(run.refusal == other.refusal for other in self.refused):
            return False
        compiled = sum(not other.is_explicit for other in self.refused)
        # Below a library's own Python, an error is one that it has failed to foresee.
        is_meant = is_invalid and self._is_compiled and not isinstance(run.outcome.error, TypeError)
        is_kept = run.is_explicit or (is_meant and compiled < _COMPILED_REFUSALS)
        self.refused += [run] * is_kept
        return is_kept


def _results_of(run: Run) -> Iterator[str]:
    """What tests of corner cases tend to end in."""
    yield f"finite: {run.outcome.finite}"
    for output in run.outcome.outputs[:1]:
        framework = frameworks.of_tensor(output)
        numbers = set(elements_of(output, framework)) if framework else set()
        yield from (f"all {number}" for number in (0, 1, -1) if numbers == {number})
