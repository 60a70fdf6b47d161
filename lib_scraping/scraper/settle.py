"""Settles one callable: asks each source in turn, and keeps the first call that is proved."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from everycall.lib_scraping.catalog import Entry, VerifiedCall
from everycall.lib_scraping.catalog.unverified import NOT_IMPORTED
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.probe.messages import Failure, PublicCallable
from everycall.lib_scraping.probe.run import reasons
from everycall.lib_scraping.scraper.sources.base import Request, Source
from everycall.lib_scraping.scraper.workers import WorkerPair
from everycall.lib_scraping.workers.parallel import Pool

NOT_FOUND = "not found"

_MAX_ERROR_LENGTH = 500
_AND = "+"
"""In `tried_with`, this comes before the fingerprint of each fallback that has had its turn."""


def awaits_fallback(entry: Entry) -> bool:
    """Whether a fallback might find this entry a call, and none has been asked to the end."""
    return _is_worth_asking(entry) and _AND not in (entry.tried_with or "")


class Strategy:
    """`sources` are asked in turn, under each framework, and `fallbacks` get what they leave over.

    A new fallback, such as an LLM, makes no other source work again. The `repr` of `state` holds
    whatever else decides a result. The `incidental` names get only the calls that are given.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        fallbacks: Sequence[Source],
        frameworks: Sequence[str],
        state: object,
        incidental: Mapping[str, str],
    ) -> None:
        self._sources, self._fallbacks, self._incidental = sources, fallbacks, incidental
        self.frameworks: Sequence[str | None] = frameworks or [None]
        prints = [source.fingerprint for source in sources if source not in fallbacks]
        self.fingerprint = digest(state, frameworks, prints)
        self.waiting_threads = sum(source.waiting_threads for source in {*sources, *fallbacks})

    def is_settled(self, entry: Entry) -> bool:
        """Whether `settle` would find nothing new for an entry that it has made."""
        is_tried = bool(entry.calls) or self._has_tried(entry)
        return is_tried and not any(_awaits(entry, source) for source in self._fallbacks)

    def settle(
        self, target: PublicCallable, previous: Entry | None, pool: Pool[WorkerPair]
    ) -> Entry:
        if why := self._incidental.get(target.name):
            given = [source for source in self._sources if not source.searches]
            entry = self._try(given, target, previous, pool)
            if not entry.calls:
                entry = self.unsettled(target, Failure(why))
            return replace(entry, incidental=why, tried_with=None)
        asked: Sequence[Source] = ()
        if previous and not previous.calls and self._has_tried(previous):
            entry = replace(previous, aliases=target.aliases)
        else:
            entry = self._try(asked := self._sources, target, previous, pool)
        for source in self._fallbacks:
            if source not in asked and _awaits(entry, source):
                # It starts from the entry alone, so that a later run would tell it the same.
                known = entry.reason, entry.error, entry.attempt, entry.obstacle, entry.draft
                best = Failure(*(text or "" for text in known))
                entry = self._try([source], target, None, pool, best)
        return entry

    def _try(
        self,
        sources: Sequence[Source],
        target: PublicCallable,
        previous: Entry | None,
        pool: Pool[WorkerPair],
        *known: Failure,
    ) -> Entry:
        calls: dict[str | None, VerifiedCall] = {}
        failures: list[Failure] = []
        hints: list[list[str]] = []
        is_unfinished = False
        for framework in self._worth_trying(previous):
            if framework in calls:
                continue
            request = Request(target, framework, previous, pool, [*known])
            call = self._first_proved(sources, request)
            is_unfinished |= request.is_unfinished
            hints += [] if request.further_hints is None else [request.further_hints]
            if call is None:
                failures += request.failures
                continue
            calls.setdefault(call.framework, call)
            if not call.inputs:  # another framework would find the same
                break
        with_tensors = [call for framework, call in calls.items() if framework]
        if calls:
            further = dict.fromkeys(code for codes in hints for code in codes)
            is_partial = len(with_tensors) < len(self.frameworks) > 1
            return Entry(
                name=target.name,
                kind=target.kind,
                status="verified",
                aliases=target.aliases,
                calls=tuple(with_tensors or calls.values()),
                hints=previous.hints if previous and not hints else tuple(further),
                tried_with=self.fingerprint if is_partial and not is_unfinished else None,
            )
        entry = self.unsettled(target, _most_telling(failures))
        finished = [s.fingerprint for s in self._fallbacks if s in sources and not is_unfinished]
        return replace(entry, tried_with=_AND.join([self.fingerprint, *finished]))

    def unsettled(self, target: PublicCallable, failure: Failure) -> Entry:
        return Entry(
            name=target.name,
            kind=target.kind,
            status="failed" if failure.attempt or failure.reason in _LOST else "skipped",
            aliases=target.aliases,
            reason=failure.reason,
            error=failure.error[:_MAX_ERROR_LENGTH] or None,
            attempt=failure.attempt or None,
            obstacle=failure.obstacle or None,
            draft=failure.draft or None,
            tried_with=self.fingerprint,
        )

    def _has_tried(self, entry: Entry) -> bool:
        return (entry.tried_with or "").partition(_AND)[0] == self.fingerprint

    def _worth_trying(self, previous: Entry | None) -> Sequence[str | None]:
        if previous and previous.calls and self._has_tried(previous):
            worked = [call.framework for call in previous.calls]
            return [f for f in self.frameworks if f in worked] or self.frameworks[:1]
        return self.frameworks

    def _first_proved(self, sources: Sequence[Source], request: Request) -> VerifiedCall | None:
        for source in sources:
            takes_any = len(self.frameworks) == 1 or not source.keeps_to_framework
            for candidate in source.propose(request):
                verdict = request.workers.prove(request.target, candidate)
                if isinstance(verdict, Failure):
                    request.failures.append(verdict)
                elif takes_any or verdict.framework in (request.framework, None):
                    return verdict
                else:
                    error = f"its tensors are not {request.framework}'s"
                    request.failures.append(Failure(reasons.NO_ARGUMENTS, error, candidate.code))
        return None


_LOST = ("crashed", "exited", "hung", "out of memory", reasons.STATE)


def _awaits(entry: Entry, fallback: Source) -> bool:
    return _is_worth_asking(entry) and fallback.fingerprint not in (entry.tried_with or "")


def _is_worth_asking(entry: Entry) -> bool:
    """No answer brings a GPU or a missing package. One can subclass an abstract class."""
    hopeless = (NOT_FOUND, NOT_IMPORTED, reasons.STATE, reasons.UNREADABLE)
    is_final = entry.reason in hopeless or reasons.is_final(entry.reason or "")
    is_open = not is_final or entry.reason == reasons.ABSTRACT
    return is_open and not (entry.calls or entry.incidental)


def _most_telling(failures: list[Failure]) -> Failure:
    """The latest failure with a specific reason, else the latest."""
    specific = [failure for failure in failures if failure.reason != reasons.NO_ARGUMENTS]
    return (specific or failures or [Failure(reasons.NO_ARGUMENTS)])[-1]
