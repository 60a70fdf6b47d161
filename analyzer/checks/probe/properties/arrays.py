"""A NumPy library takes lists too, and a call that gives it one has no tensor to look at."""

from __future__ import annotations

import ast
import contextlib
import sys

from everycall.analyzer.checks.probe.observe.comparison import compare, tolerance_for
from everycall.analyzer.checks.probe.properties.subject import Subject
from everycall.lib_scraping import frameworks
from everycall.lib_scraping.calls import syntax


def in_place_of_lists(subject: Subject) -> Subject:
    """The same call, with an array of floats for each list that one can stand for."""
    numpy = frameworks.NUMPY
    if subject.framework is not numpy or numpy.name not in sys.modules or subject.first.error:
        return subject
    expected, source = subject.first.result, subject.source
    if not any(leaf.is_inexact or leaf.shape for leaf in expected):
        return subject
    tree = syntax.module(source.code)
    last = getattr(tree.body[-1], "value", None)
    arguments = last.args if isinstance(last, ast.Call) else []
    preamble = tuple(dict.fromkeys([numpy.import_line, *source.preamble]))
    for at, given in enumerate(arguments):
        if isinstance(given, ast.List) and _holds_numbers(given):
            arguments[at] = syntax.parse(f"np.array({ast.unparse(given)}, dtype=np.float64)")
            with contextlib.suppress(Exception, SystemExit):
                other = Subject(
                    source._replace(code=ast.unparse(tree), preamble=preamble), numpy.name
                )
                found = compare(expected, other.first.result, tolerance_for(expected))
                if not other.first.error and {x.aspect for x in found} <= {"dtype", "sign of zero"}:
                    subject = other
                    continue
            arguments[at] = given
    return subject


def _holds_numbers(node: ast.List) -> bool:
    kinds = (ast.List, ast.Constant, ast.UnaryOp, ast.USub, ast.Load)
    return len(node.elts) > 1 and all(
        isinstance(x, kinds) and type(getattr(x, "value", 0)) in (int, float)
        for x in ast.walk(node)
    )
