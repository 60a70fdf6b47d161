"""The calls that `everycall check` makes into its workers."""

from __future__ import annotations

import contextlib
import gc
import importlib.metadata
import platform
import sys
import traceback
from collections.abc import Sequence
from dataclasses import replace

from everycall.analyzer.checks.probe.backends import stages
from everycall.analyzer.checks.probe.backends.batches import built_quickly, run_together
from everycall.analyzer.checks.probe.backends.fallback import FallbackWatch
from everycall.analyzer.checks.probe.backends.groups import run_group
from everycall.analyzer.checks.probe.backends.messages import (
    ACCEPTS,
    EAGERLY,
    REPEATING,
    UNDER_BACKEND,
    Case,
    NotComparable,
    Way,
)
from everycall.analyzer.checks.probe.backends.recording import Recording
from everycall.analyzer.checks.probe.backends.slopes import check_slopes
from everycall.analyzer.checks.probe.backends.trial import Trial
from everycall.analyzer.checks.probe.observe.comparison import EXACT, compare, shown
from everycall.analyzer.checks.probe.observe.leaves import leaves
from everycall.analyzer.checks.probe.outcomes import Comparison, Evidence
from everycall.analyzer.passes.probe.stages import Attempt
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls.parse import parse_last_call
from everycall.lib_scraping.calls.values import Tensor
from everycall.lib_scraping.frameworks.plain import Plain
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.scope import ALIASES
from everycall.lib_scraping.probe.run.subjects import EntryCall
from everycall.lib_scraping.probe.vary.variant import Variant
from everycall.lib_scraping.probe.verify.publish import publish


def check(case: Case, way: Way) -> Comparison:
    """One call, by the very script that its reproducer holds."""
    if case.first and not way.dynamic:
        alone = check(case._replace(first=None), way)
        if alone.outcome != "matches":
            return alone
    try:
        if case.is_refusal:
            return _check_refusal(case, way)
        trial = Trial(case, way).run_eagerly()
        return check_slopes(trial) if way.backend == "grad" else next(run_group([trial]))[1]
    except NotComparable as reason:
        return reason.comparison


def screen(cases: Sequence[Case], way: Way) -> list[Comparison]:
    """Many calls, as cheaply as can be. A failure is yet to be confirmed by `check`."""
    found, sharing = {}, {}
    for number, case in enumerate(cases):
        if case.is_refusal or way.backend == "grad":
            found[number] = check(case, way)
            continue
        try:
            sharing[Trial(case, way).run_eagerly()] = number
        except NotComparable as reason:
            found[number] = reason.comparison
    with stages.compiling(way) as compiled:
        for trial, comparison in run_together(list(sharing)):
            file = str(trial.module.__file__)
            patterns = sorted({name for name, places in compiled.fired if file in places})
            nodes = max((sum(file in x for x in graph) for graph in compiled.graphs), default=0)
            found[sharing[trial]] = replace(comparison, patterns=patterns, nodes=nodes)
    return [found[number] for number in range(len(cases))]


def attempts(case: Case, way: Way) -> list[Attempt]:
    """What to try, in order, to find the compiler's stage that makes a result wrong."""
    return list(stages.compiler_of(way).attempts(lambda: check(case, way)))


def check_arranged(case: Case, way: Way, attempt: Attempt) -> Comparison:
    framework = frameworks.BY_NAME[way.framework]
    with stages.compiler_of(way).arranged(attempt), built_quickly(framework):
        return check(case, way)


def _check_refusal(case: Case, way: Way) -> Comparison:
    """Any exception will do, since a compiler wraps the library's in one of its own."""
    if way.backend == "grad" or way.gradients or way.operator:
        raise NotComparable("refused on purpose")
    try:
        trial, watch = Trial(case, way), FallbackWatch(way)
    except NotComparable:
        raise NotComparable("refused before the backend") from None
    backend = "run_under_backend(*compile_call(), fresh_inputs())"
    for step, run in ((EAGERLY, "run_eagerly(*build())"), (UNDER_BACKEND, backend)):
        mark(step)
        try:
            result = shown(leaves(eval(run, vars(trial.module))["result"]))
        except (Exception, SystemExit) as error:
            frames = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
            continue
        opening = ["try:", f'    result = {run}["result"]', "except Exception as error:"]
        opening += ['    print("Refused:", error)', "else:", "    raise AssertionError(result)"]
        evidence = trial.evidence(
            "an exception",
            result,
            opening=opening,
            wrong_side="eager" if step == EAGERLY else "backend",
        )
        return Comparison("differs", ACCEPTS, f"it must raise, and gives {result}", evidence)
    method = trial.framework.call_class[1]
    is_eager = any((x.co_filename, x.co_name) == (trial.module.__file__, method) for x in frames)
    if way.definition and not way.allow_fallback and (is_eager or watch.has_captured):
        return Comparison("fell back", "it is refused before it reaches the backend")
    return Comparison("matches")


def evidence_of_death(case: Case, way: Way, how: str, step: str) -> Evidence:
    """For a check that left no process to write any."""
    trial = Trial(case, way, "repeated" * (step == REPEATING))
    if step != EAGERLY:
        return trial.evidence("a result, as when it runs eagerly", how)
    trial.recording = Recording()  # to record its operators would be to die again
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
        one, two = (Trial(Case(each), way).run_eagerly().expected for each in (source, other))
        if compare(one.result, two.result, EXACT):
            return other
    return None


def operators(source: EntryCall, way: Way) -> list[str]:
    with contextlib.suppress(NotComparable):
        return Trial(Case(source), way).operators
    return []


def _check_simplest(way: Way) -> Comparison:
    framework = frameworks.BY_NAME[way.framework]
    name = f"{ALIASES.get(framework.prefix, framework.prefix)}.sin"
    call = publish(name, "function", f"{name}({framework.spell(Tensor((3,)))})", framework)
    source = EntryCall(name, "function", call.code, call.preamble)
    return check(Case(source), way)


def try_out(way: Way) -> None:
    """Raises if a backend cannot do the simplest thing. Later forks inherit what it has loaded."""
    found = _check_simplest(way)
    if found.outcome != "matches":
        raise RuntimeError(found.detail or found.cause)
    gc.freeze()  # or each worker's first collection would copy all that was just imported


def warm_up(cases: Sequence[Case], way: Way) -> None:
    """With calls that are known to match, so that later forks inherit the compiler's caches."""
    screen(cases, way)
    gc.freeze()
    gc.set_threshold(50_000)  # a compiler makes objects by the million, and keeps most of them


def compiler_modules(way: Way) -> list[str]:
    """Those that every worker would import for a user's backend, or need in order to watch it."""
    _check_simplest(way._replace(allow_fallback=True))
    return list(frameworks.BY_NAME[way.framework].part("graphs").modules())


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
