"""Where calls come from. To add a source, write a class like these and list it in `run`."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from lib_scraping.catalog import Entry
from lib_scraping.errors import InputError
from lib_scraping.scraper.bench import Bench, Candidate, Failure
from lib_scraping.scraper.inputs import Hint
from lib_scraping.scraper.leases import Lease
from lib_scraping.scraper.survey import Target

_SEARCHES = 4


@dataclass
class Job:
    """One callable under one framework, as a source sees it."""

    target: Target
    framework: str | None
    previous: Entry | None
    lease: Lease
    failures: list[Failure] = field(default_factory=list)
    """All that has gone wrong so far. A candidate that fails its proof is added here."""
    is_unfinished: bool = False
    """Set by a source that was kept from trying all it has, and should get another turn."""

    @property
    def bench(self) -> Bench:
        return self.lease.bench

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
        return self._ask({"script": script, "source": source, "repair": repair})

    def _ask(self, script: dict[str, object] | None) -> Iterator[Candidate]:
        rejected = [failure.attempt for failure in self.failures]
        found = self.bench.search(self.target, self.framework, rejected, script)
        if isinstance(found, Failure):
            self.failures.append(found)
        else:
            yield found


class Source(Protocol):
    """Several threads use a source at once."""

    fingerprint: str
    """When this changes, callables without a call are tried again."""

    def propose(self, job: Job) -> Iterator[Candidate]:
        """Yield candidates. The generator is resumed only if the last one failed its proof."""


class Hints:
    """The user's own calls."""

    def __init__(self, hints: Sequence[Hint], targets: Sequence[Target], partial: bool) -> None:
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

    def propose(self, job: Job) -> Iterator[Candidate]:
        for hint in self._by_target.get(job.target.name, ()):
            yield from job.adopt(hint.code, "hint", repair=False)
            self.failed[hint.place] = job.failures[-1].error or job.failures[-1].reason


class PreviousCalls:
    """What the last catalog had, which only needs proving again."""

    fingerprint = ""

    def propose(self, job: Job) -> Iterator[Candidate]:
        calls = job.previous.calls if job.previous else ()
        for call in calls:
            if call.framework in (job.framework, None) or len(calls) == 1:
                yield Candidate(call.code, call.imports, call.source)


class Search:
    """Docstring examples, then arguments from the signature, repaired from their errors."""

    fingerprint = ""

    def propose(self, job: Job) -> Iterator[Candidate]:
        for _ in range(_SEARCHES):
            candidates = list(job.search())
            if not candidates:
                return
            yield from candidates
