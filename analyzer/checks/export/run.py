"""Holds the tests in a folder against the library, and adds those that reach something new."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from everycall.analyzer.checks.export import layout, tables
from everycall.analyzer.checks.export.cases import Case, case_of, fewest, module_of
from everycall.analyzer.checks.export.files import SUFFIX, TestFile, is_ours, stem_of
from everycall.analyzer.checks.export.recording import Recorder
from everycall.analyzer.checks.export.support import support_files
from everycall.analyzer.checks.export.tables import Row, Tables
from everycall.analyzer.checks.probe.export import doubts
from everycall.analyzer.checks.probe.export import tasks as probe
from everycall.analyzer.checks.probe.export.records import unchecked
from everycall.analyzer.checks.probe.export.tasks import Outcome, Reach
from everycall.lib_scraping.calls.names import is_within
from everycall.lib_scraping.catalog import samples
from everycall.lib_scraping.catalog.jobs import Job, jobs_of
from everycall.lib_scraping.catalog.select import full_name
from everycall.lib_scraping.files import read_text, replace_files
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.on_demand import provide
from everycall.lib_scraping.workers.session import Session, Settings


@dataclass(frozen=True, kw_only=True)
class ExportSettings(Settings):
    folder: Path
    update: bool = False
    every_sample: bool = False


class Export(msgspec.Struct, kw_only=True):
    """Tests are named as pytest names them, from `folder` on."""

    library: str
    folder: str
    is_written: bool = False
    changed: dict[str, str] = {}
    """The tests that no longer pass, each with why."""
    removed: list[str] = []
    """Those of them whose call no longer works. The others have a new record."""
    files: list[str] = []
    tests: int = 0
    added: int = 0
    random: int = 0
    """How many tests check only the form of some part, because it is left to chance."""
    partly_checked: dict[str, str] = {}
    """The tests that were recorded now and do not check all of their run, each with why."""
    left_out: dict[str, str] = {}
    """The calls that would not make a test that passes, each with why."""
    doubted: dict[str, str] = {}
    """The calls that would have been tests, had `audit` not doubted their results, and why."""
    earlier: list[str] = []
    """The files in the form of an earlier release. With `update`, they have been converted."""


@dataclass
class _Module:
    file: TestFile
    tables: Tables | None
    offered: dict[Case, Job]
    """From the catalog and the samples."""
    new: list[Case] = field(default_factory=list)

    def id_of(self, case: Case) -> str:
        return f"{self.file.path.name}::{case.name}"

    @property
    def rows(self) -> list[Row]:
        return self.tables.rows if self.tables else []

    @property
    def cases(self) -> list[Case]:
        """The tests that it has, in either form."""
        return [*self.file.cases, *(row.case for row in self.rows)]


def export(settings: ExportSettings, observer: Observer) -> Export:
    """The files say which tests there are, so none is lost with the sample that it came from."""
    settings = provide(settings, observer, with_samples=True)
    with Session("tests", settings, observer) as session:
        modules = _modules(session, settings.folder)
        support_files(settings.folder, session.library, ())  # refuses before the long work
        recorder = Recorder(session, settings.folder)
        done = Export(library=session.library, folder=str(settings.folder))
        done.changed = _failing(modules, recorder)
        if done.changed and not settings.update:
            return done
        _choose(modules, recorder, settings, done)
        cases = {m.id_of(case): case for m in modules for case in (*_outdated(m, done), *m.new)}
        outcomes = recorder.records(cases)
        texts: dict[Path, str | None] = {}
        for module in modules:
            texts |= _settle(module, outcomes, settings, done)
        _write(texts, modules, settings.folder, done)
        return done


def _modules(session: Session, folder: Path) -> list[_Module]:
    """Those that were asked for. Without patterns, also those that the library no longer has."""
    varied = samples.load(session.folder)
    labels = session.settings.labels
    labels.announce(varied.samples if varied else (), session.observer.note)
    catalog, offered = (
        samples.attach(session.catalog, varied, labels),
        defaultdict[str, dict[Case, Job]](dict),
    )
    asked = [catalog.entries[entry.name] for entry in session.entries if not entry.incidental]
    for job in jobs_of(catalog, asked):
        offered[stem_of(module_of(job))][case_of(job)] = job
    paths = folder.glob(f"{stem_of(full_name(session.settings.library))}*.py")
    written = () if session.settings.patterns else filter(is_ours, paths)
    found = []
    for stem in sorted({*offered, *(path.stem.removesuffix(SUFFIX) for path in written)}):
        file, old = TestFile(folder / f"{stem}{SUFFIX}.py", session.library), folder / f"{stem}.py"
        module = _Module(file, Tables(old) if is_ours(old) else None, offered.get(stem, {}))
        # Another library's name may begin with this one's.
        if module.offered or all(is_within(case.api, session.library) for case in module.cases):
            found.append(module)
    return found


def _failing(modules: Sequence[_Module], recorder: Recorder) -> dict[str, str]:
    held = {
        module.id_of(case): (case.script, module.file.records.get(case.name, {}))
        for module in modules
        for case in module.file.cases
    }
    rows = [row for module in modules for row in module.rows]
    held |= {row.id: (row.case.script, {}) for row in rows if not row.check}
    found = recorder.ask(probe.hold, Outcome, held)
    found |= recorder.ask(
        probe.passes, Outcome, {row.id: (row.check,) for row in rows if row.check}
    )
    return {test: outcome.problem for test, outcome in found.items() if outcome.problem}


def _choose(
    modules: Sequence[_Module], recorder: Recorder, settings: ExportSettings, done: Export
) -> None:
    """Fills each module's `new`."""
    groups = [(module, *_calls_of(module)) for module in modules]
    tried = {case: (case.script,) for _, every, _ in groups for case in every}
    reach = recorder.ask(probe.reach, Reach, tried)
    chosen = {}
    for module, every, kept in groups:
        working = {case: reach[case] for case in every if not reach[case].problem}
        others = {case: own for case, own in working.items() if case not in kept}
        known = {case: own for case, own in working.items() if case in kept}
        chosen[module.file.path] = _undoubted(module, known, others, recorder, settings, done)
        for case in every:
            if (problem := reach[case].problem) and case not in kept:
                done.left_out[f"{case.api} {case.call}"] = problem
    for module in modules if settings.update else ():
        chosen[module.file.path][:0] = [row.case for row in module.rows]
    lines = [line for own in chosen.values() for case in own for line in case.setup]
    warning = recorder.warning_imports(lines) if lines else set()
    for module in modules:
        module.new = [module.file.fitted(case, warning) for case in chosen[module.file.path]]


