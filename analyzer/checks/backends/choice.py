"""The backends that `--under` can name."""

import difflib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from everycall.analyzer.checks.model import EAGER
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import user_path
from everycall.lib_scraping.frameworks import ADAPTERS
from everycall.lib_scraping.frameworks.base import Abilities

BUILT_IN = {adapter.name: adapter.backends for adapter in ADAPTERS if adapter.backends}
"""By framework. The first of each is the default."""
NAMES = {EAGER, *(name for names in BUILT_IN.values() for name in names)}

_DOTTED = r"[^\W\d]\w*(\.[^\W\d]\w*)*"


@dataclass(frozen=True)
class Compiler:
    """A user's `module:function`."""

    module: str
    function: str
    folder: Path | None
    """Where the module is, unless the library's environment has it."""
    operator: str = ""
    """The one that it is a kernel for, if it is no compiler."""


@dataclass(frozen=True)
class Backend:
    name: str
    compiler: Compiler | None = None

    def takes(self, framework: str | None) -> bool:
        is_for_all = bool(self.compiler) or self.name == EAGER
        return is_for_all or self.name in BUILT_IN.get(framework or "", ())

    def abilities(self, framework: str) -> Abilities:
        return BUILT_IN.get(framework, {}).get(self.name, Abilities())


def choose_backends(
    names: Iterable[str], frameworks: Collection[str], has_device: bool = False
) -> list[Backend]:
    """Each of `names` may list several, with commas. None at all means each framework's default."""
    wanted = [name.strip() for listed in names for name in listed.split(",") if name.strip()]
    suitable = [list(BUILT_IN[framework]) for framework in frameworks if framework in BUILT_IN]
    usual = [EAGER] if has_device else [names[0] for names in suitable]
    backends = [_backend(name) for name in wanted or usual]
    choices = ", ".join(dict.fromkeys(name for names in suitable for name in names))
    own = "a compiler of your own as module:function"
    hint = f"Choose from {choices}, or name {own}." if choices else f"Name {own}."
    if not backends:
        raise InputError(f"These calls use no framework that has a built-in backend. {hint}")
    for backend in backends:
        if backend.name == EAGER and not has_device:
            raise InputError(
                f"eager is what backends are held against, unless with --device. {hint}"
            )
        if not backend.compiler and not any(map(backend.takes, frameworks)):
            raise InputError(f"{_why_not(backend.name)} {hint}")
    return list(dict.fromkeys(backends))


def _why_not(name: str) -> str:
    if owners := [framework for framework, names in BUILT_IN.items() if name in names]:
        return f"{name} is a backend of {' and '.join(owners)}, which these calls do not use."
    close = difflib.get_close_matches(name, [n for names in BUILT_IN.values() for n in names], n=1)
    return f"There is no backend {name}{f' (did you mean {close[0]}?)' if close else ''}."


def _backend(name: str) -> Backend:
    kernel = re.fullmatch(r"(?:torch\.ops\.|(?:jax\.)?lax\.)?(\w[\w.:]*)=(.*)", name)
    place, colon, function = (kernel[2] if kernel else name).rpartition(":")
    if not colon and not kernel:
        return Backend(name.lower())
    folder: Path | None
    if place.endswith(".py"):
        file = user_path(place)
        if not file.is_file():
            raise InputError(f"There is no file {file}.")
        module, folder = file.stem, file.absolute().parent
    else:
        is_here = Path(f"{root_of(place)}.py").is_file() or any(Path(root_of(place)).glob("*.py"))
        module, folder = place, Path.cwd() if is_here else None
    if not re.fullmatch(_DOTTED, module) or not re.fullmatch(_DOTTED, function):
        raise InputError(f"{name} is not module:function, with names that Python can import.")
    operator = kernel[1].replace("::", ".") if kernel else ""
    return Backend(name, Compiler(module, function, folder, operator))
