"""System-call filters, for what Landlock lets through: sockets, file metadata, new processes."""

import ctypes
import errno
import os
import struct
from typing import NamedTuple

from everycall.lib_scraping.probe.sandbox import kernel


class _Architecture(NamedTuple):
    audit_id: int
    seccomp: int
    clone: int
    socket: int
    connect: int
    socketpair: int
    forks: tuple[int, ...]
    outside: tuple[int, ...]
    """ptrace, process_vm_readv and _writev, add_key, request_key, keyctl, truncate."""
    metadata: tuple[int, ...]
    """The chmod, chown, utime and xattr families."""


_ARCHITECTURES = {
    "x86_64": _Architecture(
        audit_id=0xC000003E,
        seccomp=317,
        clone=56,
        socket=41,
        connect=42,
        socketpair=53,
        forks=(57, 58),
        outside=(101, 310, 311, 248, 249, 250, 76),
        metadata=(90, 91, 268, 92, 93, 94, 260, 132, 235, 261, 280, 188, 189, 190, 197, 198, 199),
    ),
    "aarch64": _Architecture(
        audit_id=0xC00000B7,
        seccomp=277,
        clone=220,
        socket=198,
        connect=203,
        socketpair=199,
        forks=(),
        outside=(117, 270, 271, 217, 218, 219, 45),
        metadata=(52, 53, 54, 55, 88, 5, 6, 7, 14, 15, 16),
    ),
}
_HERE = _ARCHITECTURES.get(os.uname().machine)

# Newer calls have one number everywhere.
_IO_URING_SETUP, _CLONE3 = 425, 435
_NEW_METADATA = (452, 463, 466, 469)  # fchmodat2, setxattrat, removexattrat, file_setattr

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT, _SECOND_ARGUMENT = 0, 4, 16, 24
_ALLOW, _ERRNO = 0x7FFF0000, 0x00050000
_DENY = _ERRNO | errno.EPERM
_X32_CALLS, _CLONE_THREAD, _SOCK_DGRAM, _AF_UNIX = 0x40000000, 0x10000, 2, 1

_Program = list[tuple[int, int, int, int]]


def deny_outside_world(may_listen: bool = False) -> bool:
    """No sockets, no reaching into other processes, and no change to any file's mode or times.

    With `may_listen`, there are local stream sockets, which can connect to nothing.
    """
    if _HERE is None:
        return False
    return _install(
        _HERE,
        _answer((*_HERE.outside, _HERE.connect, _IO_URING_SETUP), _DENY)
        + (_local_streams_only(_HERE.socket) if may_listen else _answer((_HERE.socket,), _DENY))
        # These report success and do nothing, so that copying a file in scratch still works.
        + _answer((*_HERE.metadata, *_NEW_METADATA), _ERRNO)
        # asyncio needs a stream pair; one end of a datagram pair could address any local socket.
        + _answer_by_flag(_HERE.socketpair, _SECOND_ARGUMENT, _SOCK_DGRAM, _DENY, _ALLOW),
    )


def deny_processes() -> bool:
    if _HERE is None:
        return False
    return _install(
        _HERE,
        _answer(_HERE.forks, _DENY)
        # A filter cannot read clone3's flags. Told that it is missing, libc falls back on clone.
        + _answer((_CLONE3,), _ERRNO | errno.ENOSYS)
        + _answer_by_flag(_HERE.clone, _FIRST_ARGUMENT, _CLONE_THREAD, _ALLOW, _DENY),
    )


def _answer(numbers: tuple[int, ...], verdict: int) -> _Program:
    return [step for n in numbers for step in ((_IF_EQUAL, 0, 1, n), (_RETURN, 0, 0, verdict))]


def _answer_by_flag(number: int, argument: int, flag: int, if_set: int, if_clear: int) -> _Program:
    return [
        (_IF_EQUAL, 0, 4, number),
        (_LOAD, 0, 0, argument),
        (_IF_ANY_BIT, 0, 1, flag),
        (_RETURN, 0, 0, if_set),
        (_RETURN, 0, 0, if_clear),
    ]


def _local_streams_only(number: int) -> _Program:
    return [
        (_IF_EQUAL, 0, 6, number),
        (_LOAD, 0, 0, _FIRST_ARGUMENT),
        (_IF_EQUAL, 0, 2, _AF_UNIX),
        (_LOAD, 0, 0, _SECOND_ARGUMENT),
        (_IF_ANY_BIT, 0, 1, _SOCK_DGRAM),
        (_RETURN, 0, 0, _DENY),
        (_RETURN, 0, 0, _ALLOW),
    ]


def _install(architecture: _Architecture, rules: _Program) -> bool:
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 1, 0, architecture.audit_id),
        (_RETURN, 0, 0, _DENY),
        (_LOAD, 0, 0, _NUMBER),
        (_IF_AT_LEAST, 0, 1, _X32_CALLS),
        (_RETURN, 0, 0, _DENY),
        *rules,
        (_RETURN, 0, 0, _ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    header = struct.pack("HP", len(program), ctypes.addressof(code))
    set_filter = every_thread = 1
    return kernel.call("syscall", architecture.seccomp, set_filter, every_thread, header) == 0
