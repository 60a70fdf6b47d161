"""The process that imports a library once, and the workers that are forked from it."""

import base64
import contextlib
import dataclasses
import gc
import importlib.util
import json
import os
import pickle
import signal
import socket
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.probe import sandbox
from everycall.lib_scraping.probe.host.channel import Channel, mark, mark_in
from everycall.lib_scraping.probe.sandbox import kernel

_OBJECTS_BETWEEN_COLLECTIONS = 10_000
"""Tracing and compiling make many that live on, and Python's own 700 would visit them often."""

_channel: Channel
_protections: list[str]


def serve(channel: int, mark_file: int, protections: list[str]) -> NoReturn:
    """Answer calls until the tool hangs up."""
    global _channel, _protections
    _channel, _protections = Channel(socket.socket(fileno=channel)), protections
    _channel.connection.set_inheritable(False)
    mark_in(mark_file)
    # Silenced, not filtered out: a filter would also hide the errors that `warn` itself raises.
    warnings.showwarning = lambda *_, **__: None
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    pid = os.getpid()
    with contextlib.suppress(EOFError, OSError):
        while True:
            reply = _answer(_channel.receive())
            if os.getpid() != pid:  # the called code forked, and its copy came back here
                break
            _channel.send(reply)
    os._exit(0)


# CPython maps a piece of memory whenever its calls outgrow the last one, and unmaps it on their
# return. That is an eighth of a compiler's time. The piece for so large a frame has room to spare.
serve.__code__ = serve.__code__.replace(co_stacksize=2**17)


def _answer(request: bytes) -> bytes:
    mark("")
    try:
        call = pickle.loads(request)
        return json.dumps({"result": call()}, default=_plain).encode()
    except BaseException as error:
        summary = "".join(traceback.format_exception_only(type(error), error)).strip()
        return json.dumps({"error": summary, "traceback": traceback.format_exc()}).encode()


def _plain(message: Any) -> object:
    if isinstance(message, bytes):
        return base64.b64encode(message).decode()
    return {field.name: getattr(message, field.name) for field in dataclasses.fields(message)}


def protections() -> list[str]:
    return _protections


def installed(packages: Sequence[str]) -> list[str]:
    return [name for name in packages if importlib.util.find_spec(name)]


def preload(module: str) -> bool:
    """Import a module, and say whether a fork of this process can still be trusted to work."""
    gc.disable()  # a framework's import spends a fifth of its time in fruitless collections
    try:
        importlib.import_module(module)
        if "numpy" in sys.modules:  # it waits for the first seed, which each worker would set
            importlib.import_module("numpy.random")
    finally:
        gc.freeze()
        gc.enable()
    for framework in frameworks.loaded():
        framework.check_version()
    threads_would_be_lost = any(not thread.daemon for thread in threading.enumerate()[1:])
    return not threads_would_be_lost and not any(f.has_computed() for f in frameworks.loaded())


def fork(folder: str, memory: int, variables: dict[str, str]) -> int:
    """Start a worker."""

    def enter() -> None:
        os.environ.update(variables)
        sandbox.enter_worker(Path(folder), memory)

    return _serve_in_a_fork(enter)


def branch(added: dict[str, str], removed: list[str]) -> int:
    """Start another fork server, with other environment variables."""

    def enter() -> None:
        kernel.die_with_parent()
        os.environ.update(added)
        for name in removed:
            os.environ.pop(name, None)

    return _serve_in_a_fork(enter)


def _serve_in_a_fork(enter: Callable[[], None]) -> int:
    """On the channel, mark file and log that came with this request."""
    channel, mark_file, log = _channel.descriptors
    gc.freeze()  # or a worker's collections would copy every page that it shares with this process
    if pid := os.fork():
        for descriptor in _channel.descriptors:
            os.close(descriptor)
        return pid
    try:
        _channel.connection.close()
        os.setpgid(0, 0)
        os.dup2(log, sys.stderr.fileno())
        os.close(log)
        enter()
        serve(channel, mark_file, _protections)
    finally:
        os._exit(1)


def reap(pid: int) -> int:
    """End a worker and all that it started. Returns its exit code, negative for a signal."""
    for kill in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            kill(pid, signal.SIGKILL)
    try:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except ChildProcessError:  # the library told the kernel to reap children itself
        return -signal.SIGKILL
