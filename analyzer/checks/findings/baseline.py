"""Known failures, which fail no run, and the lines among them that no longer hold.

A line is `NAME [BACKEND [OUTCOME [KEY:VALUE...]]]`, and `#` starts a comment. It accepts what fits
all of its fields. The lines that `update` writes have every field, and so accept what was seen.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
from msgspec.structs import replace

from everycall.analyzer.checks.model import FAILURES, Check, Failure
from everycall.lib_scraping.catalog.select import full_name
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text, replace_files

_HEADING = "# Known failures: name, backend, outcome, cause, and the calls that fail so."
_KEYS = ("sample", "mode", "cause", "calls")
_PLAIN, _MARK_LENGTH = "plain", 6
_NOTED_CAUSE = re.compile(r"  # (values|shape|dtype|structure|inputs|gradient|forward mode)\s*$")


class Line(msgspec.Struct, frozen=True):
    number: int
    name: str
    backend: str = "*"
    outcome: str = "*"
    sample: str | None = None
    """The one kind of sample that it is about."""
    mode: str | None = None
    cause: str | None = None
    calls: tuple[str, ...] = ()
    """How their ids begin. Without any, it is about all of an entry's calls."""

    def is_about(self, check: Check) -> bool:
        mode = self.mode or (_PLAIN if self.calls else "*")
        is_its_run = self.backend in ("*", check.backend) and fnmatchcase(_mode(check), mode)
        return is_its_run and fnmatchcase(check.name, self.name)

    def accepted(self, check: Check) -> set[str]:
        """Those of a check's calls whose failure it accepts."""
        sample = check.sample and check.sample.lower() if isinstance(check, Failure) else None
        fits = (
            check.failed
            and self.outcome in ("*", check.outcome)
            and self.cause in (None, _cause(check))
            and self.sample in (None, sample)
            and self.is_about(check)
        )
        return {x for x in _marks(check) if fits and (not self.calls or x in self.calls)}

    def __str__(self) -> str:
        values = self.sample, self.mode, self.cause, "+".join(self.calls)
        further = [f"{key}:{value}" for key, value in zip(_KEYS, values, strict=True) if value]
        fields = map(_field, [self.name, self.backend, self.outcome, *further])
        return " ".join(fields).removesuffix(" *")


class _Results(msgspec.Struct):
    checks: list[Check]
    further: list[Failure] = []
    checker: str | None = None


class Baseline:
    def __init__(self, text: str = "", origin: str = "", backends: Collection[str] = ()) -> None:
        """From lines, or the JSON of a run. `backends` are those that a line can name, if known."""
        if text.lstrip().startswith("{"):
            text = _from_results(text, origin)
        self._text = text.splitlines()
        self._lines = [
            _parse(number, row, origin, backends)
            for number, row in enumerate(self._text, 1)
            if fields_of(row)
        ]
        self._by_name = defaultdict[str, list[Line]](list)
        for line in self._lines:
            self._by_name["*" if _is_pattern(line.name) else line.name].append(line)

    def _about(self, check: Check) -> list[Line]:
        lines = (*self._by_name.get(check.name, ()), *self._by_name["*"])
        return [line for line in lines if line.is_about(check)]

    def lists(self, check: Check) -> bool:
        """Whether a line names this very call, whatever its outcome is now."""
        return any(_mark(check.id) in line.calls for line in self._about(check))

    def new_in(self, check: Check) -> set[str]:
        """The calls of a check whose failure no line accepts."""
        accepted = (line.accepted(check) for line in self._about(check))
        return _marks(check).difference(*accepted) if check.failed else set()

    def mended(
        self, rows: Sequence[Check], names: Collection[str], is_whole: bool
    ) -> dict[Line, Line | None]:
        """What is left of each line that this run has outdated. None if nothing is.

        `rows` has every call of the run, and `names` every entry of the catalog. `is_whole` says
        that an entry ran with all of its samples.
        """
        ran = defaultdict[Line, list[Check]](list)
        for row in rows:
            for line in self._about(row):
                ran[line].append(row)
        left: dict[Line, Line | None] = {}
        for line, own in ran.items():
            failing = {mark for row in own for mark in line.accepted(row)}
            if line.calls:
                mended = {_mark(row.id) for row in own if row.was_compared} - failing
                kept = tuple(mark for mark in line.calls if mark not in mended)
                are_gone = is_whole and {_mark(row.id) for row in own}.isdisjoint(kept)
                if kept != line.calls:
                    left[line] = replace(line, calls=kept) if kept and not are_gone else None
            elif not failing and (is_whole or not line.sample) and _was_tested(line, own, names):
                left[line] = None
        return dict(sorted(left.items(), key=lambda pair: pair[0].number))

    def update(
        self, mended: dict[Line, Line | None], failures: Iterable[Check], path: Path
    ) -> None:
        """Write it without what is mended, and with the new failures. All else stays as it is."""
        rows = dict(enumerate(self._text or [_HEADING], 1))
        for line, left in mended.items():
            if left:
                calls = f"calls:{'+'.join(left.calls)}"
                rows[line.number] = re.sub(r"(?i)calls:[\w+]+", calls, rows[line.number], count=1)
            else:
                del rows[line.number]
        added = _rows((check, self.new_in(check)) for check in failures)
        replace_files({path: "".join(f"{row}\n" for row in [*rows.values(), *added]).encode()})


