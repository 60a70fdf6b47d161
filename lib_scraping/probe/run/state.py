"""Notices when a call changes the process in a way that would change later calls."""

from __future__ import annotations

import builtins
import contextlib
import gc
import os
import re
import signal
import sys
from collections.abc import Iterator
from typing import Any

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import attribute_of, last_part, resolve, root_of, text_of

# Flags with such names record that something has been set up, and alter no result.
_BOOKKEEPING = re.compile(
    r"warn|init|load|import|regist|cache|patch|install|^__|count|checked|(^|_)last_", re.I
)
_PRIVATE = re.compile(r"\.(_|python\b|src\b)")
_SMALL_DICT = 16
_SETTER = re.compile(r"(?:set|enable|disable|use)_(\w+)")
_SEEDED = re.compile(r"(rng|random)_state$")
"""What every call that draws a number changes, and what is set anew before each run."""
_GETTERS = ("{}", "get_{}", "is_{}_enabled", "is_{}", "{}_enabled")
_CONFIGURES = re.compile(
    r"(^|_)(set|enable|disable|use|(un|de)?register|reset|clear|config(ure)?|init(ialize)?|push|pop"
    r"|start|stop|shutdown|(un)?patch|(un)?install|(de)?activate|override|switch)(_|$)",
    re.IGNORECASE,
)


class StateChangedError(BaseException):
    """The worker can no longer be trusted. Not an `Exception`, so that no search handles it."""


def may_configure(name: str) -> bool:
    """Whether a function is named as if it changed the process, perhaps where nobody can see."""
    return bool(_CONFIGURES.search(last_part(name)))


def _getters_of(name: str) -> list[str]:
    """`get_x`, `is_x_enabled` and the like beside `set_x`, which tell of state kept anywhere."""
    owner, _, word = name.rpartition(".")
    setter = None if _SEEDED.search(word) else _SETTER.fullmatch(word)
    words = [form.format(setter[1]) for form in _GETTERS] if setter else []
    return [f"{owner}.{each}" for each in words if attribute_of(resolve(owner), each) is not None]


def _reading(getter: str) -> str | None:
    try:
        return re.sub(r"0x\w+", "", repr(resolve(getter)()))
    except Exception:
        return None


def _working_directory() -> str | None:
    try:
        return os.getcwd()  # noqa: PTH109
    except OSError:  # it has been deleted
        return None


def _settings() -> dict[str, object]:
    found: dict[str, object] = {
        "working directory": _working_directory(),
        "environment": dict(getattr(os.environ, "_data", os.environ)),
        "recursion limit": sys.getrecursionlimit(),
        "standard streams": [(s, getattr(s, "closed", 0)) for s in (sys.stdout, sys.stderr)],
        "tracing": (sys.gettrace(), sys.getprofile()),
        "garbage collection": gc.isenabled(),
        "alarm": signal.getitimer(signal.ITIMER_REAL)[0] > 0,
    }
    for framework in frameworks.loaded():
        found.update({f"{framework.name} {k}": v for k, v in framework.settings().items()})
    return found


class Watch:
    """Compares the process with how it was. An import may set things up, and is not held to it."""

    def __init__(self, library: str) -> None:
        self._roots = {root_of(library), *frameworks.BY_NAME, *sys.stdlib_module_names}
        self._copies: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}
        self._near: list[tuple[dict[str, Any], dict[str, Any]]] = []
        self._getters: list[str] = []
        self._home = ""
        self._settings: dict[str, object] = {}
        self._module_count = self._library_count = 0
        self._is_deferred = False
        self._rebase()

    def focus(self, target: str) -> None:
        """Watch a target's getters too, and the private names and small dicts of its module."""
        self._getters = _getters_of(target)
        self._home = text_of(resolve(target), "__module__")
        names = getattr(sys.modules.get(self._home), "__dict__", {})
        tables = [
            value
            for name, value in names.items()
            if type(value) is dict and len(value) <= _SMALL_DICT and not _BOOKKEEPING.search(name)
        ]
        self._near = [(table, dict(table)) for table in (names, vars(builtins), *tables)]
        self._rebase()

    def check(self) -> None:
        """Cheap enough for every try."""
        changed = [name for table, copy in self._near for name, _ in _rebound(table, copy)]
        now = self._read()
        if now != self._settings:
            differing = [name for name, was in self._settings.items() if now.get(name) != was]
            imported = len(sys.modules) != self._module_count
            changed += [name for name in differing if not (imported and name == "environment")]
        self._settings, self._module_count = now, len(sys.modules)
        if changed:
            raise StateChangedError(changed[0])

    @contextlib.contextmanager
    def checking_library_once(self) -> Iterator[None]:
        """After all of many calls, where it is enough to know that none has changed it."""
        self._is_deferred = True
        try:
            yield
        finally:
            self._is_deferred = False
        self.check_library()

    def check_library(self) -> None:
        """Look at the public names of whole packages, which takes milliseconds."""
        if self._is_deferred and len(sys.modules) == self._library_count:
            return
        imported = len(sys.modules) != self._library_count
        for module, (table, copy) in self._copies.items():
            for name, was in _rebound(table, copy):
                # The standard library keeps counters and caches in public names too.
                is_noise = root_of(module) in sys.stdlib_module_names and not callable(was)
                if not imported and not name.startswith("_") and not is_noise:
                    raise StateChangedError(f"{module}.{name}")
        self._rebase()

    def _read(self) -> dict[str, object]:
        readings = {f"{getter}()": _reading(getter) for getter in self._getters}
        return {**_settings(), **readings, "loaded modules": id(sys.modules.get(self._home))}

    def _rebase(self) -> None:
        self._settings, self._module_count = self._read(), len(sys.modules)
        if self._library_count != len(sys.modules):
            for name, module in list(sys.modules.items()):
                if (
                    name not in self._copies
                    and root_of(name) in self._roots
                    and not _PRIVATE.search(name)
                ):
                    table = getattr(module, "__dict__", {})
                    self._copies[name] = (table, dict(table))
        self._library_count = len(sys.modules)


_watches: list[Watch] = []


def prepare_watching(library: str) -> None:
    """Do once for all forks what each would do first in `watch`."""
    _watches[:] = [Watch(library)]


def watch(library: str, target: str) -> None:
    """Note how this process is before `target` is called, for `is_spoilt`."""
    _watches[:] = _watches or [Watch(library)]
    with contextlib.suppress(Exception):  # the call will tell why it cannot be had
        _watches[0].focus(target)


def is_spoilt(target: str) -> bool:
    try:
        _watches[0].check()
        _watches[0].check_library()
    except StateChangedError:
        return True
    return may_configure(target)


def _rebound(table: dict[str, Any], copy: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """The settings and functions in `table` that have changed, with their old values."""
    try:
        if table == copy:
            return
    except Exception:  # a tensor was replaced by another
        pass
    for name, was in copy.items():
        now = table.get(name)
        is_setting = type(was) in (bool, int, float, str)
        differs = (
            (type(now) is not type(was) or repr(now) != repr(was)) if is_setting else now is not was
        )
        is_lazy = issubclass(type(was), type(sys))
        matters = isinstance(name, str) and (is_setting or callable(was)) and not is_lazy
        if differs and matters and not _BOOKKEEPING.search(name):
            yield name, was
    copy.clear()
    copy.update(table)
