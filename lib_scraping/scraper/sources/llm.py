"""The source that asks a language model, and tells it what went wrong until its call works."""

import itertools
import re
from collections.abc import Iterator, Sequence

from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.calls.parse import parse_program
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.llm import answers, prompts
from everycall.lib_scraping.llm.client import Client, Message, UnansweredError
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.probe.llm.describe import describe
from everycall.lib_scraping.probe.llm.rehearse import rehearse
from everycall.lib_scraping.probe.messages import (
    LLM,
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
    """`probe` must have been prepared with `probe.tasks.prepare`."""

    keeps_to_framework = False

    def __init__(
        self,
        client: Client,
        probe: Probe,
        frameworks: Sequence[str],
        try_limit: float,
        observer: Observer,
    ) -> None:
        self._client, self._probe, self._frameworks = client, probe, frameworks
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
        name, about = request.target.name, self._description(request.target)
        if about.is_hollow:
            return
        opening = [
            Message(role="system", content=prompts.RULES),
            Message(role="user", content=self._opening(request, about)),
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
            run, failures = self._rehearse(request, script), len(request.failures)
            if run.candidate and not run.is_idle:
                yield run.candidate
                run = run._replace(traceback=request.failures[failures].error)
            mended = list(request.adopt(script, LLM, repair=True))
            if not run.is_idle or any(map(_is_put_to_use, mended)):
                yield from mended
            if run.forward is not None:
                model, unfed = run.code, unfed or [*filter(None, [run.candidate])]
                reply = prompts.model_input(name, model, run.forward)
            else:
                yield from filter(None, [run.candidate] * run.is_idle)
                error = run.traceback or request.failures[-1].error
                reply = prompts.correction(name, run.code, error, run.raiser)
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

    def _description(self, target: PublicCallable) -> Description:
        try:
            with Worker(self._probe, self._try_limit) as worker:
                return worker.call(describe, target.name, target.kind)
        except (CallError, DiedError):
            return Description()

    def _opening(self, request: Request, about: Description) -> str:
        calls = (self._sibling_call(request, sibling) for sibling in about.siblings)
        shown = list(itertools.islice(filter(None, calls), _SIBLING_CALLS))
        tried = [
            prompts.failure(each.attempt, each.error, self._rehearse(request, each.attempt).raiser)
            for each in [each for each in request.failures if each.attempt][-1:]
        ]
        framework = request.framework if self._frameworks[1:] else None
        return prompts.opening(*request.target[:2], framework, about, shown, "".join(tried))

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
                return worker.call(rehearse, *request.target[:2], request.framework, script)
        except (CallError, DiedError) as error:
            return Rehearsal(traceback=f"The process failed: {error}")


def _is_put_to_use(candidate: Candidate) -> bool:
    return len(parse_program(candidate.code).chain) > 1


def _fed(model: str, code: str, word: str) -> str:
    """Asked for an input, models write the whole call, a call of `model`, or the input alone."""
    if not re.search(rf"\b(model|{re.escape(word)})\b", code):
        *before, last = code.splitlines() or [""]
        code = "\n".join([*before, f"model({re.sub(r'^[A-Za-z_0-9]+ = ', '', last)})"])
    return f"{prompts.as_model(model)}\n{code}"
