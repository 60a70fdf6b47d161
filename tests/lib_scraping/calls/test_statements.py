"""Statements fold into one expression that does the same, and unfold again."""

import ast
import random

import pytest

from everycall.lib_scraping.calls.statements import fold, unfold


def folded(program):
    return ast.unparse(fold(ast.parse(program).body))


@pytest.mark.parametrize(
    ("program", "code"),
    [
        ("m = C(); m.eval(); m(x)", "[(m := C()), m.eval()][0](x)"),
        ("from lib import f as g; x = h(1); g(x)", "lib.f(h(1))"),
        ("x = h(1); f(x, x)", "f((x := h(1)), x)"),
        ("a, b = h(); f(b)", "f([(a_b := h()), (a := a_b[0]), a_b[1]][2])"),
    ],
)
def test_statements_become_one_call(program, code):
    assert ast.dump(ast.parse(folded(program))) == ast.dump(ast.parse(code))


@pytest.mark.parametrize("program", ["x = 1", "for x in y: f(x)", "x[0] = 1; f(x)", ""])
def test_what_no_expression_can_hold_is_refused(program):
    with pytest.raises(ValueError, match="not"):
        folded(program)


def test_a_sequence_is_shown_as_statements():
    assert unfold("[(m := C()), m.fit(1)][0].predict(2)") == ["m = C()", "m.fit(1)", "m.predict(2)"]


class Log(list):
    def add(self, item):
        self.append(list(item) if isinstance(item, list) else item)
        return len(self)


def result_of(lines):
    scope = {"Log": Log}
    exec("\n".join(lines[:-1]), scope)
    return eval(lines[-1], scope)


def test_random_programs_give_the_same_result_in_every_form():
    rng = random.Random(0)
    forms = ["{0} = Log()", "{0}.add({1})", "n = {0}.add(n)", "{0}.add(n)", "{0} = Log({1})"]
    for _ in range(200):
        steps = [rng.choice(forms).format(*rng.sample("ab", 2)) for _ in range(rng.randint(0, 5))]
        lines = ["a = Log()", "b = Log()", "n = 7", *steps, "a.__add__([b, n])"]
        code = folded("\n".join(lines))
        assert result_of(lines) == result_of([code]) == result_of(unfold(code)), lines
