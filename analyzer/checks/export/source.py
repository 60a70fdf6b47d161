"""The text of a test file."""

import ast
import json
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from everycall.analyzer.sorting import natural
from everycall.lib_scraping.calls import syntax
from everycall.lib_scraping.calls.names import root_of
from everycall.lib_scraping.catalog import Sample
from everycall.lib_scraping.catalog.jobs import Job
from everycall.lib_scraping.frameworks import BY_NAME

MARK = "Written by `everycall tests`"
HELPER = "recorded.py"

_OWN_NAMES = {"seed", "case", "recorded", "pytest", "runpy", "call", "error"}
_HEAD = '''\
"""Tests of {module}. {mark}: run that again, and do not edit."""

{imports}

recorded = runpy.run_path(os.path.join(os.path.dirname(__file__), "{helper}"))["check"]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


{seeding}'''
_WORKING = """
@pytest.mark.parametrize("case", {table})
def test_{stem}(case):
    seed()
    recorded(__file__, "{name}", case, {table}[case]())
"""
_REFUSED = """
@pytest.mark.parametrize("case", {table})
def test_{stem}_refuses(case):
    error, call = {table}[case]
    seed()
    with pytest.raises(error):
        call()
"""


@dataclass(frozen=True)
class Case:
    label: str
    """What it tries, as the test's id."""
    job: Job

    @property
    def key(self) -> str:
        return f"{self.job.name} {self.label}"


def module_of(job: Job) -> str:
    return job.name.rsplit(".", 2 if job.kind == "method" else 1)[0]


def file_stem(module: str) -> str:
    return f"test_{module.replace('.', '_')}"


def cases_of(jobs: Sequence[Job]) -> list[Case]:
    """Of one entry. Those that would hide a name of the test file's own are left out."""
    cases, seen = [], Counter[str]()
    for job in jobs:
        varies = job.call.varies if isinstance(job.call, Sample) else ()
        label = "-".join([each for each in varies if each != "refusal"][:3]) or "plain"
        seen[label] += 1
        if not _OWN_NAMES & {name for line in job.call.preamble for name in _bound_by(line)}:
            cases.append(Case(label + f"-{seen[label]}" * (seen[label] > 1), job))
    return cases


def preamble(cases: Sequence[Case]) -> str:
    """What the calls need to run. The first statement that binds a name holds for all."""
    return "\n".join([*_imports(cases), _seeding(cases)])


def test_file(module: str, everything: Sequence[Case], cases: Sequence[Case]) -> str:
    """Of `cases`, which were recorded after the preamble of `everything`."""
    seeding = _seeding(everything)
    texts = [*(case.job.call.program for case in cases), *(c.job.raises or "0" for c in cases)]
    used = set().union(*(syntax.free_names(ast.parse(text)) for text in [*texts, seeding]))
    lines = _imports(everything)
    for line in reversed(lines):  # an assignment needs the import before it
        used |= syntax.free_names(ast.parse(line)) if _bound_by(line) & used else set()
    needed = [line for line in lines if _bound_by(line) & used or line.endswith("*")]
    imports = _arranged(["import os", "import runpy", "import pytest", *needed])
    blocks = [
        _HEAD.format(module=module, mark=MARK, imports=imports, helper=HELPER, seeding=seeding)
    ]
    stems = Counter[str]()
    for name in dict.fromkeys(case.job.name for case in cases):
        stem = re.sub(r"\W", "_", name.removeprefix(f"{module}."))
        stems[stem.upper()] += 1
        table = f"{stem.upper()}{'_' * (stems[stem.upper()] - 1)}"
        own = [case for case in cases if case.job.name == name]
        for template, suffix, chosen in (
            (_WORKING, "CALLS", [case for case in own if not case.job.raises]),
            (_REFUSED, "REFUSALS", [case for case in own if case.job.raises]),
        ):
            if chosen:
                blocks += [_function(case) for case in chosen if case.job.call.steps[1:]]
                blocks.append("\n".join([f"{table}_{suffix} = {{", *map(_row, chosen), "}"]))
                blocks.append(
                    template.format(table=f"{table}_{suffix}", stem=stem, name=name).strip()
                )
    return "\n\n\n".join(blocks) + "\n"


def _function(case: Case) -> str:
    *earlier, last = case.job.call.steps
    body = textwrap.indent("\n".join([*earlier, f"return {last}"]), "    ")
    return f"def steps_{case.job.call.id}():\n{body}"


def _row(case: Case) -> str:
    own = case.job.call
    call = f"steps_{own.id}" if own.steps[1:] else f"lambda: {own.program}"
    value = f"({case.job.raises}, {call})" if case.job.raises else call
    return f"    {json.dumps(case.label)}: {value},"


def _frameworks(cases: Iterable[Case]) -> list[str]:
    text = "\n".join(line for case in cases for line in case.job.call.preamble)
    return [
        name for name, each in BY_NAME.items() if each.seed_line and re.search(rf"\b{name}\b", text)
    ]


def _seeding(cases: Sequence[Case]) -> str:
    lines = [
        "random.seed(0)",
        *(BY_NAME[name].seed_line.replace("(seed)", "(0)") for name in _frameworks(cases)),
    ]
    return "\n    ".join(["def seed():", *lines])


def _imports(cases: Sequence[Case]) -> list[str]:
    lines = ["import random", *(BY_NAME[name].import_line for name in _frameworks(cases))]
    for case in cases:
        lines += case.job.call.preamble
        if "." in (raises := case.job.raises or ""):
            lines.append(f"import {root_of(raises)}")
    kept, bound = [], set[str]()
    for line in dict.fromkeys(lines):
        names, is_plain = _bound_by(line), bool(re.fullmatch(r"import [\w.]+", line))
        if (names and (is_plain or not names <= bound)) or line.endswith("*"):
            kept.append(line)
            bound |= names
    return kept


def _bound_by(statement: str) -> set[str]:
    """Nothing, for a statement that sets a seed."""
    match ast.parse(statement).body:
        case [ast.Import(aliases) | ast.ImportFrom(_, aliases)]:
            return {alias.asname or root_of(alias.name) for alias in aliases}
        case [ast.Assign([ast.Name(name)])]:
            return {name}
    return set()


def _arranged(lines: Iterable[str]) -> str:
    """As isort would: the standard library, then the rest, with one line for each module."""
    plain, taken, assignments = set[str](), dict[str, set[str]](), []
    for line in lines:
        if found := re.fullmatch(r"from (\S+) import (\w+)", line):
            taken.setdefault(found[1], set()).add(found[2])
        elif line.startswith(("import ", "from ")):
            plain.add(line)
        else:
            assignments.append(line)
    statements = [*sorted(plain), *(_from(module, taken[module]) for module in sorted(taken))]
    sections = (
        [
            line
            for line in statements
            if (root_of(line.split()[1]) in sys.stdlib_module_names) == is_standard
        ]
        for is_standard in (True, False)
    )
    return "\n\n".join("\n".join(section) for section in (*sections, assignments) if section)


def _from(module: str, names: Iterable[str]) -> str:
    ordered = sorted(
        names, key=lambda n: (not (n.isupper() and n[1:]), n[0].islower(), natural(n.lower()))
    )
    line = f"from {module} import {', '.join(ordered)}"
    listed = "".join(f"    {name},\n" for name in ordered)
    return line if len(line) <= 88 else f"from {module} import (\n{listed})"
