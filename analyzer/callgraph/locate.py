"""From `--lib` or `--ext` to the modules that an engine starts from."""

import difflib
import sys
from dataclasses import dataclass
from pathlib import Path

from everycall.analyzer.callgraph import probe
from everycall.analyzer.callgraph.settings import Settings
from everycall.analyzer.callgraph.sources import (
    Patterns,
    Source,
    SourceError,
    Sources,
    parse,
    read_source,
)
from everycall.lib_scraping.errors import InputError

_TESTS = ("tests", "test_*.py", "*_test.py", "conftest.py")
# TrainCheck's short names. Anything else is never looked for in torch unless it is missing, but
# these must not be installed from an index, where they are other people's packages.
_TORCH_PARTS = frozenset({
    "amp", "autograd", "cuda", "distributed", "distributions", "fx", "jit", "linalg", "nn", "optim",
    "utils",
})  # fmt: skip
_PROBE_SECONDS = 60


@dataclass(frozen=True)
class Codebase:
    """A library or script: where its imports are found, and the modules to start from."""

    name: str
    sources: Sources
    start: list[Source]


def locate(settings: Settings) -> Codebase:
    if (settings.lib is None) == (settings.ext is None):
        raise InputError("Give one of --lib NAME and --ext SCRIPT.")
    if settings.ext is not None:
        return _script(settings.ext, settings)
    return _library((settings.lib or "").strip(), settings)


def _script(script: Path, settings: Settings) -> Codebase:
    if not script.is_file():
        mend = "For a folder, use --lib." if script.is_dir() else "Check the path."
        raise InputError(f"{script} is not a file. {mend}")
    try:
        parse(read_source(script))
    except SourceError as error:
        raise InputError(f"Cannot analyze {script}: {error}.") from None
    script = script.resolve()
    follow = Patterns(settings.include_modules, settings.include_paths)
    sources = Sources(
        [script.parent, *_search_path(settings.python, None, settings)],
        home=script.parent,
        follow=follow if any(follow) else Patterns(("*",)),
        skip=Patterns(settings.exclude_modules, settings.exclude_paths),
    )
    return Codebase(script.stem, sources, [sources.add_script(script)])


def _library(name: str, settings: Settings) -> Codebase:
    if local := _local_package(name):
        root, name = local
        roots = [root, *_search_path(settings.python, None, settings)]
    elif all(part.isidentifier() for part in name.split(".")):
        name, roots = _installed(name, settings)
    else:
        raise InputError(f"{name!r} is neither a module's name nor a folder.")
    tests = () if settings.with_tests or "tests" in name.split(".") else _TESTS
    sources = Sources(
        roots,
        library=name,
        follow=Patterns(settings.include_modules, settings.include_paths),
        skip=Patterns(settings.exclude_modules, (*settings.exclude_paths, *tests)),
    )
    top = sources.find(name)
    if top is None:
        raise InputError(_not_found(name, sources))
    start = list(sources.walk(top))
    if not any(source.file for source in start):
        raise InputError(f"{name} has no Python source, or all of it is excluded.")
    return Codebase(name, sources, start)


def _local_package(name: str) -> tuple[Path, str] | None:
    """The import root and dotted name of a path, or of a package in the working directory."""
    is_path = "/" in name or name in (".", "..") or name.endswith(".py")
    path = Path(name) if is_path else Path(name.partition(".")[0])
    if not (path.exists() if is_path else name and (path / "__init__.py").is_file()):
        return None
    if not is_path:
        return Path.cwd(), name
    path = path.resolve()
    root = path.parent
    while (root / "__init__.py").is_file():
        root = root.parent
    return root, ".".join(path.relative_to(root).parts).removesuffix(".py")


def _installed(name: str, settings: Settings) -> tuple[str, list[Path]]:
    package = name.partition(".")[0]
    if package in sys.stdlib_module_names:
        return name, _search_path(settings.python, None, settings)
    from everycall.lib_scraping.environments import interpreter_for

    is_short = package in _TORCH_PARTS and not Sources(_search_path(None, package, settings)).find(
        package
    )
    python = interpreter_for(
        "torch" if is_short else name, out=settings.out, python=settings.python
    )
    sources = Sources(_search_path(python, package, settings))
    if not sources.find(package) and (is_short or sources.find(f"torch.{package}")):
        name = f"torch.{name}"
    return name, list(sources.roots)


def _search_path(python: Path | None, package: str | None, settings: Settings) -> list[Path]:
    if python is None or python == Path(sys.executable):
        return list(map(Path, probe.search_path(package)))
    from everycall.lib_scraping.environments import interpreter_for
    from everycall.lib_scraping.workers import Probe, Worker

    checked = interpreter_for("", out=settings.out, python=python)
    with Probe(checked) as running, Worker(running, _PROBE_SECONDS) as worker:
        return list(map(Path, worker.call(probe.search_path, package)))


def _not_found(name: str, sources: Sources) -> str:
    parent, _, last = name.rpartition(".")
    while parent and not sources.find(parent):
        parent, _, last = parent.rpartition(".")
    package = sources.find(parent) if parent else None
    if package is None:
        return f"Found no source of {last} in this interpreter. Choose another with --python."
    close = difflib.get_close_matches(last, sources.children(package), 1)
    mend = (
        f"Did you mean {parent}.{close[0]}?" if close else f"Try --lib {parent} --function {name}."
    )
    return f"{parent} has no module {last}. {mend}"
