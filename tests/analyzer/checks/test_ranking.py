import random

import pytest

from everycall.analyzer.checks.model import Operators, Usage
from everycall.analyzer.checks.ops.ranking import rank, unknown


def library(**needs):
    usages = [
        Usage(name=name, framework="torch", operators=dict.fromkeys(operators.split(), 2))
        for name, operators in needs.items()
    ]
    return Operators(library="lib", usages=usages)


def test_the_next_operator_is_the_one_that_unblocks_most_and_not_the_commonest():
    found = library(a="add fft", b="add svd", c="add eig", d="sort mul", e="sort", f="mul", g="")
    ranking = rank(found, ["mul"])
    assert (ranking.operators[0].name, ranking.operators[0].calls) == ("add", 6)
    assert (ranking.apis, ranking.ready) == (6, 1)
    steps = [(step.operator, step.unblocks, step.ready) for step in ranking.plan[:3]]
    assert steps == [("sort", ["d", "e"], 3), ("add", [], 3), ("eig", ["c"], 4)]


@pytest.mark.parametrize("seed", range(20))
def test_each_step_of_the_plan_makes_ready_what_it_says(seed):
    chance = random.Random(seed)
    needs = {
        f"f{n}": " ".join(chance.sample("abcdefghij", chance.randint(1, 4))) for n in range(30)
    }
    found, have = library(**needs), ["a", "b"]
    for step in rank(found, have).plan:
        have.append(step.operator)
        assert rank(found, have).ready == step.ready
    assert step.ready == 30


@pytest.mark.parametrize(
    ("operator", "spelling", "is_meant"),
    [
        *(
            ("aten.add.Tensor", s, True)
            for s in ("add", "aten::add", "aten::add.Tensor", "aten.a*")
        ),
        ("aten.add.Tensor", "torch.ops.aten.add", True),
        *(("aten.add.Tensor", s, False) for s in ("add.Scalar", "aten", "Tensor", "add_")),
        ("AddV2", "tf.raw_ops.addv2", True),
        ("dot_general", "lax.dot_general_p", True),
    ],
)
def test_operators_are_named_as_backends_name_them(operator, spelling, is_meant):
    assert rank(library(f=operator), [spelling]).ready == is_meant


@pytest.mark.parametrize(
    ("supported", "ready"),
    [(["aten.*", "!sin"], 2), (["add", "!add.Scalar"], 1), (["!add", "add.Scalar", "!*"], 1)],
)
def test_the_most_particular_verdict_counts(supported, ready):
    found = library(a="aten.add.Tensor", b="aten.add.Scalar", c="aten.sin.default")
    assert rank(found, supported).ready == ready


def test_names_that_stand_for_no_operator_are_told():
    names = ["aten::add", "!sin", "aten::ad", "s*", "fft_*", "add.Tnsor"]
    assert unknown(names, ["aten.add.Tensor", "aten.sin.default"]) == names[2::2] + names[5:]
