"""Lists a library's public functions, classes and methods, each once, under its public path."""

from __future__ import annotations

import inspect
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.names import (
    attribute_of,
    is_within,
    last_part,
    resolve,
    root_of,
    text_of,
)
from everycall.lib_scraping.probe.discover import identity, incidental
from everycall.lib_scraping.probe.discover.incidental import exports_of, source_of
from everycall.lib_scraping.probe.discover.index import Index, build_index
from everycall.lib_scraping.probe.discover.walk import Walk
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.messages import Kind, PublicCallable, kind_of
from everycall.lib_scraping.probe.run.scope import star_import


class _Path(NamedTuple):
    """One way to an object. The least is its name."""

    unreadable: bool
    """Its module's `__all__` is wrong, so that a reader's star import would fail."""
    incidental: bool
    """The module merely imports it for its own use."""
    depth: int
    renamed: bool
    length: int
    name: str
    assigned: bool
    """Its module binds it in a statement of its own, as in `conv = documented(torch.conv)`."""


@dataclass(frozen=True)
class Listing:
    callables: list[PublicCallable]
    missing: dict[str, str]
    """The names that were asked for and lead to no callable, each with the error."""
    unimportable: dict[str, str]
    frameworks: list[str]
    """Those that the library seems to use, now that all of it is imported."""
    slow_imports: list[str]
    """What listing the library has imported, and many of its calls will too."""
    index: Index
    incidental: dict[str, str]
    """The callables that are not the library's own API, each with why."""

    def incidental_but(self, names: Sequence[str]) -> dict[str, str]:
        """What a user asks for by name is API enough."""
        wanted = set(names)
        asked = {name for name, _, aliases in self.callables if wanted & {name, *aliases}}
        return {name: why for name, why in self.incidental.items() if name not in asked}


def discover(library: str, names: Sequence[str] | None, fatal: dict[str, str]) -> Listing:
    """The targets in `library`, or only `names`, and what a search must know about the library.

    `fatal` holds the modules and attributes that have killed an earlier worker, with how.
    """
    walk = Walk(library, fatal)
    objects: dict[int, Any] = {}
    paths: dict[int, list[_Path]] = defaultdict(list)
    modules: dict[str, ModuleType] = {}
    for owner, module, members in walk.modules(names):
        modules[owner] = module
        for attribute, member in members.items():
            if _is_callable(member) and _belongs(member, attribute, module, root_of(library)):
                objects[id(member)] = member
                paths[id(member)].append(_path(owner, attribute, member, module))

    targets, imported = [], set()
    for key, found in paths.items():
        if inside := sorted(path for path in found if is_within(path.name, library)):
            aliases = {p.name for p in found if not p.incidental or p.assigned} - {inside[0].name}
            targets.append(_Member(inside[0].name, objects[key], aliases))
            places = (path.name.rpartition(".") for path in inside)
            if all(incidental.is_only_imported(objects[key], a, modules[m]) for m, _, a in places):
                imported.add(inside[0].name)
    targets.sort(key=lambda target: (target.name.count("."), target.name))
    targets += _methods(targets, lambda target: _is_alias(target, library, modules))
    things = {target.name: target.thing for target in targets}
    missing: dict[str, str] = {}
    if names is not None:
        targets = _only(names, targets, missing, fatal)
    public = {min(found).name: objects[key] for key, found in paths.items()}
    return Listing(
        sorted(PublicCallable(t.name, t.kind, tuple(sorted(t.aliases))) for t in targets),
        missing,
        walk.unimportable,
        identity.frameworks_of(sys.modules[root_of(library)]),
        [m for f in frameworks.loaded() for m in f.slow_imports if m in sys.modules],
        build_index(public),
        {t.name: why for t in targets if (why := incidental.why(t.name, things, imported))},
    )


class _Member:
    def __init__(self, name: str, thing: Any, aliases: set[str], is_method: bool = False) -> None:
        self.name, self.thing, self.aliases = name, thing, aliases
        self.kind: Kind = "method" if is_method else kind_of(thing)


def _is_callable(member: object) -> bool:
    """Type aliases can be called too, but are no API."""
    kind = type(member)
    is_typing = root_of(kind.__module__ or "") in ("typing", "typing_extensions")
    is_alias = (is_typing and not isinstance(member, type)) or "GenericAlias" in kind.__name__
    return callable(member) and not is_alias and not issubclass(type(member), ModuleType)


def _belongs(member: object, attribute: str, module: ModuleType, root: str) -> bool:
    """Another package's object counts only where the library exports it on purpose."""
    if isinstance(member, partial):
        return True
    home = text_of(member, "__module__") or type(member).__module__ or ""
    if _is_own(home, root) or _is_own(home, root_of(module.__name__)) or _lies_in(module, home):
        return True
    if not any(value is member for value in (*_members_at(home), *_members_at("types"))):
        return True  # made by another package's decorator, and found nowhere else
    is_standard = root_of(home) in sys.stdlib_module_names
    return not is_standard and (attribute in exports_of(module) or attribute in _reexports(module))


@cache
def _reexports(module: ModuleType) -> set[str]:
    """`from m import x as x` is the typing convention for publishing `x`."""
    return set(re.findall(r"\b(\w+) as \1\b", source_of(module)))


