import pytest

from everycall.analyzer.checks.commit.edits import compare
from tests.packages import write_package

SOURCE = """\
import math
LIMIT = 3

def traced(function):
    return function

@traced
def area(r: float):
    \"\"\"A circle's.\"\"\"
    total = r * r
    return total * math.pi

class Box:
    def size(self):
        return LIMIT

disc = area
"""


@pytest.fixture
def edited(tmp_path):
    def read(old, new, name="p/a.py"):
        assert old in SOURCE
        texts = {"old": SOURCE, "new": SOURCE.replace(old, new)}
        return compare(
            *({name: write_package(tmp_path / s, {name: t}) / name} for s, t in texts.items())
        )

    return read


@pytest.mark.parametrize(
    ("old", "new"),
    [("r * r", "(r *\n  r)  # squared"), ("A circle's", "Of a disc"), ("r: float", "r: int")],
)
def test_comments_layout_and_annotations_change_nothing(edited, old, new):
    edits = edited(old, new)
    assert not edits.functions and not edits.other and not edits.may_change_surface


def test_a_changed_function_is_named_with_its_new_lines(edited):
    edits = edited("    return total", "    total += 1\n    return total")
    assert [(edit.name, edit.new_lines) for edit in edits.functions] == [("p.a.area", [11])]
    assert not edits.other and not edits.may_change_surface


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("LIMIT = 3", "LIMIT = 4", "p/a.py has changed outside its functions"),
        ("LIMIT = 3", "LIMIT = 3\nLIMIT = 5", "p/a.py has changed outside its functions"),
        ("class Box:", "class Box(dict):", "p/a.py has changed outside its functions"),
        ("return function", "return abs", "traced runs on import"),
        (
            "class Box:",
            "class Box:\n    def __len__(self): return 1",
            "p.a.Box.__len__ may override a method",
        ),
        ("import math", "import math, os\nOTHER = 2", None),
    ],
)
def test_a_change_whose_reach_cannot_be_told_says_why(edited, old, new, reason):
    assert edited(old, new).other == [reason] * bool(reason)


def test_data_counts_and_prose_does_not(edited):
    assert edited("3", "4", "p/table.csv").other == ["p/table.csv has changed"]
    assert not edited("3", "4", "p/README.md").other
