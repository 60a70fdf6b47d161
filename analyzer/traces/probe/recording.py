"""Profiles one subject for `everycall.analyzer.traces.record`."""

import gzip
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run import subjects


class Trace(NamedTuple):
    framework: str
    gzip: bytes


def profile(
    source: subjects.EntryCall | subjects.ModelFile, framework: str | None, steps: int
) -> Trace:
    subject = subjects.load(source)
    framework = framework or _framework_of(subject)
    with tempfile.TemporaryDirectory(dir=".") as folder:
        trace = (
            frameworks.BY_NAME[framework]
            .part("profiler")
            .profile(
                lambda: subject.function(*subject.inputs), _marked(steps), Path(folder).absolute()
            )
        )
    return Trace(framework, gzip.compress(trace, 6))


def _marked(steps: int) -> Iterator[int]:
    for number in range(steps):
        mark(f"step {number}")
        yield number


def _framework_of(subject: subjects.Subject) -> str:
    candidates = [*map(frameworks.of_tensor, subject.inputs), *frameworks.loaded()]
    for adapter in candidates:
        if adapter and "profiler" in adapter.parts:
            return adapter.name
    raise ValueError(f"it uses none of {', '.join(frameworks.having('profiler'))}")
