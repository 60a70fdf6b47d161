"""A finding as a text for a bug tracker."""

from everycall.analyzer.checks.markup import code, fenced, table
from everycall.analyzer.checks.model import Finding, Findings

SIDES = {
    "backend": "The backend is probably wrong.",
    "eager": "The eager call is probably wrong.",
    "gradient": "The gradient is probably wrong.",
    "unclear": "No float64 run tells which side is wrong.",
    "library": "",
}
_NAMES_SHOWN = 30


def text(finding: Finding, found: Findings, script: str) -> str:
    first = finding.failures[0]
    versions = {**found.versions, found.library: found.version or ""}
    own = dict.fromkeys(first.steps or [first.name])
    others = [name for name in finding.names if name not in own]
    listed = ", ".join(map(code, others[:_NAMES_SHOWN]))
    listed += f" and {len(others) - _NAMES_SHOWN:,} more" * (len(others) > _NAMES_SHOWN)
    blocks = [
        f"# {', '.join(map(code, own))} under {code(first.under)}: {code(finding.cause)}",
        fenced("\n".join([*finding.setup, "", finding.code]), "python"),
        table(["Expected", "Got"], [[code(first.expected), code(first.got)]]),
        fenced(first.detail or "", "text"),
        SIDES[first.wrong_side] * (finding.outcome != "unsupported"),
        f"It first goes wrong at {code(finding.stage)}." if finding.stage else "",
        *_place(finding),
        f"The same cause shows in {listed}." * bool(others),
        "## Versions",
        "\n".join(
            f"- {code(f'{name} {version}')}" for name, version in versions.items() if version
        ),
        "## Reproducer",
        "It is a pytest test too." * (first.wrong_side == "library"),
        fenced(script, "python"),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _place(finding: Finding) -> list[str]:
    line = finding.line
    return (
        [f"In {code(f'{line.file}:{line.number}')}:", fenced(line.text, "python")] if line else []
    )
