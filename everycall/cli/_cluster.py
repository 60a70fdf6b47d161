"""`--cluster`: turns the running command into one for shards, and merges what they give."""

import importlib
import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import msgspec

from everycall.analyzer.checks.findings.shards import merge_all
from everycall.analyzer.checks.findings.verdict import Verdict, joined
from everycall.cli._progress import Meter
from everycall.lib_scraping import cluster
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.catalog import Catalog
from everycall.lib_scraping.catalog.jobs import find_catalog
from everycall.lib_scraping.environments import checkouts, environment_for, known
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import replace_files
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.on_demand import provide
from everycall.lib_scraping.scraper import naming
from everycall.lib_scraping.workers.session import Settings

_FOLDER = "cluster"
_PROJECT_FILES = ("pyproject.toml", "setup.*", "README*", "LICENSE*", "requirements*.txt")
_OURS = ("cluster", "as_json", "debug", "markdown", "junit", "time_limit", "python")
"""The flags that the shards do not get as they are. Nor do they get any about an LLM."""


def run(address: str, task: str, flags: dict[str, Any]) -> tuple[Catalog, list[bytes]]:
    """The merged catalog, and the JSON that each shard of this sub-command has printed."""
    flags, began = dict(flags), time.time()
    for name in ("shard", "update_baseline", "llm_first"):
        if flags.get(name):
            raise InputError(f"--{name.replace('_', '-')} does not go with --cluster.")
    is_scrape = task == "scrape"
    if flags.get("llm_url") and not is_scrape:
        raise InputError("A model's key stays here, so it is asked for no samples on a cluster.")
    with Meter() as observer:
        library, source, more = (
            _for_scrape(flags, observer) if is_scrape else _for_catalog(task, flags, observer)
        )
        folder = Path(os.path.abspath(flags["out"] / library))  # noqa: PTH100
        arguments = [task, *more, *_arguments(task, flags)]
        files = _inputs(flags, folder, source, root_of(library))
        deadline = flags["time_limit"] and began + flags["time_limit"]
        command = cluster.Command(arguments, Path.cwd(), files, folder, deadline)
        kept = folder / _FOLDER / digest(arguments, sorted(files.items()))
        shards = cluster.run(address, command, kept, observer)
    printed = [(shard / cluster.PRINTED).read_bytes() for shard in shards]
    [(catalog, _)] = merge_all(shards, flags["out"])
    if is_scrape and more:
        known.remember(folder, (folder / "requirements.txt").read_text(), Path(more[1]))
    shutil.rmtree(folder / _FOLDER)
    return catalog, printed


def verdict(address: str) -> Verdict:
    """Of the `check` or `audit` that is under way."""
    context = click.get_current_context()
    _, printed = run(address, str(context.info_name), context.params)
    return joined([msgspec.json.decode(each, type=Verdict) for each in printed])


def _for_scrape(flags: dict[str, Any], observer: Meter) -> tuple[str, Path | None, list[str]]:
    """Without an interpreter, the environment is frozen here, for all workers to build."""
    python, say = flags["python"], observer.note
    named = naming.identify(flags["library"], flags["package"], flags["file"], python, say)
    folder = flags["out"] / named.name
    if not (flags["frozen"] or flags["latest"]):
        python = python or known.remembered(folder, say) or named.python
    if not python and not flags["frozen"]:
        pins = environment_for(
            named.library, latest=flags["latest"], out=flags["out"], say=say
        ).requirements
        flags["frozen"], flags["latest"] = folder / _FOLDER / "requirements.txt", False
        replace_files({flags["frozen"]: pins.encode()})
    return named.name, named.source, _python(python)


def _for_catalog(
    task: str, flags: dict[str, Any], observer: Meter
) -> tuple[str, Path | None, list[str]]:
    asked = {name: flags[name] for name in ("library", "patterns", "out", "python", "processes")}
    provide(Settings(**asked), observer, with_samples=flags.get("samples", task == "audit"))
    catalog, folder = find_catalog(flags["out"], checkouts.package_named(flags["library"]))
    python = flags["python"] or known.remembered(folder, observer.note)
    return catalog.library, catalog.source(folder), _python(python)


def _python(python: Path | None) -> list[str]:
    """Unlike every other path, this is one on the workers' own disks."""
    return ["--python", str(python.absolute() if python.exists() else python)] if python else []


def _arguments(task: str, flags: dict[str, Any]) -> Iterator[str]:
    positional = []
    for parameter in importlib.import_module(f"everycall.cli.{task}").command.params:
        name, value = str(parameter.name), flags.get(str(parameter.name))
        values = [_relative(each) for each in _listed(value) if each is not None]
        if isinstance(parameter, click.Argument):
            positional += values
        elif name in _OURS or name.startswith("llm_") or value is False:
            continue
        elif value is True:
            yield parameter.opts[-1]
        else:
            yield from (word for each in values for word in (parameter.opts[-1], each))
    yield from ["--", *positional]


def _listed(value: object) -> list[object]:
    return list(value) if isinstance(value, (list, tuple)) else [value]


def _relative(value: object) -> str:
    """Also for `/path/file.py:function`."""
    path, colon, rest = str(value).partition(":")
    is_path = isinstance(value, Path) or (path.startswith("/") and Path(path).exists())
    return f"./{os.path.relpath(path)}{colon}{rest}" if is_path else str(value)


def _inputs(
    flags: dict[str, Any], folder: Path, source: Path | None, package: str
) -> cluster.Files:
    """The results so far, a checkout's package and project files, and what the flags name."""
    named = ("names", "hints", "frozen", "file", "baseline", "examples", "under", "properties")
    words = (
        word
        for name in named
        for each in _listed(flags.get(name) or ())
        for word in str(each).split(",")
    )
    paths = [Path(word.rpartition("=")[2].partition(":")[0]) for word in words if word]
    if source:
        project = Path(flags["library"]) if checkouts.is_path(flags["library"]) else source
        paths += [source / package, source / f"{package}.py"]
        paths += [file for pattern in _PROJECT_FILES for file in project.glob(pattern)]
    files = {
        path: data
        for path, data in cluster.files_in(folder).items()
        if _FOLDER not in path.relative_to(folder).parts
    }
    for path in (Path(os.path.abspath(each)) for each in paths):  # noqa: PTH100
        files |= {path: path.read_bytes()} if path.is_file() else cluster.files_in(path)
    return files
