import pytest

from everycall.analyzer.checks.commit.edits import compare
from tests.packages import write_package

SOURCE = """\
import math
from os import sep
LIMIT = 3
STEP = 1

def area(r: float):
    \"\"\"A circle's.\"\"\"
    total = r * r
    if total:
        total += 1
        total *= 2
    return total * math.pi

class Box:
    width: int
    height: int
    def size(self):
        return LIMIT

if sep:
    def join(a): return a
"""
OUTLINE = ["p/a.py has changed outside its functions' bodies"]


@pytest.fixture
def edited(tmp_path):
    def read(*pairs, name="p/a.py", more=""):
        after = before = SOURCE + more
        for old, new in pairs:
            assert old in after
            after = after.replace(old, new)
        texts = {"old": before, "new": after}
        return compare(
            *({name: write_package(tmp_path / s, {name: t}) / name} for s, t in texts.items())
        )

    return read


@pytest.mark.parametrize("pair", [("r * r", "(r *\n  r)  # squared"), ("A circle's", "Of a disc")])
def test_comments_layout_and_docstrings_change_nothing(edited, pair):
    assert not edited(pair)


def test_a_docstring_counts_where_code_reads_one(edited):
    assert edited(("A circle's", "Of a disc"), more="def about(): return area.__doc__\n").other


@pytest.mark.parametrize(
    ("pair", "name", "lines"),
    [
        (("    return total", "    total += 1\n    return total"), "p.a.area", [12]),
        (("        total *= 2", "    total *= 2"), "p.a.area", [11]),
        (("return a\n", "return -a\n"), "p.a.join", [21]),
    ],
)
def test_a_changed_body_is_named_with_its_new_lines(edited, pair, name, lines):
    edits = edited(pair)
    assert [(e.name, [s.start for s in e.changed[1]]) for e in edits.functions] == [(name, lines)]
    assert not edits.other


@pytest.mark.parametrize(
    "pair",
    [
        ("LIMIT = 3", "LIMIT = 4"),
        ("LIMIT = 3\nSTEP = 1", "STEP = 1\nLIMIT = 3"),
        ("width: int\n    height: int", "height: int\n    width: int"),
        ("r: float", "r: int"),
        ("class Box:", "class Box(dict):"),
        ("class Box:", "class Box:\n    def _hook(self): return 1"),
        ("import math", "import math\nfrom patches import *"),
        ("import math", "import math\nfrom cmath import total"),
        ("from os import sep", "from os import linesep as sep"),
        ("STEP = 1", "STEP = 1\ndef _found_by_its_name(): pass"),
    ],
)
def test_all_that_acts_on_import_may_reach_anything(edited, pair):
    assert [*edited(pair).other] == OUTLINE


def test_a_helper_and_an_import_that_only_edited_code_uses_reach_no_further(edited):
    helper = "STEP = 1", "STEP = 1\nfrom os import name\ndef _square(r): return r * r or name"
    edits = edited(("r * r", "_square(r)"), helper)
    assert [edit.name for edit in edits.functions] == ["p.a._square", "p.a.area"]
    assert not edits.other


def test_a_new_import_is_left_for_both_sides_to_load(edited):
    edits = edited(("import math", "import math, patches"))
    assert [*edits.imports] == ["p/a.py"] and not edits.other


def test_a_function_that_reads_a_changed_constant_must_be_looked_at(edited):
    (edit,) = edited(("LIMIT = 3", "LIMIT = 4")).functions
    assert (edit.name, edit.is_direct, edit.changed[1]) == ("p.a.Box.size", False, [range(18, 19)])


def test_the_digest_of_such_a_function_holds_the_constant(edited):
    four, five = (edited(("LIMIT = 3", f"LIMIT = {n}")).functions[0].digest for n in (4, 5))
    assert four != five


def test_data_counts(edited):
    assert [*edited(("3", "4"), name="p/table.csv").other] == ["p/table.csv has changed"]
