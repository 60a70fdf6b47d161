"""Runs the same calls in the base and in the working tree, in rounds that close in on the edits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from everycall.analyzer.checks.commit import causes, gaps, runtimes
from everycall.analyzer.checks.commit.aim.llm import hint_for, questions
from everycall.analyzer.checks.commit.aim.targets import running, targets
from everycall.analyzer.checks.commit.apis import Apis
from everycall.analyzer.checks.commit.calls import Finder
from everycall.analyzer.checks.commit.edits import Edit, Edits
from everycall.analyzer.checks.commit.novelty import goals_of
from everycall.analyzer.checks.commit.replays import Replays
from everycall.analyzer.checks.commit.scope import Scope, nearest, note_loaded_modules, scope_of
from everycall.analyzer.checks.commit.settings import CommitSettings
from everycall.analyzer.checks.commit.sides import Side
from everycall.analyzer.checks.diff.surface import Surface
from everycall.analyzer.checks.model import Change, Diff
from everycall.analyzer.checks.probe.surface import Api
from everycall.lib_scraping.calls.names import is_within
from everycall.lib_scraping.catalog import Catalog
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.files import replace_files
from everycall.lib_scraping.llm import endpoint
from everycall.lib_scraping.workers.runner import Runner

_FIRST_APIS, _FEW_APIS = 3, 24
"""Up to a few APIs are all replayed in any case. Each takes seconds to vary."""


class Comparison:
    def __init__(
        self,
        runner: Runner,
        settings: CommitSettings,
        sides: Sequence[Side],
        edits: Edits,
        kept: Path,
        may_accept: Callable[[str], bool],
    ) -> None:
        """`may_accept` tells whether the baseline might accept a change of a function or an API."""
        self._may_accept, self._postponed = may_accept, 0
        self._runner, self._settings, self._edits, self._kept = runner, settings, edits, kept
        self._sides = sides
        self._runtimes = [runtimes.open_for(side, runner) for side in sides]
        self._files = runtimes.imported_files(sides, self._runtimes)
        self._replays = Replays(runner, self._runtimes, self._files, edits, settings.rtol)
        self._apis: Apis | None = None
        self._scope = Scope(None, [], [], {})
        self._uncalled: list[str] = []
        self._varied, self._varied_anew, self._aimed = set[str](), set[str](), set[str]()

    def whole(self) -> Diff:
        (old, new), library, edits = self._runtimes, self._runner.library, self._edits
        if not edits:
            return self.so_far()
        surface = Surface(library, old, new, self._settings.try_limit)
        self._apis = apis = Apis(surface, self._sides, library, self._settings.patterns)
        note_loaded_modules(edits, apis, self._runtimes)
        self._scope = scope = scope_of(edits, apis, old, self._files[0])
        if scope.doubt:
            self._runner.observer.note(f"Replaying every call, because {scope.doubt}")
        if scope.replayed:
            self._replay_nearest_first(surface.new)
        with self._replays.replayer() as replayer:
            found, done = self._found(replayer.shrunk), self._replays.done
        asked = self._to_compare(apis, found.changes)
        # A new function is compared through its callers, but a new method may need none.
        missed = [*gaps.uncompared([e for e in asked if e.old or e.is_method], done, scope)]
        missed += gaps.partly_compared(asked, goals_of(edits.functions), done, self._replays.is_met)
        if edits.other or not missed:
            missed += gaps.nothing_compared(library, edits, done, scope)
        return replace(found, uncompared=missed, unreached=gaps.unreached(edits, done, scope))

    def so_far(self) -> Diff:
        return self._found(lambda _, change: change)

    def _replay_nearest_first(self, apis: Mapping[str, Api]) -> None:
        """A run that will pass looks at all that it must. One that fails need not take an hour."""
        scope, near = self._scope, nearest(self._scope.reaching)
        for names, enough in ((nearest(scope.reaching, _FIRST_APIS), all), (near, any)):
            if names and len(scope.replayed) > _FEW_APIS:
                self._replay_samples(names, names)
                self._replay_aimed(apis)
                if enough(map(self._fails_the_run, self._edits.functions)):
                    self._postponed = len(scope.replayed) - len(names)
                    return
        catalog = self._replay_samples(scope.replayed, near)
        self._replay_aimed(apis)
        self._replay_answers(catalog)

    def _fails_the_run(self, edit: Edit) -> bool:
        shown = {
            j.name for j, own in self._replays.done if own.changes and edit.is_tried_by(own.lines)
        }
        return bool(shown) and not any(map(self._may_accept, [edit.name, *shown]))

    def _replay_samples(self, names: Sequence[str], near: Sequence[str]) -> Catalog:
        (old, new), given = self._sides, (self._settings.hints, self._settings.examples)
        base = self._finder(0, self._kept, *given, old.tests)
        catalog = base.scraped(names)
        self._uncalled = [n for n in names if not (entry := catalog.find(n)) or not entry.calls]
        self._replays.add(base.varied(catalog, _fresh(near, self._varied), with_tests=True))
        self._replays.add(base.varied(catalog, _fresh(names, self._varied), with_tests=False))
        # Only samples that are made in the working tree have the inputs that the base fails on.
        tests, done = new.tests if new.test_code != old.test_code else (), self._replays.done
        is_open = not all(causes.is_shown(edit, done) for edit in self._edits.functions)
        if is_open or tests or any(given) or gaps.unreached(self._edits, done, self._scope):
            edited = self._finder(1, self._kept / "edited", *given, tests)
            ran = nearest(running(self._edits.functions, self._scope, done)) or near
            self._replays.add(
                edited.varied(catalog, _fresh(ran, self._varied_anew), with_tests=True)
            )
        return catalog

    def _replay_aimed(self, apis: Mapping[str, Api]) -> None:
        every = targets(
            self._edits.functions, self._scope, self._replays.done, self._settings.labels
        )
        chosen = {target.name: target for target in every}
        self._replays.add_aimed([chosen[name] for name in _fresh(chosen, self._aimed)], apis)

    def _replay_answers(self, catalog: Catalog) -> None:
        llm, observer = self._settings.half_of_the_llm, self._runner.observer
        asked = questions(self._edits.functions, self._scope, self._replays.done)
        with endpoint.configured(llm.llm_url, llm.llm_model) as model:
            if not model or not asked:
                return
            with llm.connect(model, self._runner.folder, observer) as client:
                hints = [(job.name, hint_for(edit, job, client, observer)) for edit, job in asked]
        replace_files({(file := self._kept / "answers.txt"): "".join(h for _, h in hints).encode()})
        for side in (0, 1):  # a call that tells them apart may work on one side only
            finder = self._finder(side, self._kept / f"answers-{side}", file)
            self._replays.add(
                finder.varied(catalog, {name for name, hint in hints if hint}, with_tests=False)
            )

    def _finder(
        self,
        side: int,
        out: Path,
        hints: Path | None,
        examples: Sequence[str] = (),
        tests: Sequence[Path] = (),
    ) -> Finder:
        runtime, search_path = self._runtimes[side], self._sides[side].search_path
        return Finder(
            self._runner, self._settings, runtime, search_path, out, hints, examples, tests
        )

    def _found(self, shrink: Callable[[Job, Change], Change]) -> Diff:
        (old, new), edits, apis = self._runtimes, self._edits, self._apis
        changes = [*causes.of_behaviour(self._replays.done, edits, self._scope, shrink)]
        changes += causes.of_surface(apis, edits) if apis else ()
        return Diff(
            **new.header,
            **self._replays.coverage(self._uncalled),
            old_version=old.version,
            apis=len(apis.entries) if apis else 0,
            out_of_reach=len(apis.shared) - len(self._scope.replayed) if apis else 0,
            postponed=self._postponed,
            changes=causes.worst_first(changes),
            changed_functions=[edit.name for edit in edits.functions if edit.is_direct],
            other_edits=[*edits.other],
        )

    def _to_compare(self, apis: Apis, changes: Sequence[Change]) -> list[Edit]:
        """The edits of the package that was named, as far as the patterns' APIs can reach them."""
        added = [apis.definition(change.name) for change in changes if change.kind == "added"]
        return [
            edit
            for edit, reaching in zip(self._edits.functions, self._scope.reaching, strict=True)
            if edit.new and edit.new.statements
            if not any(is_within(edit.name, definition) for definition in added)
            if is_within(edit.name, self._runner.library) or apis.made_of(edit)
            if reaching or not self._settings.patterns or not (edit.old or edit.is_method)
        ]


def _fresh(names: Iterable[str], taken: set[str]) -> list[str]:
    """Those that no earlier stage has taken, which now count as taken too."""
    fresh = [name for name in names if name not in taken]
    taken.update(fresh)
    return fresh
