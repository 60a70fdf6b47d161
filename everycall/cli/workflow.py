"""`everycall workflow`, whose sub-commands are the steps of .github/workflows/scrape.yml."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from everycall.cli import _options
from everycall.cli._output import printable
from everycall.lib_scraping.errors import InputError, StoppedError

if TYPE_CHECKING:
    from everycall.lib_scraping.workflow.assemble import Run
    from everycall.lib_scraping.workflow.workspace import JobResult, Workspace

_FAILED = 1


def _workspace(_: click.Context, __: click.Parameter, root: Path) -> "Workspace":
    from everycall.lib_scraping.workflow.workspace import Workspace

    return Workspace.at(root)


def _checked_name(_: click.Context, __: click.Parameter, name: str) -> str:
    from everycall.lib_scraping.environments.libraries import check_name

    check_name(name)
    return name


_work = click.option(
    "--work",
    type=_options.FOLDER,
    default=Path("work"),
    show_default=True,
    callback=_workspace,
    metavar="DIR",
    help="Where the steps of a run leave their files for each other.",
)
_llm_budget = click.option(
    "--llm-budget",
    type=click.IntRange(min=0),
    envvar="EVERYCALL_LLM_BUDGET",
    metavar="TOKENS",
    help="The most that each shard may spend on an LLM (or EVERYCALL_LLM_BUDGET).",
)
_samples = click.option(
    "--samples",
    is_flag=True,
    envvar="EVERYCALL_SAMPLES",
    help="Make samples too, and check them (or EVERYCALL_SAMPLES).",
)
_library = click.argument("library", callback=_checked_name)
_shard = click.argument("shard", type=click.IntRange(min=1))


@click.group()
def command() -> None:
    """Scrape every library: here, or step by step on GitHub.

    `run` does it all on this machine. The scheduled workflow runs the other steps, in the order
    plan, freeze, install, scrape, validate, merge, keep.

    \b
    Example:
      everycall workflow run optax
    """


@command.command()
@click.argument("library", default="all")
@_options.out
@_options.processes
@_options.python
@_options.library_list
@_options.hints
@_options.time_limit
@_llm_budget
@_samples
def run(library: str, out: Path, file: Path | None, **options: Any) -> None:
    """Scrape all listed libraries, or one, at their latest versions.

    With --python, LIBRARY need not be in the list.

    \b
    Example:
      everycall workflow run -n 4
    """
    from everycall.cli._scrape_view import ProgressView
    from everycall.lib_scraping.environments.libraries import SHIPPED, check_name
    from everycall.lib_scraping.workflow import local, plan

    if options["python"] and library != "all":
        check_name(library)
        libraries = [library]
    else:
        libraries = plan.choose_libraries(library, file)
    with ProgressView(debug=False) as view:
        result = local.run(libraries, file or SHIPPED, out, view, **options)
    _conclude(result)
    if any(library.state == "stopped" for library in result.libraries):
        raise StoppedError("Run the same command again to continue.")


@command.command()
@click.option("--library", default="all", metavar="NAME", help="Only this library.")
@click.option("--run-id", default="", metavar="ID", help="Continue from this run, not the latest.")
@_options.library_list
@_work
def plan(library: str, run_id: str, file: Path | None, work: "Workspace") -> None:
    """Restore the earlier results from GitHub, and divide the work.

    \b
    Example:
      everycall workflow plan --library kornia
    """
    from everycall.lib_scraping.environments.libraries import SHIPPED
    from everycall.lib_scraping.workflow import runner, store
    from everycall.lib_scraping.workflow.github import connect
    from everycall.lib_scraping.workflow.plan import choose_libraries, count_shards
    from everycall.lib_scraping.workflow.workspace import Plan

    libraries, wanted = choose_libraries(library, file), store.parse_run_id(run_id)
    github = connect(None, _say)
    if earlier := store.find(github, wanted):
        store.restore(github, earlier, work.results)
    else:
        _say("There are no earlier results, so this run starts empty")
    shards = count_shards(libraries, work.results)
    work.write_plan(Plan(shards, earlier.run_id if earlier else None), file or SHIPPED)
    for name, count in shards.items():
        click.echo(f"{name}: {count} shard{'s' * (count > 1)}")
    matrix = [{"library": name, "shard": i + 1} for name, n in shards.items() for i in range(n)]
    runner.set_outputs(libraries=libraries, shards=matrix)


@command.command()
@_library
@_work
def freeze(library: str, work: "Workspace") -> None:
    """Resolve a library's latest versions, for all its shards.

    \b
    Example:
      everycall workflow freeze kornia
    """
    from everycall.lib_scraping.workflow import jobs

    _end_job(jobs.freeze(work, library, _say))


@command.command()
@_library
@_shard
@_work
def install(library: str, shard: int, work: "Workspace") -> None:
    """Build the frozen environment for a shard.

    \b
    Example:
      everycall workflow install kornia 1
    """
    from everycall.lib_scraping.workflow import jobs

    _end_job(jobs.install(work, library, shard, _say))


@command.command()
@_library
@_shard
@_work
@_options.processes
@_options.time_limit
@_llm_budget
@_samples
def scrape(library: str, shard: int, work: "Workspace", **options: Any) -> None:
    """Scrape one shard. A stop is no failure: the next run continues.

    \b
    Example:
      everycall workflow scrape kornia 1 -n 4
    """
    from everycall.cli._scrape_view import ProgressView
    from everycall.lib_scraping.workflow import jobs, runner

    with ProgressView(debug=False) as view:
        outcome = jobs.scrape(work, library, shard, view, **options)
    if usage := view.usage:
        _say(f"LLM: {usage.requests:,} requests, {usage.tokens:,} tokens")
        if usage.stopped:
            runner.annotate("warning", printable(f"The LLM was asked no more: {usage.stopped}"))
    _end_job(outcome)


@command.command(context_settings={"ignore_unknown_options": True})
@_library
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
@click.option(
    "--check",
    envvar="EVERYCALL_CHECK",
    metavar="BACKEND,...",
    help="Then run `everycall check` under these, or under `default`. The word `audit` among them "
    "runs `everycall audit` (or EVERYCALL_CHECK).",
)
@_samples
@_work
def validate(
    library: str, options: tuple[str, ...], check: str | None, samples: bool, work: "Workspace"
) -> None:
    """Run `everycall validate` on a library's new catalog. Findings and a stop are warnings.

    \b
    Example:
      everycall workflow validate kornia -n 4
    """
    from everycall.lib_scraping.workflow.assemble import prepare_validation

    out = prepare_validation(work, library)
    if out is None:
        _say(f"This run has made no catalog of {library} to validate")
        return
    shared = [library, "--out", str(out), *options]
    _warn_of(f"The validation of {library}", ["validate", *shared])
    names = [name.strip() for name in (check or "").split(",") if name.strip()]
    if "audit" in names:
        _warn_of(f"The audit of {library}", ["audit", *shared], may_be_refused=True)
    if check := ",".join(name for name in names if name != "audit"):
        under = [f"--under={check}"] * (check != "default")
        # Not every library of the list has the framework that a backend is for.
        arguments = ["check", *shared, *under, *["--samples"] * samples]
        _warn_of(f"The check of {library}", arguments, may_be_refused=True)


def _warn_of(what: str, arguments: list[str], may_be_refused: bool = False) -> None:
    from everycall.cli import main
    from everycall.lib_scraping.workflow import runner

    outcomes = {_FAILED: "has findings", StoppedError.exit_code: "is unfinished"}
    outcomes |= {InputError.exit_code: "could not be run"} if may_be_refused else {}
    try:
        main(arguments)
    except SystemExit as end:
        if end.code in outcomes:
            runner.annotate("warning", f"{what} {outcomes[int(end.code)]}.")
        elif end.code:
            raise


@command.command()
@_work
def merge(work: "Workspace") -> None:
    """Bring the earlier results up to date, and write the summary.

    \b
    Example:
      everycall workflow merge
    """
    from everycall.lib_scraping.workflow import runner
    from everycall.lib_scraping.workflow.assemble import assemble

    result = assemble(work, work.read_plan())
    runner.set_outputs(merged=True)
    _conclude(result)


@command.command()
@click.option(
    "--run-id", type=int, required=True, envvar="GITHUB_RUN_ID", metavar="ID", help="This run."
)
@click.option("--attempt", type=int, default=1, envvar="GITHUB_RUN_ATTEMPT", help="Its attempt.")
@_work
def keep(run_id: int, attempt: int, work: "Workspace") -> None:
    """Copy the results to a release, where they do not expire.

    \b
    Example:
      everycall workflow keep --run-id 17000000123
    """
    from everycall.lib_scraping.workflow import store
    from everycall.lib_scraping.workflow.github import connect

    store.keep(connect(None, _say), work.results, run_id, attempt)


def _say(message: str) -> None:
    click.echo(printable(message), err=True)


def _end_job(outcome: "JobResult") -> None:
    if outcome.message:
        _say(outcome.message)
    if outcome.state == "failed":
        sys.exit(_FAILED)


def _conclude(run: "Run") -> None:
    from everycall.lib_scraping.workflow import runner, summary

    runner.add_summary(summary.markdown(run))
    for library in run.libraries:
        sentence = printable(summary.sentence(library))
        click.echo(sentence)
        if library.state in ("failed", "stopped"):
            runner.annotate("error" if library.state == "failed" else "warning", sentence)
    if any(library.state == "failed" for library in run.libraries):
        sys.exit(_FAILED)
