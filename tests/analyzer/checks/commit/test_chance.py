"""The changes that are made to a call by lot."""

import random

import numpy as np

from everycall.analyzer.checks.commit.aim.chance import Mutator
from everycall.analyzer.checks.commit.aim.clues import Clues
from everycall.analyzer.checks.commit.aim.draft import Draft
from everycall.analyzer.checks.probe.surface import Api, Parameter
from everycall.lib_scraping.catalog.labels import Labels

APIS = {"f": Api("kit.f", "", [Parameter(name, "positional or keyword", None) for name in "xyn"])}


def arguments_given(labels):
    draft = Draft("f(np.random.rand(3, 4), np.random.rand(3, 4), 2)", APIS)
    mutator = Mutator([draft], "numpy", Clues(types={"n": ["int"]}), labels, random.Random(0))
    given = []
    for _ in range(150):
        try:
            exec(mutator.changed(draft), {"np": np, "f": lambda *each: given.append(each)})
        except (TypeError, ValueError, IndexError, OverflowError, RuntimeWarning):
            continue
    return given


def test_tensors_get_what_no_drawn_one_has_and_an_integer_stays_one():
    given = arguments_given(Labels())
    assert any(x.size and x.any() and np.array_equal(x, y) for x, y, _ in given)
    assert any(x.dtype.kind == "c" for x, _, _ in given)
    assert {type(n) for *_, n in given} == {int, np.int32}


def test_what_is_left_out_is_not_tried():
    given = arguments_given(Labels(leave_out=["complex"]))
    assert len(given) > 100 and not any(x.dtype.kind == "c" for x, _, _ in given)
