"""`everycall diff`"""

import dataclasses
import itertools
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from everycall.cli import _options, _replay
from everycall.cli._output import print_json, printable
from everycall.cli._progress import Meter

if TYPE_CHECKING:
    from everycall.analyzer.checks.model import Diff

_SUMMARY_WIDTH, _NAMES_SHOWN = 200, 3
_WAYS_OUT = (
    "Give a call that runs it with --hints, or accept it with --baseline and --update-baseline."
)
_HEADINGS = {
    "removed": "Removed",
    "raises": "New exceptions",
    "hangs": "No longer returning",
    "random": "Changed randomness",
    "values": "Changed values",
    "shapes": "Changed shapes or types",
    "inputs": "Changed effects on arguments",
    "state": "Changed state",
    "sharing": "Newly shared memory",
    "warnings": "New warnings",
    "sign of zero": "Changed signs of zero",
    "gradients": "Changed gradients",
    "signature": "Changed signatures",
    "no longer raises": "No longer raising",
    "added": "Added",
}


@click.command()
@click.argument("old")
@click.argument("new", required=False)
@click.option(
    "--base", metavar="GIT_REF", help="Compare this checkout's working tree with a commit."
)
@_options.used_by
@_replay.settings
@click.option(
    "--old-python", type=_options.FILE, metavar="PATH", help="An interpreter that has OLD."
)
@click.option(
    "--new-python", type=_options.FILE, metavar="PATH", help="An interpreter that has NEW."
)
@click.option(
    "--rtol",
    type=click.FloatRange(min=0, max=1e8),
    metavar="X",
    help="The relative difference that still counts as the same.  [default: by dtype]",
)
@click.option(
    "--baseline", type=_options.FILE, metavar="FILE", help="With --base: intended changes."
)
@click.option("--update-baseline", is_flag=True, help="Add the changes that are found to it.")
@_options.hints
@_options.sources
@click.option("--markdown", type=_options.FILE, metavar="FILE", help="Write Markdown too.")
@_options.as_json
def command(as_json: bool, markdown: Path | None, **options: Any) -> int:
    """Replay the same calls in two versions of a library, and report what changed.

    OLD and NEW are each a result folder, or a release as pip spells it. With --base, give the
    library's name alone, in its checkout. The exit code is 1 if anything changed, or if changed
    code could not be compared. Hints, examples and an LLM are for --base.

    \b
    Example:
      everycall diff kornia --base origin/main
      everycall diff kornia==0.8.1 kornia==0.8.2 --used-by train.py
      everycall diff last-week/optax result/optax '*adam*'
    """
    from everycall.analyzer.checks.commit import summary
    from everycall.analyzer.checks.commit.run import StoppedDiff
    from everycall.lib_scraping.errors import EverycallError
    from everycall.lib_scraping.files import replace_files

    def write(text: str) -> None:
        if markdown:
            replace_files({markdown: text.encode()})

    compare = _releases if options["base"] is None else _with_commit
    try:
        with Meter() as observer:
            found = compare(observer, **options)
    except StoppedDiff as stop:
        write(summary.markdown(stop.found, str(stop)))
        raise
    except (EverycallError, KeyboardInterrupt) as error:
        write(summary.markdown_of_failure(str(error) or "Interrupted."))
        raise
    if as_json:
        print_json(_replay.as_data(found))
    else:
        click.echo(printable("\n".join(_causes(found) if found.base else _lines(found))))
    write(summary.markdown(found))
    return int(found.fails)


def _releases(observer: Meter, **options: Any) -> "Diff":
    from everycall.analyzer.checks.diff.run import DiffSettings, diff

    if options["new"] is None:
        raise click.UsageError("Give OLD and NEW, or a library with --base GIT_REF.")
    known = {field.name for field in dataclasses.fields(DiffSettings)}
    if other := next((name for name in options if name not in known and _is_given(name)), None):
        raise click.UsageError(f"--{other.replace('_', '-')} needs --base.")
    return diff(DiffSettings(**{name: options[name] for name in known & options.keys()}), observer)


def _is_given(name: str) -> bool:
    return click.get_current_context().get_parameter_source(name) is not ParameterSource.DEFAULT


def _with_commit(
    observer: Meter, old: str, new: str | None, used_by: tuple[str, ...], **options: Any
) -> "Diff":
    from everycall.analyzer.checks.commit.run import diff_with_commit
    from everycall.analyzer.checks.commit.settings import CommitSettings

    if used_by:
        raise click.UsageError("--used-by is for two releases, and not for --base.")
    options["patterns"] = (*filter(None, [new]), *options["patterns"])
    if not _is_given("out"):
        options["out"] = None
    return diff_with_commit(CommitSettings(library=old, **options), observer)


def _shortened(text: str) -> str:
    return textwrap.shorten(text.partition("\n")[0], _SUMMARY_WIDTH, placeholder=" ...")


def _causes(found: "Diff") -> list[str]:
    from everycall.analyzer.checks.commit.summary import scope, verdict

    lines = [f"{found.library}: {scope(found)}"]
    for change in found.changes:
        more = len(change.names) - _NAMES_SHOWN
        lines += ["", f"{_HEADINGS[change.kind]}: {change.cause}"]
        facts = [_shortened(change.summary)]
        facts += (change.code or "").rpartition("\n\n")[2].splitlines()
        if change.old and change.new:
            facts += [f"before: {_shortened(change.old)}", f"after:  {_shortened(change.new)}"]
        facts.append(
            f"in {', '.join(change.names[:_NAMES_SHOWN])}" + f" and {more:,} more" * (more > 0)
        )
        lines += [f"  {fact}" for fact in facts if fact]
    lines += ["", verdict(found)] * (not found.changes)
    lines += ["", "Changed, and not compared:"] * bool(found.uncompared)
    lines += [f"  {each.name}: {each.summary}" for each in found.uncompared]
    lines += [_WAYS_OUT] * bool(found.uncompared)
    lines += ["", "Changed lines that no call reached:"] * bool(found.unreached)
    lines += [f"  {file}: {', '.join(map(str, own))}" for file, own in found.unreached.items()]
    return lines + ["", found.gaps] * bool(found.gaps)


def _lines(found: "Diff") -> list[str]:
    from everycall.analyzer.checks.commit.summary import verdict

    old, new = (version or "(no version)" for version in (found.old_version, found.version))
    scope = f"{found.apis:,} APIs, {found.replayed:,} calls replayed"
    lines = [f"{found.library} {old} to {new}: {scope}"]
    for kind, group in itertools.groupby(found.changes, key=lambda change: change.kind):
        changes = list(group)
        lines += ["", f"{_HEADINGS[kind]} ({len(changes):,})"]
        lines += [f"  {c.name}  {c.summary[:_SUMMARY_WIDTH]}".rstrip() for c in changes]
    lines += ["", verdict(found)] * (not found.changes)
    return lines + ["", found.gaps] * bool(found.gaps)
