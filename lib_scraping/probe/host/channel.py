"""What the tool and a probe say to each other, and a mark of the step under way.

A request is a pickled call. A reply is JSON, because the tool does not trust a probe.
"""

import mmap
import os
import socket
import struct
from collections.abc import Sequence

MAX_MESSAGE_BYTES = 1 << 30
MARK_BYTES = 1 << 16

_LENGTH = struct.Struct("!I")
_MARK_HEADER = struct.Struct("!QI")  # how many steps have begun; the length of the last one's text


class Channel:
    """One end of a socket pair. `receive` raises `EOFError` when the other end is gone."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.descriptors: list[int] = []
        """The open files that came with the last message."""

    def send(self, body: bytes, descriptors: Sequence[int] = ()) -> None:
        socket.send_fds(self.connection, [_LENGTH.pack(len(body))], descriptors)
        self.connection.sendall(body)

    def receive(self) -> bytes:
        head, self.descriptors, _, _ = socket.recv_fds(self.connection, _LENGTH.size, 4)
        (length,) = _LENGTH.unpack(head + self._read(_LENGTH.size - len(head)))
        if length > MAX_MESSAGE_BYTES:
            raise EOFError
        return self._read(length)

    def _read(self, size: int) -> bytes:
        data = bytearray()
        while len(data) < size:
            if not (chunk := self.connection.recv(min(size - len(data), 1 << 20))):
                raise EOFError
            data += chunk
        return bytes(data)


_mark: mmap.mmap | None = None


def mark_in(descriptor: int) -> None:
    """Keep this process's marks in a file that the tool holds open too."""
    global _mark
    _mark = mmap.mmap(descriptor, MARK_BYTES)
    os.close(descriptor)


def mark(step: str) -> None:
    """Begin a step. Its time limit starts now, and it is blamed if the process dies."""
    if _mark is not None:
        text = step.encode(errors="replace")[: MARK_BYTES - _MARK_HEADER.size]
        count, _ = _MARK_HEADER.unpack_from(_mark)
        _mark[: _MARK_HEADER.size + len(text)] = _MARK_HEADER.pack(count + 1, len(text)) + text


def last_mark() -> str:
    if _mark is None:
        return ""
    _, length = _MARK_HEADER.unpack_from(_mark)
    return _mark[_MARK_HEADER.size : _MARK_HEADER.size + length].decode(errors="replace")


def read_mark(descriptor: int) -> tuple[int, str]:
    """How many steps a probe has begun, and the last of them."""
    count, length = _MARK_HEADER.unpack(os.pread(descriptor, _MARK_HEADER.size, 0))
    text = os.pread(descriptor, min(length, MARK_BYTES), _MARK_HEADER.size)
    return count, text.decode(errors="replace")