def _undoubted(
    module: _Module,
    known: Mapping[Case, Reach],
    others: Mapping[Case, Reach],
    recorder: Recorder,
    settings: ExportSettings,
    done: Export,
) -> list[Case]:
    """The tests to add. Another call takes the place of one whose result `audit` doubts."""
    usual = {(j.name, j.framework): j.source for j in module.offered.values() if not j.is_sample}
    others, asked = dict(others), set[Case]()
    while True:
        chosen = [*others] if settings.every_sample else fewest(known, others)
        requests = {
            case: (case.script, job.source, usual.get((job.name, job.framework), job.source))
            for case in chosen
            if case not in asked and case.framework and not case.raises
            for job in [module.offered[case]]
        }
        if not requests:
            return chosen
        asked.update(requests)
        for case, outcome in recorder.ask(doubts.doubt, Outcome, requests).items():
            if outcome.problem:
                done.doubted["; ".join(module.offered[case].call.steps)] = outcome.problem
                del others[case]


def _calls_of(module: _Module) -> tuple[list[Case], set[Case]]:
    """All its calls, and those of them that are or were tests. None at all if none is new."""
    calls = {record.get("call") for record in module.file.records.values()}
    calls.update(case.code for case in module.cases)
    offered = {key for case in module.offered for key in (case.call, case.code)}
    kept = {case for case in module.offered if calls & {case.call, case.code}} | {*module.cases}
    own = [case for case in module.cases if not offered & {case.call, case.code}]
    return [] if kept.issuperset(module.offered) else [*module.offered, *own], kept


def _outdated(module: _Module, done: Export) -> list[Case]:
    """The tests that need a record: those that have changed, and any that the user has written."""
    frameworks = {case.api: case.framework for case in module.offered}
    return [
        replace(case, framework=case.framework or frameworks.get(case.api))
        for case in module.file.cases
        if module.id_of(case) in done.changed or case.name not in module.file.records
    ]


def _settle(
    module: _Module, outcomes: Mapping[str, Outcome], settings: ExportSettings, done: Export
) -> Mapping[Path, str | None]:
    """Takes on a module's new records. Gives the files to write, and None for those to delete."""
    file, removed, added = module.file, [], []
    moved = dict(zip(module.new, module.rows, strict=False)) if settings.update else {}
    for case in (*_outdated(module, done), *module.new):
        test = module.id_of(case)
        outcome, old_id = outcomes[test], moved[case].id if case in moved else test
        if not outcome.problem:
            file.records[case.name] = {"call": case.call, **(outcome.record or {})}
            file.apis[case.name] = case.api
            added += [case] * (case in module.new)
            done.added += case in module.new and case not in moved
            if gap := unchecked(outcome.record or {}, outcome.unread):
                done.partly_checked[test] = gap
        elif old_id in done.changed or case in moved:
            done.changed[old_id] = outcome.problem
            done.removed.append(old_id)
            removed += [case.name] * (case not in moved)
            file.records.pop(case.name, None)
        else:
            done.left_out[test] = outcome.problem
    names = {case.name for case in (*file.cases, *added)} - {*removed}
    done.tests += len(names) + len(module.rows) - len(moved)
    done.random += sum(bool(file.records.get(name, {}).get("random")) for name in names)
    texts: dict[Path, str | None] = {}
    texts |= file.contents(added, removed, layout.line_length(settings.folder))
    if module.tables and module.rows:
        done.earlier.append(module.tables.path.name)
        texts |= module.tables.leftover() if settings.update else {}
    return texts


def _write(
    texts: dict[Path, str | None], modules: Sequence[_Module], folder: Path, done: Export
) -> None:
    records = [record for module in modules for record in module.file.records.values()]
    used = {record["framework"] for record in records if "framework" in record}
    support = support_files(folder, done.library, used) if records else {}
    texts |= {path: text for path, text in support.items() if not _holds(path, text)}
    replace_files({path: text.encode() for path, text in texts.items() if text is not None})
    for path in (path for path, text in texts.items() if text is None):
        path.unlink(missing_ok=True)
    if None in texts.values():
        tables.remove_support_if_unused(folder)
    own = [*support, *(path for module in modules for path in module.file.paths)]
    done.files = sorted(str(path.relative_to(folder)) for path in own if path.exists())
    done.is_written = True


def _holds(path: Path, text: str) -> bool:
    return path.exists() and read_text(path) == text
