"""A pair of workers: one that searches, and one that proves and takes no part in the search."""

import itertools
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial

import msgspec

from everycall.lib_scraping.catalog import VerifiedCall
from everycall.lib_scraping.catalog.model import stored_form
from everycall.lib_scraping.probe import tasks
from everycall.lib_scraping.probe.messages import (
    LLM,
    Candidate,
    Failure,
    Found,
    PublicCallable,
    Reply,
    Snippet,
)
from everycall.lib_scraping.workers import DiedError, Probe, Worker

# A probe stops by itself after a few fatal tries. This bounds those of its helper searches too.
_MAX_RESTARTS = 40


@dataclass
class SearchCache:
    """What searching workers learn that saves the others time. It never changes a result."""

    fatal: dict[str, tuple[str, str]] = field(default_factory=dict)
    derived: dict[str, list[str]] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


class _TaskWorker(Worker):
    has_imported = False

    def ask(self, task: Callable[[], Reply[Found]]) -> Reply[Found]:
        """A death is a reply too."""
        try:
            reply = self.call_once(task)
        except DiedError as death:
            reply = Reply(Failure(death.reason, death.detail), fatal=death.step)
        self.has_imported = reply.has_imported
        if reply.is_spent:
            self.close()
        return reply


class WorkerPair:
    def __init__(self, probe: Probe, cache: SearchCache, try_limit: float) -> None:
        self._new_worker = partial(_TaskWorker, probe, try_limit, try_limit / 5)
        self._searcher, self._prover = self._new_worker(), self._new_worker()
        self._cache = cache
        self._told = 0, 0
        """How much of the cache's `fatal` and `derived` the searcher has."""

    def search(
        self,
        target: PublicCallable,
        framework: str | None,
        rejected: list[str],
        snippet: Snippet | None = None,
        without: tuple[str, ...] = (),
    ) -> Candidate | Failure:
        """After a fatal try the search starts again in a new worker, and steps around that try."""
        request = partial(tasks.search, target, framework, rejected, snippet, without)
        if snippet and snippet.source == LLM:
            with self._new_worker() as worker:
                return self._search_alone(worker, request)
        cache = self._cache
        for _ in range(_MAX_RESTARTS):
            with cache.lock:
                told = self._told if self._searcher.calls else (0, 0)
                fatal = dict(itertools.islice(cache.fatal.items(), told[0], None))
                derived = dict(itertools.islice(cache.derived.items(), told[1], None))
                self._told = len(cache.fatal), len(cache.derived)
            was_used = bool(self._searcher.calls)
            reply = self._searcher.ask(partial(request, fatal, derived))
            with cache.lock:
                cache.derived.update(reply.derived)
                if not (reply.fatal and isinstance(reply.result, Failure)):
                    break
                if was_used and reply.result.reason != "hung":
                    continue  # an earlier search may have spoilt its memory
                cache.fatal[reply.fatal] = reply.result.reason, reply.result.error
            if snippet and not snippet.may_repair:  # there is no way around a hint's one try
                break
        return reply.result

    def _search_alone(
        self, worker: _TaskWorker, request: Callable[..., Reply[Candidate]]
    ) -> Candidate | Failure:
        """Nothing that is found beside a model's code is passed on to other searches."""
        with self._cache.lock:
            fatal, derived = dict(self._cache.fatal), dict(self._cache.derived)
        return worker.ask(partial(request, fatal, derived)).result

    def prove(self, target: PublicCallable, candidate: Candidate) -> VerifiedCall | Failure:
        """A model's call gets a process of its own, so that no other answer can help it."""
        with self._new_worker() as alone:
            prover = alone if candidate.source == LLM else self._prover
            proof = prover.confirmed(
                lambda: prover.ask(partial(tasks.prove, target, candidate)).result,
                failed=lambda result: isinstance(result, Failure),
            )
        if isinstance(proof, Failure):
            return proof._replace(attempt=candidate.code)
        return msgspec.convert(stored_form(candidate) | asdict(proof), VerifiedCall)

    def renew(self) -> None:
        """Replace the workers, where that is cheap."""
        for worker in (self._searcher, self._prover):
            if not worker.has_imported:
                worker.close()

    def close(self) -> None:
        self._searcher.close()
        self._prover.close()
