"""The search itself: best-first over failed tries, each a lead that rules and mutations follow.

A try that fails in a new way, and no earlier in the code than its parent, becomes a lead of its
own. The budget is counted in tries, so that the result never depends on the machine's speed.
"""

from __future__ import annotations

import heapq
import itertools
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import tensors_of
from everycall.lib_scraping.probe.run import reasons
from everycall.lib_scraping.probe.run.runner import Outcome, tensors_in
from everycall.lib_scraping.probe.sandbox import audit
from everycall.lib_scraping.probe.search.failed_try import FailedTry, Position, position_of
from everycall.lib_scraping.probe.search.guess.values import Guesser, interleave
from everycall.lib_scraping.probe.search.mutations import mutations, other_values
from everycall.lib_scraping.probe.search.repairs import RULES, arguments, surroundings
from everycall.lib_scraping.probe.search.repairs.contents import NOT_FINITE

_TRIES_PER_RULE = 24
_TRIES_FOR_FINITE = 25

# How many tries may pass without a new lead: as a rule, while every error is about a type, and
# once the best error is one that no argument mends.
_PATIENCE, _PATIENCE_IF_WRONG_TYPE, _PATIENCE_IF_FINAL = 70, 24, 10

# What a new lead adds to its parent's distance. Each try spent on a lead adds 1 to its own.
_FURTHER, _REPAIRED, _STUMBLED_ON, _SET_BACK, _SEEN_BEFORE = -4, -1, 4, 12, 5

_VALUES = re.compile(r"Received|Invoked with|<tf\.|tensor\(|[Aa]rray\(|\[\[")
"""Where a message starts to print the arguments themselves."""
_TESTS_A_WORD = re.compile(r"""^\s*(el)?if .*== ["']""", re.MULTILINE)


@dataclass
class Failure:
    code: str
    message: str
    reason: str
    clues: FailedTry | None = None


@dataclass(order=True)
class _Lead:
    priority: int
    order: int
    distance: int = field(compare=False)
    ideas: Iterator[tuple[Program, bool]] = field(compare=False)
    """Calls to try next, each with whether a rule proposed it."""
    failed: FailedTry | None = field(default=None, compare=False)


class Engine:
    """One search for arguments. `attempt` runs a call, or returns None if it is not to be run."""

    def __init__(
        self,
        attempt: Callable[[Program], Outcome | None],
        has_budget: Callable[[], bool],
        guesser: Guesser,
        rng: random.Random,
    ) -> None:
        self._attempt, self._has_budget = attempt, has_budget
        self._guesser, self._rng = guesser, rng
        self._leads: list[_Lead] = []
        self._order = itertools.count()
        self._messages: set[tuple[Position, str, bool]] = set()
        self._families: Counter[tuple[Position, str]] = Counter()
        self._ranks: set[object] = set()
        self._idle = 0
        self._got_in = False
        """Whether any try has got past the checks on types."""
        self._best: tuple[int, Failure] | None = None
        self._imperfect: Outcome | None = None
        self.first_complaint = ""

    @property
    def failure(self) -> Failure | None:
        """The try that got furthest."""
        return self._best and self._best[1]

    def add_starts(self, calls: Iterable[Program], distance: int = 0, spacing: int = 1) -> None:
        """Calls to begin from. Each is tried `spacing` tries later than the one before it."""
        starts = iter(calls)

        def spaced() -> Iterator[tuple[Program, bool]]:
            for call in starts:
                lead.priority += spacing - 1
                lead.distance += spacing
                yield call, True

        lead = _Lead(distance, next(self._order), distance, spaced())
        heapq.heappush(self._leads, lead)

    def solve(self) -> Outcome | None:
        """A call with finite results, else one that merely works, else None."""
        polishing = 0
        while self._leads and self._has_budget() and self._idle < self._patience():
            lead = heapq.heappop(self._leads)
            for call, is_repair in lead.ideas:
                if outcome := self._attempt(_as_a_chain(self._guesser.in_graph(call))):
                    lead.priority += 1
                    heapq.heappush(self._leads, lead)
                    if not outcome.error and outcome.finite and not _is_empty(outcome):
                        return outcome
                    self._follow(outcome, lead, is_repair)
                    polishing += self._imperfect is not None
                    break
            if polishing > _TRIES_FOR_FINITE:
                break
        imperfect, self._imperfect = self._imperfect, None
        return imperfect

    def _patience(self) -> int:
        if self.failure and reasons.is_final(self.failure.reason):
            return _PATIENCE_IF_FINAL
        return _PATIENCE if self._got_in else _PATIENCE_IF_WRONG_TYPE

    def _follow(self, outcome: Outcome, parent: _Lead, is_repair: bool) -> None:
        self._idle += 1
        if outcome.error:
            message = outcome.message
        else:
            message = f"ValueError: {'the result is empty' if outcome.finite else NOT_FINITE}"
            self._imperfect = self._imperfect or outcome
        self.first_complaint = self.first_complaint or message
        position, gist = position_of(outcome), message[:300]
        family = (position[:6], _without_particulars(gist))
        seen = self._families[family]
        if (ranks := (family, _ranks_in(outcome.call))) not in self._ranks:
            seen = min(seen, 1)  # the repair that failed on a matrix may work on an image
        # An object that is built in a step of its own can be mended there, unlike a receiver.
        complaint = (position, gist, outcome.call.steps[0].callee is None)
        if complaint in self._messages or (not is_repair and seen > 1):
            return
        self._ranks.add(ranks)
        step = _progress(parent.failed, position, message, is_repair)
        if step == _STUMBLED_ON and not is_repair and _adds_an_option(outcome.call, parent.failed):
            step = _SET_BACK  # the new error is probably about the option
        distance = parent.distance + step + _SEEN_BEFORE * seen
        if step < _SET_BACK and not seen and not (parent.failed and _is_wrong_type(message)):
            self._idle = 0
        self._got_in |= not _is_wrong_type(message)
        self._messages.add(complaint)
        self._families[family] += 1
        failed = FailedTry(outcome, message, self._guesser)
        reason = _reason_for(outcome.error, failed) if outcome.error else ""
        if outcome.error:
            self._note(Failure(outcome.code, message, reason, failed), outcome.stage, distance)
        if parent.failed and family[1] == _without_particulars(parent.failed.message[:300]):
            failed.accuse_what_differs_from(parent.failed.call)
        ideas = _ways_around(failed) if reasons.is_final(reason) else self._ideas(failed)
        lead = _Lead(distance, -next(self._order), distance, ideas, failed)
        heapq.heappush(self._leads, lead)

    def _note(self, failure: Failure, stage: int, distance: int) -> None:
        # A complaint about the machine or the class means that the arguments were accepted.
        distance -= 8 * (failure.reason != reasons.NO_ARGUMENTS) + 100 * stage
        if self._best is None or distance < self._best[0]:
            self._best = (distance, failure)

    def _ideas(self, failed: FailedTry) -> Iterator[tuple[Program, bool]]:
        yield failed.call, True  # an example's own arguments, as plain tensors
        changes = ((c for c in rule(failed) if not _is_same(c, failed.call)) for rule in RULES)
        repairs = interleave(itertools.islice(each, _TRIES_PER_RULE) for each in changes)
        repaired = ((call, True) for call in repairs)
        yield from itertools.islice(repaired, 12)
        yield from interleave([repaired, ((d, False) for d in mutations(failed, self._rng))])


