"""Gets a model's answers for many threads: within a budget, patiently, and each only once."""

import contextlib
import hashlib
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn, TypedDict

from everycall.lib_scraping.llm.endpoint import Endpoint
from everycall.lib_scraping.llm.exchange import Completion, Trouble, exchange
from everycall.lib_scraping.llm.memory import Memory
from everycall.lib_scraping.llm.usage import Usage

_ATTEMPTS, _FAILURES_IN_A_ROW = 5, 8
_FIRST_DELAY, _LONGEST_DELAY, _LONGEST_WAIT = 0.5, 16, 300
# Reasoning counts towards the limit, so a model that thinks through the first gets the second.
_ANSWER_TOKENS, _REASONING_TOKENS = 1024, 8192
_FEWEST_TOKENS = 64
_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
_ABOUT_SIZE = ("too long", "no room")


class Message(TypedDict):
    role: str
    content: str


class UnansweredError(Exception):
    """There is no answer now, though a later run may get one."""


class Client:
    def __init__(
        self,
        endpoint: Endpoint,
        memory: Memory,
        *,
        concurrency: int = 4,
        seconds: float = 120,
        budget: int | None = None,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        self.endpoint, self.usage = endpoint, Usage()
        self._memory, self._seconds, self._budget, self._say = memory, seconds, budget, say
        self.concurrency = concurrency
        self._turn = threading.Condition()
        """Guards `usage` and all that follows."""
        self._in_flight: list[int] = []
        """The tokens set aside for each request under way."""
        self._has_answered = self._is_closed = False
        self._not_before = 0.0
        self._failures = 0
        self._limit_field, self._limit = _LIMIT_FIELDS[0], _ANSWER_TOKENS
        """Where a question starts: the last limit that a model's reasoning needed and was given."""

    def ask(self, messages: Sequence[Message]) -> str:
        """The answer, which is empty if the model has none. Raises `UnansweredError`."""
        asked = repr((self.endpoint.url, self.endpoint.model, messages))
        question = hashlib.sha256(asked.encode(errors="replace")).hexdigest()
        if (known := self._memory.get(question)) is not None:
            with self._turn:
                self.usage.cached += 1
            return known
        text, is_final = self._answer(messages)
        if is_final:
            self._memory.add(question, text)
        return text

    def close(self) -> None:
        """Send nothing more, and wake every thread that waits."""
        with self._turn:
            self._is_closed = True
            self._turn.notify_all()

    def _answer(self, messages: Sequence[Message]) -> tuple[str, bool]:
        """The answer, and whether it is final: more tokens would not have made it a better one."""
        wanted, most = self._limit, _REASONING_TOKENS
        cut, cut_at = "", 0
        while wanted > cut_at and wanted >= _FEWEST_TOKENS:
            reply, limit = self._request(messages, wanted)
            if isinstance(reply, Trouble):
                if reply.kind == "too long" and limit <= _ANSWER_TOKENS:
                    break
                # Servers refuse a limit that they cannot fill, where they could have lowered it.
                wanted = most = limit // 2
                self._limit = max(min(self._limit, most), _ANSWER_TOKENS)
            elif not reply.is_cut or (limit == wanted and not _was_thinking(reply, limit)):
                self._limit = max(self._limit, wanted)
                return reply.text, True
            elif limit < wanted:  # the budget allowed no more
                return reply.text.strip() or self._stop(self._spent()), False
            else:
                self._limit = max(self._limit, wanted)
                cut, cut_at, wanted = reply.text, limit, most
        return cut, False

    def _request(
        self, messages: Sequence[Message], wanted: int
    ) -> tuple[Completion | Trouble, int]:
        """A completion or a refusal of the request's size, and the limit that it went with."""
        for _ in range(_ATTEMPTS):
            with self._place(_estimate(*(m["content"] for m in messages)), wanted) as limit:
                reply = self._send(messages, limit)
            if isinstance(reply, Completion) or reply.kind in _ABOUT_SIZE:
                return reply, limit
            if reply.kind == "rejected":
                break
        assert isinstance(reply, Trouble)
        self._say(f"LLM: {reply.message}. This question is left for the next run.")
        raise UnansweredError

    @contextlib.contextmanager
    def _place(self, prompt_tokens: int, wanted: int) -> Iterator[int]:
        """Wait until a request may go, and yield how many tokens its answer may have."""
        with self._turn:
            while (limit := self._allowance(prompt_tokens, wanted)) is None:
                pause = self._not_before - time.monotonic()
                self._turn.wait(None if self._in_flight and pause <= 0 else pause)
            self._in_flight.append(prompt_tokens + limit)
            self.usage.requests += 1
        try:
            yield limit
        finally:
            with self._turn:
                self._in_flight.remove(prompt_tokens + limit)
                self._turn.notify_all()

    def _allowance(self, prompt_tokens: int, wanted: int) -> int | None:
        if self._is_closed:
            raise UnansweredError
        # The first request goes alone, so that a bad key is sent once.
        places = self.concurrency if self._has_answered else 1
        if len(self._in_flight) >= places or time.monotonic() < self._not_before:
            return None
        if self._budget is None:
            return wanted
        left = self._budget - self.usage.tokens - sum(self._in_flight) - prompt_tokens
        if left < wanted and self._in_flight:
            return None
        if left < _FEWEST_TOKENS:
            self._stop(self._spent())
        return min(left, wanted)

    def _send(self, messages: Sequence[Message], limit: int) -> Completion | Trouble:
        # No temperature: recent models of several makers refuse one.
        field, failures = self._limit_field, self._failures
        named = {"model": self.endpoint.model} if self.endpoint.model else {}
        reply = exchange(
            self.endpoint, {**named, "messages": messages, field: limit}, self._seconds
        )
        with self._turn:
            if isinstance(reply, Completion):
                written = limit if reply.is_cut else _estimate(reply.text)
                asked = _estimate(*(m["content"] for m in messages))
                self.usage.tokens += reply.tokens or asked + written
                self._has_answered, self._failures = True, 0
            elif reply.kind == "lasting":
                self._stop(reply.message)
            elif reply.kind == "unknown field":
                self._limit_field = next(other for other in _LIMIT_FIELDS if other != field)
            elif reply.kind not in _ABOUT_SIZE:
                self._fail(reply, failures)
        return reply

    def _fail(self, trouble: Trouble, earlier: int) -> None:
        """Hold back every thread. Requests that were under way together count as one failure."""
        self._failures = max(self._failures, earlier + 1)
        if self._failures >= _FAILURES_IN_A_ROW:
            self._stop(f"{self._failures} requests in a row failed ({trouble.message})")
        if trouble.kind == "rejected":
            return
        delay = trouble.retry_after or min(_FIRST_DELAY * 2**earlier, _LONGEST_DELAY)
        if delay > _LONGEST_WAIT:
            self._stop(f"the server asks for a wait of {delay:,.0f} s ({trouble.message})")
        self._not_before = max(self._not_before, time.monotonic() + delay)
        self._say(f"LLM: {trouble.message}. Waiting {delay:.3g} s.")

    def _stop(self, reason: str) -> NoReturn:
        with self._turn:
            if not self._is_closed:
                self.usage.stopped = reason
                self._say(f"The LLM is asked no more: {reason}. The rest of the scrape goes on.")
            self.close()
        raise UnansweredError

    def _spent(self) -> str:
        return f"the budget of {self._budget:,} tokens is spent"


def _was_thinking(cut: Completion, limit: int) -> bool:
    """Otherwise the model rambled, as small ones do, and would only ramble on."""
    # Not every server owns up to reasoning, but a token that is shown takes a byte at least.
    is_short = len(cut.text.strip().encode()) < limit
    return cut.has_thought or is_short or "<think" in cut.text or "</think" in cut.text


def _estimate(*texts: str) -> int:
    """On the high side: code has about 3.5 bytes a token, and each message a few of framing."""
    return sum(len(text.encode(errors="replace")) // 3 + 8 for text in texts)
