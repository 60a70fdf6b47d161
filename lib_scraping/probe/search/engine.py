"""The search itself: best-first over failed tries, each a lead that rules and mutations follow.

A try that fails in a new way, and no earlier in the code than its parent, becomes a lead of its
own. The budget is counted in tries, so that the result never depends on the machine's speed.
"""

from __future__ import annotations

import heapq
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import tensors_of
from everycall.lib_scraping.probe.run import reasons
from everycall.lib_scraping.probe.run.runner import Outcome, tensors_in
from everycall.lib_scraping.probe.sandbox import audit
from everycall.lib_scraping.probe.search.failed_try import FailedTry, Position, position_of
from everycall.lib_scraping.probe.search.guess.values import Guesser, interleave
from everycall.lib_scraping.probe.search.mutations import BLIND, mutations
from everycall.lib_scraping.probe.search.repairs import RULES, WAYS_AROUND, Rule
from everycall.lib_scraping.probe.search.repairs.contents import NOT_FINITE
from everycall.lib_scraping.probe.search.tries import Tries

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


class Solution(NamedTuple):
    outcome: Outcome
    rules: tuple[str, ...]
    """The one that gave its start, and those that changed it since."""


_Idea = tuple[str, Program]
"""A rule, and the call that it proposes."""


@dataclass(order=True)
class _Lead:
    priority: int
    order: int
    distance: int = field(compare=False)
    ideas: Iterator[_Idea] = field(compare=False)
    failed: FailedTry | None = field(default=None, compare=False)
    rules: tuple[str, ...] = field(default=(), compare=False)


class Engine:
    """One search for arguments, which leaves `reserve` tries of the budget unspent."""

    def __init__(self, tries: Tries, guesser: Guesser, reserve: float = 0) -> None:
        self._tries, self._guesser, self._reserve = tries, guesser, reserve
        self._leads: list[_Lead] = []
        self._order = itertools.count()
        self._messages: set[object] = set()
        self._families: Counter[tuple[Position, str]] = Counter()
        self._ranks: set[object] = set()
        self._idle = 0
        self._got_in = False
        """Whether any try has got past the checks on types."""
        self._best: tuple[int, Failure] | None = None
        self._imperfect: Solution | None = None

    @property
    def failure(self) -> Failure | None:
        """The try that got furthest."""
        return self._best and self._best[1]

    def add_starts(self, name: str, calls: Iterable[Program], delay: int, spacing: int = 1) -> None:
        """Calls to begin from. Each is tried `spacing` tries later than the one before it."""

        def spaced(rule: str) -> Iterator[_Idea]:
            for call in calls:
                lead.priority += spacing - 1
                lead.distance += spacing
                yield rule, call

        if self._guesser.rules.allows(rule := f"start:{name}"):
            lead = _Lead(delay, next(self._order), delay, spaced(rule))
            heapq.heappush(self._leads, lead)

    def solve(self) -> Solution | None:
        """A call with finite results, else one that merely works, else None."""
        left = _TRIES_FOR_FINITE
        while self._leads and left >= 0 and self._idle < self._patience():
            if not self._tries.has_more_than(self._reserve):
                break
            lead = heapq.heappop(self._leads)
            for rule, call in lead.ideas:
                if outcome := self._tries.attempt(call):
                    lead.priority += 1
                    heapq.heappush(self._leads, lead)
                    tried = Solution(outcome, (*lead.rules, rule))
                    if not outcome.error and outcome.finite and not _is_empty(outcome):
                        return tried
                    self._follow(tried, lead)
                    left -= self._imperfect is not None
                    break
        imperfect, self._imperfect = self._imperfect, None
        return imperfect

    def _patience(self) -> int:
        if self.failure and reasons.is_final(self.failure.reason):
            return _PATIENCE_IF_FINAL
        return _PATIENCE if self._got_in else _PATIENCE_IF_WRONG_TYPE

    def _follow(self, tried: Solution, parent: _Lead) -> None:
        outcome, is_repair = tried.outcome, not tried.rules[-1].startswith(BLIND)
        self._idle += 1
        if outcome.error:
            message = outcome.message
        else:
            message = f"ValueError: {'the result is empty' if outcome.finite else NOT_FINITE}"
            self._imperfect = self._imperfect or tried
        position, gist = position_of(outcome), message[:300]
        family = (position[:6], _without_particulars(gist))
        seen = self._families[family]
        if (ranks := (family, _ranks_in(outcome.call))) not in self._ranks:
            seen = min(seen, 1)  # the repair that failed on a matrix may work on an image
        complaint = (position, gist, outcome.unevaluated)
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
        ideas = self._ideas(failed, reasons.is_final(reason))
        lead = _Lead(distance, -next(self._order), distance, ideas, failed, tried.rules)
        heapq.heappush(self._leads, lead)

    def _note(self, failure: Failure, stage: int, distance: int) -> None:
        # A complaint about the machine or the class means that the arguments were accepted.
        distance -= 8 * (failure.reason != reasons.NO_ARGUMENTS) + 100 * stage
        if self._best is None or distance < self._best[0]:
            self._best = (distance, failure)

    def _ideas(self, failed: FailedTry, is_final: bool) -> Iterator[_Idea]:
        """Other shapes will not bring a GPU or a network, but other options may not need one."""
        if is_final:
            yield from (idea for rule in WAYS_AROUND for idea in _repairs(rule, failed))
            return
        yield "repair:plain_tensors", failed.call  # for an example's own arguments
        repairs = interleave(_repairs(rule, failed) for rule in RULES)
        yield from itertools.islice(repairs, 12)
        yield from interleave([repairs, mutations(failed)])


def _repairs(rule: Rule, failed: FailedTry) -> Iterator[_Idea]:
    if failed.guesser.rules.allows(name := f"repair:{rule.__name__}"):
        changed = (call for call in rule(failed) if not _is_same(call, failed.call))
        yield from ((name, call) for call in itertools.islice(changed, _TRIES_PER_RULE))


def _reason_for(error: BaseException, failed: FailedTry) -> str:
    """What the error says, unless other arguments may avoid it after all."""
    reason = reasons.reason_for(error)
    example_downloads = reason == audit.NETWORK and failed.unevaluated
    word_is_unknown = reason == reasons.ABSTRACT and _TESTS_A_WORD.search(failed.check)
    return reasons.NO_ARGUMENTS if example_downloads or word_is_unknown else reason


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
