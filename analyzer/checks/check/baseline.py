"""Known failures, which fail no run, and the lines among them that no longer hold.

A line is `NAME [BACKEND [OUTCOME]]`, and `#` starts a comment. NAME may be a pattern.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec

from analyzer.checks.check.backends import BUILT_IN
from analyzer.checks.model import FAILURES, FORMAT, Check, Checks
from lib_scraping.calls.names import is_within
from lib_scraping.catalog.select import full_name
from lib_scraping.errors import InputError
from lib_scraping.files import read_text, replace_files

_HEADING = "# Known failures of `everycall check`: name, backend, outcome."
_BACKENDS = {"*", *(name for names in BUILT_IN.values() for name in names)}


class Line(msgspec.Struct, frozen=True):
    number: int
    name: str
    backend: str = "*"
    outcome: str = "*"

    def is_about(self, check: Check) -> bool:
        return self.backend in ("*", check.backend) and fnmatchcase(check.name, self.name)

    def excuses(self, check: Check) -> bool:
        return check.failed and self.outcome in ("*", check.outcome) and self.is_about(check)

    def __str__(self) -> str:
        return " ".join([self.name, self.backend, self.outcome]).removesuffix(" *")


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    """A run's checks, held against a baseline. Without one, every failure is new."""

    format: int = FORMAT
    library: str
    version: str | None
    checks: list[Check]
    new_failures: list[Check]
    stale: list[Line]


class _Results(msgspec.Struct):
    checks: list[Check]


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

    def judge(self, run: Checks, known_names: Collection[str]) -> Verdict:
        """`known_names` are the catalog's calls: a line about one that did not run is not stale."""
        by_name: dict[str, list[Check]] = {}
        for check in run.checks:
            by_name.setdefault(check.name, []).append(check)
        excused, stale = set[Check](), []
        for line in self._lines:
            names = _named(line.name, known_names)
            ran = [c for name in names for c in by_name.get(name, ()) if line.is_about(c)]
            own = set(filter(line.excuses, ran))
            excused |= own
            was_tested = bool(ran) and names <= by_name.keys()
            is_gone = not names and is_within(line.name, run.library)
            if is_gone or (was_tested and not own):
                stale.append(line)
        return Verdict(
            library=run.library,
            version=run.version,
            checks=run.checks,
            new_failures=[check for check in run.checks if check.failed and check not in excused],
            stale=stale,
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
    rows = (f"{_field(c.name)} {_field(c.backend)} {c.outcome}  # {c.cause}" for c in failures)
    return list(dict.fromkeys(" ".join(row.splitlines()) for row in rows))


def _field(text: str) -> str:
    return f'"{text}"' if re.search(r"[\s,;#]", text) else text


def _parse(number: int, row: str, origin: str) -> Line | None:
    fields = []
    for quoted, bare in re.findall(r'"([^"]*)"|(#.*|[^\s,;#]+)', row):
        if bare.startswith("#"):
            break
        fields += [quoted.strip() or bare] * bool(quoted.strip() or bare)
    if not fields:
        return None
    name, backend, outcome, *_ = [*fields, "*", "*"]
    backend = backend if ":" in backend else backend.lower()
    if len(fields) > 3 or not re.fullmatch(r"[\w.*?\[\]!]+", name):
        problem = "expected NAME BACKEND OUTCOME, with # before any comment"
    elif ":" not in backend and backend not in _BACKENDS:
        problem = f"there is no backend {backend[:40]!r}"
    elif outcome.lower() not in ("*", *FAILURES):
        problem = f"the outcome must be one of {', '.join(FAILURES)}"
    else:
        return Line(number, full_name(name), backend, outcome.lower())
    raise InputError(f"{origin}, line {number}: {problem}.")


def _from_results(text: str, origin: str) -> str:
    try:
        checks = msgspec.json.decode(text, type=_Results).checks
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{origin} is not the JSON of `everycall check`: {error}.") from None
    return "\n".join([_HEADING, *_rows(check for check in checks if check.failed)])
