"""A test as data, and the few that reach all that an API's calls and samples reach."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from everycall.analyzer.checks.probe.export.tasks import Reach, Script
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.catalog import Sample
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.probe.run.preambles import is_seeding

_LABELS_IN_A_NAME, _LONGEST_NAME, _DIGITS_OF_AN_ID = 2, 78, 6


@dataclass(frozen=True)
class Case:
    name: str
    """That of its function."""
    api: str
    setup: tuple[str, ...]
    """The statements outside its function that it needs."""
    body: tuple[str, ...]
    raises: str | None = None
    framework: str | None = None
    call: str = ""
    """The start of the id of the call that it was made from."""
    options: frozenset[str] = frozenset()
    """The labels of the optional parameters that it passes."""
    is_retyped: bool = False
    """Whether it has other dtypes than the API's own call, and not just wider floats."""

    @cached_property
    def code(self) -> str:
        """The same however its body is laid out, and wherever its imports are."""
        nodes = syntax.module("\n".join(self.body)).body
        return "\n".join(
            ast.unparse(x) for x in nodes if not isinstance(x, ast.Import | ast.ImportFrom)
        )

    @property
    def function(self) -> str:
        node: Any = syntax.module(f"def {self.name}(): pass").body[0]
        node.body = syntax.module("\n".join(self.body)).body
        return ast.unparse(node)

    @property
    def script(self) -> Script:
        text = "\n".join([*self.setup, self.function])
        return Script(self.api, text, self.raises, self.framework)

    def with_local(self, statements: Sequence[str]) -> "Case":
        """With these of its setup inside its function."""
        setup = tuple(each for each in self.setup if each not in statements)
        return replace(self, setup=setup, body=(*statements, *self.body))


def module_of(job: Job) -> str:
    return job.name.rsplit(".", 2 if job.kind == "method" else 1)[0]


def case_of(job: Job) -> Case:
    varies = job.call.varies if isinstance(job.call, Sample) else ()
    options = [label for label in varies if label.startswith("option:")]
    telling = options or [label for label in varies if not label.startswith("source")][:1]
    words = [label.partition(":")[2] for label in telling]
    name = name_for(job.name.removeprefix(module_of(job)), words, job.raises)
    setup = [line for line in job.source.preamble if not is_seeding(line)]
    if "." in (job.raises or ""):
        setup.append(f"import {root_of(job.raises or '')}")
    *earlier, last = job.call.steps
    return Case(
        name=name,
        api=job.name,
        setup=tuple(dict.fromkeys(setup)),
        body=(*earlier, f"return ({last})"),
        raises=job.raises,
        framework=job.framework,
        call=job.call.id[:_DIGITS_OF_AN_ID],
        is_retyped=any(re.match("dtype:(?!float64$)", label) for label in varies),
        options=frozenset(options),
    )


def name_for(api: str, words: Iterable[str], raises: str | None) -> str:
    parts = ["test", api, *["refuses"] * bool(raises), *[*filter(None, words)][:_LABELS_IN_A_NAME]]
    name = re.sub(r"[^A-Za-z0-9]+", "_", "_".join(parts)).rstrip("_")
    return name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME].rpartition("_")[0]


def fewest(kept: Mapping[Case, Reach], others: Mapping[Case, Reach]) -> list[Case]:
    """The `others` to add so that all is reached.

    Ordinary calls go first. Odd ones, and then refusals, are taken only for what is left.
    """
    covered = set[object]().union(*map(_reached, kept, kept.values()))
    groups = defaultdict[tuple[bool, int, bool, str], list[Case]](list)
    for case, reach in others.items():
        groups[bool(case.raises), reach.oddness, case.is_retyped, case.api].append(case)
    chosen = set[Case]()
    for _, cases in sorted(groups.items()):
        gains = {case: _reached(case, others[case]) - covered for case in cases}
        covered.update(*gains.values())
        chosen.update(_covering(gains))
    return [case for case in others if case in chosen]


def _reached(case: Case, reach: Reach) -> set[object]:
    """An option often changes no branch, and many faults show only below zero, so both count."""
    own = ["called", *[f"returns for {case.framework}"] * (not case.raises)]
    if not case.raises and not reach.oddness:
        own += [*case.options, *["negatives"] * reach.has_negatives]
    return {*reach.reached, *((case.api, each) for each in own)}


def _covering(gains: Mapping[Case, set[object]]) -> list[Case]:
    taken, missing = [], set[object]().union(*gains.values())
    while missing:
        best = max(gains, key=lambda case: (len(gains[case] & missing), -len(case.code)))
        taken.append(best)
        missing -= gains[best]
    for case in taken[:]:  # later ones may together reach all that an early one does
        if gains[case] <= set().union(*(gains[other] for other in taken if other != case)):
            taken.remove(case)
    return taken
