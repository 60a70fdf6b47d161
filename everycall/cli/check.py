"""`everycall check`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from everycall.cli import _options, _replay, _verdict
from everycall.lib_scraping.frameworks import ADAPTERS

if TYPE_CHECKING:
    from everycall.analyzer.checks.findings.verdict import Verdict

_TOLERANCE = click.FloatRange(min=0, max=1e30)


@click.command()
@click.argument("library")
@click.option(
    "--under",
    multiple=True,
    metavar="BACKEND,...",
    help="".join(f"{f.name}: {', '.join(f.backends)}. " for f in ADAPTERS if f.backends)
    + "Or a compiler of your own as module:function, or a kernel as OPERATOR=module:function.  "
    "[default: the framework's first]",
)
@click.option(
    "--programs",
    type=click.IntRange(1, 10_000_000),
    metavar="N",
    help="Join the samples into N programs of several steps, and check those.",
)
@click.option("--seed", type=int, default=0, metavar="S", help="For other programs.  [default: 0]")
@click.option(
    "--dynamic", is_flag=True, help="Compile once, then call with the API's other shapes."
)
@click.option("--gradients", is_flag=True, help="Compare gradients in place of results.")
@click.option("--device", metavar="DEVICE", help="Run the backend here, such as on cuda.")
@click.option("--allow-fallback", is_flag=True, help="Count a call that runs eagerly as tested.")
@_replay.settings
@_options.shard
@click.option("--rtol", type=_TOLERANCE, metavar="X", help="In place of the dtype's tolerance.")
@click.option("--atol", type=_TOLERANCE, metavar="X", help="Likewise, the absolute one.")
@_verdict.flags
def command(
    markdown: Path | None, junit: Path | None, as_json: bool, cluster: str | None, **options: Any
) -> int:
    """Run each call of LIBRARY's catalog eagerly and under backends, and compare the results.

    Each cause of failure is a finding, with its smallest call, a standalone script and a text for
    a bug tracker. The exit code is 1 if there is a failure that the baseline does not list, or
    if nothing was compared under a backend.

    \b
    Example:
      everycall check torch.special --samples --under inductor,grad
      everycall check torch 'torch.Tensor.*' --programs 300 --under inductor
      everycall check optax '*adam*' --under jit,vmap --junit checks.xml
    """
    from everycall.analyzer.checks.backends.run import check
    from everycall.analyzer.checks.backends.settings import CheckSettings

    settings = CheckSettings(**options)
    return _verdict.deliver(
        partial(check, settings), settings, _tally, markdown, junit, as_json, cluster
    )


def _tally(verdict: "Verdict") -> list[str]:
    from everycall.analyzer.checks.findings.summaries import OUTCOMES, omissions, patterns, tally

    rows = [[name, *(own[o] for o in OUTCOMES)] for name, own in tally(verdict).items()]
    lines = _replay.table(["backend", *OUTCOMES], rows)
    for heading, why in (omissions(verdict) | patterns(verdict)).items():
        lines += ["", f"{heading}: {why}"]
    return lines
