"""Operators and their verdicts in lines of text and in tables, with or without a header."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

Verdicts = Iterator[tuple[str, bool]]
"""Operators, each with whether it is supported."""
Row = tuple[str, Sequence[str]]
"""Where it is in the file, and its cells."""


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_HAS = r"supported|implemented|available|enabled|done"
_LACKS = rf"(un|not[ _-]?(yet[ _-])?)({_HAS})|missing|disabled|todo|planned|excluded"
_YES = _words(rf"y|yes|true|on|1([.,]0+)?|ok|{_HAS}|[\u2713\u2714\u2705]\ufe0f?")
_NO = _words(rf"n|no|false|off|0([.,]0+)?|-|n/a|none|{_LACKS}|[\u2717\u2718\u274c]\ufe0f?")
_UNCLEAR = _words(r"x|\?+|maybe|partial(ly)?( .*)?|wip|in[ _-]progress|fallback|experimental")
_NAME_COLUMNS = (
    _words(r"([a-z]+[ _-])?(op|operator|operation|primitive)s?([ _-]?(name|type))?"),
    _words(r"names?|func(tion)?s?|kernels?|schema"),
)
SUPPORT_COLUMN = _words(rf"(is[ _-]?)?({_HAS}|support|status|ok|{_LACKS})\??")
HEADING = _words(
    rf"(?<![a-z.])(ops|operators?|operations|primitives|backend|{_HAS}|{_LACKS})(?![a-z.])"
)
_NEGATIVE = _words(rf"{_LACKS}|(block|black|deny)[ _-]?list|fallback|\bnot\b")

QUALIFIED = re.compile(r"[A-Za-z_]\w*(::|\.)[A-Za-z_*]")
_NAME = re.compile(r"!?[A-Za-z_*][\w*?.:-]*")
# aten::add.Tensor(Tensor self, ...) -> Tensor, whose commas are no separators
_SCHEMA = re.compile(r'(?<=\w)\((.{0,2000}?\) *-> *(\([^"\t|]*\)|[^,;\t|"]*)|[^()]*\))')
_BULLET = re.compile(r"\s*([-*+\u2022\u2013]|\d+[.)]) +(?![,;|])(\[(?P<box>[ xX])\]\s*)?")
_SEPARATORS = "\t;|,"
_QUOTED_CELL = re.compile(r'(?<![^\n\t;,])"(?:[^"]|"")*+"(?![^\n\t;,])')
_COMMENT = re.compile(r"(^|\s)(#|//)|(?<=\w)#")
# Bold type, links, tags and a terminal's colours, of which only the text counts
_MARKUP = re.compile(r"\*\*([^*\n]+)\*\*|\[([^][\n]+)\]\([^()\s]*\)|</?\w+>|\x1b\[[\d;]*m")
_DECORATION = " \t\"'`\u2018\u2019\u201c\u201d\u200b\ufeff"
_MAX_LINE_LENGTH = 4000
"""For a schema. A longer line is a whole list of plain names."""
_TITLE_ROWS = 10


class UnclearError(Exception):
    """The message says where, and what to write instead."""


def from_text(text: str, *, is_markdown: bool = False) -> Verdicts:
    """A heading such as `Not supported:` holds until the next one."""
    heading, lines = "", list[tuple[int, str]]()
    for number, raw in enumerate(_one_row_a_line(_MARKUP.sub(r"\1\2", text)), 1):
        line = _without_comment(raw, [line for _, line in lines[:_TITLE_ROWS]])
        is_label = line.endswith(":") or " " in line or SUPPORT_COLUMN.fullmatch(line)
        is_heading = is_label and HEADING.search(line) and not re.search(r"[,;\t|]|::|\w\.\w", line)
        if (is_markdown and raw.startswith("#")) or (is_heading and not _is_spaced_row(line)):
            yield from under(heading, _from_lines(lines))
            heading, lines = raw, []
        elif not re.fullmatch(r"(?i)sep=.|[-=:|+ ]*|```\w*", line):
            lines.append((number, line))
    yield from under(heading, _from_lines(lines))


def under(heading: str, verdicts: Verdicts) -> Verdicts:
    is_negative = _NEGATIVE.search(heading)
    return ((name, is_supported and not is_negative) for name, is_supported in verdicts)


def from_rows(rows: Sequence[Row]) -> Verdicts:
    """A table if it has a header or any verdict, and otherwise names in every cell."""
    rows = [(place, [cell.strip(_DECORATION) for cell in cells]) for place, cells in rows]
    rows = [(place, cells) for place, cells in rows if any(cells)]
    for index, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        if any(map(QUALIFIED.match, cells)) or any(map(_is_verdict, filter(_is_value, cells))):
            break
        if name_column(cells) is not None or any(map(SUPPORT_COLUMN.fullmatch, cells[1:])):
            yield from from_table(cells, rows[index + 1 :])
            return
    has_verdicts = any(_is_verdict(cell) for _, cells in rows for cell in _from_name(cells)[1:])
    for index, (place, cells) in enumerate(rows):
        name, *rest = _from_name(cells) or [""]
        verdicts = {flag(cell, place) for cell in rest if _is_verdict(cell)}
        if not has_verdicts:
            for word in " ".join(cells).split():
                yield from named(word, True)
        elif len(verdicts) == 1:
            yield from named(name, verdicts.pop())
        elif verdicts or index or QUALIFIED.match(name):  # else it is a header in other words
            raise UnclearError(
                f"{place} does not say whether {name} is supported. Give each operator one yes or "
                'no, or add a header with the columns "operator" and "supported"'
            )


def from_table(header: Sequence[str], rows: Sequence[Row]) -> Verdicts:
    names = name_column(header) or 0
    columns = [
        n for n, title in enumerate(header) if n != names and SUPPORT_COLUMN.fullmatch(title)
    ]
    for place, row in rows:
        if [*row] == [*header]:
            continue
        cells = [cell for cell, _ in zip_longest(row, header, fillvalue="")]
        fields = dict(zip(map(str.lower, header), cells, strict=False))
        verdicts = {flag(cells[n], place) != bool(_NEGATIVE.search(header[n])) for n in columns}
        if len(verdicts) > 1:
            raise UnclearError(f"the columns of {place} disagree. Keep one that says yes or no")
        for title, cell in zip(header[names + 1 :], cells[names + 1 :], strict=False):
            if not columns and (_NO.fullmatch(cell) or _UNCLEAR.fullmatch(cell)):
                raise UnclearError(
                    f"{place} says {cell!r} under {title!r}. "
                    'Name the column that counts "supported", or remove this one'
                )
        name = ".".join(filter(None, [cells[names], fields.get("overload")]))
        found = [*named(name, False not in verdicts)]
        if name and not found and (True in verdicts or QUALIFIED.search(name)):
            raise UnclearError(f"{place} has {name[:80]!r} in place of one operator's name")
        yield from under(header[names], iter(found))


def name_column(header: Sequence[str]) -> int | None:
    found = (n for kind in _NAME_COLUMNS for n, title in enumerate(header) if kind.fullmatch(title))
    return next(found, None)


def flag(cell: str, place: str) -> bool:
    """An empty cell claims nothing, so it is a no."""
    if cell and not _YES.fullmatch(cell) and not _NO.fullmatch(cell):
        raise UnclearError(f"{place} says {cell[:80]!r}, which is neither yes nor no")
    return bool(_YES.fullmatch(cell))


def named(cell: str, is_supported: bool) -> Verdicts:
    """Nothing for a cell that is no name, such as a row's number."""
    name = _without_schemas(cell).strip(_DECORATION + ",;[]{}")
    if _NAME.fullmatch(name):
        yield name.lstrip("!"), is_supported and not name.startswith("!")


