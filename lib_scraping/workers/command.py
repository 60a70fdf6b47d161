"""What the steps of one command share, such as the scrape and the `vary` before an audit."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from pathlib import Path

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.environments import Environment
from everycall.lib_scraping.workers.probe import Probe
from everycall.lib_scraping.workers.runtime import Runtime, import_library


@dataclass(frozen=True)
class Import:
    """How a step wants the library."""

    environment: Environment
    library: str
    frameworks: Sequence[str]
    """Those to import first, if they are installed."""
    variables: Mapping[str, str]
    readable: Sequence[Path] = ()
    writable: Sequence[Path] = ()
    device: str | None = None

    @property
    def setting(self) -> object:
        """What cannot be changed once the library is imported."""
        sandbox = list(self.readable), list(self.writable), self.device
        return self.environment.python, self.environment.pins, self.library, sandbox


@dataclass
class _Imported:
    """Steps work in its branches, so each finds the library as it is in a new interpreter."""

    asked: Import
    runtime: Runtime
    branches: list[Probe] = field(default_factory=list)

    def serves(self, wanted: Import) -> bool:
        unloaded = (each for each in frameworks.ADAPTERS if each.name not in self.runtime.loaded)
        unread = {name for each in unloaded for name in each.search_variables}
        differing = {name for name, _ in wanted.variables.items() ^ self.asked.variables.items()}
        has_no_others = {*self.asked.frameworks} <= {*wanted.frameworks}
        return wanted.setting == self.asked.setting and differing <= unread and has_no_others


class Command:
    def __init__(self) -> None:
        self.has_advanced = False
        """Whether any step has stored a result. Until then, the time limit waits."""
        self._imported: list[_Imported] = []

    def runtime(self, wanted: Import, memory: int, say: Callable[[str], None]) -> Runtime:
        """With a probe for the caller to close. An earlier step's import is used if it will do."""
        found = next((each for each in self._imported if each.serves(wanted)), None)
        if not found:
            self.close_idle()
            say(f"Importing {wanted.library} with {wanted.environment.python}")
            self._imported.append(found := _imported(wanted, memory))
        found.branches.append(found.runtime.probe.branch(wanted.variables, memory))
        return replace(found.runtime, probe=found.branches[-1])

    def close_idle(self) -> None:
        for each in [x for x in self._imported if not any(b.is_open for b in x.branches)]:
            self._imported.remove(each)
            each.runtime.probe.close()


_current: ContextVar[Command | None] = ContextVar("command", default=None)


@contextlib.contextmanager
def one_command() -> Iterator[Command]:
    """The command that is under way, or else a new one that lasts as long as the block."""
    if command := _current.get():
        yield command
        return
    token = _current.set(command := Command())
    try:
        yield command
    finally:
        _current.reset(token)
        command.close_idle()


def _imported(wanted: Import, memory: int) -> _Imported:
    with contextlib.ExitStack() as unless_it_works:
        probe = Probe(
            wanted.environment.python,
            readable=wanted.readable,
            writable=wanted.writable,
            variables=wanted.variables,
            memory=memory,
            device=wanted.device,
        )
        unless_it_works.enter_context(probe)
        first = probe.installed(wanted.frameworks)
        runtime = import_library(probe, wanted.environment, wanted.library, first)
        unless_it_works.pop_all()
    return _Imported(wanted, runtime)
