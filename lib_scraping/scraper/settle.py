"""Settles one callable: asks each source in turn, and keeps the first call that is proved."""

from collections.abc import Sequence
from dataclasses import dataclass

from lib_scraping.catalog import Call, Entry
from lib_scraping.probe import reasons
from lib_scraping.scraper.bench import Bench, Failure
from lib_scraping.scraper.sources import Job, Source
from lib_scraping.scraper.survey import Target

_MAX_ERROR_LENGTH = 500


@dataclass(frozen=True)
class Method:
    """How callables are settled."""

    sources: Sequence[Source]
    frameworks: Sequence[str | None]
    fingerprint: str
    """A digest of the environment, the rules and the sources."""

    def settle(self, target: Target, previous: Entry | None, bench: Bench) -> Entry:
        calls: dict[str | None, Call] = {}
        failures: list[Failure] = []
        for framework in self._worth_trying(previous):
            job = Job(target, framework, previous, bench)
            call = self._first_proved(job)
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
                tried_with=self.fingerprint if is_partial else None,
            )
        return self.unsettled(target, _most_telling(failures))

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

    def _worth_trying(self, previous: Entry | None) -> Sequence[str | None]:
        if previous and previous.calls and previous.tried_with == self.fingerprint:
            worked = [call.framework for call in previous.calls]
            return [f for f in self.frameworks if f in worked] or self.frameworks[:1]
        return self.frameworks

    def _first_proved(self, job: Job) -> Call | None:
        for source in self.sources:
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


def _most_telling(failures: list[Failure]) -> Failure:
    """The latest failure with a specific reason, else the latest."""
    specific = [failure for failure in failures if failure.reason != reasons.NO_ARGUMENTS]
    return (specific or failures or [Failure(reasons.NO_ARGUMENTS)])[-1]
