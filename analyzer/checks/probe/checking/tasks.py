"""The calls that `everycall check` makes into its workers."""

from __future__ import annotations

import contextlib
import gc
import importlib.metadata
import platform
import sys
from collections.abc import Sequence

from everycall.analyzer.checks.probe import values
from everycall.analyzer.checks.probe.checking.batches import run_together
from everycall.analyzer.checks.probe.checking.judge import judge
from everycall.analyzer.checks.probe.checking.messages import (
    UNDER_BACKEND,
    Case,
    NotComparable,
    Way,
)
from everycall.analyzer.checks.probe.checking.slopes import check_slopes
from everycall.analyzer.checks.probe.checking.trial import Ran, Trial
from everycall.analyzer.checks.probe.outcomes import Comparison, Evidence
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.parse import parse_last_call
from everycall.lib_scraping.calls.values import Tensor
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.scope import ALIASES
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.probe.vary.variant import Variant
from everycall.lib_scraping.probe.verify.publish import publish

ACCEPTS = "does not raise"


def check(case: Case, way: Way) -> Comparison:
    """One call, by the very program that its reproducer holds."""
    try:
        if case.is_refusal:
            return _check_refusal(case, way)
        trial = Trial(case, way)
        trial.run_eagerly()
        return _alone(trial)
    except NotComparable as reason:
        return reason.comparison


def screen(cases: Sequence[Case], way: Way) -> list[Comparison]:
    """Many calls, as cheaply as can be. A failure is yet to be confirmed by `check`."""
    found, sharing = {}, {}
    for number, case in enumerate(cases):
        if case.is_refusal or way.backend == "grad" or way.gradients or way.device:
            found[number] = check(case, way)
            continue
        try:
            trial = Trial(case, way)
            trial.run_eagerly()
            if trial.drew:  # in a batch it would get other numbers
                found[number] = _alone(trial)
            else:
                sharing[trial] = number
        except NotComparable as reason:
            found[number] = reason.comparison
    found |= {sharing[trial]: comparison for trial, comparison in run_together(list(sharing))}
    return [found[number] for number in range(len(cases))]


def _alone(trial: Trial) -> Comparison:
    if trial.way.backend == "grad":
        return check_slopes(trial)
    mark(UNDER_BACKEND)
    try:
        result, inputs = trial.module.run_under_backend()
    except (Exception, SystemExit) as error:
        return trial.refused(error)
    return judge(trial, result, inputs)


def _check_refusal(case: Case, way: Way) -> Comparison:
    """Any exception will do, since a compiler wraps the library's in one of its own."""
    if way.backend == "grad" or way.gradients or way.operator:
        raise NotComparable("refused on purpose")
    try:
        trial = Trial(case, way)
    except NotComparable:
        raise NotComparable("refused before the backend") from None
    runs = {"eager": "run_eagerly(*build())", "backend": "run_under_backend()"}
    for side, run in runs.items():
        mark(UNDER_BACKEND if side == "backend" else "running eagerly")
        try:
            shown = values.shown(Ran.of(*eval(run, vars(trial.module))).result)
        except (Exception, SystemExit):
            continue
        opening = ["try:", f"    result, _ = {run}", "except Exception as error:"]
        opening += ['    print("Refused:", error)', "else:", "    raise AssertionError(result)"]
        evidence = trial.evidence(
            "an exception",
            shown,
            opening=opening,
            wrong_side="eager" if side == "eager" else "backend",
        )
        return Comparison("differs", ACCEPTS, f"it must raise, and gives {shown}", evidence)
    return Comparison("matches")


def evidence_of_death(case: Case, way: Way, how: str, is_eager: bool) -> Evidence:
    """For a check that left no process to write any."""
    trial = Trial(case, way)
    if not is_eager:
        return trial.evidence("a result, as when it runs eagerly", how)
    trial.operators = []
    opening = ["call, inputs = build()", "call(*inputs)"]
    return trial.evidence("a result or an exception", how, opening=opening, wrong_side="eager")


def in_evaluation_mode(source: EntryCall, way: Way) -> EntryCall | None:
    """The same call after `.eval()`, if it is that of a module which then gives another result."""
    framework = frameworks.BY_NAME[way.framework]
    call = parse_last_call(source.code, source.kind)
    if not framework.module_evaluation or source.kind != "class" or len(call.steps) < 2:
        return None
    other = source._replace(code=Variant(call, evaluating=True).whole(framework).code(Plain()))
    with contextlib.suppress(NotComparable):
        one, two = (Trial(Case(each), way) for each in (source, other))
        one.run_eagerly()
        two.run_eagerly()
        if values.compare(one.expected.result, two.expected.result, (0, 0), exact_form=True):
            return other
    return None


def operators(source: EntryCall, way: Way) -> list[str]:
    with contextlib.suppress(NotComparable):
        return Trial(Case(source), way).operators
    return []


def try_out(way: Way) -> None:
    """Raises if a backend cannot do the simplest thing. Later forks inherit what it has loaded."""
    framework = frameworks.BY_NAME[way.framework]
    name = f"{ALIASES.get(framework.prefix, framework.prefix)}.sin"
    call = publish(name, "function", f"{name}({framework.spell(Tensor((3,)))})", framework)
    source = EntryCall(name, "function", call.code, call.preamble)
    found = check(Case(source), way)
    if found.outcome != "matches":
        raise RuntimeError(found.detail)
    gc.freeze()  # or each worker's first collection would copy all that was just imported


def add_to_path(folders: Sequence[str]) -> None:
    sys.path += folders


def versions(packages: Sequence[str]) -> dict[str, str]:
    """What a bug report must state."""
    found = {
        "Python": platform.python_version(),
        "system": f"{platform.system()} {platform.machine()}",
    }
    for framework in frameworks.loaded():
        found[framework.name] = str(framework.module.__version__)
    return found | {package: importlib.metadata.version(package) for package in packages}


def has_part(framework: str, name: str) -> bool:
    return hasattr(frameworks.BY_NAME[framework].part("backends"), name)
