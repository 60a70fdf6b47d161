"""PassViz's dumps: a folder of JSON files, one graph in each."""

import contextlib
import hashlib
import itertools
import json
import os
import re
from collections.abc import Container, Mapping
from pathlib import Path

import msgspec

from everycall.analyzer.passes.model import About, Change, Graph, Model, Run, Vertex
from everycall.analyzer.sorting import natural
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import decode, read_bytes, replace_files

MAX_DUMP_BYTES = 256 << 20
# An empty folder's sub-folders are looked into on each poll, so only this much of them.
_FOLDERS_BELOW, _FILES_IN_EACH, _BYTES_OF_EACH = 200, 5, 1 << 20


class _Dump(msgspec.Struct, frozen=True, omit_defaults=True):
    run_name: str
    model_name: str
    pass_name: str
    index: str | int
    type: str
    nodes: dict[str, Vertex]
    edges: dict[str, list[str]] | None = None
    everycall: About | None = None


_DECODER = msgspec.json.Decoder(_Dump)


class Dumps(msgspec.Struct, frozen=True):
    """What a folder held at one moment. `problems` names each file that was skipped, and why.

    `revision` goes up each time that a `Folder` finds its files changed. `advice` says where to
    get dumps, if there are none.
    """

    runs: dict[str, Run]
    problems: list[str]
    revision: int = 0
    advice: str = ""

    def run(self, name: str) -> Run:
        if name not in self.runs:
            known = self.advice or f"The runs are: {', '.join(self.runs)}."
            raise InputError(f"There is no run named {name!r}. {known}")
        return self.runs[name]


class Folder:
    """Reads the `*.json` files of a folder, and later only those that have changed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamps: dict[str, tuple[int, ...]] = {}
        self._files: dict[str, _Dump | InputError] = {}
        self._dumps = Dumps({}, [])

    def read(self) -> Dumps:
        """The present content. Only a folder that cannot be listed is an `InputError`."""
        stamps = self._scan()
        if stamps != self._stamps:
            self._files = {
                name: self._files[name] if self._stamps.get(name) == stamp else self._load(name)
                for name, stamp in sorted(stamps.items())
            }
            self._stamps, self._dumps = stamps, self._assemble()
        if self._dumps.runs:
            return self._dumps
        return msgspec.structs.replace(self._dumps, advice=_valid(_advice(self.path)))

    def _scan(self) -> dict[str, tuple[int, ...]]:
        try:
            with os.scandir(self.path) as entries:
                return {entry.name: _stamp(entry) for entry in entries if _is_dump(entry)}
        except FileNotFoundError:
            raise InputError(_valid(f"There is no folder {self.path}. Was it moved?")) from None
        except OSError as error:
            raise InputError(f"Cannot read the folder {self.path}: {error.strerror}.") from None

    def _load(self, name: str) -> _Dump | InputError:
        try:
            return _read(self.path / name)
        except InputError as error:
            return error

    def _assemble(self) -> Dumps:
        problems = []
        owners: dict[tuple[str, ...], str] = {}
        usable = []
        for name, dump in self._files.items():
            if isinstance(dump, InputError):
                problems.append(str(dump))
                continue
            key = (dump.run_name, dump.model_name, dump.pass_name, str(dump.index), dump.type)
            if owners.setdefault(key, name) == name:
                usable.append(dump)
            else:
                problems.append(
                    f"{self.path / name} has the same run, model, pass, index and type "
                    f"as {owners[key]}."
                )
        return Dumps(_runs(usable), list(map(_valid, problems)), self._dumps.revision + 1)


def _valid(text: str) -> str:
    """A file's name need not be valid Unicode."""
    return text.encode(errors="replace").decode()


def _advice(folder: Path) -> str:
    below = itertools.chain(folder.glob("[!.]*/"), folder.glob("[!.]*/[!.]*/"))
    found = sorted(filter(_holds_dumps, itertools.islice(below, _FOLDERS_BELOW)))
    if not found:
        return f"There are no pass dumps in {folder}. `everycall passes record` makes them."
    named = ", ".join(map(str, found[:5])) + (", ..." if found[5:] else "")
    return f"There are no pass dumps directly in {folder}. Name a folder that has some: {named}"


