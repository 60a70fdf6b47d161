"""Known failures, which fail no run, and the lines among them that no longer hold.

A line is `NAME [BACKEND [OUTCOME [sample:KIND]]]`, and `#` starts a comment. NAME may be a pattern.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from everycall.analyzer.checks.backends.choice import BUILT_IN, EAGER
from everycall.analyzer.checks.model import FAILURES, FORMAT, Check, Checks, Failure, Finding
from everycall.analyzer.checks.probe.values import Agreement
from everycall.lib_scraping.calls.names import is_within
from everycall.lib_scraping.catalog.select import full_name
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text, replace_files

_HEADING = "# Known failures of `everycall check`: name, backend, outcome."
_SAMPLE = "sample:"
_BACKENDS = {"*", EAGER, *(name for names in BUILT_IN.values() for name in names)}


class Line(msgspec.Struct, frozen=True):
    number: int
    name: str
    backend: str = "*"
    outcome: str = "*"
    sample: str | None = None
    """The one kind of sample that it is about. Without one, it is about all of an entry's calls."""

    def is_about(self, check: Check) -> bool:
        return self.backend in ("*", check.backend) and fnmatchcase(check.name, self.name)

    def excuses(self, check: Check) -> bool:
        is_its_kind = self.outcome in ("*", check.outcome) and self.sample in (None, _kind(check))
        return check.failed and is_its_kind and self.is_about(check)

    def __str__(self) -> str:
        fields = [self.name, self.backend, self.outcome, *[self.sample] * bool(self.sample)]
        return " ".join(map(str, fields)).removesuffix(" *")


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """A run's checks, held against a baseline. Without one, every failure is new."""

    format: int = FORMAT
    library: str
    version: str | None
    checks: list[Check]
    new_failures: list[Check]
    stale: list[Line]
    further: list[Failure] = []
    """The failures that have no row in `checks`: those of samples, and eager crashes."""
    samples: Mapping[str, Mapping[Agreement, int]] = {}
    """For each backend, how many samples had each outcome."""
    findings: list[Finding] = []
    """The causes of the new failures."""

    @property
    def known(self) -> int:
        """How many failures the baseline excuses."""
        failures = sum(check.failed for check in self.checks) + len(self.further)
        return failures - len(self.new_failures)


class _Results(msgspec.Struct):
    checks: list[Check]
    further: list[Failure] = []


class Baseline:
    def __init__(self, text: str = "", origin: str = "") -> None:
        if text.lstrip().startswith("{"):
            text = _from_results(text, origin)
        self._text = text.splitlines()
        rows = enumerate(self._text, 1)
        self._lines = [line for number, row in rows if (line := _parse(number, row, origin))]

    @classmethod
    def read(cls, path: Path) -> "Baseline":
        """From lines, or from the JSON of an earlier run."""
        return cls(read_text(path), str(path))

    def judge(
        self,
        run: Checks,
        known_names: Collection[str],
        further: Sequence[Failure] = (),
        with_samples: bool = False,
    ) -> Verdict:
        """`known_names` are the catalog's calls: a line about one that did not run is not stale."""
        by_name: dict[str, list[Check]] = {}
        rows = [*run.checks, *further]
        for check in rows:
            by_name.setdefault(check.name, []).append(check)
        excused, stale = set[Check](), []
        for line in self._lines:
            names = _named(line.name, known_names)
            ran = [c for name in names for c in by_name.get(name, ()) if line.is_about(c)]
            own = set(filter(line.excuses, ran))
            excused |= own
            was_tested = bool(ran) and names <= by_name.keys() and (with_samples or not line.sample)
            is_gone = not names and is_within(line.name, run.library)
            if is_gone or (was_tested and not own):
                stale.append(line)
        return Verdict(
            library=run.library,
            version=run.version,
            checks=run.checks,
            new_failures=[check for check in rows if check.failed and check not in excused],
            stale=stale,
            further=list(further),
        )

    def update(self, verdict: Verdict, path: Path) -> None:
        """Write it without its stale lines and with the new failures. All else stays as it is."""
        stale = {line.number for line in verdict.stale}
        kept = [row for number, row in enumerate(self._text, 1) if number not in stale]
        rows = [*(kept if self._text else [_HEADING]), *_rows(verdict.new_failures)]
        replace_files({path: "".join(f"{row}\n" for row in rows).encode()})


def _named(pattern: str, names: Collection[str]) -> set[str]:
    if not set("*?[") & set(pattern):
        return {pattern} if pattern in names else set()
    return {name for name in names if fnmatchcase(name, pattern)}


def _rows(failures: Iterable[Check]) -> Sequence[str]:
    def row(check: Check) -> str:
        fields = filter(None, (check.name, check.backend, check.outcome, _kind(check)))
        return f"{' '.join(map(_field, fields))}  # {check.cause}"

    rows = map(row, failures)
    return list(dict.fromkeys(" ".join(row.splitlines()) for row in rows))


def _kind(check: Check) -> str | None:
    return (
        f"{_SAMPLE}{check.sample}".lower() if isinstance(check, Failure) and check.sample else None
    )


def _field(text: str) -> str:
    return f'"{text}"' if re.search(r"[\s,;#]", text) else text


def text_at(path: Path | None, is_updated: bool) -> str:
    """What `--baseline` names, which only `--update-baseline` may have to make first."""
    if is_updated and not path:
        raise InputError("--update-baseline needs --baseline FILE.")
    if path and not path.exists() and not is_updated:
        raise InputError(f"There is no baseline {path}. Add --update-baseline to write one.")
    return read_text(path) if path and path.exists() else ""


def fields_of(row: str) -> list[str]:
    fields = []
    for quoted, bare in re.findall(r'"([^"]*)"|(#.*|[^\s,;#]+)', row):
        if bare.startswith("#"):
            break
        fields += [quoted.strip() or bare] * bool(quoted.strip() or bare)
    return fields


def _parse(number: int, row: str, origin: str) -> Line | None:
    fields = fields_of(row)
    if not fields:
        return None
    sample = fields.pop().lower() if fields[3:] and fields[-1].lower().startswith(_SAMPLE) else None
    name, backend, outcome, *_ = [*fields, "*", "*"]
    backend = backend if ":" in backend else backend.lower()
    if len(fields) > 3 or not re.fullmatch(r"[\w.*?\[\]!]+", name):
        problem = "expected NAME BACKEND OUTCOME, with # before any comment"
    elif ":" not in backend and backend not in _BACKENDS:
        problem = f"there is no backend {backend[:40]!r}"
    elif outcome.lower() not in ("*", *FAILURES):
        problem = f"the outcome must be one of {', '.join(FAILURES)}"
    else:
        return Line(number, full_name(name), backend, outcome.lower(), sample)
    raise InputError(f"{origin}, line {number}: {problem}.")


def _from_results(text: str, origin: str) -> str:
    try:
        found = msgspec.json.decode(text, type=_Results)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{origin} is not the JSON of `everycall check`: {error}.") from None
    return "\n".join([_HEADING, *_rows(c for c in (*found.checks, *found.further) if c.failed)])
