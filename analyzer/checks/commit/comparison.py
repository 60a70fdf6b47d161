"""Runs the same calls in the base and in the working tree, in rounds that close in on the edits."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from everycall.analyzer.checks.commit import causes, gaps, interpreters
from everycall.analyzer.checks.commit.apis import Apis
from everycall.analyzer.checks.commit.calls import Finder
from everycall.analyzer.checks.commit.edits import Edit, Edits
from everycall.analyzer.checks.commit.scope import Scope, nearest, scope_of
from everycall.analyzer.checks.commit.settings import CommitSettings
from everycall.analyzer.checks.commit.sides import Side
from everycall.analyzer.checks.diff.behaviour import Calls, Replay, Replayer, by_entry, coverage
from everycall.analyzer.checks.diff.run import home_of, open_side
from everycall.analyzer.checks.diff.surface import Surface
from everycall.analyzer.checks.model import Change, Diff
from everycall.lib_scraping.calls.names import is_within
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.errors import InputError
from everycall.lib_scraping.workers import Worker
from everycall.lib_scraping.workers.runner import Runner
from everycall.lib_scraping.workers.runtime import Runtime


class Comparison:
    def __init__(
        self,
        runner: Runner,
        settings: CommitSettings,
        sides: Sequence[Side],
        edits: Edits,
        kept: Path,
    ) -> None:
        self._runner, self._settings, self._edits, self._kept = runner, settings, edits, kept
        self._sides = sides
        interpreters.compile_once(sides[0].files.values(), sides[0].python)
        self._runtimes = [self._open(side) for side in sides]
        self._files = self._imported_files()
        self._apis: Apis | None = None
        self._scope = Scope(None, [], [], {})
        self._replayed: dict[tuple[str, str], tuple[Job, Replay]] = {}
        self._without_call: list[str] = []

    def whole(self) -> Diff:
        (old, new), library = self._runtimes, self._runner.library
        if not self._edits:
            return self.so_far()
        surface = Surface(library, old, new, self._settings.try_limit)
        self._apis = apis = Apis(surface, self._sides, library, self._settings.patterns)
        self._scope = scope = scope_of(self._edits, apis, old, self._files[0])
        if scope.doubt:
            self._runner.observer.note(f"Replaying every call, because {scope.doubt}")
        if scope.replayed:
            self._replay_in_rounds()
        with (
            Worker(old.probe, self._settings.try_limit) as before,
            Worker(new.probe, self._settings.try_limit) as after,
        ):
            found = self._found(Replayer(before, after, deep=True, rtol=self._settings.rtol).shrunk)
        replayed = [*self._replayed.values()]
        missed = [*gaps.uncompared(self._to_compare(apis, found.changes), replayed, scope)]
        return replace(
            found,
            uncompared=missed or gaps.nothing_compared(library, self._edits, replayed, scope),
            unreached=gaps.unreached(self._edits, replayed, scope),
        )

    def so_far(self) -> Diff:
        return self._found(lambda _, change: change)

    def _replay_in_rounds(self) -> None:
        scope, (base, tree) = self._scope, self._finders()
        catalog, near = base.scraped(scope.replayed), nearest(scope.reaching)
        self._without_call = [
            name for name in scope.replayed if not (entry := catalog.find(name)) or not entry.calls
        ]
        self._replay(base.varied(catalog, near, with_tests=True))
        self._replay(base.varied(catalog, sorted({*scope.replayed} - {*near}), with_tests=False))
        # Only samples that are made in the working tree can aim at the branches that it alone has.
        self._replay(tree.varied(catalog, self._nearest_running(), with_tests=True))

    def _finders(self) -> tuple[Finder, Finder]:
        """The working tree's tests are read only if they are not the base's."""
        (old, new), shared = self._sides, (self._runner, self._settings)
        new_tests = new.tests if new.test_code != old.test_code else ()
        return (
            Finder(*shared, self._runtimes[0], old.search_path, old.tests, self._kept),
            Finder(*shared, self._runtimes[1], new.search_path, new_tests, self._kept / "edited"),
        )

    def _nearest_running(self) -> list[str]:
        """Of the APIs whose calls have run an edited function."""
        running = []
        for edit, reaching in zip(self._edits.functions, self._scope.reaching, strict=True):
            names = {
                job.name for job, replay in self._replayed.values() if edit.ran_in(replay.lines)
            }
            running.append([*filter(names.__contains__, reaching), *sorted(names - {*reaching})])
        return nearest(running)

    def _replay(self, jobs: Sequence[Job]) -> None:
        def keep(task: Calls, replays: list[Replay]) -> None:
            for job, replay in zip(task.jobs, replays, strict=True):
                self._replayed[job.name, job.call.id] = job, replay

        if tasks := by_entry([j for j in jobs if (j.name, j.call.id) not in self._replayed]):
            options = self._settings.rtol, self._watched
            self._runner.run(tasks, self._replay_one, list[Replay], self._runtimes, options, keep)

    @property
    def _watched(self) -> list[dict[str, str]]:
        """On each side, where the edited files are, with the names that both sides know them by."""
        edited = {side.file for edit in self._edits.functions for side in edit.sides if side}
        return [
            {str(own[name]): name for name in sorted(edited & own.keys())} for own in self._files
        ]

    def _replay_one(self, task: Calls, old: Worker, new: Worker) -> list[Replay]:
        before, after = self._watched
        replayer = Replayer(old, new, True, ([*before], [*after]), rtol=self._settings.rtol)
        return [
            replace(
                replay,
                lines=(
                    {before[path]: lines for path, lines in replay.lines[0].items()},
                    {after[path]: lines for path, lines in replay.lines[1].items()},
                ),
            )
            for replay in replayer.replay(task.jobs)
        ]

    def _found(self, shrink: Callable[[Job, Change], Change]) -> Diff:
        (old, new), edits, apis = self._runtimes, self._edits, self._apis
        replayed = [pair for _, pair in sorted(self._replayed.items())]
        changes = [*causes.of_behaviour(replayed, edits, self._scope, shrink)]
        changes += causes.of_surface(apis, edits) if apis else ()
        tasks = by_entry([job for job, _ in replayed])
        replays = [[self._replayed[t.name, job.call.id][1] for job in t.jobs] for t in tasks]
        return Diff(
            **new.header,
            **coverage(tasks, replays, self._without_call),
            old_version=old.version,
            apis=len(apis.entries) if apis else 0,
            out_of_reach=len(apis.shared) - len(self._scope.replayed) if apis else 0,
            changes=causes.worst_first(changes),
            changed_functions=[edit.name for edit in edits.functions if edit.is_direct],
            other_edits=[*edits.other],
        )

    def _to_compare(self, apis: Apis, changes: Sequence[Change]) -> list[Edit]:
        """The edits of the package that was named, as far as the patterns' APIs can reach them.

        A new function is compared through its callers, but a new method may need none.
        """
        added = [apis.definition(change.name) for change in changes if change.kind == "added"]
        return [
            edit
            for edit, reaching in zip(self._edits.functions, self._scope.reaching, strict=True)
            if edit.new and edit.new.statements and (edit.old or edit.new.is_method)
            if not any(is_within(edit.name, definition) for definition in added)
            if is_within(edit.name, self._runner.library) or apis.made_of(edit)
            if reaching or not self._settings.patterns
        ]

    def _open(self, side: Side) -> Runtime:
        try:
            return open_side(self._runner, side.python, side.search_path)
        except InputError as error:
            raise InputError(
                f"{error} If the library has compiled parts, build them in the working tree, or "
                "install each side apart and pass --old-python and --new-python."
            ) from None

    def _imported_files(self) -> list[Mapping[str, Path]]:
        """Each side's files, where its interpreter finds them."""
        homes = [home_of(runtime) for runtime in self._runtimes]
        pairs = [*zip(self._sides, homes, strict=True)]
        is_elsewhere = any(
            side.search_path and home != (side.tree.source / home.name).resolve()
            for side, home in pairs
        )
        if homes[0] == homes[1] or is_elsewhere:
            raise InputError(
                f"The base would be imported from {homes[0]}, and the working tree from "
                f"{homes[1]}, so this would not compare the two. Uninstall what leads there, "
                "or give each side an interpreter with --old-python and --new-python."
            )
        return [
            side.files if side.search_path else {name: home.parent / name for name in side.files}
            for side, home in pairs
        ]
