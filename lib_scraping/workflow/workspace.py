"""The files that a run's steps hand each other. On GitHub each top folder is one artifact.

plan/               plan.json, libraries.txt, and result/ with the earlier results
freeze-LIBRARY/     outcome.json, requirements.txt
shard-LIBRARY-I/    outcome.json, journal.jsonl, and LIBRARY/ as the scrape left it
validate-LIBRARY/   LIBRARY/ with the merged catalog, as `everycall validate` left it
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

import msgspec

from everycall.lib_scraping.catalog import Catalog, load
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text, replace_files

State = Literal["done", "stopped", "failed"]

_OUTCOME = "outcome.json"


class Plan(msgspec.Struct, frozen=True):
    shards: dict[str, int]
    """The libraries to scrape, each with its number of shards."""
    continued_from: int | None = None


class JobResult(msgspec.Struct, frozen=True):
    """How a job ended. It is written to the job's folder, so that a failure reaches the summary."""

    state: State
    message: str = ""

    def write(self, folder: Path) -> None:
        replace_files({folder / _OUTCOME: msgspec.json.encode(self)})

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            return msgspec.json.decode(read_text(folder / _OUTCOME), type=cls)
        except (InputError, msgspec.DecodeError):
            return cls("failed", f"The job {folder.name} left no result.")


@dataclass(frozen=True)
class Workspace:
    root: Path
    results: Path
    """The earlier results, until they are brought up to date at the end of the run."""

    @classmethod
    def at(cls, root: Path) -> Self:
        return cls(root, root / "plan" / "result")

    @property
    def library_list(self) -> Path:
        return self.root / "plan" / "libraries.txt"

    def freeze(self, library: str) -> Path:
        return self.root / f"freeze-{library}"

    def shard(self, library: str, index: int) -> Path:
        return self.root / f"shard-{library}-{index}"

    def validation(self, library: str) -> Path:
        return self.root / f"validate-{library}"

    def write_plan(self, plan: Plan, library_list: Path) -> None:
        listed = read_text(library_list).encode()
        replace_files({self._plan: msgspec.json.encode(plan), self.library_list: listed})

    def read_plan(self) -> Plan:
        try:
            return msgspec.json.decode(read_text(self._plan), type=Plan)
        except (InputError, msgspec.DecodeError):
            raise InputError(f"There is no plan in {self.root}. Run the plan step first.") from None

    @property
    def _plan(self) -> Path:
        return self.root / "plan" / "plan.json"


def catalog_in(folder: Path) -> Catalog | None:
    """None for a damaged catalog too, which must not stop the other libraries."""
    try:
        return load(folder)
    except InputError:
        return None
