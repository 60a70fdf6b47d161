"""The source that asks a language model, and tells it what went wrong until its call works."""

import ast
import itertools
import re
from collections.abc import Iterator

from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.llm import answers, prompts
from everycall.lib_scraping.llm.client import Client, Message, UnansweredError
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.probe import llm
from everycall.lib_scraping.probe.messages import (
    Candidate,
    Description,
    Failure,
    PublicCallable,
    Rehearsal,
)
from everycall.lib_scraping.scraper.sources.base import Request, Source
from everycall.lib_scraping.workers import CallError, DiedError, Probe, Worker

_ROUNDS = 10
_SIBLING_CALLS = 2
_TURNS_KEPT = 6
"""Of the conversation after its opening, so that a small context window holds the last round."""


class Llm(Source):
    """`probe` must have been prepared with `probe.llm.prepare`."""

    def __init__(self, client: Client, probe: Probe, try_limit: float, observer: Observer) -> None:
        self._client, self._probe = client, probe
        self._try_limit, self._observer = try_limit, observer
        self._sibling_calls: dict[tuple[str, str | None], str | None] = {}
        self.waiting_threads = client.concurrency
        self.fingerprint = digest(client.endpoint.url, client.endpoint.model, prompts.RULES)

    def propose(self, request: Request) -> Iterator[Candidate]:
        with request.guessing():
            try:
                yield from self._converse(request)
            except UnansweredError:
                request.is_unfinished = True

    def _converse(self, request: Request) -> Iterator[Candidate]:
        if self._client.usage.stopped:
            raise UnansweredError
        name = request.target.name
        opening = [
            Message(role="system", content=prompts.RULES),
            Message(role="user", content=self._opening(request)),
        ]
        turns: list[Message] = []
        seen: set[str] = set()
        model, unfed = "", list[Candidate]()
        for _ in range(_ROUNDS):
            answer = self._ask(request, [*opening, *turns[-_TURNS_KEPT:]])
            code = answers.code_in(answer, "model" if model else last_part(name))
            if not answer or answers.gist(code) in seen:
                break
            seen.add(answers.gist(code))
            script = _fed(model, code, last_part(name)) if model else code
            found = list(request.adopt(script, "llm", repair=True))
            if found and (request.target.kind == "method" or _is_put_to_use(found[0])):
                yield found.pop()
            run = self._rehearse(request, script)
            if run.forward is not None:
                model, unfed = run.code, unfed or found
                reply = prompts.model_input(name, model, run.forward)
            else:
                yield from found
                reply = _feedback(name, run, request.failures[-1])
            turns += [
                Message(role="assistant", content=answer),
                Message(role="user", content=reply),
            ]
        yield from unfed

    def _ask(self, request: Request, messages: list[Message]) -> str:
        self._observer.query(request.target.name, messages[-1]["content"])
        with request.pool.paused():
            answer = answers.without_reasoning(self._client.ask(messages))
        self._observer.answer(request.target.name, answer)
        return answer

    def _opening(self, request: Request) -> str:
        target = request.target
        try:
            with Worker(self._probe, self._try_limit) as worker:
                about = worker.call(llm.describe, target.name, target.kind)
        except (CallError, DiedError):
            about = Description()
        calls = (self._sibling_call(request, sibling) for sibling in about.siblings)
        shown = list(itertools.islice(filter(None, calls), _SIBLING_CALLS))
        tried = [(each.attempt, each.error) for each in request.failures if each.attempt]
        best = tried[-1] if tried else None
        return prompts.opening(target.name, target.kind, request.framework, about, shown, best)

    def _sibling_call(self, request: Request, sibling: PublicCallable) -> str | None:
        """Searched for here, so that a prompt is the same whatever else this run has settled."""
        key = sibling.name, request.framework
        if key not in self._sibling_calls:
            found = request.workers.search(sibling, request.framework, [])
            call = found if isinstance(found, Failure) else request.workers.prove(sibling, found)
            self._sibling_calls[key] = None if isinstance(call, Failure) else call.snippet
        return self._sibling_calls[key]

    def _rehearse(self, request: Request, script: str) -> Rehearsal:
        """In a worker of its own, which an answer is free to spoil."""
        try:
            with Worker(self._probe, self._try_limit) as worker:
                return worker.call(llm.rehearse, request.target.name, request.target.kind, script)
        except (CallError, DiedError) as error:
            return Rehearsal(traceback=f"The process failed: {error}")


def _feedback(name: str, run: Rehearsal, failure: Failure) -> str:
    if run.traceback:
        return prompts.correction(name, run.code, run.traceback)
    if not run.code:
        return prompts.no_call(name)
    return prompts.correction(name, failure.attempt, failure.error or failure.reason)


def _is_put_to_use(candidate: Candidate) -> bool:
    _, links = syntax.links(syntax.parse(candidate.code))
    return sum(isinstance(link, ast.Call) for link in links) > 1


def _fed(model: str, code: str, word: str) -> str:
    """Asked for an input, models write the whole call, a call of `model`, or the input alone."""
    if not re.search(rf"\b(model|{re.escape(word)})\b", code):
        *before, last = code.splitlines() or [""]
        code = "\n".join([*before, f"model({re.sub(r'^[A-Za-z_0-9]+ = ', '', last)})"])
    return f"model = {model}\n{code}"
