"""Starts for one target, made from the calls that smaller searches find for related ones."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from everycall.lib_scraping.calls.names import last_part
from everycall.lib_scraping.calls.program import Program
from everycall.lib_scraping.calls.values import Code
from everycall.lib_scraping.probe.search import starts
from everycall.lib_scraping.probe.search.problem import Problem
from everycall.lib_scraping.probe.search.related import relatives
from everycall.lib_scraping.probe.search.starts import Target


def from_sibling(problem: Problem) -> Iterator[Program]:
    for sibling in relatives.siblings(problem.target, problem.context.index):
        if code := problem.sibling_call(sibling):
            lender = replace(problem.guesser, borrowed=relatives.borrowed_arguments(sibling, code))
            yield from starts.from_signature(problem.target, lender)


def from_getter(problem: Problem) -> Iterator[Program]:
    """Any value other than the present one costs a setter its worker."""
    if last_part(problem.target.name).startswith("set_"):
        yield from from_counterparts(problem)


def from_counterparts(problem: Problem) -> Iterator[Program]:
    """`decode(encode(x, key), key)`: the result, with the settings that it was made under."""
    for name in relatives.counterparts(problem.target, problem.context.index):
        if made := problem.guesser.objects.make(name):
            settings = relatives.settings_in(Target.named(name), made)
            parameters = problem.target.signatures[0].parameters
            names = ("#0" if each.kind == "variadic" else each.name for each in parameters)
            takers = [name for name in names if name not in settings]
            # A result may be one argument, or hold the first few.
            for lent in ([made], [f"{made}[0]"], [f"{made}[0]", f"{made}[1]"]):
                results = dict(zip(takers, map(Code, lent), strict=False))
                lender = replace(problem.guesser, borrowed=settings | results)
                yield from itertools.islice(starts.from_signature(problem.target, lender), 1)
