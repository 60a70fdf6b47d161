"""`everycall show`"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from everycall.cli import _options
from everycall.cli._output import print_json, printable

if TYPE_CHECKING:
    from everycall.lib_scraping.catalog import Catalog, Entry, Sample, VerifiedCall


@click.command()
@click.argument("pattern", metavar="NAME_OR_PATTERN")
@_options.samples
@_options.out
@_options.as_json
def command(pattern: str, samples: bool, out: Path, as_json: bool) -> None:
    """Print a call that runs when pasted, or list the entries that match a pattern.

    \b
    Example:
      everycall show kornia.filters.canny --samples
      everycall show 'kornia.filters.*blur*'
    """
    import msgspec

    from everycall.lib_scraping.catalog import select

    found = select(out, [pattern])
    if samples:
        found = _with_samples(found, out)
    if as_json:
        print_json({entry.name: msgspec.to_builtins(entry) for _, entry in found})
    elif len(found) == 1 and not set("*?[") & set(pattern):
        click.echo(printable(_program(*found[0])))
    else:
        width = max(len(entry.name) for _, entry in found)
        for _, entry in found:
            outcome = _in_a_line(entry.calls[0]) if entry.calls else f"# no call: {entry.reason}"
            if entry.calls and entry.calls[0].constructed_only:
                outcome += "  # constructed only"
            click.echo(printable(f"{entry.name:<{width}}  {outcome}"))
            for sample in entry.samples:
                click.echo(printable(f"{'':<{width}}  {_in_a_line(sample)}  # {_about(sample)}"))


def _with_samples(
    found: list[tuple["Catalog", "Entry"]], out: Path
) -> list[tuple["Catalog", "Entry"]]:
    from everycall.lib_scraping.catalog.samples import added_to

    catalogs = {catalog.library: catalog for catalog, _ in found}
    for name, catalog in catalogs.items():
        catalogs[name] = added_to(catalog, out / name, lambda text: click.echo(text, err=True))
    return [(each, catalogs[each.library].entries[entry.name]) for each, entry in found]


def _in_a_line(call: "VerifiedCall") -> str:
    return "; ".join(" ".join(step.split()) if "\n" in step else step for step in call.steps)


def _about(sample: "Sample") -> str:
    return f"raises {sample.raises}" if sample.raises else ", ".join(sample.varies)


def _samples(samples: Sequence["Sample"]) -> list[str]:
    """Their imports stand once. A refusal is a comment, so that the whole runs."""
    blocks = ["\n".join(dict.fromkeys(line for each in samples for line in each.preamble))]
    for sample in samples:
        steps = "\n".join(sample.steps)
        blocks.append(
            f"{_comments([_about(sample)])}\n{_comments([steps]) if sample.raises else steps}"
        )
    return blocks


def _program(catalog: "Catalog", entry: "Entry") -> str:
    """Python source, in which all that is not a call is a comment."""
    title = f"{entry.name} ({' '.join(filter(None, (catalog.library, catalog.version)))})"
    if not entry.calls:
        verdict = f"{title} has no call: {entry.reason}"
        return _comments([verdict, entry.attempt or "", entry.error or "", *_advice(entry)])
    blocks = []
    for call in entry.calls:
        facts = [f"{title}, {call.framework or 'no tensors'}, source: {call.source}"]
        facts += [f"in:  {', '.join(map(str, call.inputs))}"] * bool(call.inputs)
        facts += [f"out: {', '.join(map(str, call.outputs))}"] * bool(call.outputs)
        facts += ["constructed only: the object can be called, and was not"] * call.constructed_only
        facts += [f"the call is made inside `{call.inside}`"] * bool(call.inside)
        blocks.append(f"{_comments(facts)}\n{call.snippet}")
    blocks += _samples(entry.samples) if entry.samples else []
    blocks += [_comments(["Further hints:", *entry.hints])] * bool(entry.hints)
    return "\n\n".join(blocks)


def _advice(entry: "Entry") -> list[str]:
    if entry.incidental:
        return ["It was not searched for. To have it searched for, list it in --names FILE."]
    if not entry.draft:
        return []
    culprit = "the object" if entry.obstacle == "self" else f"the parameter `{entry.obstacle}`"
    return [
        f"The obstacle seems to be {culprit}. Complete this line, and give it in --hints FILE:",
        entry.draft,
    ]


def _comments(texts: list[str]) -> str:
    return "\n".join(f"# {line}" for text in texts for line in text.splitlines())