def _is_own(module: str, root: str) -> bool:
    """`jaxlib` is part of `jax`, and `_yaml` of `yaml`."""
    return root_of(module).strip("_") in (root, f"{root}lib")


def _lies_in(module: ModuleType, home: str) -> bool:
    """`tensorflow.keras.losses` is a file of the package `keras`, under another name."""
    folders = getattr(sys.modules.get(root_of(home)), "__dict__", {}).get("__path__") or ()
    return any(Path(text_of(module, "__file__")).is_relative_to(folder) for folder in folders)


def _members_at(module: str) -> list[object]:
    return list(getattr(sys.modules.get(module), "__dict__", {}).values())


def _path(owner: str, attribute: str, member: object, module: ModuleType) -> _Path:
    home = text_of(member, "__module__")
    # A module that takes from a private one, or from C, is where that thing is published.
    is_home = home == module.__name__ or any(part.startswith("_") for part in home.split("."))
    deliberate = is_home or "__path__" in vars(module) or attribute in exports_of(module)
    name = f"{owner}.{attribute}"
    renamed = attribute != text_of(member, "__name__")
    assigned = not deliberate and f"\n{attribute} = " in source_of(module)
    unreadable = _is_unreadable(owner, module)
    return _Path(unreadable, not deliberate, name.count("."), renamed, len(name), name, assigned)


@cache
def _is_unreadable(owner: str, module: ModuleType) -> bool:
    try:
        if any(name not in vars(module) for name in exports_of(module)):
            star_import(owner)
    except (Exception, SystemExit):
        return True
    return False


def _is_alias(target: _Member, library: str, modules: Mapping[str, ModuleType]) -> bool:
    """Whether a class is the API of another public module, as `Tensor` is in `torch.special`."""
    home, root = text_of(target.thing, "__module__"), root_of(library)
    if is_within(home, library) or not any(each is target.thing for each in _members_at(home)):
        return False
    if root_of(home).strip("_").startswith(root):  # `lib_core` is the native half of `lib`
        return home in modules
    return not _lies_in(modules[target.name.rpartition(".")[0]], home)


def _methods(targets: Sequence[_Member], is_alias: Callable[[_Member], bool]) -> list[_Member]:
    """A method is listed under the class that defines it, or the first public one to inherit it."""
    classes = [target for target in targets if target.kind == "class"]
    public = {id(target.thing) for target in classes}
    found = []
    for order, target in enumerate(classes):
        mark(target.name)
        for attribute, raw in () if is_alias(target) else _own_methods(target, public):
            found.append((_is_borrowed(raw, target.thing), order, attribute, raw))
    methods: dict[int, _Member] = {}
    for _, order, attribute, raw in sorted(found, key=lambda item: item[:3]):
        owner = classes[order].name
        if id(raw) not in methods:
            methods[id(raw)] = _Member(f"{owner}.{attribute}", raw, set(), is_method=True)
        elif methods[id(raw)].name.startswith(f"{owner}."):
            methods[id(raw)].aliases.add(f"{owner}.{attribute}")
    return list(methods.values())


def _is_borrowed(method: object, cls: type) -> bool:
    """`torch.FloatTensor` holds copies of `torch.Tensor`'s methods, and does not derive from it."""
    written_in = text_of(method, "__qualname__").rpartition(".")[0]
    return all(base.__qualname__ != written_in for base in cls.__mro__)


def _own_methods(target: _Member, public: set[int]) -> Iterator[tuple[str, object]]:
    cls, hidden = target.thing, set()
    roots = {root_of(target.name), root_of(text_of(cls, "__module__"))} - sys.stdlib_module_names
    listed_elsewhere = {id(b) for p in cls.__mro__[1:] if id(p) in public for b in p.__mro__}
    for base in cls.__mro__:
        is_own = any(_is_own(text_of(base, "__module__"), root) for root in roots) or base is cls
        for attribute, raw in sorted(vars(base).items(), key=lambda item: str(item[0])):
            if is_own and id(base) not in listed_elsewhere and attribute not in hidden:
                is_routine = inspect.isroutine(raw) and callable(attribute_of(cls, attribute))
                if is_routine and not attribute.startswith("_"):
                    yield attribute, raw
            hidden.add(attribute)


def _only(
    names: Sequence[str], targets: list[_Member], missing: dict[str, str], fatal: dict[str, str]
) -> list[_Member]:
    """The targets behind the names that a user asked for, whether or not the walk met them."""
    by_name = {name: target for target in targets for name in (*target.aliases, target.name)}
    by_object = {id(target.thing): target for target in targets}
    chosen: dict[str, _Member] = {}
    for name in names:
        if not (target := by_name.get(name)):
            mark(name)
            try:
                if name in fatal:
                    raise ImportError(fatal[name])
                thing, owner = resolve(name), resolve(name.rpartition(".")[0] or name)
                if not _is_callable(thing):
                    raise TypeError(f"{last_part(name)} cannot be called")
            except (Exception, SystemExit) as error:
                missing[name] = f"{type(error).__name__}: {error}"
                continue
            is_method = isinstance(owner, type)
            target = None if is_method else by_object.get(id(thing))
            if target:
                target.aliases.add(name)
            else:
                target = by_object[id(thing)] = _Member(name, thing, set(), is_method)
        chosen[target.name] = target
    return list(chosen.values())
