"""Settles one callable: asks each source in turn, and keeps the first call that is proved."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from lib_scraping.catalog import Entry, VerifiedCall
from lib_scraping.probe.run import reasons
from lib_scraping.scraper.bench import Failure
from lib_scraping.scraper.leases import Lease
from lib_scraping.scraper.llm_source import Llm
from lib_scraping.scraper.sources import Job, Source
from lib_scraping.scraper.survey import Target

NOT_FOUND = "not found"

_MAX_ERROR_LENGTH = 500
_AND = "+"
"""In `tried_with`, the LLM's fingerprint follows this once the LLM has had its whole turn."""


def awaits_llm(entry: Entry) -> bool:
    """Whether an LLM might find this entry a call, and none has been asked to the end."""
    return _is_worth_asking(entry) and _AND not in (entry.tried_with or "")


@dataclass(frozen=True)
class Method:
    """How callables are settled."""

    sources: Sequence[Source]
    frameworks: Sequence[str | None]
    fingerprint: str
    """A digest of the environment, the rules and every source but the LLM."""
    llm: Llm | None = None
    """It gets what `sources` leave over, unless it is one of them."""

    def is_settled(self, entry: Entry) -> bool:
        """Whether `settle` would find nothing new for an entry that it has made."""
        if self.llm and _is_worth_asking(entry):
            return entry.tried_with == self._mark(self.llm)
        return bool(entry.calls) or self._has_tried(entry)

    def settle(self, target: Target, previous: Entry | None, lease: Lease) -> Entry:
        if previous and not previous.calls and self._has_tried(previous):
            entry = replace(previous, aliases=target.aliases)
        else:
            entry = self._try(self.sources, target, previous, lease)
            if self.llm in self.sources:
                return entry
        if not self.llm or not _is_worth_asking(entry):
            return entry
        # It starts from the entry alone, so that it is told the same in this run as in a later one.
        best = Failure(entry.reason or "", entry.error or "", entry.attempt or "")
        return self._try([self.llm], target, None, lease, best)

    def _try(
        self,
        sources: Sequence[Source],
        target: Target,
        previous: Entry | None,
        lease: Lease,
        *known: Failure,
    ) -> Entry:
        calls: dict[str | None, VerifiedCall] = {}
        failures: list[Failure] = []
        is_unfinished = False
        for framework in self._worth_trying(previous):
            job = Job(target, framework, previous, lease, [*known])
            call = self._first_proved(sources, job)
            is_unfinished |= job.is_unfinished
            if call is None:
                failures += job.failures
                continue
            calls.setdefault(call.framework, call)
            if not call.inputs:  # another framework would find the same
                break
        with_tensors = [call for framework, call in calls.items() if framework]
        if calls:
            is_partial = len(with_tensors) < len(self.frameworks) > 1
            return Entry(
                name=target.name,
                kind=target.kind,
                status="verified",
                aliases=target.aliases,
                calls=tuple(with_tensors or calls.values()),
                tried_with=self.fingerprint if is_partial and not is_unfinished else None,
            )
        entry = self.unsettled(target, _most_telling(failures))
        if self.llm and self.llm in sources and not is_unfinished:
            return replace(entry, tried_with=self._mark(self.llm))
        return entry

    def unsettled(self, target: Target, failure: Failure) -> Entry:
        return Entry(
            name=target.name,
            kind=target.kind,
            status="failed" if failure.attempt or failure.reason in _LOST else "skipped",
            aliases=target.aliases,
            reason=failure.reason,
            error=failure.error[:_MAX_ERROR_LENGTH] or None,
            attempt=failure.attempt or None,
            tried_with=self.fingerprint,
        )

    def _mark(self, llm: Llm) -> str:
        return f"{self.fingerprint}{_AND}{llm.fingerprint}"

    def _has_tried(self, entry: Entry) -> bool:
        return (entry.tried_with or "").partition(_AND)[0] == self.fingerprint

    def _worth_trying(self, previous: Entry | None) -> Sequence[str | None]:
        if previous and previous.calls and self._has_tried(previous):
            worked = [call.framework for call in previous.calls]
            return [f for f in self.frameworks if f in worked] or self.frameworks[:1]
        return self.frameworks

    def _first_proved(self, sources: Sequence[Source], job: Job) -> VerifiedCall | None:
        for source in sources:
            for candidate in source.propose(job):
                verdict = job.bench.prove(job.target, candidate)
                if isinstance(verdict, Failure):
                    job.failures.append(verdict)
                elif len(self.frameworks) == 1 or verdict.framework in (job.framework, None):
                    return verdict
                else:
                    error = f"its tensors are not {job.framework}'s"
                    job.failures.append(Failure(reasons.NO_ARGUMENTS, error, candidate.code))
        return None


_LOST = ("crashed", "exited", "hung", "out of memory", reasons.STATE)


def _is_worth_asking(entry: Entry) -> bool:
    """No answer brings a GPU or a missing package, or makes an abstract class concrete."""
    hopeless = (NOT_FOUND, reasons.STATE, reasons.UNREADABLE)
    return not (entry.calls or entry.reason in hopeless or reasons.is_final(entry.reason or ""))


def _most_telling(failures: list[Failure]) -> Failure:
    """The latest failure with a specific reason, else the latest."""
    specific = [failure for failure in failures if failure.reason != reasons.NO_ARGUMENTS]
    return (specific or failures or [Failure(reasons.NO_ARGUMENTS)])[-1]
