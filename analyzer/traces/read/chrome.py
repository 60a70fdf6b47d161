"""Reads Chrome's trace format a piece at a time, so that a large file is never in memory whole.

Each piece is cut where an event seems to begin and decoded in one call, which succeeds only if the
cut was right and the JSON is sound. Otherwise it is repaired, and at worst read event by event.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec
from msgspec import Raw, Struct, field

from everycall.analyzer.traces.read import stream
from everycall.analyzer.traces.read.repair import repair
from everycall.lib_scraping.errors import InputError

MAX_EVENT_BYTES = 16 << 20
MAX_HEADER_BYTES = 64 << 20
_MAX_NESTING = 32


class EventArgs(Struct, gc=False):
    """The few of an event's `args` that are used. The rest are skipped without being built."""

    correlation: int | str | None = None
    sequence: int | None = field(default=None, name="Sequence number")
    step_num: int | str | None = None
    name: Raw = Raw()
    shapes: Raw = field(default=Raw(), name="Input Dims")
    types: Raw = field(default=Raw(), name="Input type")
    elements: Raw = field(default=Raw(), name="In msg nelems")
    dtype: Raw = Raw()
    group_name: Raw = field(default=Raw(), name="Process Group Name")
    group_ranks: Raw = field(default=Raw(), name="Process Group Ranks")


class Event(Struct, gc=False):
    ph: str = ""
    cat: str | None = None
    name: str = ""
    pid: int | str | None = None
    tid: int | str | None = None
    ts: float | None = None
    dur: float | None = None
    args: EventArgs | None = None


def _object(depth: int) -> bytes:
    inner = b"|" + _object(depth - 1) if depth else b""
    return rb'\{(?:[^"{}]++|"(?:[^"\\]++|\\.)*+"' + inner + rb")*+\}"


_OBJECT = re.compile(_object(_MAX_NESTING), re.DOTALL)
_BARE_LIST = re.compile(rb"\s{0,4096}\[(?=\s*[{\]])")
_NAMED_LIST = re.compile(rb'"traceEvents"\s*:\s*\[')
_START = re.compile(rb'\{\s*"[a-z_]+"\s*:')
_BETWEEN_EVENTS = re.compile(rb"\}\s*,\s*" + _START.pattern)
_SEPARATOR = re.compile(rb"[\s,]*")
_DISTRIBUTED = rb'"distributedInfo"\s*:\s*\{(?:[^{}]|\{[^{}]*\})*?"%b"\s*:\s*(\d{1,9})'
_RANK, _WORLD_SIZE = re.compile(_DISTRIBUTED % b"rank"), re.compile(_DISTRIBUTED % b"world_size")
_MACHINE = re.compile(rb'"host_name"\s*:\s*"([\w.-]{1,255})"')

