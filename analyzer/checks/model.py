"""What `check`, `ops` and `diff` find. Nothing here reads or writes a file."""

from typing import ClassVar, Literal, get_args

from msgspec import Struct
from msgspec.structs import force_setattr

from everycall.analyzer.checks.probe.outcomes import Outcome, Side, SourceLine
from everycall.lib_scraping.catalog.folded import as_program
from everycall.lib_scraping.catalog.shards import Part

FORMAT = 1

FAILURES: tuple[Outcome, ...] = ("differs", "unsupported", "crashed")
EAGER = "eager"
"""With `--device`, the backend that only moves a call. Else, what a call's own crash is under."""

PROGRAMS = "programs"
"""The last word of the mode of `check --programs`."""

NO_CALL = "no call"
"""Why an API that has none was not compared."""

ChangeKind = Literal[
    "removed",
    "raises",
    "hangs",
    "random",
    "values",
    "shapes",
    "inputs",
    "state",
    "gradients",
    "sharing",
    "signature",
    "no longer raises",
    "warnings",
    "sign of zero",
    "added",
    "not compared",
]
"""Those that are likeliest to break a caller come first."""


class Document(Struct, frozen=True, kw_only=True):
    """What every stored result begins with."""

    file: ClassVar[str]
    """Its name in the library's result folder."""

    format: int = FORMAT
    library: str
    version: str | None = None
    """That of the library that ran."""
    environment: str | None = None
    """A digest of the packages that were installed, and of all the library's code."""
    checker: str | None = None
    """A digest of everycall's own code for it. Early releases wrote none."""


class Check(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One call under one backend."""

    name: str
    id: str | None = None
    """That of the call that was checked. Rows from everycall 0.1 have none."""
    framework: str | None
    backend: str
    mode: str | None = None
    """What `--dynamic`, `--gradients`, `--device` and `--programs` have asked for."""
    backend_code: str | None = None
    """For a user's own backend, a digest of all that it imports."""
    outcome: Outcome
    cause: str | None = None
    """Why it does not match, in a few words that many checks share."""
    detail: str | None = None
    """The error, or the place and size of the difference."""
    reproducer: str | None = None
    """A failure's standalone script, as a path from the library's result folder."""
    alike: tuple[str, ...] = ()
    """The ids of the entry's further calls that fail in the same way."""

    @property
    def failed(self) -> bool:
        return self.outcome in FAILURES

    @property
    def was_compared(self) -> bool:
        return self.failed or self.outcome == "matches"

    @property
    def under(self) -> str:
        return f"{self.backend} ({self.mode})" if self.mode else self.backend


class Failure(Check, frozen=True, kw_only=True):
    """A confirmed failure of a call or a sample. `id` is that of the call before it was shrunk."""

    finding: str
    """The cause that it shares with the failures of other entries."""
    sample: str | None = None
    """If it is a sample's, the kind of input or of error that tells it from the entry's others."""
    setup: tuple[str, ...]
    code: str
    expected: str
    got: str
    wrong_side: Side
    is_shrunk: bool = False
    steps: tuple[str, ...] = ()
    """If `--programs` has found it, the entry of each step that is left."""
    stage: str | None = None
    """The compiler's first stage or pass at which the result is wrong."""
    line: SourceLine | None = None
    """Of a property's failure, the library's line that causes it, or else the API's first."""
    is_extreme: bool = False
    """Whether a property has failed on inputs that everyday data does not have."""


class Finding(Struct, frozen=True, kw_only=True):
    """One cause of failure. Its call and reproducer are those of the smallest of its failures."""

    id: str
    backend: str
    mode: str | None = None
    outcome: Outcome
    cause: str
    names: list[str]
    length: int = 1
    """How many operators its code has."""
    stage: str | None = None
    setup: tuple[str, ...]
    code: str
    reproducer: str
    text: str
    """A bug report in Markdown, as a path from the library's result folder."""
    line: SourceLine | None = None
    failures: list[Failure]
    """The smallest comes first."""


class Findings(Document, frozen=True, kw_only=True):
    file = "findings.json"

    versions: dict[str, str] = {}
    findings: list[Finding]

    @property
    def failures(self) -> list[Failure]:
        return [failure for finding in self.findings for failure in finding.failures]


class Checks(Document, frozen=True, kw_only=True):
    file = "checks.json"

    checks: list[Check]
    parts: list[Part] = []
    """The shards that have run in this folder."""


class Usage(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The operators that one call ran."""

    name: str
    framework: str | None
    code: str = ""
    operators: dict[str, int] = {}
    """How often each ran."""
    error: str | None = None
    """Why the call did not finish."""

    def __post_init__(self) -> None:
        force_setattr(self, "code", as_program(self.code))


class Operators(Document, frozen=True, kw_only=True):
    file = "operators.json"

    usages: list[Usage]


class Change(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    kind: ChangeKind
    summary: str = ""
    """What changed, in a line."""
    old: str | None = None
    new: str | None = None
    code: str | None = None
    """A program that shows it, if it is a change of behaviour."""
    non_finite: bool = False
    """Whether a value has become NaN or infinite."""
    function: str | None = None
    """With `--base`, the changed function that is to blame."""
    edit: str | None = None
    """A digest of the edits that can have caused it, by which a baseline accepts those alone."""
    names: tuple[str, ...] = ()
    """With `--base`, every API that the same cause has changed."""

    @property
    def cause(self) -> str:
        return self.function or self.name


def by_severity(change: Change) -> tuple[int, str]:
    return get_args(ChangeKind).index(change.kind), change.name


class Diff(Document, frozen=True, kw_only=True):
    """From `old_version` to `version`."""

    file = "diff.json"

    old_version: str | None = None
    apis: int
    """How many APIs of either release were looked at."""
    replayed: int
    """How many calls were run in both."""
    compared: int | None = None
    """How many of them were found to be the same, or different. Early releases did not count."""
    reasons: dict[str, int] = {}
    """Why the others were not, each with its number of calls."""
    changes: list[Change]
    not_compared: dict[str, str] = {}
    """The entries that have such a call, or none at all, each with why."""
    base: str | None = None
    """With `--base`, the commit that was compared with: the merge base."""
    changed_functions: list[str] = []
    other_edits: list[str] = []
    """What else has changed, such as a constant or a data file, each in a few words."""
    out_of_reach: int = 0
    """How many of the APIs cannot run any edited code, and so were not replayed."""
    postponed: int = 0
    """How many can, and were not replayed because the nearest ones had failed the run already."""
    uncompared: list[Change] = []
    """The changed functions that no call could compare, each with why."""
    unreached: dict[str, list[int]] = {}
    """By file, the changed lines of code that no call has run."""
    accepted: list[Change] = []
    """Those that a baseline lists, and so are in neither `changes` nor `uncompared`."""

    @property
    def fails(self) -> bool:
        """Against a commit, all that should have been compared and was not is in `uncompared`."""
        return bool(self.changes or self.uncompared) or (self.compared == 0 and not self.base)

    @property
    def gaps(self) -> str:
        """How much was not compared, and why. Empty if all was."""
        reasons = ", ".join(f"{reason} {count:,}" for reason, count in self.reasons.items())
        calls = f"Not compared: {sum(self.reasons.values()):,} of {self.replayed:,} calls"
        uncalled = list(self.not_compared.values()).count(NO_CALL)
        sentences = [f"{calls} ({reasons})."] * bool(reasons)
        sentences += [f"APIs that have no call: {uncalled:,}."] * bool(uncalled)
        later = f"APIs that are replayed only once these changes are accepted: {self.postponed:,}."
        return " ".join(sentences + [later] * bool(self.postponed))
