"""Profiles one subject for `analyzer.traces.record`."""

import gzip
import tempfile
from pathlib import Path
from typing import NamedTuple

from analyzer.traces.probe.profilers import PROFILERS
from lib_scraping import frameworks
from lib_scraping.probe.run import subjects


class Trace(NamedTuple):
    framework: str
    gzip: bytes


def profile(
    source: subjects.EntryCall | subjects.ModelFile, framework: str | None, steps: int
) -> Trace:
    subject = subjects.load(source)
    framework = framework or _framework_of(subject)
    with tempfile.TemporaryDirectory(dir=".") as folder:
        trace = PROFILERS[framework](
            lambda: subject.function(*subject.inputs), steps, Path(folder).absolute()
        )
    return Trace(framework, gzip.compress(trace, 6))


def _framework_of(subject: subjects.Subject) -> str:
    candidates = [*map(frameworks.of_tensor, subject.inputs), *frameworks.loaded()]
    for adapter in candidates:
        if adapter and adapter.name in PROFILERS:
            return adapter.name
    raise ValueError(f"it uses none of {', '.join(PROFILERS)}")