_EVENTS = msgspec.json.Decoder(list[Event], strict=False)
_EVENT = msgspec.json.Decoder(Event, strict=False)
_MEMBERS = msgspec.json.Decoder(dict[str, Raw])
_UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class EventReader:
    """Iterating gives a file's events in batches. Its attributes are final only after that.

    A file that is no trace, or is past a limit, raises `InputError`.
    """

    def __init__(self, path: Path, progress: stream.OnProgress | None = None) -> None:
        self.rank: int | None = None
        self.world_size: int | None = None
        self.machine: str | None = None
        self.complete = False
        self._warnings: set[str] = set()
        self._pieces = stream.pieces(path, self._warnings, progress)
        self._faults: set[str] = set()
        self._skipped = 0

    @property
    def warnings(self) -> list[str]:
        warnings = sorted(self._warnings)
        if self._faults:
            warnings.append(f"Invalid JSON was repaired: {', '.join(sorted(self._faults))}.")
        if self._skipped:
            warnings.append(f"Events that could not be read were left out: {self._skipped}.")
        if not self.complete:
            warnings.append("The file is cut short; the figures cover only the events that it has.")
        return warnings

    def __iter__(self) -> Iterator[list[Event]]:
        pending, left_over = bytearray(), 0
        for piece in chain([self._skip_header()], self._pieces):
            pending += piece
            # Waiting for twice as much keeps the time linear when one event spans many pieces.
            if len(pending) < 2 * left_over:
                continue
            end = _last_cut(pending)
            events, pending[:end] = self._decode(bytes(pending[:end]))
            yield events
            left_over = len(pending)
            if self.complete:
                break
            if left_over > MAX_EVENT_BYTES:
                raise InputError(f"An event is over the limit of {MAX_EVENT_BYTES >> 20} MiB.")
        else:
            events, pending[:] = self._decode(bytes(pending))
            yield events
        self._note_metadata(bytes(pending))

    def _skip_header(self) -> bytes:
        header = bytearray()
        for piece in self._pieces:
            searched = max(0, len(header) - 100)
            header += piece
            if opening := _BARE_LIST.match(header) or _NAMED_LIST.search(header, searched):
                self._note_metadata(bytes(header[: opening.start()]))
                return bytes(header[opening.end() :])
            if len(header) > MAX_HEADER_BYTES:
                raise InputError(
                    f'It has no "traceEvents" within the limit of {MAX_HEADER_BYTES >> 20} MiB.'
                )
        if self._warnings:
            raise InputError("Its gzip data is cut short or damaged before the first event.")
        if not header.strip():
            raise InputError("It is empty.")
        raise InputError('It is not a Chrome trace: JSON with a list of "traceEvents".')

    def _note_metadata(self, metadata: bytes) -> None:
        if match := _RANK.search(metadata):
            self.rank = int(match[1])
        if match := _WORLD_SIZE.search(metadata):
            self.world_size = int(match[1])
        if match := _MACHINE.search(metadata):
            self.machine = match[1].decode()

    def _decode(self, data: bytes) -> tuple[list[Event], bytes]:
        """The whole events, and what follows them: half an event, or the end of the list."""
        data = data.lstrip(b", \t\r\n")
        with suppress(*_UNDECODABLE):
            return _EVENTS.decode(b"[%b]" % data), b""
        data, faults = repair(data)
        self._faults |= faults
        with suppress(*_UNDECODABLE):
            return _EVENTS.decode(b"[%b]" % data), b""
        return self._decode_each(data)

    def _decode_each(self, data: bytes) -> tuple[list[Event], bytes]:
        events, position = [], 0
        while separator := _SEPARATOR.match(data, position):
            position = separator.end()
            if data.startswith(b"]", position):
                self.complete = True
                break
            match = _OBJECT.match(data, position)
            with suppress(*_UNDECODABLE):
                if match:
                    events.append(_event(match[0]))
                    position = match.end()
                    continue
            # An event that was never closed seems to hold those after it, so look inside it too.
            if following := _next_event(data, position + 1):
                position = following.start()
            elif match:
                position = match.end()
            else:
                break
            self._skipped += 1
        return events, data[position:]


def _event(data: bytes) -> Event:
    try:
        return _EVENT.decode(data)
    except msgspec.ValidationError:
        # An argument of the wrong type costs the event its arguments, and not its time.
        return _EVENT.decode(msgspec.json.encode({**_MEMBERS.decode(data), "args": None}))


def _last_cut(data: bytearray) -> int:
    """Where the last whole event seems to end."""
    for reach in (1 << 11, len(data)):
        if cuts := list(_BETWEEN_EVENTS.finditer(data, max(0, len(data) - reach))):
            return cuts[-1].start() + 1
    # So long a stretch without a cut may be what follows the list.
    return len(data) if len(data) > MAX_EVENT_BYTES else 0


def _next_event(data: bytes, position: int) -> re.Match[bytes] | None:
    objects = (_OBJECT.match(data, brace.start()) for brace in _START.finditer(data, position))
    events = (found for found in objects if found and b'"ph"' in found[0] and b'"ts"' in found[0])
    return next(events, None)