def _holds_dumps(folder: Path) -> bool:
    for path in itertools.islice(folder.glob("*.json"), _FILES_IN_EACH):
        with contextlib.suppress(InputError):
            if path.is_file() and b'"pass_name"' in read_bytes(path, _BYTES_OF_EACH):
                return True
    return False


def write_model(folder: Path, run: str, name: str, model: Model) -> None:
    """Store a model's dumps, in place of those that were written for this run and model before."""
    prefix = _prefix(run, name)
    files = {}
    for change in filter(None, (model.whole, *model.changes)):
        about = model.about if change is model.whole else None
        for kind, graph in change.graphs.items():
            dump = _Dump(
                run, name, change.pass_name, change.index, kind, graph.nodes, graph.edges, about
            )
            files[folder / f"{prefix}{change.index}-{kind}.json"] = _encode(dump)
    replace_files(files)
    remove_model(folder, run, name, keep=files)


def remove_model(folder: Path, run: str, name: str, keep: Container[Path] = ()) -> bool:
    """Delete what `write_model` stored for a run and model, and say whether there was any."""
    stale = [path for path in folder.glob(f"{_prefix(run, name)}*.json") if path not in keep]
    for path in stale:
        path.unlink(missing_ok=True)
    return bool(stale)


def _prefix(run: str, name: str) -> str:
    digest = hashlib.sha256(json.dumps([run, name]).encode()).hexdigest()[:10]
    return re.sub(r"[^\w.-]+", "_", f"dump-{run[:40]}-{name[:80]}-{digest}-", flags=re.ASCII)


def _encode(dump: _Dump) -> bytes:
    # In ASCII, because PassViz reads with the locale's encoding.
    return json.dumps(msgspec.to_builtins(dump)).encode()


def _is_dump(entry: os.DirEntry[str]) -> bool:
    return entry.name.lower().endswith(".json") and entry.name[0] != "." and entry.is_file()


def _stamp(entry: os.DirEntry[str]) -> tuple[int, ...]:
    try:
        status = entry.stat()
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns


def _read(path: Path) -> _Dump:
    try:
        dump = _parse(read_bytes(path, MAX_DUMP_BYTES))
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is not a pass dump: {error}.") from None
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply for a pass dump.") from None
    edges = dump.edges or {}
    if unknown := set(edges).union(*edges.values()) - dump.nodes.keys():
        raise InputError(f"{path} has an edge at {min(unknown)!r}, which is not among its nodes.")
    return dump


def _parse(data: bytes) -> _Dump:
    try:
        return _DECODER.decode(data)
    except (msgspec.DecodeError, ValueError):
        # Other encodings, and the NaN that Python writes. This also gives errors a line number.
        return _DECODER.decode(json.dumps(json.loads(decode(data), parse_constant=str)))


def _runs(dumps: list[_Dump]) -> dict[str, Run]:
    runs: dict[str, Run] = {}
    changes: dict[tuple[str, ...], Change] = {}
    for dump in dumps:
        model = runs.setdefault(dump.run_name, {}).setdefault(dump.model_name, Model())
        key = (dump.run_name, dump.model_name, dump.pass_name, str(dump.index))
        if key not in changes:
            changes[key] = Change(dump.pass_name, str(dump.index), {})
            if dump.everycall:
                model.whole, model.about = changes[key], dump.everycall
            else:
                model.changes.append(changes[key])
        changes[key].graphs[dump.type] = Graph(dump.nodes, dump.edges or {})
    for run in runs.values():
        for model in run.values():
            model.changes.sort(
                key=lambda change: (natural(change.index), change.index, change.pass_name)
            )
    return {name: {key: runs[name][key] for key in _sorted(runs[name])} for name in _sorted(runs)}


def _sorted(names: Mapping[str, object]) -> list[str]:
    return sorted(sorted(names), key=natural)
