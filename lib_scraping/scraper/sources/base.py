"""What a source is, and the plain ones."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field

from everycall.lib_scraping.catalog import Entry
from everycall.lib_scraping.probe.messages import Candidate, Failure, PublicCallable, Snippet
from everycall.lib_scraping.scraper.workers import WorkerPair
from everycall.lib_scraping.workers.parallel import Pool

_SEARCHES = 4


@dataclass
class Request:
    """One callable under one framework, as a source sees it."""

    target: PublicCallable
    framework: str | None
    previous: Entry | None
    pool: Pool[WorkerPair]
    failures: list[Failure] = field(default_factory=list)
    """All that has gone wrong so far. A candidate that fails its proof is added here."""
    is_unfinished: bool = False
    """Set by a source that was kept from trying all it has, and should get another turn."""
    further_hints: list[str] | None = None
    """The user's working calls other than the first, if this run has any hint for the target."""

    @property
    def workers(self) -> WorkerPair:
        return self.pool.current

    @contextlib.contextmanager
    def guessing(self) -> Iterator[None]:
        """Failures meanwhile are the fault of someone else's code, and stay out of the catalog."""
        known = len(self.failures)
        try:
            yield
        finally:
            del self.failures[known:]

    def search(self) -> Iterator[Candidate]:
        """The next call that the probe's own search finds, if any."""
        return self._ask(None)

    def adopt(self, script: str, source: str, *, repair: bool) -> Iterator[Candidate]:
        """The call that some untrusted Python code makes, if it works or `repair` can mend it."""
        return self._ask(Snippet(script, source, repair))

    def _ask(self, snippet: Snippet | None) -> Iterator[Candidate]:
        rejected = [failure.attempt for failure in self.failures]
        found = self.workers.search(self.target, self.framework, rejected, snippet)
        if isinstance(found, Failure):
            self.failures.append(found)
        else:
            yield found


class Source(ABC):
    """Several threads use a source at once."""

    fingerprint = ""
    """When this changes, callables without a call are tried again."""
    searches = True
    """Whether it spends tries, which a name that is not the library's own API does not get."""
    keeps_to_framework = True
    """Whether a call with another framework's tensors than the request's is passed over."""
    waiting_threads = 0
    """How many threads may be waiting for it at once, with the pool `paused`."""

    @abstractmethod
    def propose(self, request: Request) -> Iterator[Candidate]:
        """Yield candidates. The generator is resumed only if the last one failed its proof."""


class PreviousCalls(Source):
    """What the last catalog had, which only needs proving again."""

    searches = False

    def propose(self, request: Request) -> Iterator[Candidate]:
        calls = request.previous.calls if request.previous else ()
        for call in calls:
            if call.framework in (request.framework, None) or len(calls) == 1:
                _, _, code, preamble = call.for_probe(*request.target[:2])
                yield Candidate(code, tuple(preamble), call.imports, call.source, call.rules)


class Search(Source):
    """Docstring examples, then arguments from the signature, repaired from their errors."""

    def propose(self, request: Request) -> Iterator[Candidate]:
        for _ in range(_SEARCHES):
            candidates = list(request.search())
            if not candidates:
                return
            yield from candidates
