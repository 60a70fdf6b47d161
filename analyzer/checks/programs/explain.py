"""Takes a program that seems to fail: confirms it, shrinks it, and finds the steps that matter."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from everycall.analyzer.checks.backends.blame import cause_in
from everycall.analyzer.checks.backends.confirmation import Checker, Failed
from everycall.analyzer.checks.backends.stages import Stages
from everycall.analyzer.checks.model import FAILURES
from everycall.analyzer.checks.probe.outcomes import Comparison
from everycall.analyzer.checks.probe.programs import tasks
from everycall.analyzer.checks.probe.programs.model import Composed, Ready
from everycall.analyzer.checks.probe.programs.tasks import Rules
from everycall.analyzer.passes.probe.stages import Attempt
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.workers import CallError, DiedError

_AT_ONCE = 4
_TRIES, _TRIES_ALONE, _TRIES_AS_GRAPHS = 32, 14, 80
"""In shrinking, by what one try costs."""


class Explained(msgspec.Struct, frozen=True):
    """A failure, shrunk."""

    failed: Failed
    program: Composed
    needed: Sequence[int]
    """The steps that no other could stand in for."""
    about: Sequence[str]
    """The same in few words, by which programs that differ only in a view or a write are one."""

    @property
    def entries(self) -> list[str]:
        return [self.program.entries[at] for at in self.needed]

    @property
    def marks(self) -> list[str]:
        return sorted(self.program.marks(self.needed))

    def fits(self, program: Composed, found: Comparison) -> bool:
        """Whether it may be why another program fails."""
        return self.is_same_fault(found) or (
            _is_alike(found, self.failed.found) and program.marks().issuperset(self.marks)
        )

    def is_same_fault(self, found: Comparison) -> bool:
        """An error tells its cause, and so does a symptom that needs no pass and no second step."""
        if not self.failed.found.is_like(found):
            return False
        symptom = self.failed.evidence.symptom
        is_general = bool(symptom) and not self.program.lines[1:] and not self.failed.rewrite
        is_told = is_general and found.evidence is not None and found.evidence.symptom == symptom
        return found.outcome == "unsupported" or is_told


class Examined(msgspec.Struct, frozen=True):
    found: Comparison
    """How the program does by itself."""
    explained: Explained | None = None
    """Unless it passes, or fails only where a known failure does."""


@dataclass(frozen=True)
class Examiner:
    checker: Checker
    rules: Rules

    def examine(self, ready: Ready, found: Comparison, known: Sequence[Explained]) -> Examined:
        if any(x.is_same_fault(found) for x in known) or self._is_mended(ready, found, known):
            return Examined(found)
        whole = ready
        # A known fault must not hide a new one in the same program.
        if entries := {
            x for each in known if each.fits(ready.program, found) for x in each.entries
        }:
            with contextlib.suppress(CallError, DiedError):
                rest = self.checker.worker.call(tasks.without, entries, ready.program, self.rules)
                if not rest:
                    return Examined(found)
                ready = rest
        alone = self.checker.confirmed(ready.case, is_suspect=True)
        if alone.outcome not in FAILURES:
            return Examined(alone if ready is whole else found)
        stage = self._stages.first_wrong(ready.case, alone, compiles=False)
        if (failed := Failed(0, alone, stage=stage)).rewrite:
            causes = {cause_in("", each.failed) for each in known if each.failed.rewrite}
            if cause_in("", failed) in causes:
                return Examined(alone)
        return Examined(alone, self._explained(ready, alone, stage))

    def _is_mended(self, ready: Ready, found: Comparison, known: Sequence[Explained]) -> bool:
        """Whether it is right without the rewrites that are known to be wrong in this way."""
        off = [
            x.failed.rewrite for x in known if x.failed.rewrite and _is_alike(found, x.failed.found)
        ]
        without = Attempt("the known rewrites", "without", off)
        return bool(off) and self._stages.arranged(ready.case, without).outcome == "matches"

    @property
    def _stages(self) -> Stages:
        return Stages(self.rules.way, self.checker.worker)

    def _explained(self, ready: Ready, found: Comparison, stage: Attempt | None) -> Explained:
        is_shrunk = False
        # A graph that is wrong already need not be compiled to see that it still is.
        for graph in (stage, None) if stage else (None,):
            smaller = ready
            with contextlib.suppress(CallError, DiedError):
                smaller = self._shrunk(ready, found, graph) if found.cause != "hung" else ready
            again = found if smaller is ready else self.checker.confirmed(smaller.case, True)
            if is_shrunk := _is_alike(again, found):
                ready, found, stage = smaller, again, stage if smaller is ready else graph
                break
        program = ready.program
        if program.is_one_call and not ready.case.first:
            alone = replace(self.checker, backend=self.checker.backend.for_calls)
            if (own := alone.confirmed(ready.case._replace(dtype=""))).is_like(found):
                failed = Failed(0, own, is_shrunk, stage=stage)
                if own.outcome == "differs":
                    failed = alone.shrunk(ready.case.source, failed)
                return Explained(failed, program, [0], [last_part(program.entries[0])])
        stage = stage or self._stages.first_wrong(ready.case, found)
        failed = Failed(0, found, is_shrunk, stage=stage)
        return Explained(failed, program, *self._needed(program, failed))

    def _shrunk(self, ready: Ready, found: Comparison, graph: Attempt | None) -> Ready:
        """Fewer steps first, and then plainer ones."""
        # One error in a graph of several programs costs a compilation of each.
        is_batched = found.outcome == "differs" and self.rules.way.abilities.batches and not graph
        step, tried = _AT_ONCE if is_batched else 1, {ready.case.source.code}
        is_dear = self.rules.way.abilities.batches and not is_batched
        most = _TRIES_AS_GRAPHS if graph else _TRIES_ALONE if is_dear else _TRIES

        def first_failing(candidates: Sequence[Ready]) -> Ready | None:
            new = list({x.case.source.code: x for x in candidates}.items())
            new = [pair for pair in new if pair[0] not in tried][: most - len(tried)]
            for start in range(0, len(new), step):
                some = new[start : start + step]
                cases = [each.case for _, each in some]
                own = (
                    [self._stages.arranged(cases[0], graph)]
                    if graph
                    else self.checker.screen(cases)
                )
                for (code, each), result in zip(some, own, strict=True):
                    tried.add(code)
                    if _is_alike(result, found):
                        return each
            return None

        for is_short in (False, True):
            while failing := first_failing(
                self.checker.worker.call(tasks.simpler_than, ready.program, self.rules, is_short)
            ):
                ready = failing
        return ready

    def _needed(self, program: Composed, failed: Failed) -> tuple[list[int], list[str]]:
        call, steps = self.checker.worker.call, list(range(len(program.lines)))
        found = failed.found
        views, writes = list[int](), list[int]()
        with contextlib.suppress(CallError, DiedError):
            views, writes = call(tasks.moving_steps, program, self.rules)
            others = call(tasks.with_stand_ins, program, self.rules)
            cases = {at: each.case for at, each in enumerate(others) if each}
            is_worth = cases and found.outcome == "differs"
            results = (
                zip(cases, self.checker.screen([*cases.values()]), strict=True) if is_worth else ()
            )
            spare = {at for at, own in results if _is_alike(own, found)}
            steps = [at for at in steps if at not in spare] or steps
        if found.cause == "inputs" and failed.evidence.symptom and writes:
            steps = sorted({*views, *writes})  # whatever it was that should have been written
        elif not steps[1:]:
            writes = []
        words = ["a write" if at in writes else last_part(program.entries[at]) for at in steps]
        about = [word for at, word in zip(steps, words, strict=True) if at not in views] or words
        return steps, sorted(set(about))


def _is_alike(one: Comparison, other: Comparison) -> bool:
    """Wrong values stay the same fault when they move between a result and an input."""
    are_values = {one.cause, other.cause} <= {"values", "inputs"} and one.outcome == other.outcome
    return one.evidence is not None and (are_values or one.is_like(other))