def _one_row_a_line(text: str) -> list[str]:
    """A spreadsheet's cell may hold line breaks. They go to the row's end, so numbers stay true."""
    rows = _QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", "\0"), text).split("\n")
    return [line for row in rows for line in (row.replace("\0", " "), *[""] * row.count("\0"))]


def _without_comment(line: str, above: Sequence[str]) -> str:
    """In a table, `see #12` is a cell's text if the rest of its row follows."""
    start = _COMMENT.search(_QUOTED_CELL.sub(lambda cell: "_" * len(cell[0]), line))
    if not start:
        return line.strip(" ")
    before, comment = line[: start.start()], line[start.start() :]
    is_in_a_row = any(
        mark in before and mark in comment and any(line.count(mark) == r.count(mark) for r in above)
        for mark in _SEPARATORS
    )
    return (line if is_in_a_row else before).strip(" ")


def _from_lines(lines: Sequence[tuple[int, str]]) -> Verdicts:
    lines = [(number, _without_schemas(line)) for number, line in lines]
    counts = {mark: sum(mark in line for _, line in lines) for mark in _SEPARATORS}
    separator = max(counts, key=counts.__getitem__)
    rows: list[Row] = []
    for number, line in lines:
        bullet = _BULLET.match(line)
        rest = line[bullet.end() :] if bullet else line
        if separator in rest or "," in rest:
            mark = separator if separator in rest else ","
            cells = next(csv.reader([rest], delimiter=mark, skipinitialspace=True))
        else:
            cells = _spaced(rest)
        box = ["no" if bullet["box"] == " " else "yes"] if bullet and bullet["box"] else []
        rows.append((f"line {number}", [*cells, *box]))
    return from_rows(rows)


def _spaced(line: str) -> list[str]:
    """The cells of `add  no`, `add = no` or `add (not supported)`, or of a spaced header."""
    name, *rest = re.split(r"\s*=\s*|:?\s+(?:[-\u2013]+\s+)?", line.strip(), maxsplit=1)
    return [name, *(cell.strip("()") for cell in rest)]


def _is_spaced_row(line: str) -> bool:
    name, *rest = _spaced(line)
    return any(map(_is_verdict, rest)) and name.lower() != "not"


def _without_schemas(line: str) -> str:
    return _SCHEMA.sub("", line) if len(line) < _MAX_LINE_LENGTH else line


def _from_name(cells: Sequence[str]) -> Sequence[str]:
    """Without a row's number, or the empty cell before a Markdown table's first bar."""
    return next((cells[n:] for n, cell in enumerate(cells) if cell and not cell.isdigit()), [])


def _is_verdict(cell: str) -> bool:
    return any(kind.fullmatch(cell) for kind in (_YES, _NO, _UNCLEAR))


def _is_value(cell: str) -> bool:
    """`supported` may be a verdict or a column's title, but `yes` is never a title."""
    return not SUPPORT_COLUMN.fullmatch(cell) and not cell.isdigit()