def _was_tested(line: Line, ran: Sequence[Check], names: Collection[str]) -> bool:
    """Of a line that lists no calls, and so may be there for any that it fits."""
    named = {x for x in names if fnmatchcase(x, line.name)} if _is_pattern(line.name) else set()
    is_its_run = line.backend != "*" and (line.mode or not ran[0].mode)
    is_all = named <= {row.name for row in ran} and all(row.was_compared for row in ran)
    return bool(is_its_run) and is_all


def _is_pattern(name: str) -> bool:
    return bool(set("*?[") & set(name))


def _mark(id_: str | None) -> str:
    return (id_ or "")[:_MARK_LENGTH]


def _marks(check: Check) -> set[str]:
    return set(map(_mark, (check.id, *check.alike)))


def _mode(check: Check) -> str:
    return (check.mode or _PLAIN).replace(", ", "+").lower()


def _cause(check: Check) -> str:
    return "-".join(re.findall(r"\w+", (check.cause or "").lower())) or "none"


def _rows(failures: Iterable[tuple[Check, set[str]]]) -> list[str]:
    """A line for each entry and cause, with the calls that are given."""
    calls, notes = defaultdict[Line, set[str]](set), {}
    for check, marks in failures:
        mode = check.mode and _mode(check)
        line = Line(0, check.name, check.backend, check.outcome, None, mode, _cause(check))
        calls[line] |= marks
        notes[line] = f"  # {check.code[:100]}" if isinstance(check, Failure) else ""
    rows = (f"{replace(line, calls=tuple(sorted(calls[line])))}{notes[line]}" for line in calls)
    return [" ".join(row.splitlines()) for row in rows]


def _field(text: str) -> str:
    return f'"{text}"' if re.search(r"[\s,;#]", text) else text


class BaselineFile(msgspec.Struct, frozen=True):
    """What `--baseline` and `--update-baseline` ask for."""

    path: Path | None
    is_updated: bool
    backends: Collection[str]

    def read(self) -> Baseline:
        return Baseline(text_at(self.path, self.is_updated), str(self.path), self.backends)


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


def _parse(number: int, row: str, origin: str, backends: Collection[str]) -> Line:
    fields = fields_of(row)
    name, backend, outcome, *_ = [*fields, "*", "*"]
    backend, outcome = backend if ":" in backend else backend.lower(), outcome.lower()
    further = {key: value for key, _, value in (x.lower().partition(":") for x in fields[3:])}
    is_known = further.keys() <= set(_KEYS) and all(further.values())
    if not is_known or not re.fullmatch(r"[\w.*?\[\]!]+", name):
        problem = f"expected NAME BACKEND OUTCOME, any of {':, '.join(_KEYS)}:, and # for a comment"
    elif backends and ":" not in backend and backend not in ("*", *backends):
        problem = f"there is no backend {backend[:40]!r}"
    elif outcome not in ("*", *FAILURES):
        problem = f"the outcome must be one of {', '.join(FAILURES)}"
    else:
        calls = tuple(further.pop("calls").split("+")) if "calls" in further else ()
        # Earlier releases wrote the cause as a comment, and no mode.
        if not calls and outcome == "differs" and (noted := _NOTED_CAUSE.search(row)):
            further.setdefault("cause", noted[1].replace(" ", "-"))
            if noted[1] == "gradient" and backend != "grad":
                further.setdefault("mode", "*gradients*")
        return Line(number, full_name(name), backend, outcome, calls=calls, **further)
    raise InputError(f"{origin}, line {number}: {problem}.")


def _from_results(text: str, origin: str) -> str:
    try:
        found = msgspec.json.decode(text, type=_Results)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{origin} is not the JSON of `everycall check`: {error}.") from None
    failures = [check for check in (*found.checks, *found.further) if check.failed]
    if found.checker:
        return "\n".join([_HEADING, *_rows((check, _marks(check)) for check in failures)])
    # Earlier releases did not record which further calls fail alike.
    lines = (
        Line(0, c.name, c.backend, c.outcome, getattr(c, "sample", None), _mode(c))
        for c in failures
    )
    return "\n".join([_HEADING, *dict.fromkeys(map(str, lines))])
