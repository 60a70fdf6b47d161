"""What a whole program must do eagerly, for a compiler's failure on it to mean something."""

from __future__ import annotations

import contextlib
import math
from typing import Any

from everycall.analyzer.checks.probe.programs.draft import Draft, scope_for
from everycall.analyzer.checks.probe.programs.model import Composed
from everycall.analyzer.checks.probe.programs.operations import HAS_RULES, runs_without_data
from everycall.lib_scraping.frameworks.base import Framework


def has_slopes(program: Composed, framework: Framework) -> bool:
    """Whether its gradients are finite, and not all zero."""
    backends = framework.part("backends")
    with contextlib.suppress(Exception):  # such as for a write to what the backward pass needs
        function, inputs = _built(program, framework)
        gradients = backends.gradients_of(function)(*inputs)
        slopes = [slope for each in gradients for slope in backends.elements(each)]
        return any(slopes) and all(map(math.isfinite, slopes))
    return False


def can_train(program: Composed, framework: Framework) -> bool:
    """A compiler traces the backward pass of a module's weights, whether or not that is run."""
    if not framework.tracked or not any(each.made_by for each in program.inputs):
        return True
    with contextlib.suppress(Exception):
        function, inputs = _built(program, framework)
        framework.part("backends").parameter_gradients(lambda: function(*inputs), inputs)
        return True
    return False


def keeps_the_rules(draft: Draft) -> bool:
    """A kernel may let senseless arguments through, which the rules for its shapes refuse."""
    return all(
        runs_without_data(
            line.expression, draft.operands(line), draft.scope, draft.limits.framework
        )
        for line in draft.lines
        if HAS_RULES in line.operation.traits
    )


def _built(program: Composed, framework: Framework) -> tuple[Any, list[Any]]:
    scope = scope_for(program.imports, framework)
    inputs = [scope.evaluate(each.code(framework, is_draft=True)) for each in program.inputs]
    return scope.evaluate(f"{program.definition()}\nf"), inputs
