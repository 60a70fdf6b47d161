"""The source that takes the user's own calls, as they are written."""

from collections.abc import Iterator, Sequence

from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.probe.messages import Candidate, Failure, PublicCallable
from everycall.lib_scraping.scraper.inputs import Hint
from everycall.lib_scraping.scraper.sources.base import Request, Source


class Hints(Source):
    """The first hint that works is the entry's call. The others that work are kept beside it."""

    searches = False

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
            for name in found if f"{hint.name}(" in hint.code.rpartition("\n")[2] else found[:1]:
                self._by_target.setdefault(name, []).append(hint)
        self.fingerprint = repr(sorted(hint.code for hint in hints))
        self._errors: dict[str, str] = {}
        self._worked: set[str] = set()

    @property
    def failed(self) -> dict[str, str]:
        """The place of each hint that worked under no framework, with its error."""
        return {place: error for place, error in self._errors.items() if place not in self._worked}

    def propose(self, request: Request) -> Iterator[Candidate]:
        working: dict[Candidate, Hint] = {}
        for hint in self._by_target.get(request.target.name, ()):
            if candidate := self._proved(request, hint):
                working.setdefault(candidate, hint)
        if request.target.name in self._by_target:
            request.further_hints = [hint.code for hint in working.values()][1:]
        yield from working

    def _proved(self, request: Request, hint: Hint) -> Candidate | None:
        for candidate in request.adopt(hint.code, "hint", repair=False):
            verdict = request.workers.prove(request.target, candidate)
            if not isinstance(verdict, Failure):
                self._worked.add(hint.place)
                return candidate
            request.failures.append(verdict)
        self._errors.setdefault(
            hint.place, request.failures[-1].error or request.failures[-1].reason
        )
        return None
