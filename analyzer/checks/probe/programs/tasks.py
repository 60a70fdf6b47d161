"""The calls that `everycall check --programs` makes into its workers."""

from __future__ import annotations

import contextlib
import itertools
import random
import signal
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from everycall.analyzer.checks.probe.backends import stages
from everycall.analyzer.checks.probe.backends.messages import Case, Way
from everycall.analyzer.checks.probe.programs import edits, fitness, noise, operations, simpler
from everycall.analyzer.checks.probe.programs.compose import Composer
from everycall.analyzer.checks.probe.programs.draft import Draft, Limits
from everycall.analyzer.checks.probe.programs.drawing import Drawing
from everycall.analyzer.checks.probe.programs.features import features, near, novelty
from everycall.analyzer.checks.probe.programs.model import (
    Aim,
    Composed,
    Line,
    Operation,
    Ready,
    Slot,
)
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.probe.host.channel import mark
from everycall.lib_scraping.probe.run.subjects import EntryCall

MOST_CANDIDATES, _IF_COMPILING = 12, 1.5
"""For each program that is wanted. Where an eager step compiles too, a candidate is not cheap."""
_AVOIDED = 0.05
_CPU_SECONDS, _SECONDS_IF_COMPILING = 3, 8
"""For one candidate. An operator may hang on arguments that no sample had."""


class Rules(NamedTuple):
    """What all the programs of a search have in common."""

    way: Way
    dtypes: Sequence[str]
    may_be_special: bool

    @property
    def limits(self) -> Limits:
        framework = frameworks.BY_NAME[self.way.framework]
        may_write = framework.writes_inputs and self.way.abilities.changes_inputs
        return Limits(framework, self.dtypes, may_write)


class Order(NamedTuple):
    """For one pack of programs."""

    seed: str
    size: int
    chosen: Sequence[str]
    aims: Sequence[Aim]
    to_change: Sequence[tuple[str, Composed]]
    """Each with the pattern or the failure that makes it promising."""
    avoided: Sequence[Sequence[str]]
    """Marks or features. A program that has all of one list is likely to fail in a known way,
    or to take the compiler as long as many others."""
    candidates: int = MOST_CANDIDATES


def ways_of(sources: Sequence[EntryCall], framework: str) -> tuple[list[Operation], str]:
    return operations.ways_of(sources, frameworks.BY_NAME[framework])


def at_hand(rules: Rules) -> list[Operation]:
    return list(operations.at_hand(rules.limits.framework, rules.dtypes))


def aims(rules: Rules) -> list[Aim]:
    """For each pattern that the backend's compiler lists. They have words in place of entries."""
    if not hasattr(compiler := stages.compiler_of(rules.way), "patterns"):
        return []
    draw, found = Drawing(rules.limits, random.Random(0), False), []
    for pattern in compiler.patterns():
        inputs = [draw.input(name, *form) for name, form in pattern.inputs.items()]
        names, lines = {each.name for each in inputs}, []
        for word, form, arguments, result in pattern.calls:
            slots = (Slot("", (), "float32") if x in names else Slot(x) for x in arguments)
            operation = Operation(word, form, tuple(slots), traits=("accumulates",))
            lines.append(Line(operation, tuple(arguments), (result,)))
            names.add(result)
        program = Composed(tuple(inputs), tuple(lines), lines[-1].results) if lines else None
        found.append(Aim(pattern.name, tuple(pattern.words), program))
    return found


