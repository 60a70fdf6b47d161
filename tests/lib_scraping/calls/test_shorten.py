"""A shortened program does what the long one does."""

import random

import pytest

from everycall.lib_scraping.calls.shorten import shortened


@pytest.mark.parametrize(
    ("program", "short"),
    [
        ("x = h(1)\nprint(x)\nunused = h(2)\ng(x)", "g(h(1))"),
        ("import os\nm = C()\nm(x)", "C()(x)"),
        ("e = h(1)\nf(e, e)", None),
        ("m = C()\nm.eval()\nm(x)", None),
        ("m = C()\nm.size = 3\nf(m)", None),
        ("x = h(1)\nf(lambda: x)", None),
        ("net = C()\nopt = f(net.parameters())\ng(opt, net)", None),
    ],
)
def test_only_a_value_that_is_passed_on_once_loses_its_name(program, short):
    assert shortened(program) == (short or program)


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
        assert result_of(lines) == result_of(shortened("\n".join(lines)).split("\n")), lines
