"""What a source is, and the plain ones."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from lib_scraping.catalog import Entry
from lib_scraping.errors import InputError
from lib_scraping.probe.messages import Candidate, Failure, PublicCallable, Snippet
from lib_scraping.scraper.inputs import Hint
from lib_scraping.scraper.workers import WorkerPair
from lib_scraping.workers.parallel import Pool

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
    waiting_threads = 0
    """How many threads may be waiting for it at once, with the pool `paused`."""

    @abstractmethod
    def propose(self, request: Request) -> Iterator[Candidate]:
        """Yield candidates. The generator is resumed only if the last one failed its proof."""


class Hints(Source):
    """The user's own calls."""

    def __init__(
        self, hints: Sequence[Hint], targets: Sequence[PublicCallable], partial: bool
    ) -> None:
        names = {name: t.name for t in targets for name in (*t.aliases, t.name)}
        self._by_target: dict[str, list[Hint]] = {}
        for hint in hints:
            owner = hint.name.rpartition(".")[0]
            found = [names[name] for name in (hint.name, owner) if name in names]
            if not found and not partial:
                raise InputError(f"{hint.place}: the library has no callable named {hint.name}.")
            # `C.factory(...)` is a call of the method and of its class alike.
            for name in found if hint.code.startswith(hint.name) else found[:1]:
                self._by_target.setdefault(name, []).append(hint)
        self.fingerprint = repr(sorted(hint.code for hint in hints))
        self.failed: dict[str, str] = {}
        """The place of each hint that gave no call, with its error."""

    def propose(self, request: Request) -> Iterator[Candidate]:
        for hint in self._by_target.get(request.target.name, ()):
            yield from request.adopt(hint.code, "hint", repair=False)
            self.failed[hint.place] = request.failures[-1].error or request.failures[-1].reason


class PreviousCalls(Source):
    """What the last catalog had, which only needs proving again."""

    def propose(self, request: Request) -> Iterator[Candidate]:
        calls = request.previous.calls if request.previous else ()
        for call in calls:
            if call.framework in (request.framework, None) or len(calls) == 1:
                yield Candidate(call.code, call.imports, call.source)


class Search(Source):
    """Docstring examples, then arguments from the signature, repaired from their errors."""

    def propose(self, request: Request) -> Iterator[Candidate]:
        for _ in range(_SEARCHES):
            candidates = list(request.search())
            if not candidates:
                return
            yield from candidates
