"""Records what each call gives, and writes the tests unless that has changed unasked."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from everycall.analyzer.checks.export import source
from everycall.analyzer.checks.export.source import HELPER, MARK, Case
from everycall.analyzer.checks.probe import export as probe
from everycall.analyzer.checks.probe import recorded
from everycall.analyzer.checks.probe.export import Record
from everycall.lib_scraping.catalog import samples
from everycall.lib_scraping.catalog.folder import MAX_FILE_BYTES
from everycall.lib_scraping.catalog.jobs import jobs_of
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import read_text, replace_files
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workers import CallError, DiedError, Worker
from everycall.lib_scraping.workers.session import Session, Settings

Records = dict[str, Record]
"""By a case's key."""


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Settings):
    folder: Path
    update: bool = False


class Export(msgspec.Struct, frozen=True, kw_only=True):
    library: str
    folder: str
    files: list[str]
    tests: int
    random: int
    """How many of them check only shapes and dtypes."""
    changed: dict[str, str]
    """The recorded results that no longer hold, each with how."""
    left_out: dict[str, str]
    is_written: bool


@dataclass(frozen=True)
class _Task:
    name: str
    preamble: str
    cases: Sequence[Case]


@dataclass
class _Module:
    name: str
    folder: Path
    cases: list[Case] = field(default_factory=list)

    @property
    def tests(self) -> Path:
        return self.folder / f"{source.file_stem(self.name)}.py"

    @property
    def expected(self) -> Path:
        return self.folder / "expected" / f"{self.tests.stem}.json"


def export(settings: ExportSettings, observer: Observer) -> Export:
    with Session("tests", settings, observer) as session:
        modules = _modules(session, settings)
        earlier = {key: each for module in modules for key, each in _read(module.expected).items()}
        _require_ours([settings.folder / HELPER, *(module.tests for module in modules)])
        tasks = [task for module in modules for task in _tasks(module)]
        runtime = session.start([probe.__name__])
        results = session.run(tasks, _record, list[Record], [runtime])
        cases = [case for task in tasks for case in task.cases]
        now = dict(
            zip((case.key for case in cases), (r for own in results for r in own), strict=True)
        )
        records, changed = _reconciled(cases, now, earlier)
        is_written = settings.update or not changed
        files = _write(modules, records, settings.folder) if is_written else []
        return Export(
            library=session.library,
            folder=str(settings.folder),
            files=sorted(str(file.relative_to(settings.folder)) for file in files),
            tests=len(records),
            random=sum(each.keys() <= {"call", "forms"} for each in records.values()),
            changed=changed,
            left_out={key: each["error"] for key, each in now.items() if key not in records},
            is_written=is_written,
        )


def _modules(session: Session, settings: ExportSettings) -> list[_Module]:
    """With the entries that were asked for, and those that their files have tests of already."""
    varied = samples.load(session.folder)
    if not varied:
        session.observer.note(
            f"There are no samples. `everycall vary {session.library}` gives more tests."
        )
    catalog = samples.attach(session.catalog, varied)
    asked = {source.module_of(job) for job in session.jobs}
    modules = {name: _Module(name, settings.folder) for name in sorted(asked)}
    names = {entry.name for entry in session.entries if not entry.incidental}
    names.update(key.split()[0] for module in modules.values() for key in _read(module.expected))
    for entry in catalog.verified:
        jobs = jobs_of(catalog, [entry]) if entry.name in names else []
        if jobs and (module := modules.get(source.module_of(jobs[0]))):
            module.cases += source.cases_of(jobs)
    return list(modules.values())


def _tasks(module: _Module) -> Iterator[_Task]:
    preamble, by_name = source.preamble(module.cases), defaultdict(list)
    for case in module.cases:
        by_name[case.job.name].append(case)
    return (_Task(name, preamble, cases) for name, cases in by_name.items())


def _record(task: _Task, worker: Worker) -> list[Record]:
    """Each call runs in two interpreters. What differs between the two is not recorded."""
    calls = [(case.job.call.program, case.job.raises) for case in task.cases]
    try:
        with worker.twin() as twin:
            first = worker.call(probe.record, task.preamble, calls, False)
            second = twin.call(probe.record, task.preamble, calls, True)
    except (CallError, DiedError) as error:
        return [{"error": str(error), "is_expected": False}] * len(calls)
    return list(map(_steady, task.cases, first, second))


def _steady(case: Case, one: Record, other: Record) -> Record:
    if "error" in one or "error" in other:
        is_expected = one.get("is_expected", False) and other.get("is_expected", False)
        return {"error": one.get("error") or other["error"], "is_expected": is_expected}
    if one["forms"] != other["forms"]:
        return {}
    # A wide result of narrow inputs is only as precise as they are.
    dtypes = {one["precision"], *(tensor.dtype for tensor in case.job.call.inputs)}
    one["precision"] = next(each for each in recorded.PRECISIONS if each in dtypes)
    is_random = other["drew"] or recorded.difference(one, other)
    return {
        key: one[key] for key in (("forms",) if is_random else ("forms", "precision", "values"))
    }


def _reconciled(
    cases: Sequence[Case], now: Records, earlier: Records
) -> tuple[Records, dict[str, str]]:
    """An earlier record stays to the byte for as long as it holds."""
    by_call = {(key.split()[0], each.get("call")): each for key, each in earlier.items()}
    records, changed = {}, {}
    for case in cases:
        found, id_ = now[case.key], case.job.call.id
        old = by_call.get((case.job.name, id_))
        if case.job.raises and found.get("is_expected"):
            record, problem = {"call": id_, "raises": case.job.raises}, None
        elif case.job.raises or "error" in found:
            found.setdefault("error", f"it no longer raises {case.job.raises}")
            record, problem = None, found["error"]
        else:
            is_comparable = old and "raises" not in old
            actual: Record = {"forms": None, "values": {}} | found
            problem = recorded.difference(old, actual) if old and is_comparable else None
            record = old if is_comparable and not problem else {"call": id_, **found}
        if old and (problem or ("raises" in old) != bool(case.job.raises)):
            changed[case.key] = problem or "whether it raises has changed"
        if record:
            records[case.key] = record
    gone = {key.split()[0] for key in earlier} - {case.job.name for case in cases}
    return records, changed | dict.fromkeys(sorted(gone), "the catalog no longer has a call of it")


def _write(modules: Sequence[_Module], records: Records, folder: Path) -> list[Path]:
    texts = {folder / HELPER: Path(recorded.__file__).read_text(encoding="utf-8")}
    for module in modules:
        if cases := [case for case in module.cases if case.key in records]:
            texts[module.tests] = source.test_file(module.name, module.cases, cases)
            rows = (
                f"{json.dumps(c.key)}:{json.dumps(records[c.key], separators=(',', ':'))}"
                for c in cases
            )
            texts[module.expected] = "{\n" + ",\n".join(rows) + "\n}\n"
        elif module.tests.exists():
            module.tests.unlink()
            module.expected.unlink(missing_ok=True)
    replace_files({path: text.encode() for path, text in texts.items()})
    return list(texts)


def _require_ours(files: Sequence[Path]) -> None:
    for file in files:
        if file.exists() and MARK not in read_text(file, MAX_FILE_BYTES).partition("\n")[0]:
            raise InputError(f"{file} was not written by everycall. Move it, or choose another -o.")


def _read(path: Path) -> Records:
    try:
        return (
            msgspec.json.decode(read_text(path, MAX_FILE_BYTES), type=Records)
            if path.exists()
            else {}
        )
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is damaged: {error}. Restore it, or delete it to record anew."
        ) from None
