"""One comparison of a working tree with a commit."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.commit import calls, causes, edits, sides
from everycall.analyzer.checks.commit.accepted import Accepted
from everycall.analyzer.checks.commit.edits import Edits
from everycall.analyzer.checks.commit.git import Repository
from everycall.analyzer.checks.commit.sides import Side
from everycall.analyzer.checks.diff.behaviour import Calls, Replay, Replayer, by_entry, coverage
from everycall.analyzer.checks.diff.run import home_of, open_side
from everycall.analyzer.checks.diff.surface import Surface
from everycall.analyzer.checks.model import Change, Diff
from everycall.lib_scraping.catalog.jobs import choose
from everycall.lib_scraping.catalog.samples import reached
from everycall.lib_scraping.environments import checkouts, find_library, interpreter_for
from everycall.lib_scraping.environments.cache import cache_folder
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.files import user_path
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.workers import Worker
from everycall.lib_scraping.workers.runner import Runner
from everycall.lib_scraping.workers.runtime import Runtime
from everycall.lib_scraping.workers.session import Settings


@dataclass(frozen=True, kw_only=True)
class CommitSettings(Settings):
    """Without `out`, all is kept in the cache, and the checkout stays as it is."""

    base: str
    out: Path | None = None  # type: ignore[assignment]
    old_python: Path | None = None
    new_python: Path | None = None
    baseline: Path | None = None
    update_baseline: bool = False


def diff_with_commit(settings: CommitSettings, observer: Observer) -> Diff:
    accepted = Accepted(settings.baseline, settings.update_baseline)
    is_path = checkouts.is_path(settings.library)
    project = user_path(settings.library) if is_path else Path()
    library = checkouts.package_in(project) if is_path else settings.library
    find_library(library)  # its name becomes that of a folder
    repository = Repository.around(project)
    commit = repository.commit(settings.base)
    out = settings.out or cache_folder() / "checkouts" / digest(repository.root)
    with Runner("diff", out / library, settings, observer) as runner:
        new = sides.working_tree(repository, project, library)
        kept = runner.folder / ".bases" / commit
        old = sides.base(repository, commit, new, library, kept)
        if not settings.old_python:
            sides.require_same_native_code(repository, old, new)
        found = _Comparison(runner, settings, old, new, kept).diff()
        changes = [change for change in found.changes if not accepted.accepts(change)]
        if settings.update_baseline:
            accepted.add(changes)
            changes = []
        rest = [change for change in found.changes if change not in changes]
        found = replace(found, base=commit, changes=changes, accepted=rest)
        stored.save(found, runner.folder)
        return found


class _Comparison:
    def __init__(
        self, runner: Runner, settings: CommitSettings, old: Side, new: Side, kept: Path
    ) -> None:
        self._runner, self._settings, self._kept = runner, settings, kept
        self._edits = edits.compare(old.files, new.files)
        # An interpreter of a side's own has that side installed, compiled parts and all.
        self._sources = (
            None if settings.old_python else old.source,
            None if settings.new_python else new.source,
        )
        pythons = self._interpreters(old, new)
        sides.compile_once(old, pythons[0])
        self._runtimes = [self._open(*pair) for pair in zip(pythons, self._sources, strict=True)]
        self._homes = [home_of(runtime) for runtime in self._runtimes]
        is_elsewhere = any(
            s and h.parent != s for s, h in zip(self._sources, self._homes, strict=True)
        )
        if self._homes[0] == self._homes[1] or is_elsewhere:
            raise InputError(
                f"The base would be imported from {self._homes[0]}, and the working tree from "
                f"{self._homes[1]}, so this would not compare the two. Uninstall what leads there, "
                "or give each side an interpreter with --old-python and --new-python."
            )

    def diff(self) -> Diff:
        runner, changed, (old, new) = self._runner, self._edits, self._runtimes
        tasks, entries = self._tasks()
        replays = runner.run(
            tasks,
            lambda task, *workers: self._replay(task, *workers),
            list[Replay],
            [old, new],
            "deep",
        )
        jobs = [job for task in tasks for job in task.jobs]
        every = [replay for own in replays for replay in own]
        with Worker(old.probe) as before, Worker(new.probe) as after:
            shrink = Replayer(before, after, deep=True).shrunk
            found = causes.of_behaviour([*zip(jobs, every, strict=True)], changed.functions, shrink)
        return Diff(
            **new.header,
            old_version=old.version,
            apis=entries,
            changes=causes.with_surface(found, self._surface(), changed.functions),
            **coverage(tasks, replays),
            changed_functions=[edit.name.rstrip("'") for edit in changed.functions],
            unreached=_unreached(changed, every),
        )

    def _tasks(self) -> tuple[list[Calls], int]:
        """Also the number of entries among which they were chosen."""
        runner, changed, (old, new) = self._runner, self._edits, self._runtimes
        if self._settings.old_python:
            changed.other.append("the two sides are installed apart")
        elif old.python != new.python:
            changed.other.append("the dependencies have changed")
        if not changed.functions and not changed.other:
            return [], 0
        base = calls.of_base(runner, old, self._sources[0], self._kept, self._settings.patterns)
        reaching = base.reaching(changed)
        if changed.other:
            runner.observer.note(f"Replaying every call, because {changed.other[0]}")
        jobs = base.jobs(base.entries if changed.other else reaching)
        jobs += calls.varied_anew(runner, new, self._sources[1], base, reaching)
        return by_entry(jobs), len(base.entries)

    def _replay(self, task: Calls, old: Worker, new: Worker) -> list[Replay]:
        """With their lines by the files' paths inside the package, which both sides share."""
        files = {side.file for e in self._edits.functions for side in (e.old, e.new) if side}
        before, after = ({str(home.parent / file): file for file in files} for home in self._homes)
        return [
            replace(
                replay,
                lines=(
                    {before[path]: lines for path, lines in replay.lines[0].items()},
                    {after[path]: lines for path, lines in replay.lines[1].items()},
                ),
            )
            for replay in Replayer(old, new, True, ([*before], [*after])).replay(task.jobs)
        ]

    def _surface(self) -> list[Change]:
        if not self._edits.may_change_surface:
            return []
        library, (old, new) = self._runner.library, self._runtimes
        surface = Surface(library, old, new, self._settings.try_limit)
        return surface.changes(choose(surface.catalog, library, self._settings.patterns))

    def _interpreters(self, old: Side, new: Side) -> Sequence[Path]:
        asked, library = self._settings, self._runner.library
        given = [own or asked.python for own in (asked.old_python, asked.new_python)]
        built = (
            () if all(given) else sides.interpreters(old, new, library, self._runner.observer.note)
        )
        return [
            interpreter_for(library, out=self._kept, python=python or built[side])
            for side, python in enumerate(given)
        ]

    def _open(self, python: Path, source: Path | None) -> Runtime:
        try:
            return open_side(self._runner, python, [source] if source else [])
        except InputError as error:
            raise InputError(
                f"{error} If the library has compiled parts, build them in the working tree, or "
                "install each side apart and pass --old-python and --new-python."
            ) from None


def _unreached(changed: Edits, replays: Sequence[Replay]) -> dict[str, list[int]]:
    ran = reached(replay.lines[1] for replay in replays)
    return reached(
        {edit.new.file: missed}
        for edit in changed.functions
        if edit.new and (missed := _missed(edit.new_lines, edit.new, ran.get(edit.new.file, [])))
    )


def _missed(starts: Sequence[int], function: edits.Definition, ran: Sequence[int]) -> list[int]:
    """A statement of several lines may begin to run on any of them."""
    ends = dict(itertools.pairwise([*function.statements, function.lines.stop]))
    return [start for start in starts if not any(start <= line < ends[start] for line in ran)]