def _reason_for(error: BaseException, failed: FailedTry) -> str:
    """What the error says, unless other arguments may avoid it after all."""
    reason = reasons.reason_for(error)
    example_downloads = reason == audit.NETWORK and failed.unevaluated
    word_is_unknown = reason == reasons.ABSTRACT and _TESTS_A_WORD.search(failed.check)
    return reasons.NO_ARGUMENTS if example_downloads or word_is_unknown else reason


def _ways_around(failed: FailedTry) -> Iterator[tuple[Program, bool]]:
    """Other shapes will not bring a GPU or a network, but other options may not need one."""
    optional = [slot for slot in failed.suspects if not failed.parameters[slot].required]
    ways = (
        arguments.go_offline(failed),
        arguments.stay_on_cpu(failed),
        surroundings.stay_in_folder(failed),
        surroundings.give_group(failed),
        map(failed.call.unset, optional[:2]),
        other_values(failed),
    )
    return ((call, True) for call in itertools.chain(*ways))


def _without_particulars(message: str) -> str:
    """What two errors from one check have in common."""
    plain = re.sub(r"\([^()]*\)|\[[^\[\]]*\]|'\w*'|(got|not) \w+", "", _VALUES.split(message)[0])
    return re.sub(r"[^A-Za-z]+", " ", plain)[:120]


def _is_wrong_type(message: str) -> bool:
    complaint = _VALUES.split(message)[0][:150]
    is_about_shape = re.search(r"shape|rank|dimension|dtype|size", complaint)
    return complaint.startswith("AttributeError") or (
        complaint.startswith("TypeError") and not is_about_shape
    )


def _progress(parent: FailedTry | None, position: Position, message: str, is_repair: bool) -> int:
    if parent is None:
        return 0
    was_wrong_type, is_wrong_type = _is_wrong_type(parent.message), _is_wrong_type(message)
    if position < parent.position and not was_wrong_type:
        return _SET_BACK
    if is_wrong_type and not was_wrong_type:
        return _STUMBLED_ON if position > parent.position and is_repair else _SET_BACK
    if position > parent.position or (was_wrong_type and not is_wrong_type):
        return _FURTHER
    return _REPAIRED if is_repair and position == parent.position else _STUMBLED_ON


def _as_a_chain(call: Program) -> Program:
    """A repair may replace the one argument that used a variable. A `.dil` holds only chains."""
    first, *later = call.steps
    if not first.name or any(step.on or step.name or step.callee is None for step in later):
        return call
    is_used = re.search(rf"\b{first.name}\b", repr([step.arguments for step in later]))
    return call if is_used else call.with_step(0, replace(first, name=""))


def _is_same(call: Program, other: Program) -> bool:
    """To Python, 1 equals 1.0."""
    return call == other and all(repr(call[slot]) == repr(other[slot]) for slot in call.slots())


def _ranks_in(call: Program) -> frozenset[int]:
    return frozenset(len(t.shape) for slot in call.slots() for t in tensors_of(call[slot]))


def _adds_an_option(call: Program, parent: FailedTry | None) -> bool:
    return parent is not None and len(call.slots()) > len(parent.call.slots())


def _is_empty(outcome: Outcome) -> bool:
    """A result without elements shows nothing of what a call does, nor does an object of such."""
    try:
        held = outcome.outputs or [*tensors_in(getattr(outcome.results[-1], "__dict__", None))]
        has_cause = outcome.inputs or any(type(v) is int and not v for v in outcome.given.values())
        return bool(has_cause and held) and all(0 in tensor.shape for tensor in held)
    except Exception:
        return False
