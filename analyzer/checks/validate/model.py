"""What `validate` finds. Nothing here reads or writes a file."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

from everycall.analyzer.checks.model import Document
from everycall.lib_scraping.catalog.folded import as_program

Seen = Literal["both", "static", "run time", "not compared"]
"""Who saw an edge. It is not compared if its caller is outside the static graph."""

PASSES = "passes"
"""The folder of pass dumps, in the library's result folder."""


class Hotspot(Struct, frozen=True):
    name: str
    calls: int
    self_us: float


class Timing(Struct, frozen=True):
    """One call after a warm-up, under the framework's profiler."""

    total_us: float
    hottest: list[Hotspot]


class Replay(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One call of one entry."""

    name: str
    framework: str | None
    code: str
    outcome: Literal["replays", "fails", "misses its target"]
    error: str | None = None
    signature: str = ""
    summary: str = ""
    """The docstring's first paragraph."""
    functions: int = 0
    """How many of the library's functions ran."""
    edges: dict[Seen, int] = {}
    starts: list[str] = []
    """The target's own functions that ran."""
    graph: list[tuple[str, str, Seen]] = []
    """The edges nearest to `starts`, as caller, callee and who saw it."""
    operators: dict[str, int] = {}
    profile: Timing | None = None
    passes: dict[str, int] | None = None
    """For each pass that had an effect, how many sub-graphs it changed."""
    missing: dict[str, str] = {}
    """Why there are no `operators`, `profile` or `passes`."""

    def __post_init__(self) -> None:
        force_setattr(self, "code", as_program(self.code))


class Reach(Struct, frozen=True, kw_only=True):
    """What the calls of one run reach together."""

    calls: int
    scope: str
    """What the static graph covers, or why there is none."""
    functions: int
    """How many functions the static graph has."""
    executed: int
    """How many of those ran."""
    edges: dict[Seen, int]
    run_time_only: list[tuple[str, str]]
    public: int
    """How many public functions and methods are written in Python."""
    unreached: list[str]
    """Those of them that no call ran."""


class Validation(Document, frozen=True, kw_only=True):
    file = "validation.json"

    reach: Reach
    replays: list[Replay]

    @property
    def findings(self) -> list[Replay]:
        return [replay for replay in self.replays if replay.outcome != "replays"]
