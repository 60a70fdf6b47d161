"""One comparison of a working tree with a commit, from its settings to its stored result."""

from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from everycall.analyzer.checks import stored
from everycall.analyzer.checks.commit import edits, interpreters, trees
from everycall.analyzer.checks.commit.accepted import Accepted
from everycall.analyzer.checks.commit.comparison import Comparison
from everycall.analyzer.checks.commit.edits import Edits
from everycall.analyzer.checks.commit.git import Repository
from everycall.analyzer.checks.commit.settings import CommitSettings
from everycall.analyzer.checks.commit.sides import Side, side_of
from everycall.analyzer.checks.commit.trees import Tree
from everycall.analyzer.checks.model import Diff
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.environments import checkouts, find_library, interpreter_for
from everycall.lib_scraping.environments.cache import cache_folder, place
from everycall.lib_scraping.errors import InputError, StoppedError
from everycall.lib_scraping.examples.places import locate
from everycall.lib_scraping.files import read_text, user_path
from everycall.lib_scraping.fingerprints import digest
from everycall.lib_scraping.observer import Observer
from everycall.lib_scraping.scraper.inputs import read_hints
from everycall.lib_scraping.workers.runner import Runner


class StoppedDiff(StoppedError):
    """With what had been found by then."""

    def __init__(self, message: str, found: Diff) -> None:
        super().__init__(message)
        self.found = found


def diff_with_commit(settings: CommitSettings, observer: Observer) -> Diff:
    accepted = Accepted(settings.baseline, settings.update_baseline)
    is_path = checkouts.is_path(settings.library)
    project = user_path(settings.library) if is_path else Path()
    library = checkouts.package_in(project) if is_path else settings.library
    _check_inputs(settings, library)
    repository = Repository.around(project)
    commit = _base_commit(repository, settings.base, observer)
    out = settings.out or place("checkouts", digest(repository.root))
    with Runner("diff", out / library, settings, observer) as runner:
        kept = runner.folder / trees.BASES / commit
        output = [out, cache_folder(), *filter(None, [settings.baseline])]
        old, new = trees.both(repository, project, root_of(library), kept, output)
        sides, changed = _sides(runner, settings, old, new)
        comparison = Comparison(runner, settings, sides, changed, kept, accepted.may_accept)
        merged = _merged_rows(settings.baseline, old, new)

        def judged(found: Diff) -> Diff:
            every = [*found.changes, *found.uncompared]
            listed = [each for each in every if accepted.accepts(each, changed.functions, merged)]
            return replace(
                found,
                base=commit,
                changes=[each for each in found.changes if each not in listed],
                uncompared=[each for each in found.uncompared if each not in listed],
                accepted=listed,
            )

        try:
            found = judged(comparison.whole())
        except StoppedError as stop:
            raise StoppedDiff(str(stop), judged(comparison.so_far())) from None
        if settings.update_baseline:
            accepted.add(added := [*found.changes, *found.uncompared])
            found = replace(found, changes=[], uncompared=[], accepted=[*found.accepted, *added])
        stored.save(found, runner.folder)
        return found


def _check_inputs(settings: CommitSettings, library: str) -> None:
    """Before any long work, and even if no edit will make use of them."""
    listed = find_library(library)  # its name becomes that of a folder
    if settings.hints:
        read_hints(settings.hints)
    for given in settings.examples:
        locate(given, listed)


def _base_commit(repository: Repository, ref: str, observer: Observer) -> str:
    """What the other branch has done since the two parted is not this one's change."""
    commit = repository.commit(ref)
    if (fork := repository.merge_base(commit)) is None:
        observer.note(
            f"Warning: this clone shows no merge base with {ref}, so what that has gained counts "
            "as changed too. In a shallow clone, `git fetch --unshallow` mends that."
        )
    elif fork != commit:
        observer.note(f"{ref} has moved on, so the merge base {fork[:10]} is compared with")
    return fork or commit


def _sides(
    runner: Runner, settings: CommitSettings, old: Tree, new: Tree
) -> tuple[Sequence[Side], Edits]:
    library, files = runner.library, set(trees.changed_files(old, new))
    if runner.folder.resolve() == new.source / root_of(library):
        raise InputError(f"--out {settings.out} would put the results into {library} itself.")
    if not settings.old_python:
        trees.require_same_native_code(files, new.project.relative_to(new.root))
    own = settings.old_python, settings.new_python
    given = [python or settings.python for python in own]
    built = () if all(given) else interpreters.built(old, new, library, runner.observer.note)
    pythons = [
        interpreter_for(library, out=runner.folder, python=python or built[side])
        for side, python in enumerate(given)
    ]
    on_path = interpreters.searched_in(new.root, pythons[1])
    sides = [
        side_of(tree, python, library, on_path, files, is_installed=bool(apart))
        for tree, python, apart in zip((old, new), pythons, own, strict=True)
    ]
    interpreters.compile_once(sides[0].files.values(), pythons[0])
    changed = edits.compare(sides[0].files, sides[1].files)
    if pythons[0] != pythons[1] or any(own):
        why = "the two sides are installed apart" if any(own) else "the dependencies have changed"
        contents = (
            [t.files[f].read_bytes() for f in sorted(files & t.files.keys())] for t in (old, new)
        )
        changed.other[why] = digest(*contents)
    return sides, changed


def _merged_rows(baseline: Path | None, old: Tree, new: Tree) -> list[str]:
    if not baseline or not (path := baseline.resolve()).is_relative_to(new.root):
        return []
    earlier = old.root / path.relative_to(new.root)
    return read_text(earlier).splitlines() if earlier.is_file() else []
