"""The flags of a command that can ask a model, and the client that they describe."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from everycall.lib_scraping.llm.client import Client
from everycall.lib_scraping.llm.endpoint import Endpoint
from everycall.lib_scraping.llm.memory import Memory
from everycall.lib_scraping.observer import Observer


@dataclass(frozen=True, kw_only=True)
class LlmSettings:
    llm_url: str | None = None
    llm_model: str | None = None
    llm_budget: int | None = None
    llm_requests: int = 4
    llm_timeout: float = 120

    @contextlib.contextmanager
    def connect(self, endpoint: Endpoint, folder: Path, observer: Observer) -> Iterator[Client]:
        """A client that keeps its answers in `folder`."""
        client = Client(
            endpoint,
            Memory(folder),
            concurrency=self.llm_requests,
            seconds=self.llm_timeout,
            budget=self.llm_budget,
            say=observer.note,
        )
        try:
            yield client
        finally:
            client.close()
            observer.spend(client.usage)
