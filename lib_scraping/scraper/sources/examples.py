"""The source that runs a library's own examples, and borrows the arguments that they pass."""

import importlib.util
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.examples.script import Script
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.probe.examples import runs
from everycall.lib_scraping.probe.examples.instruments import FATAL_STEPS
from everycall.lib_scraping.probe.messages import Candidate, PublicCallable
from everycall.lib_scraping.probe.run import reasons
from everycall.lib_scraping.scraper.sources.base import Request, Source
from everycall.lib_scraping.workers import CallError, DiedError, Probe, Worker

_SCRIPTS_A_CALLABLE, _REASONS_SHOWN = 5, 5
_PYTEST_PACKAGES = ("pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments")


class Examples(Source):
    """A script runs when a callable first needs it, so a large test suite costs only in part.

    `open_probe` starts a probe that can read the paths in `readable`. It is not the one that
    proves calls, in which no call may depend on an example's files. `most` is how many cases of a
    test are run, and how many calls of a kind are taken from a script.
    """

    def __init__(
        self,
        scripts: Sequence[Script],
        open_probe: Callable[..., Probe],
        library: str,
        public: Sequence[str],
        try_limit: float,
        say: Callable[[str], None],
        most: int,
    ) -> None:
        self._scripts, self._open_probe, self._say = scripts, open_probe, say
        self._try_limit, self._most = try_limit, most
        self._lent = _pytest_files()
        self._library, self._public = library, list(public)
        self._probe: Probe | None = None
        self._starting = threading.Lock()
        self._is_closed = False
        self._running = [threading.Lock() for _ in scripts]
        self._watched: dict[int, runs.Watched] = {}
        self.fingerprint = digest([(script.place, script.cells) for script in scripts])

    def propose(self, request: Request) -> Iterator[Candidate]:
        target = request.target
        if request.failures and request.failures[-1].reason == reasons.ABSTRACT:
            return
        with request.guessing():
            for code in self.scripts_for(target):
                yield from request.adopt(code, "example", repair=True)

    def scripts_for(self, target: PublicCallable) -> Iterator[str]:
        """Code that calls it as the examples do, the most promising first."""
        for number in self._promising(target):
            seen = self._seen_in(number)
            codes = [code for n in (target.name, *target.aliases) for code in seen.get(n, ())]
            script = self._scripts[number]
            if not script.is_file and last_part(target.name) in script.words:
                # A snippet that lacks a file or a variable cannot run, but can be read.
                codes.append("\n".join(script.cells))
            yield from codes[: 2 * self._most]

    def report(self) -> None:
        """Say how many of the scripts that were run have called the library, and why not all."""
        silent = defaultdict(list)
        for number, (calls, error) in sorted(self._watched.items()):
            if not calls:
                why = error or f"it ran, and called nothing in {self._library}"
                silent[why].append(self._scripts[number].place)
        run, gave = len(self._watched), sum(bool(each.calls) for each in self._watched.values())
        self._say(
            f"Examples: {gave:,} gave calls, {run - gave:,} gave none, and "
            f"{len(self._scripts) - run:,} were not needed"
        )
        for why in sorted(silent, key=lambda why: -len(silent[why]))[:_REASONS_SHOWN]:
            first, *others = silent[why]
            self._say(f"  {first}{f' and {len(others):,} more' * bool(others)} gave none: {why}")

    def close(self) -> None:
        with self._starting:
            self._is_closed = True
            if self._probe:
                self._probe.close()

    def _promising(self, target: PublicCallable) -> list[int]:
        """The scripts that name a callable, its class or its module. They alone decide its fate."""
        paths = [name.split(".") for name in (target.name, *target.aliases)]
        words, owners = {path[-1] for path in paths}, {path[-2] for path in paths if len(path) > 2}

        def promise(script: Script) -> int:
            mentions = min(sum(script.words[word] for word in words), 9)
            if target.kind == "method":
                return any(owner in script.words for owner in owners) * (1 + mentions)
            stem = re.sub(r"^test_|(_test)?\.\w+$", "", script.place.rpartition("/")[2])
            return 4 * mentions + 3 * (stem in owners)

        promises = [promise(script) for script in self._scripts]
        ranked = sorted(range(len(promises)), key=lambda number: -promises[number])
        are_few = len(ranked) <= _SCRIPTS_A_CALLABLE
        return [number for number in ranked[:_SCRIPTS_A_CALLABLE] if promises[number] or are_few]

    def _seen_in(self, number: int) -> dict[str, list[str]]:
        with self._running[number]:
            if number not in self._watched:
                self._watched[number] = self._run(self._scripts[number])
            return self._watched[number].calls

    def _run(self, script: Script) -> runs.Watched:
        """After a step that kills its worker, the script runs again without that step."""
        fatal: list[str] = []
        while len(fatal) <= FATAL_STEPS:
            try:
                with Worker(self._started(), 2 * self._try_limit) as worker:
                    return worker.call(
                        runs.watch,
                        cells=list(script.cells),
                        place=script.place,
                        root=str(script.root) if script.root else None,
                        package=script.package,
                        is_file=script.is_file,
                        library=self._library,
                        public=self._public,
                        lent=self._lent,
                        fatal=fatal,
                        seconds=self._try_limit / 2,
                        most=self._most,
                    )
            except DiedError as death:
                fatal.append(death.step)
                trouble = str(death)
            except CallError as error:
                trouble = str(error)
                break
        return runs.Watched({}, f"it could not be run: {trouble}")

    def _started(self) -> Probe:
        with self._starting:
            if self._is_closed:
                raise InterruptedError("the scrape is over")
            if not self._probe:
                files = map(Path, self._lent.values())
                packages = [file.parent if file.stem == "__init__" else file for file in files]
                roots = {script.root for script in self._scripts if script.root}
                self._probe = self._open_probe(readable=[*packages, *roots])
            return self._probe


def _pytest_files() -> dict[str, str]:
    specs = filter(None, map(importlib.util.find_spec, _PYTEST_PACKAGES))
    return {spec.name: spec.origin for spec in specs if spec.origin}
