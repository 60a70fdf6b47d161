"""What a recorder is asked to run: the calls of catalog entries, or a user's `FILE.py:FUNCTION`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from everycall.lib_scraping.catalog import select
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import user_path
from everycall.lib_scraping.probe.run.subjects import EntryCall, ModelFile

MEMORY_BYTES = 16 << 30
"""A user's model is far larger than any call of a catalog, and a compiler holds several copies."""


@dataclass(frozen=True)
class Workload:
    name: str
    source: EntryCall | ModelFile
    library: str | None = None
    """What decides its interpreter. A user's model does not say."""
    framework: str | None = None

    @property
    def file(self) -> Path | None:
        return Path(self.source.file) if isinstance(self.source, ModelFile) else None


def find_workloads(given: Iterable[str], frameworks: Collection[str], out: Path) -> list[Workload]:
    """One for each model, and for each call in these frameworks that a name or pattern selects."""
    found: dict[tuple[str, str | None], Workload] = {}
    for text in given:
        is_file = ":" in text or text.lower().endswith(".py")
        for target in [_model(text)] if is_file else _calls(text, frameworks, out):
            if found.setdefault((target.name, target.framework), target) != target and is_file:
                raise InputError(f"Two models are named {target.name}. Rename one of the files.")
    return list(found.values())


def _model(text: str) -> Workload:
    file, _, function = text.rpartition(":")
    if not file or not function.isidentifier():
        raise InputError(
            f"{text} names no function. Name one that takes no arguments and returns "
            f"(model, inputs), as in {file or text}:build."
        )
    path = user_path(file)
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    return Workload(f"{path.stem}:{function}", ModelFile(str(path.resolve()), function))


def _calls(pattern: str, frameworks: Collection[str], out: Path) -> list[Workload]:
    every = [
        Workload(
            entry.name,
            call.for_probe(entry.name, entry.kind),
            catalog.library,
            call.framework,
        )
        for catalog, entry in select(out, [pattern])
        for call in entry.calls
    ]
    if not (targets := [target for target in every if target.framework in frameworks]):
        others = " and ".join(sorted({target.framework for target in every if target.framework}))
        raise InputError(
            f"No entry that matches {pattern} has a call on the tensors of "
            f"{' or '.join(frameworks)}. "
            + (f"This cannot be recorded for {others}." if others else "`everycall show` says why.")
        )
    return targets
