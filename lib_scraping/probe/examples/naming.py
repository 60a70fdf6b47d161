"""The dotted names of live objects: the library's public ones first, then anyone else's."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Sequence
from types import CodeType, ModuleType
from typing import Any

from everycall.lib_scraping.calls.names import attribute_of, text_of


class Names:
    """Imports nothing: a name is known once the example has loaded its module."""

    def __init__(self, public: Sequence[str], own_folder: str) -> None:
        self._unloaded, self._own_folder = list(public), own_folder
        self._module_count = 0
        self._public: dict[int, tuple[str, Any]] = {}
        self._written: dict[int, tuple[str, Any]] = {}
        self.functions: dict[int, tuple[Any, str | None]] = {}
        """By the `id` of its code, each public function, and each method with its attribute."""

    def refresh(self) -> None:
        if len(sys.modules) == self._module_count:
            return
        self._module_count, names, self._unloaded = len(sys.modules), self._unloaded, []
        for name in names:
            if (thing := _loaded(name)) is None:
                self._unloaded.append(name)
                continue
            self._public.setdefault(id(thing), (name, thing))
            bases = thing.__mro__[:-1] if isinstance(thing, type) else ()
            members: list[Any] = [member for base in bases for member in vars(base).items()]
            for attribute, function in members or [(None, thing)]:
                is_public = attribute in (None, "__init__", "__call__") or attribute[0] != "_"
                if is_public and (code := code_of(function)):
                    self.functions.setdefault(id(code), (function, attribute))

    def learn(self, thing: Any, written: str, scope: dict[str, Any]) -> None:
        """Examples write `tf.nn.relu`, where the function itself knows only a private module."""
        root, dot, rest = written.partition(".")
        if id(thing) not in self._written and isinstance(module := scope.get(root), ModuleType):
            path = module.__name__ + dot + rest
            if self._is_reachable(path, thing):
                self._written[id(thing)] = (path, thing)

    def public(self, thing: Any) -> str | None:
        return self._public.get(id(thing), (None,))[0]

    def of(self, thing: Any) -> str | None:
        if known := self._public.get(id(thing)) or self._written.get(id(thing)):
            return known[0]
        if isinstance(thing, ModuleType):
            return thing.__name__ if self._is_reachable(thing.__name__, thing) else None
        if not callable(thing):
            return None
        module = (text_of(thing, "__module__") or type(thing).__module__).split(".")
        words = (text_of(thing, "__name__"), text_of(thing, "__qualname__"))
        paths = (".".join([*module[:n], word]) for n in range(1, len(module) + 1) for word in words)
        path = next((path for path in paths if self._is_reachable(path, thing)), None)
        return path and path.removeprefix("builtins.")

    def _is_reachable(self, path: str, thing: Any) -> bool:
        """Whether a catalog's reader, who has no example files, finds it there."""
        file = text_of(sys.modules.get(path.partition(".")[0]), "__file__")
        is_private = path.startswith("_") or "._" in path or file.startswith(self._own_folder)
        owner, _, last = path.rpartition(".")
        found = attribute_of(_loaded(owner), last) if owner else sys.modules.get(path)
        return not is_private and found is thing


def code_of(function: Any) -> CodeType | None:
    """The code under any decorators."""
    try:
        code = inspect.unwrap(function).__code__
    except Exception:
        return None
    return code if isinstance(code, CodeType) else None


def _loaded(path: str) -> Any:
    owner, _, last = path.rpartition(".")
    found = getattr(_loaded(owner), "__dict__", {}).get(last) if owner else None
    return sys.modules.get(path) if found is None else found
