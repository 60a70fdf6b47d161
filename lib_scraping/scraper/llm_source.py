"""The source that asks a language model, and tells it what went wrong until its call works."""

import ast
import itertools
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from lib_scraping.calls import syntax
from lib_scraping.calls.names import last_part
from lib_scraping.llm import answers, prompts
from lib_scraping.llm.client import Client, Message, UnansweredError
from lib_scraping.scraper.bench import Candidate, Failure
from lib_scraping.scraper.fingerprints import digest
from lib_scraping.scraper.settings import Observer
from lib_scraping.scraper.sources import Job
from lib_scraping.scraper.survey import Target
from lib_scraping.workers import CallError, DiedError, Probe

BRIEFING = "lib_scraping.probe.llm"

_ROUNDS = 10
_SIBLING_CALLS = 2
_TURNS_KEPT = 6
"""Of the conversation after its opening, so that a small context window holds the last round."""


class Llm:
    """`probe` must have been prepared with the `BRIEFING` module."""

    def __init__(self, client: Client, probe: Probe, try_limit: float, observer: Observer) -> None:
        self._client, self._probe = client, probe
        self._try_limit, self._observer = try_limit, observer
        self._sibling_calls: dict[tuple[str, str | None], str | None] = {}
        self.concurrency = client.concurrency
        self.fingerprint = digest(client.endpoint.url, client.endpoint.model, prompts.RULES)

    def propose(self, job: Job) -> Iterator[Candidate]:
        with job.guessing():
            try:
                yield from self._converse(job)
            except UnansweredError:
                job.is_unfinished = True

    def _converse(self, job: Job) -> Iterator[Candidate]:
        if self._client.usage.stopped:
            raise UnansweredError
        name = job.target.name
        opening = [
            Message(role="system", content=prompts.RULES),
            Message(role="user", content=self._opening(job)),
        ]
        turns: list[Message] = []
        seen: set[str] = set()
        model, unfed = "", list[Candidate]()
        for _ in range(_ROUNDS):
            answer = self._ask(job, [*opening, *turns[-_TURNS_KEPT:]])
            code = answers.code_in(answer, "model" if model else last_part(name))
            if not answer or answers.gist(code) in seen:
                break
            seen.add(answers.gist(code))
            script = _fed(model, code, last_part(name)) if model else code
            found = list(job.adopt(script, "llm", repair=True))
            if found and (job.target.kind == "method" or _is_put_to_use(found[0])):
                yield found.pop()
            run = self._rehearse(job, script)
            if "forward" in run:
                model, unfed = run["code"], unfed or found
                reply = prompts.model_input(name, model, run["forward"])
            else:
                yield from found
                reply = _feedback(name, run, job.failures[-1])
            turns += [
                Message(role="assistant", content=answer),
                Message(role="user", content=reply),
            ]
        yield from unfed

    def _ask(self, job: Job, messages: list[Message]) -> str:
        self._observer.query(job.target.name, messages[-1]["content"])
        with job.lease.paused():
            answer = answers.without_reasoning(self._client.ask(messages))
        self._observer.answer(job.target.name, answer)
        return answer

    def _opening(self, job: Job) -> str:
        target = job.target
        briefing = msgspec.convert(self._inspect("brief", target), prompts.Briefing)
        calls = (self._sibling_call(job, *sibling) for sibling in briefing.siblings)
        shown = list(itertools.islice(filter(None, calls), _SIBLING_CALLS))
        tried = [(each.attempt, each.error) for each in job.failures if each.attempt]
        best = tried[-1] if tried else None
        return prompts.opening(target.name, target.kind, job.framework, briefing, shown, best)

    def _sibling_call(self, job: Job, name: str, kind: Any) -> str | None:
        """Searched for here, so that a prompt is the same whatever else this run has settled."""
        key, sibling = (name, job.framework), Target(name, kind, ())
        if key not in self._sibling_calls:
            found = job.bench.search(sibling, job.framework, [])
            call = found if isinstance(found, Failure) else job.bench.prove(sibling, found)
            self._sibling_calls[key] = None if isinstance(call, Failure) else call.snippet
        return self._sibling_calls[key]

    def _rehearse(self, job: Job, script: str) -> dict[str, str]:
        return self._inspect("rehearse", job.target, script=script)

    def _inspect(self, task: str, target: Target, **more: str) -> dict[str, Any]:
        """In a worker of its own, which an answer is free to spoil."""
        arguments = {"name": target.name, "kind": target.kind, **more}
        with self._probe.worker() as worker:
            try:
                return dict(worker.call(f"{BRIEFING}:{task}", arguments, self._try_limit))
            except (CallError, DiedError) as error:
                return {"traceback": f"The process failed: {error}"}


def _feedback(name: str, run: dict[str, str], failure: Failure) -> str:
    if not run:
        return prompts.no_call(name)
    if "traceback" in run:
        return prompts.correction(name, run.get("code", ""), run["traceback"])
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