def compose(
    order: Order,
    rules: Rules,
    ways: Sequence[Operation],
    seen: Mapping[str, int],
    fatal: Collection[str],
) -> list[Ready]:
    """Make many, and give those that bring the most. `fatal` has the steps that killed a worker."""
    warnings.simplefilter("ignore")
    limits, chance, counts = rules.limits, random.Random(), Counter(seen)
    composer = Composer(ways, order.chosen, limits, Drawing(limits, chance, rules.may_be_special))
    each, seconds = float(order.candidates), _CPU_SECONDS
    if limits.framework.compiles_each_try:
        each, seconds = _IF_COMPILING, _SECONDS_IF_COMPILING
    taken, numbers = list[Ready](), itertools.count()

    def take(count: int, tries: int, name: str, make: Callable[[], Composed | None]) -> None:
        pool = []
        for number in itertools.islice(numbers, tries):
            if (step := f"composing {order.seed} {number}") not in fatal:
                mark(step)
                signal.setitimer(signal.ITIMER_PROF, seconds)  # which ends the process
                chance.seed(step)
                with contextlib.suppress(Exception):  # an odd sample costs only this candidate
                    if (program := make()) and (draft := Draft.of(program, limits)):
                        own = features(program, draft, order.chosen)
                        own += near(name, program) * bool(name)
                        is_known = any(map({*program.marks(), *own}.issuperset, order.avoided))
                        pool.append((program, draft, own, _AVOIDED if is_known else 1))
        signal.setitimer(signal.ITIMER_PROF, 0)
        mark("choosing")
        wanted = min(len(taken) + count, order.size)
        while pool and len(taken) < wanted:
            worth = [novelty(x, len(of.lines), counts) * share for of, _, x, share in pool]
            program, draft, own, _ = pool.pop(worth.index(max(worth)))
            is_new = f"is {program}" not in counts
            if is_new and (ready := _ready(program, draft, rules)):
                taken.append(ready._replace(features=own))
                counts.update([*own, f"is {program}"])

    for aim in order.aims:
        make = partial(composer.program, aim.entries)
        take(1, 1 if aim.program else 4, aim.pattern, aim.program.tidied if aim.program else make)
    for name, program in order.to_change:
        take(1, int(each + 2), name, partial(composer.changed, program))
    for turn in range(4):  # few entries, or fussy ones, leave few candidates
        if missing := order.size - len(taken):
            take(missing, int(each * missing * (1 + turn)), "", composer.program)
    return taken


def _ready(program: Composed, draft: Draft, rules: Rules) -> Ready | None:
    framework, first = rules.limits.framework, None
    if not (noise.is_steady(program, draft) and fitness.keeps_the_rules(draft)):
        return None
    if not (fitness.has_slopes if rules.way.gradients else fitness.can_train)(program, framework):
        return None
    if rules.way.dynamic:
        sizes = sorted({size for each in program.inputs for size in each.shape if size > 1})
        others = (edits.with_size(program, size, size + 3) for size in reversed(sizes))
        other = next((each for each in others if Draft.of(each, rules.limits)), None)
        first = other.source(framework) if other else None
    return Ready(program, Case(program.source(framework), first=first, dtype=noise.coarsest(draft)))


def _all_ready(programs: Iterable[Composed | None], rules: Rules) -> list[Ready | None]:
    found: list[Ready | None] = []
    for program in programs:
        found.append(None)
        with contextlib.suppress(KeyError):  # a variable has gone with its step
            if program and program.lines and program.returned:
                program = program.tidied()
                draft = Draft.of(program, rules.limits)
                found[-1] = _ready(program, draft, rules) if draft else None
    return found


def simpler_than(program: Composed, rules: Rules, is_short: bool) -> list[Ready]:
    """Those with fewer steps, or else, once it `is_short`, with plainer ones."""
    draft = Draft.of(program, rules.limits)
    found = simpler.plainer(program) if is_short or not draft else simpler.shorter(program, draft)
    return list(filter(None, _all_ready((each for each in found if each != program), rules)))


def with_stand_ins(program: Composed, rules: Rules) -> list[Ready | None]:
    """One for each step."""
    draft, steps = Draft.of(program, rules.limits), range(len(program.lines))
    return _all_ready(
        (simpler.with_stand_in(at, program, draft) if draft else None for at in steps), rules
    )


def without(entries: Collection[str], program: Composed, rules: Rules) -> Ready | None:
    draft = Draft.of(program, rules.limits)
    return _all_ready([simpler.without(entries, program, draft) if draft else None], rules)[0]


def moving_steps(program: Composed, rules: Rules) -> tuple[list[int], list[int]]:
    """Those that give a view, and those that write."""
    if not (draft := Draft.of(program, rules.limits)):
        return [], []
    views = {x.line for name, x in draft.variables.items() if x.owner != name}
    return [at for at in views if at is not None], list(draft.targets)
