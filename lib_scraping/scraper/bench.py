"""A pair of workers: one that searches, and one that proves and takes no part in the search."""

import itertools
import threading
from dataclasses import dataclass, field
from typing import Any

import msgspec

from lib_scraping.catalog import VerifiedCall
from lib_scraping.scraper.survey import Target
from lib_scraping.workers import DiedError, Probe, Seat

_TASKS = "lib_scraping.probe.tasks"
# A probe stops by itself after a few fatal tries. This bounds those of its helper searches too.
_MAX_RESTARTS = 40


@dataclass(frozen=True)
class Candidate:
    """A call as a catalog would hold it, not yet proved."""

    code: str
    imports: tuple[str, ...]
    source: str


@dataclass(frozen=True)
class Failure:
    reason: str
    error: str = ""
    attempt: str = ""


@dataclass
class Lessons:
    """What searching workers learn that saves the others time. It never changes a result."""

    fatal: dict[str, tuple[str, str]] = field(default_factory=dict)
    derived: dict[str, Any] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


class _Seat(Seat):
    has_imported = False
    """Whether a new worker would have many modules to import again."""

    def ask(self, task: str, **arguments: object) -> dict[str, Any]:
        """The task's reply. A death is a reply too, which names the `fatal` try."""
        try:
            reply: dict[str, Any] = self.call_once(f"{_TASKS}:{task}", **arguments)
        except DiedError as death:
            reply = {"reason": death.reason, "error": death.detail, "fatal": death.step}
        self.has_imported = reply.pop("has_imported", False)
        if reply.get("spent"):
            self.vacate()
        return reply


class Bench:
    def __init__(self, probe: Probe, lessons: Lessons, try_limit: float) -> None:
        limits = try_limit, try_limit / 5
        self._searcher, self._prover = _Seat(probe, *limits), _Seat(probe, *limits)
        self._lessons = lessons
        self._told = {"fatal": 0, "derived": 0}

    def search(
        self,
        target: Target,
        framework: str | None,
        rejected: list[str],
        script: dict[str, object] | None = None,
    ) -> Candidate | Failure:
        """After a fatal try the search starts again in a new worker, and steps around that try."""
        for _ in range(_MAX_RESTARTS):
            reply = self._searcher.ask(
                "search",
                name=target.name,
                kind=target.kind,
                framework=framework,
                rejected=rejected,
                script=script,
                **self._news(),
            )
            with self._lessons.lock:
                self._lessons.derived.update(reply.get("derived", {}))
                if not reply.get("fatal"):
                    break
                self._lessons.fatal[reply["fatal"]] = (reply["reason"], reply["error"])
        if "code" in reply:
            return Candidate(reply["code"], tuple(reply["imports"]), reply["source"])
        return Failure(reply["reason"], reply["error"], reply.get("attempt", ""))

    def prove(self, target: Target, candidate: Candidate) -> VerifiedCall | Failure:
        """A call that fails after other calls gets a process of its own before it is blamed."""
        while True:
            was_fresh = self._prover.calls == 0
            reply = self._prover.ask(
                "prove",
                name=target.name,
                kind=target.kind,
                code=candidate.code,
                imports=candidate.imports,
            )
            if "reason" not in reply:
                return msgspec.convert({**vars(candidate), **reply}, VerifiedCall)
            if was_fresh:
                return Failure(reply["reason"], reply["error"], candidate.code)
            self._prover.vacate()

    def renew(self) -> None:
        """Replace the workers, where that is cheap."""
        for seat in (self._searcher, self._prover):
            if not seat.has_imported:
                seat.vacate()

    def close(self) -> None:
        self._searcher.vacate()
        self._prover.vacate()

    def _news(self) -> dict[str, object]:
        news: dict[str, object] = {}
        with self._lessons.lock:
            for subject, told in self._told.items():
                lessons = getattr(self._lessons, subject)
                start = told if self._searcher.calls else 0
                news[subject] = dict(itertools.islice(lessons.items(), start, None))
                self._told[subject] = len(lessons)
        return news
