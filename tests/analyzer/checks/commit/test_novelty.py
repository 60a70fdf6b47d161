"""What must have run before an edit may pass."""

import pytest

from everycall.analyzer.checks.commit import edits
from everycall.analyzer.checks.commit.novelty import goals_of


@pytest.fixture
def goals(tmp_path):
    def between(*sources):
        for name, source in zip("ab", sources, strict=True):
            (tmp_path / name).write_text(source)
        found = edits.compare(*({"kit.py": tmp_path / name} for name in "ab"))
        return goals_of(found.functions)

    return between


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def f(x):\n y = x\n if y: return y", "def f(x):\n z = x\n if z: return z"),
        ("def f(x):\n if x: raise KeyError('a')", "def f(x):\n if x: raise KeyError(f'b {x}')"),
        ("def f(x): return -x\ndef g(x): return +x", "def f(x): return +x\ndef g(x): return -x"),
    ],
)
def test_other_names_words_and_places_are_nothing_new(goals, old, new):
    assert goals(old, new) == []


def test_swapped_operands_are_new_on_both_sides(goals):
    found = goals("def f(a, b): return a - b", "def f(a, b): return b - a")
    assert [*map(str, found)] == ["runs `return b - a`", "runs `return a - b`"]


def test_a_new_part_of_a_condition_counts_only_where_python_would_evaluate_it(goals):
    found = goals(
        "def f(a, b): return 1 if a else 2", "def f(a, b): return 1 if a or OLD and not b else 2"
    )
    assert [goal.holds for goal in found if goal.holds] == [
        "not (a) and (OLD) and (b)",
        "not (a) and (OLD) and not (b)",
    ]
