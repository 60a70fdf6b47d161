"""Runs tests in the library's interpreter: to see if they pass, to choose, and to record them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from everycall.analyzer.checks.export.cases import Case
from everycall.analyzer.checks.probe.export import doubts
from everycall.analyzer.checks.probe.export import tasks as probe
from everycall.analyzer.checks.probe.export.tasks import Outcome, Reach
from everycall.lib_scraping.frameworks import ADAPTERS
from everycall.lib_scraping.workers import CallError, DiedError, Worker
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Session

Key = TypeVar("Key")
Answer = TypeVar("Answer", bound=Outcome | Reach)

_HASH_SEEDS = range(1, 9)
"""A set of two strings keeps its order under all of these once in 256 times."""


@dataclass(frozen=True)
class _Task:
    name: str
    requests: Sequence[tuple[Any, ...]]


class Recorder:
    def __init__(self, session: Session, folder: Path) -> None:
        self._session = session
        self._runtime = session.start([doubts.__name__], readable=[folder] * folder.exists())

    def ask(
        self,
        function: Callable[..., Answer],
        answer: type[Answer],
        requests: Mapping[Key, tuple[Any, ...]],
        runtime: Runtime | None = None,
    ) -> dict[Key, Answer]:
        """Each request is the function's arguments, of which the first is a `Script`."""

        def one(worker: Worker, request: tuple[Any, ...]) -> Answer:
            try:
                found = worker.confirmed(
                    lambda: worker.call_once(function, *request), lambda each: each.problem
                )
            except (CallError, DiedError) as error:
                return answer(f"the process {error}")
            if found.problem:
                worker.close()
            return found

        def work(task: _Task, worker: Worker) -> list[Answer]:
            if function is probe.reach:  # what a cache holds decides which lines run
                worker.close()
            return [one(worker, request) for request in task.requests]

        runtime, keys = runtime or self._runtime, defaultdict(list)
        for key, request in requests.items():
            keys[request[0].api].append(key)
        tasks = [_Task(api, [requests[key] for key in own]) for api, own in keys.items()]
        if not tasks:
            return {}
        options = function.__name__, runtime.probe.variables
        results = self._session.run(tasks, work, list[answer], [runtime], options)  # type: ignore[valid-type]
        return dict(zip(chain(*keys.values()), chain(*results), strict=True))

    def records(self, cases: Mapping[Key, Case]) -> dict[Key, Outcome]:
        """A record keeps what holds in another interpreter: in reverse order, with another hash
        seed, and without the processor's vector instructions. More hash seeds follow if they may
        matter."""
        found = self.ask(probe.record, Outcome, {k: (case.script,) for k, case in cases.items()})
        plain = {name: value for f in ADAPTERS for name, value in f.plain_cpu_variables.items()}
        for seed in _HASH_SEEDS:
            doubted = {
                key: (cases[key].script, outcome.record)
                for key, outcome in reversed(found.items())
                if not outcome.problem and (seed == _HASH_SEEDS[0] or outcome.uses_sets)
            }
            if not doubted:
                break
            runtime = self._session.start([probe.__name__], plain | {"PYTHONHASHSEED": str(seed)})
            for key, again in self.ask(probe.steady, Outcome, doubted, runtime).items():
                found[key] = replace(found[key], problem=again.problem, record=again.record)
            runtime.probe.close()
        return found

    def warning_imports(self, statements: Iterable[str]) -> set[str]:
        """A module warns only once, so all imports from it count."""
        lines = sorted(set(statements))
        try:
            with Worker(self._runtime.probe) as worker:
                modules = {line.split()[1] for line in worker.call(probe.warning_imports, lines)}
        except (CallError, DiedError):  # the tests that need the fatal one will be left out
            return set()
        return {line for line in lines if line.split()[1] in modules}
